/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a send ring needs outside a successful post. */
#include "providers/mlx4/post.h"

static bool any_signalled(const struct mlx4_ring *ring)
{
	for (uint16_t index = mlx4_ring_tail(ring); index != ring->head; index++) {
		const struct mlx4_wqe_ctrl_seg *wqe = mlx4_wqe_at(ring, index);

		if (wqe->srcrb_flags & htobe32(MLX4_WQE_CTRL_CQ_UPDATE))
			return true;
	}
	return false;
}

int mlx4_explain_no_room(const struct mlx4_qp *qp)
{
	const struct mlx4_ring *ring = &qp->sq.ring;

	if (!ring->wqes)
		return refuse(EINVAL, "QP %#x has no send queue", qp->entry.number);
	/* Leaving RESET prepares the ring, which would silently drop the request. */
	if (!ring->max_post)
		return refuse(EINVAL, "QP %#x is in RESET; it takes sends from INIT on",
			      qp->entry.number);
	return refuse(ENOMEM, "the send queue of QP %#x is full: max_send_wr is %u, and %s",
		      qp->entry.number, ring->max_post,
		      any_signalled(ring) ?
			      "a request keeps its place until a completion for it is polled" :
			      "no request in it was signalled, so no completion will free it");
}

int mlx4_post_nothing(struct mlx4_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	if (!wr)
		return 0;
	*bad_wr = wr;
	return -mlx4_explain_no_room(qp);
}

/* Makes every slot look like a finished WQE of the lap before the first. */
void mlx4_sq_prepare(struct mlx4_sq *sq)
{
	for (uint32_t slot = 0; slot <= sq->ring.mask; slot++) {
		struct mlx4_wqe_ctrl_seg *wqe = mlx4_wqe_at(&sq->ring, slot);

		wqe->fence_size = min(sq->ring.stride, MLX4_MAX_WQE) / MLX4_SEGMENT;
		mlx4_stamp(wqe);
		dma_publish32(&wqe->owner_opcode, htobe32(MLX4_WQE_OWNER));
	}
}
