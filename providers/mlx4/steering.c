/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What steers raw packets: work queues, indirection tables and flows. */
#include "providers/mlx4/queues.h"

static struct mlx4_qp *qp_of(struct ibv_wq *wq)
{
	return container_of(wq, struct mlx4_qp, wq);
}

static int check_wq(const struct ibv_wq_init_attr *attr, const struct mlx4_limits *max)
{
	if (attr->wq_type != IBV_WQT_RQ)
		return refuse(EOPNOTSUPP, "wq_type is %d; only IBV_WQT_RQ exists", attr->wq_type);
	if (!attr->pd || !attr->cq)
		return refuse(EINVAL, "%s is NULL; a work queue needs it", attr->pd ? "cq" : "pd");
	return mlx4_check_limit("max_wr", attr->max_wr, max->qp_wr) ?:
		       mlx4_check_limit("max_sge", attr->max_sge, max->sge);
}

/* To the card a work queue is a QP, whose send queue of one slot is never used. */
static void plan_wq(struct extended_create_qp_resp *layout, const struct ibv_wq_init_attr *attr)
{
	layout->rq = mlx4_plan_rq(attr->max_wr, attr->max_sge);
	layout->sq = (struct extended_ring){ .count = 1, .stride = MLX4_BLOCK };
	mlx4_place_rings(layout);
}

static int send_create(struct mlx4_qp *qp, struct mlx4_context *context,
		       struct ibv_wq_init_attr *attr)
{
	struct {
		struct ibv_create_wq core;
		struct mlx4_ib_create_wq driver;
	} request = {
		.driver.buf_addr = ptr_to_u64(qp->memory.buffer.base),
		.driver.db_addr = ptr_to_u64(qp->memory.records[0].word),
		.driver.log_range_size = context->log_wq_range,
	};
	struct ib_uverbs_ex_create_wq_resp reply;

	return -ibv_cmd_create_wq(&context->verbs.context, attr, &qp->wq, &request.core,
				  sizeof(request), &reply, sizeof(reply));
}

static int build_wq(struct mlx4_qp *qp, struct mlx4_context *context, struct ibv_wq_init_attr *attr)
{
	struct mlx4_memory_need need = { .records = 1, .driver_request = true };
	struct extended_create_qp_resp layout = { 0 };
	int err = mlx4_use_pd(attr->pd);

	plan_wq(&layout, attr);
	need.length = mlx4_rings_end(&layout);
	if (!err)
		err = mlx4_memory_provide(&context->allocator, &qp->memory, need);
	if (!err)
		err = mlx4_rq_attach(qp, &layout.rq);
	if (!err)
		err = send_create(qp, context, attr);
	if (err)
		return err;
	qp->wq.post_recv = mlx4_post_wq_recv;
	qp->entry.number = qp->wq.wq_num;
	qp->send_cq = qp->recv_cq = mlx4_cq_of(attr->cq);
	/* Only a raw packet QP, and so only an Ethernet port, can feed it. */
	qp->rq.sl_shift = MLX4_ETHERNET_SL_SHIFT;
	qp->rq.checksums = context->raw_checksums;
	err = mlx4_table_enter(&context->qps, &qp->entry);
	if (err)
		ibv_cmd_destroy_wq(&qp->wq);
	return err;
}

struct ibv_wq *mlx4_create_wq(struct ibv_context *ibv_context, struct ibv_wq_init_attr *attr)
{
	struct mlx4_context *context = mlx4_context_of(ibv_context);
	struct ibv_wq_init_attr copy = { 0 };
	int err = check_wq(attr, &context->max);
	struct mlx4_qp *qp;

	if (err)
		return mlx4_fail(err);
	/* Older programs' structs end before the flags. */
	memcpy(&copy, attr, offsetof(struct ibv_wq_init_attr, create_flags));
	if (attr->comp_mask & IBV_WQ_INIT_ATTR_FLAGS)
		copy.create_flags = attr->create_flags;
	copy.max_wr = max(attr->max_wr, 1);
	copy.max_sge = max(attr->max_sge, 1);
	qp = mlx4_qp_alloc();
	if (!qp)
		return NULL;
	err = build_wq(qp, context, &copy);
	if (err) {
		mlx4_qp_free(qp, context);
		return mlx4_fail(err);
	}
	attr->max_wr = qp->rq.ring.max_post;
	attr->max_sge = qp->rq.ring.max_sge;
	return &qp->wq;
}

int mlx4_modify_wq(struct ibv_wq *wq, struct ibv_wq_attr *attr)
{
	struct {
		struct ibv_modify_wq core;
		struct mlx4_ib_modify_wq driver;
	} request = { .driver = {} };
	bool resets = attr->attr_mask & IBV_WQ_ATTR_STATE && attr->wq_state == IBV_WQS_RESET;
	int error = resets ? -mlx4_qp_check_cleanable(qp_of(wq)) : 0;

	if (!error)
		error = ibv_cmd_modify_wq(wq, attr, &request.core, sizeof(request));
	if (!error && resets)
		mlx4_qp_reset(qp_of(wq));
	return error;
}

int mlx4_destroy_wq(struct ibv_wq *wq)
{
	int err = mlx4_qp_check_cleanable(qp_of(wq));

	if (err)
		return -err;
	qp_of(wq)->entry.leaving = true;
	return mlx4_qp_destroyed(qp_of(wq), wq->context, ibv_cmd_destroy_wq(wq));
}

struct ibv_rwq_ind_table *mlx4_create_rwq_ind_table(struct ibv_context *context,
						    struct ibv_rwq_ind_table_init_attr *attr)
{
	struct ibv_rwq_ind_table *table = calloc(1, sizeof(*table));
	struct ib_uverbs_ex_create_rwq_ind_table_resp reply;

	if (!table)
		return mlx4_fail(refuse(ENOMEM, "no memory for an indirection table"));
	return mlx4_created(
		table, ibv_cmd_create_rwq_ind_table(context, attr, table, &reply, sizeof(reply)));
}

int mlx4_destroy_rwq_ind_table(struct ibv_rwq_ind_table *table)
{
	return mlx4_destroyed(table, ibv_cmd_destroy_rwq_ind_table(table));
}

struct ibv_flow *mlx4_create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr)
{
	struct ibv_flow *flow = calloc(1, sizeof(*flow));

	if (!flow)
		return mlx4_fail(refuse(ENOMEM, "no memory for a flow"));
	return mlx4_created(flow, ibv_cmd_create_flow(qp, flow, attr, NULL, 0));
}

int mlx4_destroy_flow(struct ibv_flow *flow)
{
	return mlx4_destroyed(flow, ibv_cmd_destroy_flow(flow));
}
