/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Works out a QP's two rings from the capacities asked for, and what a layout grants. */
#include "providers/mlx4/queues.h"

enum {
	INLINE_HEADER = sizeof(struct mlx4_wqe_inline_seg),
	INLINE_PER_BLOCK = MLX4_BLOCK - INLINE_HEADER,
};

/* The most that comes before the data in a WQE. Atomics and binds fit the least stride. */
static uint32_t header_size(enum ibv_qp_type type)
{
	if (type == IBV_QPT_UD)
		return sizeof(struct mlx4_wqe_ctrl_seg) + sizeof(struct mlx4_wqe_datagram_seg);
	if (type == IBV_QPT_RAW_PACKET)
		return sizeof(struct mlx4_wqe_ctrl_seg);
	return sizeof(struct mlx4_wqe_ctrl_seg) + sizeof(struct mlx4_wqe_raddr_seg);
}

/* Inline data needs a header in each block that it touches. Only a datagram's starts a block. */
static uint32_t inline_size(uint32_t header, uint32_t length)
{
	uint32_t taken = header == MLX4_BLOCK ? 0 : MLX4_BLOCK / 2;

	return length + INLINE_HEADER * div_round_up(taken + length, INLINE_PER_BLOCK);
}

static uint32_t inline_capacity(uint32_t room)
{
	return room - INLINE_HEADER * div_round_up(room, MLX4_BLOCK);
}

int mlx4_check_limit(const char *field, uint32_t value, uint32_t limit)
{
	if (value > limit)
		return refuse(EINVAL, "%s is %u; this device allows %u", field, value, limit);
	return 0;
}

static int check_send_caps(const struct ibv_qp_cap *cap, uint32_t header,
			   const struct mlx4_limits *max)
{
	uint32_t most_room = MLX4_MAX_WQE - header;

	if (mlx4_check_limit("max_send_wr", cap->max_send_wr, max->qp_wr) ||
	    mlx4_check_limit("max_send_sge", cap->max_send_sge,
			     min(max->sge, most_room / MLX4_SEGMENT)))
		return -EINVAL;
	return mlx4_check_limit("max_inline_data", cap->max_inline_data,
				inline_capacity(most_room));
}

static uint32_t send_stride(const struct ibv_qp_cap *cap, uint32_t header)
{
	uint32_t gather = cap->max_send_sge * sizeof(struct mlx4_wqe_data_seg);
	uint32_t copied = inline_size(header, cap->max_inline_data);
	uint32_t largest = header + max(gather, copied);

	return pow2_up(max(largest, MLX4_BLOCK));
}

int mlx4_plan_sq(struct extended_create_qp_resp *layout, const struct ibv_qp_cap *cap,
		 enum ibv_qp_type type, const struct mlx4_limits *max)
{
	uint32_t header = header_size(type);
	int err = check_send_caps(cap, header, max);

	if (err)
		return err;
	layout->sq.stride = send_stride(cap, header);
	layout->sq_headroom = MLX4_PREFETCH / layout->sq.stride + 1;
	layout->sq.count = pow2_up(cap->max_send_wr + layout->sq_headroom);
	return 0;
}

/* The driver repeats this arithmetic to find the ring, so the two must agree. */
struct extended_ring mlx4_plan_rq(uint32_t max_wr, uint32_t max_sge)
{
	return (struct extended_ring){
		.count = pow2_up(max_wr),
		.stride = pow2_up(max_sge) * sizeof(struct mlx4_wqe_data_seg),
	};
}

static uint64_t ring_end(const struct extended_ring *ring)
{
	return ring->count ? ring->offset + (uint64_t)ring->count * ring->stride : 0;
}

uint64_t mlx4_rings_end(const struct extended_create_qp_resp *layout)
{
	return max(ring_end(&layout->sq), ring_end(&layout->rq));
}

/* The ring with the larger stride comes first, so that every WQE is aligned to its stride. */
void mlx4_place_rings(struct extended_create_qp_resp *layout)
{
	if (layout->rq.stride > layout->sq.stride)
		layout->sq.offset = ring_end(&layout->rq);
	else
		layout->rq.offset = ring_end(&layout->sq);
}

