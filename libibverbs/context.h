/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The library's own state for a context. */
#ifndef LIBIBVERBS_CONTEXT_H
#define LIBIBVERBS_CONTEXT_H

#include "libibverbs/backend.h"
#include "libibverbs/cmd/core.h"
#include "libibverbs/extensions.h"
#include "libibverbs/layer.h"
#include "libibverbs/legacy_xrc.h"
#include "libibverbs/pd_notes.h"

struct verbs_ex_private {
	struct verbena_layers layers; /* first, for verbena_layer_of() */
	struct verbs_context_ops ops; /* the top layer's, else the provider's, else the defaults */
	struct verbena_context_ops extensions;
	const struct verbena_backend *backend;
	struct cmd_state cmd;
	struct pd_notebook pds;
	struct xrc_registry xrc;
	pid_t opener;
};

static inline struct verbs_ex_private *private_of(struct ibv_context *context)
{
	return verbs_context_of(context)->priv;
}

/* Makes a deferred PD known to the driver, before a command of the library's own names it. */
static inline int use_pd(struct ibv_pd *pd)
{
	const struct verbena_context_ops *ops = &private_of(pd->context)->extensions;

	return ops->use_pd ? ops->use_pd(pd) : 0;
}

/* Reads one event from the context's asynchronous queue or from one of its channels. */
int context_read_event(struct ibv_context *context, int fd, void *event, size_t length);

/* The library's steps around three operations, which programs reach through the context. */
struct ibv_cq_ex *create_extended_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
int query_port_sized(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *attr,
		     size_t size);
int query_port_oldest(struct ibv_context *context, uint8_t port_num,
		      struct _compat_ibv_port_attr *attr);

/* For the calls that take a 32-bit port number. Gives 0 or a negative errno. */
int query_any_port(struct ibv_context *context, uint32_t port_num, struct ibv_port_attr *attr);

#endif
