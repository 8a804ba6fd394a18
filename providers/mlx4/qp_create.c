/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creates and destroys queue pairs. */
#include "providers/mlx4/queues.h"

/* Programs that fill one struct for every type of QP set these on those that have no use for them.
 */
#define IGNORED_ATTRIBUTES (IBV_QP_INIT_ATTR_XRCD | IBV_QP_INIT_ATTR_MAX_TSO_HEADER)
#define SUPPORTED_ATTRIBUTES \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IGNORED_ATTRIBUTES)

static int check_attributes(const struct ibv_qp_init_attr_ex *attr)
{
	if (attr->qp_type != IBV_QPT_RC && attr->qp_type != IBV_QPT_UC &&
	    attr->qp_type != IBV_QPT_UD) {
		bool exists = attr->qp_type == IBV_QPT_RAW_PACKET ||
			      attr->qp_type == IBV_QPT_XRC_SEND ||
			      attr->qp_type == IBV_QPT_XRC_RECV;

		return refuse(exists ? EOPNOTSUPP : EINVAL,
			      "qp_type is %d; the mlx4 provider has RC (%d), UC (%d) and UD (%d)",
			      attr->qp_type, IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD);
	}
	if (attr->comp_mask & ~SUPPORTED_ATTRIBUTES)
		return refuse(EOPNOTSUPP, "comp_mask is %#x; the mlx4 provider supports %#x",
			      attr->comp_mask, SUPPORTED_ATTRIBUTES);
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
		return refuse(EINVAL, "the QP has no PD: comp_mask is %#x", attr->comp_mask);
	if (!attr->send_cq || !attr->recv_cq)
		return refuse(EINVAL, "%s is NULL; the QP needs both CQs",
			      attr->send_cq ? "recv_cq" : "send_cq");
	return 0;
}

static size_t ring_bytes(const struct mlx4_ring *ring)
{
	return (size_t)(ring->mask + 1) * ring->stride;
}

/* The ring with the larger stride comes first, so that every WQE is aligned to its stride. */
static void attach_memory(struct mlx4_qp *qp)
{
	struct mlx4_ring *sq = &qp->sq.ring, *rq = &qp->rq.ring;
	struct mlx4_ring *first = rq->stride > sq->stride ? rq : sq;
	struct mlx4_ring *second = first == sq ? rq : sq;

	first->wqes = qp->memory.buffer;
	second->wqes = qp->memory.buffer + ring_bytes(first);
	qp->rq.record = qp->memory.record;
}

static int alloc_rings(struct mlx4_qp *qp, struct mlx4_context *context)
{
	struct mlx4_ring *sq = &qp->sq.ring, *rq = &qp->rq.ring;
	size_t slots = (size_t)sq->mask + 1 + rq->mask + 1;
	int err;

	sq->wr_ids = calloc(slots, sizeof(*sq->wr_ids));
	if (!sq->wr_ids)
		return refuse(ENOMEM, "no memory for the ids of %zu work requests", slots);
	rq->wr_ids = sq->wr_ids + sq->mask + 1;
	err = mlx4_queue_memory_alloc(&context->allocator, &qp->memory,
				      ring_bytes(sq) + ring_bytes(rq), !qp->rq.srq);
	if (err) {
		free(sq->wr_ids);
		return err;
	}
	attach_memory(qp);
	return 0;
}

static void free_rings(struct mlx4_qp *qp, struct mlx4_context *context)
{
	mlx4_queue_memory_free(&context->allocator, &qp->memory);
	free(qp->sq.ring.wr_ids);
}

static struct mlx4_ib_create_qp describe_rings(const struct mlx4_qp *qp)
{
	return (struct mlx4_ib_create_qp){
		.buf_addr = ptr_to_u64(qp->memory.buffer),
		.db_addr = ptr_to_u64(qp->memory.record),
		.log_sq_bb_count = log2_up(qp->sq.ring.mask + 1),
		.log_sq_stride = log2_up(qp->sq.ring.stride),
	};
}

static int send_create(struct mlx4_qp *qp, struct ibv_context *context,
		       struct ibv_qp_init_attr_ex *attr)
{
	struct {
		struct ibv_create_qp core;
		struct mlx4_ib_create_qp driver;
	} request = { .driver = describe_rings(qp) };
	struct ib_uverbs_create_qp_resp reply;

	return -ibv_cmd_create_qp_ex(context, &qp->verbs, attr, &request.core, sizeof(request),
				     &reply, sizeof(reply));
}

/* Only the extended command carries create_flags, and older kernels lack it. */
static int send_create_with_flags(struct mlx4_qp *qp, struct ibv_context *context,
				  struct ibv_qp_init_attr_ex *attr)
{
	struct {
		struct ibv_create_qp_ex core;
		struct mlx4_ib_create_qp driver;
	} request = { .driver = describe_rings(qp) };
	struct ib_uverbs_ex_create_qp_resp reply;

	return -ibv_cmd_create_qp_ex2(context, &qp->verbs, attr, &request.core, sizeof(request),
				      &reply, sizeof(reply));
}

/* For a QP that the driver has destroyed. The caller holds the table's mutex. */
static void leave_table(struct mlx4_table *table, struct mlx4_qp *qp)
{
	if (mlx4_table_find(table, qp->verbs.qp.qp_num) != qp)
		return;
	/* Once its CQEs are gone, no poller has a reason to look the QP up. */
	mlx4_qp_clean_cqs(qp);
	mlx4_table_remove(table, qp->verbs.qp.qp_num);
}