static int check_offset(const char *field, uint32_t offset, uint32_t alignment)
{
	if (offset % alignment)
		return refuse(EPROTO, "the driver's %s is %u; it must be a multiple of %u", field,
			      offset, alignment);
	return 0;
}

static int check_sq(const struct extended_create_qp_resp *layout, const struct ibv_qp_cap *cap,
		    enum ibv_qp_type type)
{
	const struct extended_ring *sq = &layout->sq;

	if (mlx4_check_power("SQ stride", sq->stride, send_stride(cap, header_size(type)),
			     MLX4_MAX_STRIDE) ||
	    mlx4_check_power("SQ count", sq->count, cap->max_send_wr + 1, MLX4_MAX_RING) ||
	    check_offset("SQ offset", sq->offset, MLX4_BLOCK))
		return -EPROTO;
	if (!layout->sq_headroom || layout->sq_headroom > sq->count - max(cap->max_send_wr, 1))
		return refuse(
			EPROTO,
			"the driver's SQ headroom is %u; its %u slots must leave 1 or more, and hold %u requests",
			layout->sq_headroom, sq->count, cap->max_send_wr);
	return 0;
}

static int check_rq(const struct extended_ring *rq, const struct ibv_qp_cap *cap)
{
	if (!cap->max_recv_wr && rq->count)
		return refuse(EPROTO, "the driver's RQ count is %u; this QP has no RQ", rq->count);
	if (!cap->max_recv_wr)
		return 0;
	if (mlx4_check_power("RQ stride", rq->stride, cap->max_recv_sge * MLX4_SEGMENT,
			     MLX4_MAX_STRIDE) ||
	    mlx4_check_power("RQ count", rq->count, cap->max_recv_wr, MLX4_MAX_RING))
		return -EPROTO;
	return check_offset("RQ offset", rq->offset, MLX4_SEGMENT);
}

int mlx4_check_rings(const struct extended_create_qp_resp *layout, const struct ibv_qp_cap *cap,
		     enum ibv_qp_type type)
{
	if (check_sq(layout, cap, type) || check_rq(&layout->rq, cap))
		return -EPROTO;
	if (layout->sq.offset < ring_end(&layout->rq) && layout->rq.offset < ring_end(&layout->sq))
		return refuse(EPROTO, "the driver's SQ at offset %u overlaps its RQ at %u",
			      layout->sq.offset, layout->rq.offset);
	return 0;
}

int mlx4_ring_attach(struct mlx4_ring *ring, const struct mlx4_memory *memory,
		     const struct extended_ring *layout)
{
	ring->wr_ids = calloc(layout->count, sizeof(*ring->wr_ids));
	if (!ring->wr_ids)
		return refuse(ENOMEM, "no memory for the ids of %u work requests", layout->count);
	ring->wqes = memory->buffer.base + layout->offset;
	ring->mask = layout->count - 1;
	ring->stride = layout->stride;
	return 0;
}

int mlx4_sq_attach(struct mlx4_qp *qp, const struct extended_create_qp_resp *layout)
{
	uint32_t room = min(layout->sq.stride, MLX4_MAX_WQE) - header_size(qp->verbs.qp.qp_type);

	qp->sq.spare = layout->sq_headroom;
	qp->sq.ring.max_sge = room / sizeof(struct mlx4_wqe_data_seg);
	qp->sq.max_inline = inline_capacity(room);
	return mlx4_ring_attach(&qp->sq.ring, &qp->memory, &layout->sq);
}

int mlx4_rq_attach(struct mlx4_qp *qp, const struct extended_ring *layout)
{
	qp->rq.record = qp->memory.records[0].word;
	qp->rq.ring.max_post = layout->count;
	qp->rq.ring.max_sge = layout->stride / sizeof(struct mlx4_wqe_data_seg);
	return mlx4_ring_attach(&qp->rq.ring, &qp->memory, layout);
}

/* The driver knows only the send ring's shape, not what it holds. */
void mlx4_report_send_caps(const struct mlx4_sq *sq, struct ibv_qp_cap *cap)
{
	cap->max_send_wr = sq->ring.wqes ? sq->ring.mask + 1 - sq->spare : 0;
	cap->max_send_sge = sq->ring.max_sge;
	cap->max_inline_data = sq->max_inline;
}
