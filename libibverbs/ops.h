/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Calling a context's operations so that every failure has a reason. */
#ifndef LIBIBVERBS_OPS_H
#define LIBIBVERBS_OPS_H

#include "libibverbs/driver.h"

/* call_alloc_pd() and so on: each runs the context's operation, with its arguments and result. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are pieces of a declaration */
#define DECLARE_CALL(name, missing, result, parameters, ...) result call_##name parameters;
VERBS_CONTEXT_OPS(DECLARE_CALL, DECLARE_CALL)

/* Installs the defaults, and fills in the tables that programs see. */
void ops_init(struct verbs_context *vctx);

/*
 * A distribution's provider knows nothing of reasons. If one fails between these calls and none was
 * recorded, the end records what is known, so that an older failure's reason is not taken for it.
 */
struct provider_call {
	struct ibv_device *device;
	const char *name;
	unsigned int reasons;
	int saved_errno;
};

struct provider_call provider_call_begin(struct ibv_device *device, const char *name);
void *provider_call_end_pointer(const struct provider_call *call, void *result);

#endif
