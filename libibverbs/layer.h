/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Plug-ins reach a context by wrapping its operations. A context without layers calls its provider
 * directly.
 *
 * Operations that live in an object, such as those of an extended CQ, are reached by wrapping the
 * call that creates it and replacing the pointers in the result (layer/plugin.h). Calls that pass
 * through no table are announced instead (layer/call.h).
 */
#ifndef LIBIBVERBS_LAYER_H
#define LIBIBVERBS_LAYER_H

#include "libibverbs/driver.h"
#include "util/base.h"

/* In the order of attachment, from the provider upwards. Each sees what those before it did. */
enum verbena_layer_slot {
	VERBENA_LAYER_DEVICE,
	VERBENA_LAYER_FAULT,
	VERBENA_LAYER_CHECK,
	VERBENA_LAYER_TRACE,
	VERBENA_LAYER_SLOTS,
};

/*
 * Part of a plug-in's own state for one context. It must last until the plug-in is detached, and
 * the device's until the command descriptor closes.
 */
struct verbena_layer {
	struct verbs_context_ops below;
};

/* What verbs_context.priv begins with. */
struct verbena_layers {
	struct verbena_inline_ops for_headers; /* first: programs have that compiled in */
	struct verbena_layer *slot[VERBENA_LAYER_SLOTS];
	struct injected_events *injected; /* NULL unless a layer asked for it */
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

/* The operations beneath all the optional layers, for a layer's own queries: no other sees them. */
const struct verbs_context_ops *verbena_layer_bare_ops(struct ibv_context *context);

/* ibv_query_gid(), likewise. 0 or a negative errno. */
int verbena_layer_bare_gid(struct ibv_context *context, uint8_t port_num, int index,
			   union ibv_gid *gid);

/*
 * Prepares for verbena_layer_inject_event(). Only while attaching, since it replaces async_fd with
 * a descriptor that is readable when there is an event of either origin.
 */
int verbena_layer_allow_injection(struct ibv_context *context);

/* Queues an event of a port, or of the device with @port_num 0. From any thread, until detached. */
int verbena_layer_inject_event(struct ibv_context *context, enum ibv_event_type type, int port_num);

struct verbena_backend;
struct verbena_call;

/* Results are 0 or a negative errno, with a reason. */
struct verbena_plugin {
	enum verbena_layer_slot slot;

	/* Once, with the value of the plug-in's variable. After a failure the next open retries. */
	int (*start)(const char *setting);

	/* Calls verbena_layer_attach() for a context that is being opened. */
	int (*attach)(struct ibv_context *context);

	/* The layer is off the context already, which still works. It frees @layer. */
	void (*detach)(struct ibv_context *context, struct verbena_layer *layer);

	/*
	 * Around each announced call. A failure of before() is the call's failure, if it is one
	 * that can fail: neither the call nor a lower layer runs, and after() follows all the same.
	 */
	int (*before)(struct verbena_call *call);
	void (*after)(struct verbena_call *call);

	/* Optional. Once, after start(): gives the backend for all contexts and event channels. */
	const struct verbena_backend *(*wrap_backend)(const struct verbena_backend *below);

	/* Optional. Whether ibv_get_device_list() is to leave the device out. */
	bool (*hides)(struct ibv_device *device);
};

/* The one export of verbena/fault.so, trace.so and check.so. */
extern __attribute__((visibility("default"))) const struct verbena_plugin verbena_plugin_1;
#define VERBENA_PLUGIN_SYMBOL "verbena_plugin_1"

#endif
