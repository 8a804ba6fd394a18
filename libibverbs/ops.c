/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A context's operations: the defaults, their replacement, and the way programs reach them. */
#include "libibverbs/ops.h"

#include <stdlib.h>

#include "libibverbs/boundary.h"
#include "libibverbs/context.h"
#include "libibverbs/layer/signature.h"
#include "libibverbs/provider.h"

struct provider_call provider_call_begin(struct ibv_device *device, const char *name)
{
	struct provider_call call = { device, name, verbena_why_count(), errno };

	errno = 0;
	return call;
}

static const char *provider_name(struct ibv_device *device)
{
	return verbs_device_of(device)->ops->name;
}

/* @error is 0 for success. */
static void provider_call_end(const struct provider_call *call, int error)
{
	/* A failure's errno is its result, whatever a system call on the way left there. */
	errno = error ?: call->saved_errno;
	if (error && call->reasons == verbena_why_count())
		verbena_set_why("%s: %s failed in the provider %s: %s", call->device->name,
				call->name, provider_name(call->device), strerror(error));
}

void *provider_call_end_pointer(const struct provider_call *call, void *result)
{
	/* A provider that sets no errno has usually refused an argument. */
	provider_call_end(call, result ? 0 : errno ? errno : EINVAL);
	return result;
}

/* The convention is a positive errno, but some providers negate it, or give -1 and errno. */
static int provider_call_end_errno(const struct provider_call *call, int result)
{
	provider_call_end(call, result == -1 && errno ? errno : abs(result));
	return result;
}

static int provider_call_end_answer(const struct provider_call *call, int result)
{
	provider_call_end(call, 0);
	return result;
}

static int refuse_missing(struct ibv_context *context, const char *name)
{
	return refuse(EOPNOTSUPP, "%s: the provider %s has no %s operation", context->device->name,
		      provider_name(context->device), name);
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of declarations */

#define MISSING_ERRNO(name) return as_errno(refuse_missing(CONTEXT_OF(object), name))
#define MISSING_POINTER(name) return as_null(refuse_missing(CONTEXT_OF(object), name))
#define MISSING_ZERO(name) return 0
#define MISSING_VOID(name)

#define END_ERRNO(call, value) return provider_call_end_errno(call, value)
#define END_POINTER(call, value) return provider_call_end_pointer(call, value)
#define END_ZERO(call, value) return provider_call_end_answer(call, value)
#define END_VOID(call, value) value; provider_call_end(call, 0)

#define DEFINE_OP(name, missing, result, types, ...) \
	static result missing_##name PARAMETERS types \
	{ \
		MISSING_##missing(#name); \
	} \
	result call_##name PARAMETERS types \
	{ \
		struct ibv_context *context = CONTEXT_OF(object); \
		struct provider_call call = provider_call_begin(context->device, #name); \
		END_##missing(&call, private_of(context)->ops.name ARGUMENTS types); \
	}

#define DEFAULT(name, ...) .name = missing_##name,
#define REPLACE(name, ...) vctx->priv->ops.name = ops->name ? ops->name : vctx->priv->ops.name;
#define SKIP(...)

/* The _compat_ members have lost their types, hence the casts. */
#define PUBLISH(name, missing, result, types, member) \
	vctx->member = (__typeof__(vctx->member))(void (*)(void))call_##name;

VERBS_CONTEXT_OPS(DEFINE_OP, DEFINE_OP)

static const struct verbs_context_ops defaults = { VERBS_CONTEXT_OPS(DEFAULT, DEFAULT) };

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

/* The one missing post that a program can reach, since no object is special to it. */
static int refuse_srq_ops(struct ibv_srq *srq, struct ibv_ops_wr *op, struct ibv_ops_wr **bad_op)
{
	*bad_op = op;
	return missing_post_srq_ops(srq, op, bad_op);
}

/* Programs call these with nothing in between, so the library costs the data path nothing. */
static void publish_data_path(struct verbs_context *vctx)
{
	const struct verbs_context_ops *ops = &vctx->priv->ops;

	vctx->context.ops.poll_cq = ops->poll_cq;
	vctx->context.ops.post_recv = ops->post_recv;
	vctx->context.ops.post_send = ops->post_send;
	vctx->context.ops.post_srq_recv = ops->post_srq_recv;
	vctx->context.ops.req_notify_cq = ops->req_notify_cq;
	vctx->post_srq_ops = ops->post_srq_ops;
}

void ops_init(struct verbs_context *vctx)
{
	vctx->priv->ops = defaults;
	vctx->priv->ops.post_srq_ops = refuse_srq_ops;
	VERBS_CONTEXT_OPS(PUBLISH, SKIP)
	publish_data_path(vctx);

	vctx->create_cq_ex = create_extended_cq;
	vctx->query_port = query_port_sized;
	vctx->context.ops._compat_query_port = query_port_oldest;
	vctx->context.ops._compat_query_device = ibv_query_device;
	/* The first release with flows had them in these places. */
	vctx->ABI_placeholder1 = (void (*)(void))vctx->ibv_create_flow;
	vctx->ABI_placeholder2 = (void (*)(void))vctx->ibv_destroy_flow;
}

void verbs_set_ops(struct verbs_context *vctx, const struct verbs_context_ops *ops)
{
	VERBS_CONTEXT_OPS(REPLACE, REPLACE)
	publish_data_path(vctx);
}

void verbena_set_ops(struct verbs_context *vctx, const struct verbena_context_ops *ops, size_t size)
{
	memcpy(&vctx->priv->extensions, ops, min(size, sizeof(*ops)));
}

void verbena_layer_attach(struct ibv_context *context, enum verbena_layer_slot slot,
			  struct verbena_layer *layer, const struct verbs_context_ops *wrappers)
{
	struct verbs_ex_private *priv = private_of(context);

	layer->below = priv->ops;
	priv->layers.slot[slot] = layer;
	verbs_set_ops(verbs_context_of(context), wrappers);

	/* The direct path is gone anyway, so a foreign provider's posts can have reasons. */
	if (!provider_is_own(verbs_device_of(context->device)->ops)) {
		context->ops.post_recv = call_post_recv;
		context->ops.post_send = call_post_send;
		context->ops.post_srq_recv = call_post_srq_recv;
	}
}
