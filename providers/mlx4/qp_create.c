/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creates, opens and destroys queue pairs. */
#include "providers/mlx4/queues.h"

struct creation {
	struct ibv_qp_init_attr_ex attr; /* a copy, whose capacities the command overwrites */
	uint32_t inline_receive;
	struct extended_create_qp_resp layout;
};

static struct mlx4_ib_create_qp describe_rings(const struct mlx4_qp *qp,
					       const struct creation *creation)
{
	return (struct mlx4_ib_create_qp){
		.buf_addr = ptr_to_u64(qp->memory.buffer.base),
		.db_addr = ptr_to_u64(qp->memory.records[0].word),
		.log_sq_bb_count = log2_up(creation->layout.sq.count),
		.log_sq_stride = log2_up(creation->layout.sq.stride),
		.inl_recv_sz = creation->inline_receive,
	};
}

static bool replies_with_layout(const struct mlx4_qp *qp, const struct creation *creation)
{
	return qp->memory.from_driver && creation->layout.sq.count;
}

static int send_plain_create(struct mlx4_qp *qp, struct ibv_context *context,
			     struct creation *creation)
{
	MLX4_REPLY(ib_uverbs_create_qp_resp, struct extended_create_qp_resp)
	reply = { .driver = {} };
	struct {
		struct ibv_create_qp core;
		struct mlx4_ib_create_qp driver;
	} request = { .driver = describe_rings(qp, creation) };
	bool with_layout = replies_with_layout(qp, creation);
	int err = -ibv_cmd_create_qp_ex(context, &qp->verbs, &creation->attr, &request.core,
					MLX4_REQUEST_SIZE(request, &qp->memory), &reply.core,
					with_layout ? sizeof(reply) : sizeof(reply.core));

	if (with_layout)
		creation->layout = reply.driver;
	return err;
}

/* Only the extended command carries create_flags, and older kernels lack it. */
static int send_flagged_create(struct mlx4_qp *qp, struct ibv_context *context,
			       struct creation *creation)
{
	MLX4_REPLY(ib_uverbs_ex_create_qp_resp, struct extended_create_qp_resp)
	reply = { .driver = {} };
	struct {
		struct ibv_create_qp_ex core;
		struct mlx4_ib_create_qp driver;
	} request = { .driver = describe_rings(qp, creation) };
	bool with_layout = replies_with_layout(qp, creation);
	int err = -ibv_cmd_create_qp_ex2(context, &qp->verbs, &creation->attr, &request.core,
					 MLX4_REQUEST_SIZE(request, &qp->memory), &reply.core,
					 with_layout ? sizeof(reply) : sizeof(reply.core));

	if (with_layout)
		creation->layout = reply.driver;
	return err;
}

static int send_create(struct mlx4_qp *qp, struct mlx4_context *context, struct creation *creation)
{
	const struct mlx4_memory_need need = {
		.length = mlx4_rings_end(&creation->layout),
		.records = !!creation->layout.rq.count,
		.driver_request = creation->inline_receive,
	};
	int err = mlx4_memory_provide(&context->allocator, &qp->memory, need);

	if (err)
		return err;
	if (creation->attr.comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS)
		return send_flagged_create(qp, &context->verbs.context, creation);
	return send_plain_create(qp, &context->verbs.context, creation);
}

static int create_hashing(struct mlx4_qp *qp, struct ibv_context *context,
			  struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_rx_hash_conf *hash = &attr->rx_hash_conf;
	struct {
		struct ibv_create_qp_ex core;
		struct mlx4_ib_create_qp_rss driver;
	} request = {
		.driver.rx_hash_fields_mask = hash->rx_hash_fields_mask,
		.driver.rx_hash_function = hash->rx_hash_function,
	};
	struct ib_uverbs_ex_create_qp_resp reply;

	memcpy(request.driver.rx_hash_key, hash->rx_hash_key, sizeof(request.driver.rx_hash_key));
	return -ibv_cmd_create_qp_ex2(context, &qp->verbs, attr, &request.core, sizeof(request),
				      &reply, sizeof(reply));
}

static bool has_rq(const struct ibv_qp_init_attr_ex *attr)
{
	return !attr->srq && attr->qp_type != IBV_QPT_XRC_SEND;
}

