/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Ready-made wrappers for a context's operations, and the wrapping of extended CQs and QPs. */
#include <stdlib.h>
#include <string.h>

#include "libibverbs/boundary.h"
#include "libibverbs/layer/plugin.h"
#include "libibverbs/layer/signature.h"

int layer_op_begin(struct verbena_call *call)
{
	int saved_errno = errno;
	int err;

	call->reasons = verbena_why_count();
	err = verbena_plugin_1.before(call);
	errno = saved_errno;
	return err && verbena_call_can_fail(call->id) ? err : 0;
}

static void end_op(struct verbena_call *call, int err)
{
	int saved_errno = errno;

	call->err = err;
	verbena_plugin_1.after(call);
	errno = saved_errno;
}

int layer_err_of(int result)
{
	return result == -1 && errno ? -errno : -abs(result);
}

int layer_op_end_errno(struct verbena_call *call, int result)
{
	end_op(call, layer_err_of(result));
	return result;
}

void *layer_op_end_pointer(struct verbena_call *call, void *result)
{
	call->result = result;
	end_op(call, result ? 0 : errno ? -errno : -EINVAL);
	return result;
}

static int end_answer(struct verbena_call *call, int answer)
{
	end_op(call, 0);
	return answer;
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of declarations */
#define RUN_ERRNO(below) return layer_op_end_errno(&call, err ? as_errno(err) : below)
#define RUN_POINTER(below) return layer_op_end_pointer(&call, err ? as_null(err) : below)
#define RUN_ZERO(below) return end_answer(&call, err ? 0 : below)
#define RUN_VOID(below) below; end_op(&call, err)

#define DEFINE_WRAPPER(name, missing, result, types, ...) \
	__attribute__((unused)) static result wrap_##name PARAMETERS types \
	{ \
		struct verbena_call call = VERBENA_CALL(name, CONTEXT_OF(object), object); \
		struct verbena_layer *layer = verbena_layer_of(call.context, verbena_plugin_1.slot); \
		int err = layer_op_begin(&call); \
		RUN_##missing(layer->below.name ARGUMENTS types); \
	}

VERBS_CONTEXT_OPS(DEFINE_WRAPPER, DEFINE_WRAPPER)

/* Its result is a count, and not an errno. */
#define wrap_poll_cq NULL
#define WRAPPER(name, ...) .name = wrap_##name,

const struct verbs_context_ops layer_every_op = { VERBS_CONTEXT_OPS(WRAPPER, WRAPPER) };
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

/* Both structs end in nothing but function pointers, from the offset @first on. */
static void wrap_pointers(void *object, void *below, const void *wrappers, size_t first,
			  size_t size)
{
	for (size_t at = first; at < size; at += sizeof(void (*)(void))) {
		void (*present)(void), (*wrapper)(void);

		memcpy(&present, (char *)object + at, sizeof(present));
		memcpy(&wrapper, (const char *)wrappers + at, sizeof(wrapper));
		memcpy((char *)below + at, &present, sizeof(present));
		if (present && wrapper)
			memcpy((char *)object + at, &wrapper, sizeof(wrapper));
	}
}

void layer_wrap_cq(struct ibv_cq_ex *cq, struct ibv_cq_ex *below, const struct ibv_cq_ex *wrappers)
{
	wrap_pointers(cq, below, wrappers, offsetof(struct ibv_cq_ex, start_poll), sizeof(*cq));
}

void layer_wrap_qp(struct ibv_qp *qp, struct ibv_qp_ex *below, const struct ibv_qp_ex *wrappers)
{
	struct verbs_qp *vqp = container_of(qp, struct verbs_qp, qp);

	if (vqp->comp_mask & VERBS_QP_EX)
		wrap_pointers(&vqp->qp_ex, below, wrappers,
			      offsetof(struct ibv_qp_ex, wr_atomic_cmp_swp), sizeof(*below));
}

struct ibv_cq_init_attr_ex layer_copy_cq_attr(const struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_cq_init_attr_ex copy = { 0 };

	memcpy(&copy, attr, offsetof(struct ibv_cq_init_attr_ex, flags));
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS)
		copy.flags = attr->flags;
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
		copy.parent_domain = attr->parent_domain;
	return copy;
}
