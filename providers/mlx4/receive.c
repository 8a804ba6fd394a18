/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Posts receives to an RQ or an SRQ.
 *
 * Each post is compiled twice from the same functions: for a lone request of one SGE on a free
 * lock, which needs no loop and no stack, and for everything else.
 */
#include "providers/mlx4/queues.h"

static ALWAYS_INLINE bool is_lone(const struct ibv_recv_wr *wr)
{
	return likely(wr && !wr->next && wr->num_sge == 1);
}

static ALWAYS_INLINE bool too_many_sges(const struct mlx4_ring *ring, int num_sge)
{
	return unlikely((unsigned int)num_sge > ring->max_sge);
}

static ALWAYS_INLINE void write_scatter_list(struct mlx4_wqe_data_seg *segment,
					     const struct ibv_sge *sge, int num_sge, int max_sge)
{
	for (int i = 0; i < num_sge; i++) {
		segment[i].byte_count = htobe32(sge[i].length);
		segment[i].lkey = htobe32(sge[i].lkey);
		segment[i].addr = htobe64(sge[i].addr);
	}
	if (num_sge < max_sge)
		segment[num_sge] = (struct mlx4_wqe_data_seg){ .lkey = htobe32(MLX4_INVALID_LKEY) };
}

static COLD int explain_sges(const struct mlx4_ring *ring, int num_sge, const char *limit,
			     bool strict)
{
	return refuse(num_sge < 0 || strict ? EINVAL : ENOMEM, "num_sge is %d; %s is %u", num_sge,
		      limit, ring->max_sge);
}

static COLD int explain_rq_refusal(const struct mlx4_qp *qp, const struct ibv_recv_wr *wr)
{
	const struct mlx4_ring *ring = &qp->rq.ring;

	if (qp->rq.srq)
		return refuse(ENOMEM, "QP %#x has no receive queue of its own; post to its SRQ",
			      qp->entry.number);
	if (!ring->wqes)
		return refuse(ENOMEM, "QP %#x has no receive queue", qp->entry.number);
	if (too_many_sges(ring, wr->num_sge))
		return explain_sges(ring, wr->num_sge, "the QP's max_recv_sge", qp->rq.strict);
	if (!ring->max_post)
		return refuse(EINVAL, "QP %#x is in RESET; it takes receives from INIT on",
			      qp->entry.number);
	return refuse(
		ENOMEM,
		"the receive queue of QP %#x is full: max_recv_wr is %u, and a request keeps its place until its completion is polled",
		qp->entry.number, ring->max_post);
}

static ALWAYS_INLINE bool rq_take(struct mlx4_ring *ring, const struct ibv_recv_wr *wr, int num_sge)
{
	uint16_t head = ring->head;

	if (unlikely(mlx4_ring_full(ring, head)) || too_many_sges(ring, num_sge))
		return false;
	ring->wr_ids[head & ring->mask] = wr->wr_id;
	write_scatter_list(mlx4_wqe_at(ring, head), wr->sg_list, num_sge, ring->max_sge);
	ring->head = head + 1;
	return true;
}

static ALWAYS_INLINE void rq_publish(struct mlx4_rq *rq)
{
	dma_publish32(rq->record, htobe32(rq->ring.head));
}

static NOINLINE int rq_post_list(struct mlx4_qp *qp, struct ibv_recv_wr *first,
				 struct ibv_recv_wr **bad_wr)
{
	struct mlx4_ring *ring = &qp->rq.ring;
	struct ibv_recv_wr *wr = first;

	mlx4_lock(&ring->lock);
	while (wr && rq_take(ring, wr, wr->num_sge))
		wr = wr->next;
	if (wr != first)
		rq_publish(&qp->rq);
	mlx4_unlock(&ring->lock);
	if (likely(!wr))
		return 0;
	*bad_wr = wr;
	return -explain_rq_refusal(qp, wr);
}

static ALWAYS_INLINE int rq_post(struct mlx4_qp *qp, struct ibv_recv_wr *wr,
				 struct ibv_recv_wr **bad_wr)
{
	struct mlx4_ring *ring = &qp->rq.ring;

	if (is_lone(wr) && mlx4_trylock(&ring->lock)) {
		if (rq_take(ring, wr, 1)) {
			rq_publish(&qp->rq);
			mlx4_unlock(&ring->lock);
			return 0;
		}
		mlx4_unlock(&ring->lock);
	}
	return rq_post_list(qp, wr, bad_wr);
}

int mlx4_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return rq_post(mlx4_qp_of(qp), wr, bad_wr);
}

int mlx4_post_wq_recv(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return rq_post(container_of(wq, struct mlx4_qp, wq), wr, bad_wr);
}

static COLD int explain_srq_refusal(const struct mlx4_ring *ring, const struct ibv_recv_wr *wr)
{
	if (too_many_sges(ring, wr->num_sge))
		return explain_sges(ring, wr->num_sge, "the SRQ's max_sge", false);
	return refuse(
		ENOMEM,
		"the SRQ is full: max_wr is %u, and a request keeps its place until its completion is polled",
		ring->max_post);
}

static ALWAYS_INLINE bool srq_take(struct mlx4_srq *srq, const struct ibv_recv_wr *wr, int num_sge)
{
	struct mlx4_ring *ring = &srq->ring;
	struct mlx4_wqe_srq_next_seg *link = mlx4_wqe_at(ring, ring->head);

	if (unlikely(ring->head == ring->tail) || too_many_sges(ring, num_sge))
		return false;
	ring->wr_ids[ring->head & ring->mask] = wr->wr_id;
	ring->head = be16toh(link->next_wqe_index);
	srq->posted++;
	write_scatter_list((struct mlx4_wqe_data_seg *)(link + 1), wr->sg_list, num_sge,
			   ring->max_sge);
	return true;
}

static ALWAYS_INLINE void srq_publish(struct mlx4_srq *srq)
{
	dma_publish32(srq->record, htobe32(srq->posted));
}

static NOINLINE int srq_post_list(struct mlx4_srq *srq, struct ibv_recv_wr *first,
				  struct ibv_recv_wr **bad_wr)
{
	struct ibv_recv_wr *wr = first;

	mlx4_lock(&srq->ring.lock);
	while (wr && srq_take(srq, wr, wr->num_sge))
		wr = wr->next;
	if (wr != first)
		srq_publish(srq);
	mlx4_unlock(&srq->ring.lock);
	if (likely(!wr))
		return 0;
	*bad_wr = wr;
	return -explain_srq_refusal(&srq->ring, wr);
}

int mlx4_post_srq_recv(struct ibv_srq *ibv_srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct mlx4_srq *srq = mlx4_srq_of(ibv_srq);

	if (is_lone(wr) && mlx4_trylock(&srq->ring.lock)) {
		if (srq_take(srq, wr, 1)) {
			srq_publish(srq);
			mlx4_unlock(&srq->ring.lock);
			return 0;
		}
		mlx4_unlock(&srq->ring.lock);
	}
	return srq_post_list(srq, wr, bad_wr);
}
