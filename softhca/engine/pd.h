/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The numbers of protection domains, and sharing one between processes. */
#ifndef SOFTHCA_ENGINE_PD_H
#define SOFTHCA_ENGINE_PD_H

#include "softhca/engine/engine.h"

/* One instance of a domain. */
struct pd {
	uint32_t number;
	uint32_t shared; /* the handle that others use, or 0 */
	bool is_creator;
};

int pd_init(struct engine *engine, struct pd *pd);
/* Sets pd->shared. */
int pd_offer(struct engine *engine, struct pd *pd, unsigned int device, uint64_t share_key);
/* Makes @pd another instance of the domain that was offered as @handle. */
int pd_join(struct engine *engine, struct pd *pd, unsigned int device, uint32_t handle,
	    uint64_t share_key);
void pd_destroy(struct engine *engine, struct pd *pd);

#endif
