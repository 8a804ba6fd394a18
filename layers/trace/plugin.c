/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The trace layer's entry points, and the calls that are not on the data path. */
#include <fcntl.h>
#include <stdlib.h>

#include "layers/objects.h"
#include "layers/trace/trace.h"

static struct verbs_context_ops wrappers;

/* The library's notices to a provider, which no program calls. */
static bool is_internal(enum verbena_call_id id)
{
	return id == VERBENA_CALL_async_event || id == VERBENA_CALL_cq_event ||
	       id == VERBENA_CALL_free_context;
}

/* The descriptor that a call waits on, or -1. */
static int awaited_fd(const struct verbena_call *call)
{
	if (call->id == VERBENA_CALL_get_cq_event)
		return ((struct ibv_comp_channel *)call->object)->fd;
	if (call->id == VERBENA_CALL_get_async_event)
		return call->context->async_fd;
	if (call->id == VERBENA_CALL_rdma_get_cm_event)
		return ((struct rdma_event_channel *)call->object)->fd;
	return -1;
}

static const char *category_of(enum verbena_call_id id)
{
	return id >= VERBENA_CALL_rdma_create_event_channel ? "cm" : "verbs";
}

/* A wrapper of this file leaves the next call's further arguments here. */
static __thread const struct json *further_args;

/*
 * The beginning is written at once, so that a hang shows. Only a call that polls for an event is
 * held back, with its start in the note, until it is known to have found one.
 */
static int before(struct verbena_call *call)
{
	int fd = awaited_fd(call);
	struct json args;

	call->note[VERBENA_LAYER_TRACE] = 0;
	if (is_internal(call->id))
		return 0;
	if (fd >= 0 && (fcntl(fd, F_GETFL) & O_NONBLOCK)) {
		call->note[VERBENA_LAYER_TRACE] = trace_now();
		return 0;
	}
	if (further_args)
		args = *further_args;
	else
		json_start(&args);
	further_args = NULL;
	describe_object(&args, call);
	trace_event(PHASE_BEGIN, category_of(call->id), verbena_call_name(call->id), trace_now(),
		    &args);
	return 0;
}

static void after(struct verbena_call *call)
{
	uint64_t start = call->note[VERBENA_LAYER_TRACE];
	struct json args;

	if (is_internal(call->id) || (start && call->err == -EAGAIN))
		return;
	json_start(&args);
	if (call->err)
		describe_failure(&args, call->err, call->reasons);
	else
		describe_result(&args, call);
	trace_event(start ? PHASE_WHOLE : PHASE_END, category_of(call->id),
		    verbena_call_name(call->id), start ? start : trace_now(), &args);
	if (!call->err && call->id == VERBENA_CALL_get_async_event)
		trace_async_event(call->result);
	if (!call->err && call->id == VERBENA_CALL_rdma_get_cm_event)
		trace_cm_event(call->result);
}

static void start_further_args(struct json *args)
{
	json_start(args);
	further_args = args;
}

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			     int access)
{
	struct json args;

	start_further_args(&args);
	json_hex(&args, "addr", (uintptr_t)addr);
	json_number(&args, "length", (int64_t)length);
	json_hex(&args, "access", (unsigned int)access);
	return layer_every_op.reg_mr(pd, addr, length, iova, access);
}

static struct ibv_cq *create_cq(struct ibv_context *context, int cqe,
				struct ibv_comp_channel *channel, int vector)
{
	struct json args;

	start_further_args(&args);
	json_number(&args, "cqe", cqe);
	return layer_every_op.create_cq(context, cqe, channel, vector);
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct json args;

	start_further_args(&args);
	json_number(&args, "cqe", attr->cqe);
	return poll_create_cq(context, attr);
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct json args;

	start_further_args(&args);
	describe_qp_init(&args, attr->qp_type, &attr->cap);
	return layer_every_op.create_qp(pd, attr);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct json args;

	start_further_args(&args);
	describe_qp_init(&args, attr->qp_type, &attr->cap);
	return post_follow_qp(context, layer_every_op.create_qp_ex(context, attr));
}

static int modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct json args;

	start_further_args(&args);
	describe_qp_attr(&args, attr, mask);
	return layer_every_op.modify_qp(qp, attr, mask);
}

static int start(const char *path)
{
	wrappers = layer_every_op;
	wrappers.reg_mr = reg_mr;
	wrappers.create_cq = create_cq;
	wrappers.create_cq_ex = create_cq_ex;
	wrappers.create_qp = create_qp;
	wrappers.create_qp_ex = create_qp_ex;
	wrappers.modify_qp = modify_qp;
	post_choose_ops(&wrappers);
	poll_choose_ops(&wrappers);
	return trace_start(path);
}

static int attach(struct ibv_context *verbs)
{
	struct trace_context *context = calloc(1, sizeof(*context));

	if (!context)
		return refuse(ENOMEM, "no memory for the trace layer");
	verbena_layer_attach(verbs, VERBENA_LAYER_TRACE, &context->layer, &wrappers);
	return 0;
}

static void detach(struct ibv_context *verbs, struct verbena_layer *layer)
{
	struct trace_context *context = container_of(layer, struct trace_context, layer);

	object_forget_all(&context->cqs);
	object_forget_all(&context->qps);
	free(context);
}

const struct verbena_plugin verbena_plugin_1 = {
	.slot = VERBENA_LAYER_TRACE,
	.start = start,
	.attach = attach,
	.detach = detach,
	.before = before,
	.after = after,
};
