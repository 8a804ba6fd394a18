/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The buffers in which providers build ioctl methods, or their own attributes for a core method. */
#ifndef LIBIBVERBS_DRIVER_IOCTL_H
#define LIBIBVERBS_DRIVER_IOCTL_H

#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

/* In uhw_in_idx and uhw_out_idx: there is no such attribute. */
#define VERBS_NO_UHW 0xff

/*
 * One link of a chain. Its attributes follow it in memory, from hdr.attrs up to next_attr, with
 * room up to last_attr. The head of a chain has room for the attributes of every link.
 */
struct ibv_command_buffer {
	struct ibv_command_buffer *next;
	struct ib_uverbs_attr *next_attr;
	struct ib_uverbs_attr *last_attr;

	/* Which attributes are the driver data. The input is by pointer, however short. */
	uint8_t uhw_in_idx;
	uint8_t uhw_out_idx;
	uint8_t uhw_in_headroom_dwords;
	uint8_t uhw_out_headroom_dwords;

	uint8_t buffer_error : 1; /* a value did not fit its attribute */
	uint8_t fallback_require_ex : 1;
	uint8_t fallback_ioctl_only : 1;

	struct ib_uverbs_ioctl_hdr hdr;
};

_Static_assert(sizeof(struct ibv_command_buffer) == 56, "provider ABI 34");
_Static_assert(offsetof(struct ibv_command_buffer, hdr) == 32, "provider ABI 34");

/* The room that a head needs: for @num_attrs attributes of its own, and the chain @link. */
unsigned int __ioctl_final_num_attrs(unsigned int num_attrs, struct ibv_command_buffer *link);

/* Runs the method that @cmd heads. Returns 0, or a positive errno which it also stores in errno. */
int execute_ioctl(struct ibv_context *context, struct ibv_command_buffer *cmd);

#endif
