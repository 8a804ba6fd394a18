/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The calls of <infiniband/mlx4dv.h>. */
#include "providers/mlx4/queues.h"

#define KNOWN_OBJECTS (MLX4DV_OBJ_QP | MLX4DV_OBJ_CQ | MLX4DV_OBJ_SRQ | MLX4DV_OBJ_RWQ)

/* A program may hold devices of several kinds. */
static int check_context(struct ibv_context *context)
{
	if (verbs_device_of(context->device)->ops != &mlx4_device_ops)
		return refuse(EOPNOTSUPP, "%s is not driven by this mlx4 provider",
			      context->device->name);
	return 0;
}

/* The public structs repeat these members in unnamed types. */
#define DESCRIBE_BUFFER(out, memory) \
	((out).buf = (memory).buffer.base, (out).length = (memory).buffer.length)
#define DESCRIBE_RING(out, ring, memory)                    \
	((out).wqe_cnt = (ring).wqes ? (ring).mask + 1 : 0, \
	 (out).wqe_shift = (int)log2_up((ring).stride),     \
	 (out).offset = (ring).wqes ? (int)((ring).wqes - (memory).buffer.base) : 0)

static void describe_qp(struct ibv_qp *in, struct mlx4dv_qp *out)
{
	const struct mlx4_context *context = mlx4_context_of(in->context);
	const struct mlx4_qp *qp = mlx4_qp_of(in);

	out->rdb = qp->rq.record;
	out->sdb = (uint32_t *)(context->uar + MLX4_SEND_DOORBELL);
	out->doorbell_qpn = htobe32(in->qp_num << 8);
	DESCRIBE_RING(out->sq, qp->sq.ring, qp->memory);
	DESCRIBE_RING(out->rq, qp->rq.ring, qp->memory);
	DESCRIBE_BUFFER(out->buf, qp->memory);
	out->comp_mask &= MLX4DV_QP_MASK_UAR_MMAP_OFFSET;
	if (out->comp_mask)
		out->uar_mmap_offset = (off_t)(MLX4_PAGE_UAR * context->page_size);
}

static void describe_cq(struct ibv_cq *in, struct mlx4dv_cq *out)
{
	struct mlx4_cq *cq = mlx4_cq_of(in);

	mlx4_lock(&cq->lock);
	cq->handed_out = true;
	DESCRIBE_BUFFER(out->buf, cq->memory);
	out->cqe_cnt = cq->mask + 1;
	mlx4_unlock(&cq->lock);
	out->cqn = cq->cqn;
	out->set_ci_db = cq->consumer_record;
	out->arm_db = cq->arm_record;
	out->arm_sn = (int)__atomic_load_n(&cq->arm_sequence, __ATOMIC_RELAXED);
	out->cqe_size = (int)cq->stride;
	out->comp_mask &= MLX4DV_CQ_MASK_UAR;
	if (out->comp_mask)
		out->cq_uar = mlx4_context_of(in->context)->uar;
}

static void describe_srq(struct ibv_srq *in, struct mlx4dv_srq *out)
{
	struct mlx4_srq *srq = mlx4_srq_of(in);

	DESCRIBE_BUFFER(out->buf, srq->memory);
	out->wqe_shift = (int)log2_up(srq->ring.stride);
	mlx4_lock(&srq->ring.lock);
	out->head = srq->ring.head;
	out->tail = srq->ring.tail;
	mlx4_unlock(&srq->ring.lock);
	out->db = srq->record;
	out->comp_mask = 0;
}

static void describe_wq(struct ibv_wq *in, struct mlx4dv_rwq *out)
{
	const struct mlx4_qp *qp = container_of(in, struct mlx4_qp, wq);

	out->rdb = qp->rq.record;
	DESCRIBE_RING(out->rq, qp->rq.ring, qp->memory);
	DESCRIBE_BUFFER(out->buf, qp->memory);
	out->comp_mask = 0;
}