/* The driver wants at least one entry of one SGE in an RQ, and none where there is no RQ. */
static int plan_rings(struct creation *creation, const struct mlx4_limits *max)
{
	struct extended_create_qp_resp *layout = &creation->layout;
	struct ibv_qp_init_attr_ex *attr = &creation->attr;
	struct ibv_qp_cap *cap = &attr->cap;
	int err = mlx4_plan_sq(layout, cap, attr->qp_type, max);

	cap->max_recv_wr = has_rq(attr) ? max(cap->max_recv_wr, 1) : 0;
	cap->max_recv_sge = has_rq(attr) ? max(cap->max_recv_sge, 1) : 0;
	if (!err)
		err = mlx4_check_limit("max_recv_wr", cap->max_recv_wr, max->qp_wr);
	if (!err)
		err = mlx4_check_limit("max_recv_sge", cap->max_recv_sge, max->sge);
	if (err)
		return err;
	if (has_rq(attr))
		layout->rq = mlx4_plan_rq(cap->max_recv_wr, cap->max_recv_sge);
	if (creation->inline_receive) {
		layout->rq.stride = max(layout->rq.stride, pow2_up(creation->inline_receive));
		creation->inline_receive = layout->rq.stride;
	}
	mlx4_place_rings(layout);
	return 0;
}

static int attach_rings(struct mlx4_qp *qp, struct mlx4_context *context,
			const struct extended_create_qp_resp *layout,
			const struct ibv_qp_cap *asked)
{
	int err = mlx4_check_rings(layout, asked, qp->verbs.qp.qp_type);

	if (!err)
		err = mlx4_memory_adopt(&context->allocator, &qp->memory, &layout->buffer,
					mlx4_rings_end(layout),
					layout->rq.count ? &layout->rq_record : NULL, NULL);
	if (!err)
		err = mlx4_sq_attach(qp, layout);
	if (!err && layout->rq.count)
		err = mlx4_rq_attach(qp, &layout->rq);
	return err;
}

static void prepare_data_path(struct mlx4_qp *qp, const struct mlx4_context *context,
			      const struct ibv_qp_init_attr_ex *attr)
{
	uint32_t flags = attr->sq_sig_all ? MLX4_WQE_CTRL_CQ_UPDATE : 0;

	/* On a raw packet QP this bit tells the card to add no ICRC. */
	if (attr->qp_type == IBV_QPT_RAW_PACKET)
		flags |= MLX4_WQE_CTRL_SOLICIT;
	qp->sq.post = mlx4_post_function(attr->qp_type);
	qp->sq.doorbell = context->uar + MLX4_SEND_DOORBELL;
	qp->sq.doorbell_qpn = htobe32(qp->verbs.qp.qp_num << 8);
	qp->sq.forced_flags = htobe32(flags);
	qp->rq.srq = attr->srq ? mlx4_srq_of(attr->srq) : NULL;
	qp->send_cq = mlx4_cq_of(attr->send_cq);
	qp->recv_cq = attr->qp_type == IBV_QPT_XRC_SEND ? qp->send_cq : mlx4_cq_of(attr->recv_cq);
}

static int create_with_rings(struct mlx4_qp *qp, struct mlx4_context *context,
			     struct creation *creation)
{
	struct ibv_qp_init_attr_ex *attr = &creation->attr;
	struct ibv_qp_cap asked;
	int err;

	if (attr->qp_type == IBV_QPT_XRC_SEND)
		attr->srq = NULL;
	err = plan_rings(creation, &context->max);
	asked = attr->cap;
	if (!err)
		err = send_create(qp, context, creation);
	if (err)
		return err;
	qp->entry.number = qp->verbs.qp.qp_num;
	prepare_data_path(qp, context, attr);
	err = attach_rings(qp, context, &creation->layout, &asked);
	if (!err)
		err = mlx4_table_enter(&context->qps, &qp->entry);
	if (err) {
		ibv_cmd_destroy_qp(&qp->verbs.qp);
		return err;
	}
	/* A stride that was widened for inline receives holds no more SGEs. */
	if (creation->inline_receive)
		qp->rq.ring.max_sge = pow2_up(asked.max_recv_sge);
	return 0;
}

static int build_qp(struct mlx4_qp *qp, struct mlx4_context *context, struct creation *creation)
{
	struct ibv_qp_init_attr_ex *attr = &creation->attr;
	int err;

	if (attr->qp_type == IBV_QPT_XRC_RECV) {
		attr->cap = (struct ibv_qp_cap){ 0 };
		return send_create(qp, context, creation);
	}
	err = mlx4_use_pd(attr->pd);
	if (err)
		return err;
	if (attr->rwq_ind_tbl)
		return create_hashing(qp, &context->verbs.context, attr);
	return create_with_rings(qp, context, creation);
}

static void clean_entry(struct mlx4_entry *entry)
{
	mlx4_qp_clean_cqs(container_of(entry, struct mlx4_qp, entry));
}

struct mlx4_qp *mlx4_qp_alloc(void)
{
	struct mlx4_qp *qp = mlx4_alloc_queue(sizeof(*qp));

