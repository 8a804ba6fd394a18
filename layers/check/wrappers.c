/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Wrappers for the operations whose arguments the checker needs, which they pass on as detail. */
#include "layers/check/check.h"

/* The body of a wrapper whose first argument is @object. */
#define WRAP(name, context, object, about, ...)                                 \
	({                                                                      \
		struct verbena_call call = VERBENA_CALL(name, context, object); \
		call.detail = (about);                                          \
		layer_op_begin(&call);                                          \
		END(&call, below(context)->name(object, __VA_ARGS__));          \
	})
#define END(call, result) \
	_Generic(result, int : layer_op_end_errno, default : layer_op_end_pointer)(call, result)

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct qp_creation creation = { .pd = pd, .asked = *attr, .granted = &attr->cap };

	return WRAP(create_qp, pd->context, pd, &creation, attr);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct qp_creation creation = {
		.pd = attr->comp_mask & IBV_QP_INIT_ATTR_PD ? attr->pd : NULL,
		.xrcd = attr->comp_mask & IBV_QP_INIT_ATTR_XRCD ? attr->xrcd : NULL,
		.granted = &attr->cap,
	};

	memcpy(&creation.asked, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return WRAP(create_qp_ex, context, context, &creation, attr);
}

/* Flushes may be polled before the call has returned. */
static void expect_flushes(struct ibv_qp *verbs)
{
	struct qp *qp = find(verbs);

	if (!qp)
		return;
	lock();
	qp->quiet = true;
	unlock();
}

static int modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct qp_change change = { attr, mask };

	if (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_ERR)
		expect_flushes(qp);
	return WRAP(modify_qp, qp->context, qp, &change, attr, mask);
}

static struct ibv_ah *create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	return WRAP(create_ah, pd->context, pd, attr, attr);
}

static struct ibv_wq *create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr)
{
	return WRAP(create_wq, context, context, attr, attr);
}

static struct ibv_srq *create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct srq_creation creation = { .pd = pd, .asked = attr->attr, .granted = &attr->attr };

	return WRAP(create_srq, pd->context, pd, &creation, attr);
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	struct srq_creation creation = {
		.pd = attr->comp_mask & IBV_SRQ_INIT_ATTR_PD ? attr->pd : NULL,
		.xrcd = attr->comp_mask & IBV_SRQ_INIT_ATTR_XRCD ? attr->xrcd : NULL,
		.cq = attr->comp_mask & IBV_SRQ_INIT_ATTR_CQ ? attr->cq : NULL,
		.asked = attr->attr,
		.granted = &attr->attr,
	};

	return WRAP(create_srq_ex, context, context, &creation, attr);
}

static struct ibv_cq *create_cq(struct ibv_context *context, int cqe,
				struct ibv_comp_channel *channel, int comp_vector)
{
	struct cq_creation creation = { cqe, channel };

	return WRAP(create_cq, context, context, &creation, cqe, channel, comp_vector);
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct cq_creation creation = { (int)attr->cqe, attr->channel };
	struct ibv_cq_init_attr_ex wider = layer_copy_cq_attr(attr);

	/* To find each completion's request. */
	wider.wc_flags |= IBV_WC_EX_WITH_QP_NUM;
	return WRAP(create_cq_ex, context, context, &creation, &wider);
}

static int resize_cq(struct ibv_cq *cq, int cqe)
{
	struct cq_creation creation = { .cqe = cqe };

	return WRAP(resize_cq, cq->context, cq, &creation, cqe);
}

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			     int access)
{
	struct registration asked = { pd, access & IBV_ACCESS_ZERO_BASED ? 0 : iova, length,
				      access };

	return WRAP(reg_mr, pd->context, pd, &asked, addr, length, iova, access);
}

static struct ibv_mr *reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				    uint64_t iova, int fd, int access)
{
	struct registration asked = { pd, iova, length, access };

	return WRAP(reg_dmabuf_mr, pd->context, pd, &asked, offset, length, iova, fd, access);
}

static struct ibv_mr *reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				size_t length, unsigned int access)
{
	struct registration asked = { pd, 0, length, access };

	return WRAP(reg_dm_mr, pd->context, pd, &asked, dm, offset, length, access);
}

static int rereg_mr(struct verbs_mr *vmr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		    int access)
{
	const struct ibv_mr *mr = &vmr->ibv_mr;
	const struct region *region = find(mr);
	bool moves = flags & IBV_REREG_MR_CHANGE_TRANSLATION;
	struct registration asked = {
		.pd = flags & IBV_REREG_MR_CHANGE_PD ? pd : mr->pd,
		.start = moves || !region ? ptr_to_u64(addr) : region->start,
		.length = moves ? length : mr->length,
		.access = flags & IBV_REREG_MR_CHANGE_ACCESS ? access : vmr->access,
	};

	return WRAP(rereg_mr, mr->context, vmr, &asked, flags, pd, addr, length, access);
}

void wrap_control_path(struct verbs_context_ops *ops)
{
	ops->create_qp = create_qp;
	ops->create_qp_ex = create_qp_ex;
	ops->modify_qp = modify_qp;
	ops->create_ah = create_ah;
	ops->create_wq = create_wq;
	ops->create_srq = create_srq;
	ops->create_srq_ex = create_srq_ex;
	ops->create_cq = create_cq;
	ops->create_cq_ex = create_cq_ex;
	ops->resize_cq = resize_cq;
	ops->reg_mr = reg_mr;
	ops->reg_dmabuf_mr = reg_dmabuf_mr;
	ops->reg_dm_mr = reg_dm_mr;
	ops->rereg_mr = rereg_mr;
	/* Notices to the provider, which cannot fail. */
	ops->cq_event = NULL;
	ops->async_event = NULL;
}