#define CHECK_PAIR(obj, member)                             \
	((obj)->member.in && (obj)->member.out ?            \
		 check_context((obj)->member.in->context) : \
		 refuse(EINVAL, #member ".in or " #member ".out is NULL"))

static int check_objects(const struct mlx4dv_obj *obj, uint64_t types)
{
	int err = 0;

	if (types & ~(uint64_t)KNOWN_OBJECTS)
		return refuse(EINVAL, "obj_type is %#lx; the known bits are %#x", types,
			      KNOWN_OBJECTS);
	if (types & MLX4DV_OBJ_QP)
		err = CHECK_PAIR(obj, qp);
	if (!err && types & MLX4DV_OBJ_CQ)
		err = CHECK_PAIR(obj, cq);
	if (!err && types & MLX4DV_OBJ_SRQ)
		err = CHECK_PAIR(obj, srq);
	if (!err && types & MLX4DV_OBJ_RWQ)
		err = CHECK_PAIR(obj, rwq);
	return err;
}

int mlx4dv_init_obj(struct mlx4dv_obj *obj, uint64_t obj_type)
{
	int err = check_objects(obj, obj_type);

	if (err)
		return -err;
	if (obj_type & MLX4DV_OBJ_QP)
		describe_qp(obj->qp.in, obj->qp.out);
	if (obj_type & MLX4DV_OBJ_CQ)
		describe_cq(obj->cq.in, obj->cq.out);
	if (obj_type & MLX4DV_OBJ_SRQ)
		describe_srq(obj->srq.in, obj->srq.out);
	if (obj_type & MLX4DV_OBJ_RWQ)
		describe_wq(obj->rwq.in, obj->rwq.out);
	return 0;
}

/* Goes through the context's current operation, so that layers meet the QP like any other. */
struct ibv_qp *mlx4dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				struct mlx4dv_qp_init_attr *mlx4_qp_attr)
{
	uint64_t mask = mlx4_qp_attr ? mlx4_qp_attr->comp_mask : 0;
	int err = check_context(context);
	struct ibv_qp *qp;

	if (err)
		return mlx4_fail(err);
	if (mask & ~(uint64_t)MLX4DV_QP_INIT_ATTR_MASK_INL_RECV)
		return mlx4_fail(refuse(EINVAL, "mlx4_qp_attr's comp_mask is %#lx; only %#x exists",
					mask, MLX4DV_QP_INIT_ATTR_MASK_INL_RECV));
	mlx4_inline_receive = mask ? mlx4_qp_attr->inl_recv_sz : 0;
	qp = verbs_context_of(context)->create_qp_ex(context, attr);
	if (qp && mask)
		mlx4_qp_attr->inl_recv_sz = mlx4_inline_receive;
	mlx4_inline_receive = 0;
	return qp;
}

int mlx4dv_query_device(struct ibv_context *context, struct mlx4dv_context *attrs_out)
{
	int err = check_context(context);

	if (err)
		return -err;
	attrs_out->version = 0;
	attrs_out->max_inl_recv_sz = mlx4_context_of(context)->max.inline_receive;
	attrs_out->comp_mask = 0;
	return 0;
}

static int set_allocators(struct mlx4_context *context, const struct mlx4dv_ctx_allocators *lender)
{
	if (!lender->alloc != !lender->free)
		return refuse(EINVAL, "%s is NULL; give both functions, or neither",
			      lender->alloc ? "free" : "alloc");
	mlx4_allocator_set_lender(&context->allocator, lender);
	return 0;
}

int mlx4dv_set_context_attr(struct ibv_context *context, enum mlx4dv_set_ctx_attr_type attr_type,
			    void *attr)
{
	int err = check_context(context);

	if (err)
		return -err;
	if (!attr)
		return -refuse(EINVAL, "attr is NULL");
	switch (attr_type) {
	case MLX4DV_SET_CTX_ATTR_LOG_WQS_RANGE_SZ:
		mlx4_context_of(context)->log_wq_range = *(const uint8_t *)attr;
		return 0;
	case MLX4DV_SET_CTX_ATTR_BUF_ALLOCATORS:
		return -set_allocators(mlx4_context_of(context), attr);
	}
	return -refuse(EOPNOTSUPP, "attr_type is %d; the last is %d", attr_type,
		       MLX4DV_SET_CTX_ATTR_BUF_ALLOCATORS);
}
