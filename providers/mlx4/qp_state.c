/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Modifies and queries queue pairs, and keeps the rings in step with their state. */
#include "providers/mlx4/queues.h"

int mlx4_qp_check_cleanable(const struct mlx4_qp *qp)
{
	return mlx4_cq_check_cleanable(qp->recv_cq) ?: mlx4_cq_check_cleanable(qp->send_cq);
}

void mlx4_qp_clean_cqs(struct mlx4_qp *qp)
{
	if (qp->recv_cq)
		mlx4_cq_clean(qp->recv_cq, qp);
	if (qp->send_cq != qp->recv_cq)
		mlx4_cq_clean(qp->send_cq, qp);
}

static void rewind_ring(struct mlx4_ring *ring)
{
	ring->head = 0;
	__atomic_store_n(&ring->tail, 0, __ATOMIC_RELAXED);
}

void mlx4_qp_reset(struct mlx4_qp *qp)
{
	mlx4_qp_clean_cqs(qp);

	mlx4_lock(&qp->sq.ring.lock);
	rewind_ring(&qp->sq.ring);
	qp->sq.ring.max_post = 0;
	mlx4_unlock(&qp->sq.ring.lock);

	mlx4_lock(&qp->rq.ring.lock);
	rewind_ring(&qp->rq.ring);
	if (qp->rq.strict)
		qp->rq.ring.max_post = 0;
	if (qp->rq.record)
		dma_publish32(qp->rq.record, 0);
	mlx4_unlock(&qp->rq.ring.lock);
}

static void set_link(struct mlx4_qp *qp, const struct mlx4_context *context, bool ethernet)
{
	enum ibv_qp_type type = qp->verbs.qp.qp_type;
	bool checksums = ethernet ? type == IBV_QPT_RAW_PACKET && context->raw_checksums :
				    type == IBV_QPT_UD && context->ud_checksums;

	qp->sq.checksums = checksums;
	qp->rq.checksums = checksums;
	qp->sq.ethernet = ethernet;
	qp->rq.sl_shift = ethernet ? MLX4_ETHERNET_SL_SHIFT : MLX4_INFINIBAND_SL_SHIFT;
}

static void open_ring(struct mlx4_ring *ring, uint32_t spare)
{
	mlx4_lock(&ring->lock);
	ring->max_post = ring->wqes ? ring->mask + 1 - spare : 0;
	mlx4_unlock(&ring->lock);
}

static bool moves_to(enum ibv_qp_state state, const struct ibv_qp_attr *attr, int mask)
{
	return mask & IBV_QP_STATE && attr->qp_state == state;
}

int mlx4_modify_qp(struct ibv_qp *ibv_qp, struct ibv_qp_attr *attr, int mask)
{
	struct mlx4_context *context = mlx4_context_of(ibv_qp->context);
	struct mlx4_qp *qp = mlx4_qp_of(ibv_qp);
	bool leaves_reset =
		qp->sq.ring.wqes && !qp->sq.ring.max_post && moves_to(IBV_QPS_INIT, attr, mask);
	int traits = mask & IBV_QP_PORT ? mlx4_port_traits(context, attr->port_num) : 0;
	struct ibv_modify_qp request;
	int error;

	if (traits < 0)
		return -traits;
	error = moves_to(IBV_QPS_RESET, attr, mask) ? -mlx4_qp_check_cleanable(qp) : 0;
	if (error)
		return error;
	/* The card may look at the ring from the moment that the command succeeds. */
	if (leaves_reset)
		mlx4_sq_prepare(&qp->sq);
	error = ibv_cmd_modify_qp(ibv_qp, attr, mask, &request, sizeof(request));
	if (error)
		return error;
	if (traits)
		set_link(qp, context, traits & MLX4_PORT_ETHERNET);
	if (leaves_reset) {
		open_ring(&qp->sq.ring, qp->sq.spare);
		open_ring(&qp->rq.ring, 0);
	}
	if (moves_to(IBV_QPS_RESET, attr, mask))
		mlx4_qp_reset(qp);
	return 0;
}

int mlx4_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		  struct ibv_qp_init_attr *init_attr)
{
	struct ibv_query_qp request;
	int error = ibv_cmd_query_qp(qp, attr, mask, init_attr, &request, sizeof(request));

	if (error)
		return error;
	mlx4_report_send_caps(&mlx4_qp_of(qp)->sq, &init_attr->cap);
	attr->cap = init_attr->cap;
	return 0;
}
