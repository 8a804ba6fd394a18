/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The checks and steps that ibv_post_send() and the ibv_wr_*() calls have in common. */
#ifndef MLX4_POST_H
#define MLX4_POST_H

#include "providers/mlx4/wqe.h"

COLD int mlx4_explain_no_room(const struct mlx4_qp *qp);

static ALWAYS_INLINE int mlx4_check_room(const struct mlx4_qp *qp)
{
	if (likely(!mlx4_ring_full(&qp->sq.ring, qp->sq.ring.head)))
		return 0;
	return mlx4_explain_no_room(qp);
}

/* An atomic has one segment more than those that sized the ring. */
static ALWAYS_INLINE int mlx4_check_inline(const struct mlx4_sq *sq, uint64_t length, bool atomic)
{
	if (unlikely(length > sq->max_inline ||
		     length + (atomic ? MLX4_SEGMENT : 0) > sq->max_inline))
		return refuse(ENOMEM,
			      "the inline data is %lu bytes; the QP's max_inline_data is %u%s",
			      length, sq->max_inline, atomic ? ", less 16 for an atomic" : "");
	return 0;
}

static ALWAYS_INLINE int mlx4_check_sge_count(const struct mlx4_sq *sq, int64_t count, bool atomic)
{
	if (unlikely((uint64_t)count > (uint64_t)sq->ring.max_sge - atomic))
		return refuse(count < 0 ? EINVAL : ENOMEM,
			      "num_sge is %ld; the QP's max_send_sge is %u%s", count,
			      sq->ring.max_sge, atomic ? ", less one for an atomic" : "");
	return 0;
}

static ALWAYS_INLINE int mlx4_check_pointers(const struct ibv_sge *sge, int count)
{
	/* The card would read the top bit as the mark of inline data. */
	for (int i = 0; i < count; i++)
		if (unlikely(sge[i].length & MLX4_INLINE_SEG))
			return refuse(EINVAL, "sg_list[%d].length is %u; an SGE holds at most %u",
				      i, sge[i].length, MLX4_INLINE_SEG - 1);
	return 0;
}

static ALWAYS_INLINE int mlx4_check_checksums(const struct mlx4_qp *qp, unsigned int send_flags)
{
	if (unlikely(send_flags & IBV_SEND_IP_CSUM) && !qp->sq.checksums)
		return refuse(EINVAL, "send_flags has IBV_SEND_IP_CSUM, which QP %#x's port lacks",
			      qp->verbs.qp.qp_num);
	return 0;
}

static inline int mlx4_check_bind(const struct ibv_mw *mw, const struct ibv_mw_bind_info *info)
{
	if (!mw)
		return refuse(EINVAL, "mw is NULL; a bind needs a window");
	if (!info->mr && info->length)
		return refuse(EINVAL, "mr is NULL and length is %lu; only an unbind has no region",
			      info->length);
	return 0;
}

static inline int mlx4_check_frame(uint64_t length)
{
	if (unlikely(length < MLX4_MAC_LENGTH))
		return refuse(EINVAL, "the frame has %lu bytes; its destination alone takes %d",
			      length, MLX4_MAC_LENGTH);
	return 0;
}

static ALWAYS_INLINE __be32 mlx4_control_flags(const struct mlx4_sq *sq, unsigned int send_flags)
{
	static const __be32 flags[] = {
		[IBV_SEND_SIGNALED] = CONSTANT_BE32(MLX4_WQE_CTRL_CQ_UPDATE),
		[IBV_SEND_SOLICITED] = CONSTANT_BE32(MLX4_WQE_CTRL_SOLICIT),
		[IBV_SEND_SIGNALED | IBV_SEND_SOLICITED] =
			CONSTANT_BE32(MLX4_WQE_CTRL_CQ_UPDATE | MLX4_WQE_CTRL_SOLICIT),
	};

	return flags[send_flags & (IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)] | sq->forced_flags;
}

#define MLX4_CHECKSUM_FLAGS htobe32(MLX4_WQE_CTRL_IP_HDR_CSUM | MLX4_WQE_CTRL_TCP_UDP_CSUM)

static ALWAYS_INLINE uint8_t mlx4_fence_size(unsigned int send_flags, size_t size)
{
	return size / MLX4_SEGMENT | (send_flags & IBV_SEND_FENCE ? MLX4_WQE_CTRL_FENCE : 0);
}

/* Returns false if the WQE needs the doorbell after all, which beats waiting for a turn. */
static ALWAYS_INLINE bool mlx4_post_by_blueflame(struct mlx4_qp *qp, struct mlx4_wqe_ctrl_seg *wqe,
						 uint32_t index, __be32 opcode, size_t size)
{
	struct mlx4_blueflame *blueflame = &mlx4_context_of(qp->verbs.qp.context)->blueflame;

	if (size > blueflame->half_size || !mlx4_trylock(&blueflame->lock))
		return false;
	wqe->bf_qpn = qp->sq.doorbell_qpn | htobe32(wqe->fence_size);
	mlx4_hand_over(&qp->sq, wqe, index, opcode | htobe32(index << 8));
	mlx4_push_blueflame(blueflame, wqe, size);
	mlx4_unlock(&blueflame->lock);
	return true;
}

#endif