	if (!qp)
		return mlx4_fail(refuse(ENOMEM, "no memory for a QP"));
	qp->sq.post = mlx4_post_nothing;
	qp->entry.clean = clean_entry;
	return qp;
}

void mlx4_qp_free(struct mlx4_qp *qp, struct mlx4_context *context)
{
	mlx4_memory_free(&context->allocator, &qp->memory);
	free(qp->sq.ring.wr_ids);
	free(qp->rq.ring.wr_ids);
	free(qp);
}

static int check_inline_receive(const struct creation *creation, const struct mlx4_limits *max)
{
	const struct ibv_qp_init_attr_ex *attr = &creation->attr;

	if (!creation->inline_receive)
		return 0;
	if (creation->inline_receive > max->inline_receive)
		return refuse(EINVAL, "inl_recv_sz is %u; this device allows %u",
			      creation->inline_receive, max->inline_receive);
	if (!has_rq(attr) || attr->qp_type == IBV_QPT_XRC_RECV || attr->rwq_ind_tbl)
		return refuse(EINVAL, "inl_recv_sz is %u; the QP has no receive queue",
			      creation->inline_receive);
	return 0;
}

/* The caller's own capacities, @granted, change only on success. */
static struct ibv_qp *create_qp(struct ibv_context *ibv_context, struct creation *creation,
				struct ibv_qp_cap *granted)
{
	struct mlx4_context *context = mlx4_context_of(ibv_context);
	int err = mlx4_check_qp_attr(&creation->attr);
	struct mlx4_qp *qp;

	if (!err)
		err = check_inline_receive(creation, &context->max);
	if (err)
		return mlx4_fail(err);
	qp = mlx4_qp_alloc();
	if (!qp)
		return NULL;
	err = build_qp(qp, context, creation);
	if (err) {
		mlx4_qp_free(qp, context);
		return mlx4_fail(err);
	}
	qp->entry.number = qp->verbs.qp.qp_num;
	granted->max_recv_wr = qp->rq.ring.max_post;
	granted->max_recv_sge = qp->rq.ring.max_sge;
	mlx4_report_send_caps(&qp->sq, granted);
	if (creation->attr.comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
		mlx4_init_qp_ex(qp);
		/* No other mlx4 provider has these calls, so its program expects a strict one. */
		qp->rq.strict = true;
		qp->rq.ring.max_post = 0;
	}
	return &qp->verbs.qp;
}

struct ibv_qp *mlx4_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct creation creation = { .attr = mlx4_widen_qp_attr(attr, IBV_QP_INIT_ATTR_PD) };

	creation.attr.pd = pd;
	return create_qp(pd->context, &creation, &attr->cap);
}

_Thread_local uint32_t mlx4_inline_receive;

struct ibv_qp *mlx4_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct creation creation = { .attr = mlx4_copy_qp_attr(attr),
				     .inline_receive = mlx4_inline_receive };
	struct ibv_qp *qp = create_qp(context, &creation, &attr->cap);

	mlx4_inline_receive = creation.inline_receive;
	return qp;
}

struct ibv_qp *mlx4_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	struct mlx4_qp *qp = mlx4_qp_alloc();
	struct ib_uverbs_create_qp_resp reply;
	struct ibv_open_qp request;
	int err;

	if (!qp)
		return NULL;
	err = -ibv_cmd_open_qp(context, &qp->verbs, sizeof(qp->verbs), attr, &request,
			       sizeof(request), &reply, sizeof(reply));
	if (err) {
		free(qp);
		return mlx4_fail(err);
	}
	qp->entry.number = qp->verbs.qp.qp_num;
	return &qp->verbs.qp;
}

int mlx4_qp_destroyed(struct mlx4_qp *qp, struct ibv_context *ibv_context, int error)
{
	struct mlx4_context *context = mlx4_context_of(ibv_context);

	if (error) {
		qp->entry.leaving = false;
		return error;
	}
	mlx4_table_leave(&context->qps, &qp->entry);
	mlx4_qp_free(qp, context);
	return 0;
}

/*
 * The command waits until the QP's events are acknowledged. So it runs without the table's mutex,
 * which the thread that handles them may need first.
 */
int mlx4_destroy_qp(struct ibv_qp *ibv_qp)
{
	struct mlx4_qp *qp = mlx4_qp_of(ibv_qp);
	int err = mlx4_qp_check_cleanable(qp);

	if (err)
		return -err;
	qp->entry.leaving = true;
	return mlx4_qp_destroyed(qp, ibv_qp->context, ibv_cmd_destroy_qp(ibv_qp));
}