/* The driver reissues a number at once, while its last holder may still be in a destroy call. */
static int enter_table(struct mlx4_table *table, struct mlx4_qp *qp)
{
	struct mlx4_qp *holder;
	int err;

	pthread_mutex_lock(&table->mutex);
	holder = mlx4_table_find(table, qp->verbs.qp.qp_num);
	if (holder && holder->leaving)
		leave_table(table, holder);
	err = mlx4_table_insert(table, qp->verbs.qp.qp_num, qp);
	pthread_mutex_unlock(&table->mutex);
	return err;
}

static int create_in_driver(struct mlx4_qp *qp, struct mlx4_context *context,
			    struct ibv_qp_init_attr_ex *attr)
{
	int err;

	if (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS)
		err = send_create_with_flags(qp, &context->verbs.context, attr);
	else
		err = send_create(qp, &context->verbs.context, attr);
	if (err)
		return err;
	err = enter_table(&context->qps, qp);
	if (err)
		ibv_cmd_destroy_qp(&qp->verbs.qp);
	return err;
}

/* The driver wants at least one entry of one SGE in an RQ, and none beside an SRQ. */
static void normalise_recv_caps(struct ibv_qp_init_attr_ex *attr)
{
	attr->cap.max_recv_wr = attr->srq ? 0 : max(attr->cap.max_recv_wr, 1);
	attr->cap.max_recv_sge = attr->srq ? 0 : max(attr->cap.max_recv_sge, 1);
}

static void prepare_data_path(struct mlx4_qp *qp, const struct mlx4_context *context,
			      const struct ibv_qp_init_attr_ex *attr)
{
	qp->sq.post = attr->qp_type == IBV_QPT_UD ? mlx4_post_datagram : mlx4_post_connected;
	qp->sq.doorbell = context->uar + MLX4_SEND_DOORBELL;
	qp->sq.doorbell_qpn = htobe32(qp->verbs.qp.qp_num << 8);
	qp->sq.forced_flags = attr->sq_sig_all ? htobe32(MLX4_WQE_CTRL_CQ_UPDATE) : 0;
}

static int build_qp(struct mlx4_qp *qp, struct mlx4_context *context,
		    struct ibv_qp_init_attr_ex *attr)
{
	int err;

	normalise_recv_caps(attr);
	err = mlx4_size_qp(qp, attr, &context->max);
	if (err)
		return err;
	qp->rq.srq = attr->srq ? mlx4_srq_of(attr->srq) : NULL;
	err = alloc_rings(qp, context);
	if (err)
		return err;
	err = create_in_driver(qp, context, attr);
	if (err) {
		free_rings(qp, context);
		return err;
	}
	prepare_data_path(qp, context, attr);
	return 0;
}

/* @attr is a copy, so that the caller's own capacities, @granted, change only on success. */
static struct ibv_qp *create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				struct ibv_qp_cap *granted)
{
	struct mlx4_qp *qp;
	int err = check_attributes(attr);

	if (!err)
		err = mlx4_use_pd(attr->pd);
	if (err)
		return mlx4_fail(err);
	qp = mlx4_alloc_queue(sizeof(*qp));
	if (!qp)
		return mlx4_fail(refuse(ENOMEM, "no memory for a QP"));
	err = build_qp(qp, mlx4_context_of(context), attr);
	if (err) {
		free(qp);
		return mlx4_fail(err);
	}
	granted->max_recv_wr = qp->rq.ring.max_post;
	granted->max_recv_sge = qp->rq.ring.max_sge;
	mlx4_report_send_caps(&qp->sq, granted);
	return &qp->verbs.qp;
}

static struct ibv_qp_init_attr_ex extend(const struct ibv_qp_init_attr *attr, uint32_t comp_mask)
{
	struct ibv_qp_init_attr_ex copy = { .comp_mask = comp_mask };

	/* Not the whole struct: comp_mask lies in the shorter one's padding. */
	memcpy(&copy, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return copy;
}

struct ibv_qp *mlx4_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex copy = extend(attr, IBV_QP_INIT_ATTR_PD);

	copy.pd = pd;
	return create_qp(pd->context, &copy, &attr->cap);
}

/* A program built against older headers has a shorter struct: read only what it says is there. */
struct ibv_qp *mlx4_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp_init_attr_ex copy = extend((struct ibv_qp_init_attr *)attr, attr->comp_mask);

	if (attr->comp_mask & IBV_QP_INIT_ATTR_PD)
		copy.pd = attr->pd;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS)
		copy.create_flags = attr->create_flags;
	if (!copy.create_flags)
		copy.comp_mask &= ~IBV_QP_INIT_ATTR_CREATE_FLAGS;
	return create_qp(context, &copy, &attr->cap);
}

/*
 * The command waits until the QP's events are acknowledged. So it runs without the table's mutex,
 * which the thread that handles them may need first.
 */
int mlx4_destroy_qp(struct ibv_qp *ibv_qp)
{
	struct mlx4_context *context = mlx4_context_of(ibv_qp->context);
	struct mlx4_qp *qp = mlx4_qp_of(ibv_qp);
	int error;

	qp->leaving = true;
	error = ibv_cmd_destroy_qp(ibv_qp);
	if (error) {
		qp->leaving = false;
		return error;
	}
	pthread_mutex_lock(&context->qps.mutex);
	leave_table(&context->qps, qp);
	pthread_mutex_unlock(&context->qps.mutex);
	free_rings(qp, context);
	free(qp);
	return 0;
}
