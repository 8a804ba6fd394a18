/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Operations that ABI 34's table has no room for. Each is optional. */
#ifndef LIBIBVERBS_EXTENSIONS_H
#define LIBIBVERBS_EXTENSIONS_H

#include "libibverbs/driver.h"

/*
 * In verbs_mr.access of a relaxed region. In the extended dialect it is also in the access given
 * to reg_mr, which a provider passes on: it makes ibv_cmd_reg_mr() and ibv_cmd_dereg_mr() send the
 * relaxed commands. So layers see these regions as they see any other.
 */
#define VERBENA_ACCESS_RELAXED (1 << 30)

/* Grows only at its end. */
struct verbena_context_ops {
	/*
	 * Gives a PD that the driver does not know yet. The provider sends ALLOC_PD, once, from the
	 * first operation that creates something on it, and DEALLOC_PD only if it did.
	 */
	struct ibv_pd *(*defer_pd)(struct ibv_context *context);
	/* Makes any PD known to the driver, before the library names it in a command of its own. */
	int (*use_pd)(struct ibv_pd *pd); /* 0 or a negative errno */

	/* As alloc_pd, but through verbena_cmd_share_pd(). */
	struct ibv_pd *(*share_pd)(struct ibv_context *context, uint32_t shpd_handle,
				   uint64_t share_key);
};

/* @size is that of the table as the provider knows it. */
void verbena_set_ops(struct verbs_context *vctx, const struct verbena_context_ops *ops,
		     size_t size);

/* Whether the context's driver speaks the extended dialect. Valid before GET_CONTEXT. */
bool verbena_is_extended(struct ibv_context *context);

/* As ibv_cmd_alloc_pd(), with a positive errno. */
int verbena_cmd_share_pd(struct ibv_context *context, struct ibv_pd *pd, uint32_t shpd_handle,
			 uint64_t share_key, struct ib_uverbs_alloc_pd_resp *resp,
			 size_t resp_size);

/* Whether other processes may have regions on @pd, whose keys are then valid here too. */
bool verbena_pd_is_shared(struct ibv_pd *pd);

/* Whether a registration that fails with @error is retried after relaxed regions are flushed. */
bool verbena_pd_can_make_room(struct ibv_pd *pd, int error);

/* Like ibv_alloc_pd(), but deferred where the provider can. For a PD that may never be used. */
struct ibv_pd *verbena_alloc_pd_lazily(struct ibv_context *context);

#endif
