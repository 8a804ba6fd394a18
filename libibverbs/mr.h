/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What ordinary and relaxed regions share. */
#ifndef LIBIBVERBS_MR_H
#define LIBIBVERBS_MR_H

#include "libibverbs/extensions.h"

static inline bool mr_is_relaxed(const struct verbs_mr *vmr)
{
	return vmr->mr_type == IBV_MR_TYPE_MR && (vmr->access & VERBENA_ACCESS_RELAXED);
}

/* Refuses the bit that marks a relaxed region, which is not the program's to set. */
int mr_check_access(unsigned int access);

/* As ibv_reg_mr_iova2() and ibv_dereg_mr(), for either kind. */
struct ibv_mr *mr_register(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			   unsigned int access);
int mr_deregister(struct verbs_mr *vmr);

/* Gives 0 or a negative errno. */
int mr_flush_relaxed(struct ibv_pd *pd);

/* Lets children have the region's pages again. */
void mr_unprotect(const struct verbs_mr *vmr);

#endif
