/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Plug-ins reach the data path by wrapping a context's operations. A context without layers calls
 * its provider directly.
 *
 * Operations that live in an object, such as those of an extended CQ, are reached by wrapping the
 * call that creates it and replacing the pointers in the result.
 */
#ifndef LIBIBVERBS_LAYER_H
#define LIBIBVERBS_LAYER_H

#include "libibverbs/driver.h"
#include "util/base.h"

/* In the order of attachment, from the provider upwards. */
enum verbena_layer_slot {
	VERBENA_LAYER_DEVICE,
	VERBENA_LAYER_SLOTS,
};

/* Part of a plug-in's own state for one context. It must last until the command descriptor closes.
 */
struct verbena_layer {
	struct verbs_context_ops below;
};

/* What verbs_context.priv begins with. */
struct verbena_layers {
	struct verbena_layer *slot[VERBENA_LAYER_SLOTS];
};

/* Saves the present operations in @layer, then replaces those that are not NULL in @wrappers. */
void verbena_layer_attach(struct ibv_context *context, enum verbena_layer_slot slot,
			  struct verbena_layer *layer, const struct verbs_context_ops *wrappers);

static inline struct verbena_layer *verbena_layer_of(struct ibv_context *context,
						     enum verbena_layer_slot slot)
{
	const void *priv = container_of(context, struct verbs_context, context)->priv;

	return ((const struct verbena_layers *)priv)->slot[slot];
}

#endif
