/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Between command marshalling and the rest of the library: the state kept for each context, and
 * the commands that no provider sends. These return 0 or a negative errno, with a reason.
 */
#ifndef LIBIBVERBS_CMD_CORE_H
#define LIBIBVERBS_CMD_CORE_H

#include "libibverbs/driver.h"

/* The versions of class/infiniband_verbs/abi_version whose commands can be marshalled. */
#define UVERBS_ABI_OLDEST 3
#define UVERBS_ABI_NEWEST 6

/* Starts zeroed. The library sets the first three members before the provider sends a command. */
struct cmd_state {
	uint32_t uverbs_abi;
	uint32_t driver_id; /* enum rdma_driver_id, as the provider gave it */
	bool imported;	    /* the context's default event queue belongs to another owner */

	/* One bit for each enum method that the kernel turned out not to have. */
	_Atomic uint64_t missing_methods;
};

/* The context's owner provides this. */
struct cmd_state *cmd_state_of(struct ibv_context *context);

/* Only for the extended dialect. */
int cmd_alloc_shpd(struct ibv_pd *pd, uint64_t share_key, uint32_t *shpd_handle);
int cmd_flush_relaxed_mr(struct ibv_pd *pd);

int cmd_create_comp_channel(struct ibv_context *context, int *fd);

/*
 * Sets context->async_fd. The ioctl form of ibv_cmd_get_context() leaves it at -1, and so does
 * importing a context.
 */
int cmd_alloc_async_fd(struct ibv_context *context);

/*
 * These give -EOPNOTSUPP if the kernel has no such method, and then sysfs has the answer. An empty
 * entry is -ENODATA. The table query stores how many entries it filled in @count.
 */
int cmd_query_gid_entry(struct ibv_context *context, uint32_t port_num, uint32_t index,
			uint32_t flags, struct ibv_gid_entry *entry, size_t entry_size);
int cmd_query_gid_table(struct ibv_context *context, uint32_t flags, struct ibv_gid_entry *entries,
			size_t max_entries, size_t entry_size, size_t *count);

#endif
