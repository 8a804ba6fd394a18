/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A driver and card that do nothing by themselves, for tests of what a provider writes and reads.
 *
 * The test program exports the library calls that an mlx4 provider makes, and so takes their place.
 */
#ifndef TESTS_PROVIDER_MOCK_H
#define TESTS_PROVIDER_MOCK_H

#include <rdma/mlx4-abi.h>

#include "libibverbs/extended_abi.h"
#include "libibverbs/extensions.h"

#define MOCK_PDN 0x1234
#define MOCK_CQN 0x85
#define MOCK_FIRST_QPN 0x40a
#define MOCK_FIRST_SRQN 0x51
#define MOCK_RKEY 0x1234ff
#define MOCK_CLOCK_OFFSET 0x70020

struct mock_rereg {
	uint64_t start, length, hca_va;
	uint32_t flags, access_flags;
};

struct mock {
	/* What the driver says. mock_reset() makes it a ConnectX-3 with an InfiniBand port. */
	uint32_t abi_version;
	struct mlx4_ib_alloc_ucontext_resp context_reply;
	uint32_t device_cap_flags;
	bool has_clock;
	uint8_t link_layer;
	uint32_t port_cap_flags;
	union ibv_gid gid;
	uint16_t neighbour_vlan;
	uint32_t next_qpn;
	uint32_t next_srqn;
	int fail_next; /* the errno of the next command */
	void (*while_destroying)(
		void); /* runs once, where a QP's destroy waits for acknowledgements */
	void (*switch_ring)(uint8_t *base, uint32_t count); /* the card's part in a resize */

	/* The extended dialect, in which queues are cut from the command descriptor's file. */
	bool extended;
	unsigned int generosity; /* how often it doubles what was asked for */
	void (*tamper)(void *reply);
	uint64_t reused_offset; /* the map offset of every resized ring, if not 0 */
	uint64_t reused_for;	/* where the newest one really is */
	uint8_t *file;
	uint64_t file_used;
	uint64_t next_record; /* at the start of a page if a new one is due */

	/* What it was told. A queue that it allocated is described as if it were the provider's. */
	size_t request_size; /* of the driver data, as is the next */
	size_t answer_size;
	const void *object; /* what the newest command for a PD, a table or a flow named */
	uint64_t share_key;
	struct ibv_moderate_cq moderation;
	struct mock_rereg rereg;
	struct ibv_srq_attr srq_asked;
	struct ibv_srq_attr srq_granted;
	struct mlx4_ib_create_wq wq;
	struct mlx4_ib_create_qp_rss rss;
	size_t context_reply_size;
	int cqe;
	uint64_t wc_flags;
	struct mlx4_ib_create_cq cq;
	struct mlx4_ib_create_qp qp;
	struct ibv_qp_cap qp_cap; /* as replied */
	uint32_t create_flags;
	struct mlx4_ib_create_srq srq;
	unsigned int live_objects;
	long unforked_bytes;
};

extern struct mock mock;
extern const uint8_t mock_neighbour_mac[6];

/* What the provider registered, and the operations that it set on the newest context. */
extern const struct verbs_device_ops *driver;
extern struct verbs_context_ops provider;
extern struct verbena_context_ops extensions;

void mock_reset(void);
/* Runs a command that changes the number of objects by @change. */
int mock_command(int change);

struct span {
	void *bytes;
	size_t size;
};

/* Driver data follows the core's, in requests and replies alike. */
#define DRIVER_DATA(core) ((void *)((char *)(core) + sizeof(*(core))))
#define BEYOND(core, size) ((struct span){ DRIVER_DATA(core), (size) - sizeof(*(core)) })

#endif
