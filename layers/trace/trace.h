/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The trace layer's state for a context, and what its files share. */
#ifndef LAYERS_TRACE_TRACE_H
#define LAYERS_TRACE_TRACE_H

#include <rdma/rdma_cma.h>

#include "layers/trace/event.h"
#include "libibverbs/layer/plugin.h"

struct trace_context {
	struct verbena_layer layer;
	struct layer_map cqs, qps; /* the extended ones, by address */
};

static inline struct trace_context *trace_context_of(struct ibv_context *context)
{
	return container_of(verbena_layer_of(context, VERBENA_LAYER_TRACE), struct trace_context,
			    layer);
}

/* describe.c. Each adds members to an event's arguments. */

/* A failure's errno, and its reason if one was recorded since there were @reasons. */
void describe_failure(struct json *args, int err, unsigned int reasons);
void describe_object(struct json *args, const struct verbena_call *call);
void describe_result(struct json *args, const struct verbena_call *call);
void describe_qp_attr(struct json *args, const struct ibv_qp_attr *attr, int mask);
void describe_qp_init(struct json *args, enum ibv_qp_type type, const struct ibv_qp_cap *cap);
/* A name from @names, which has @count places, or else the number. */
void describe_choice(struct json *args, const char *key, unsigned int value,
		     const char *const *names, size_t count);
void trace_async_event(const struct ibv_async_event *event);
void trace_cm_event(const struct rdma_cm_event *event);

/* Each fills in its wrappers. */
void post_choose_ops(struct verbs_context_ops *ops);
void poll_choose_ops(struct verbs_context_ops *ops);

/* poll.c. Makes an extended CQ whose polls are traced. */
struct ibv_cq_ex *poll_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);

/* post.c. Gives @qp back, or else destroys it. It may be NULL. */
struct ibv_qp *post_follow_qp(struct ibv_context *context, struct ibv_qp *qp);

#endif
