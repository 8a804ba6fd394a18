/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection domains. */
#include "libibverbs/boundary.h"
#include "libibverbs/context.h"
#include "libibverbs/mr.h"
#include "libibverbs/ops.h"

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = call_alloc_pd(context);

	if (pd)
		pd->context = context;
	return pd;
}

struct ibv_pd *verbena_alloc_pd_lazily(struct ibv_context *context)
{
	const struct verbena_context_ops *ops = &private_of(context)->extensions;

	return ops->defer_pd ? ops->defer_pd(context) : ibv_alloc_pd(context);
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	struct pd_notes *notes = pd_notes_find(pd);
	int error;

	if (!notes)
		return call_dealloc_pd(pd);
	error = notes->has_had_relaxed ? as_errno(mr_flush_relaxed(pd)) : 0;
	if (error)
		return error;
	pd_notes_take_out(notes);
	error = call_dealloc_pd(pd);
	if (error)
		pd_notes_put_back(notes);
	else
		pd_notes_free(notes);
	return error;
}

struct ibv_pd *ibv_import_pd(struct ibv_context *context, uint32_t pd_handle)
{
	return call_import_pd(context, pd_handle);
}

void ibv_unimport_pd(struct ibv_pd *pd)
{
	struct pd_notes *notes = pd_notes_find(pd);

	/* Regions that wait point to this view, and nothing could flush them later. */
	if (notes) {
		mr_flush_relaxed(pd);
		pd_notes_take_out(notes);
		pd_notes_free(notes);
	}
	call_unimport_pd(pd);
}
