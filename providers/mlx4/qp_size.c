/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Works out a QP's two rings from the capacities asked for. */
#include "providers/mlx4/queues.h"

enum {
	INLINE_HEADER = sizeof(struct mlx4_wqe_inline_seg),
	INLINE_PER_BLOCK = MLX4_BLOCK - INLINE_HEADER,
};

/* The most that comes before the data in a WQE. An atomic's extra segment fits the least stride. */
static uint32_t header_size(enum ibv_qp_type type)
{
	if (type == IBV_QPT_UD)
		return sizeof(struct mlx4_wqe_ctrl_seg) + sizeof(struct mlx4_wqe_datagram_seg);
	return sizeof(struct mlx4_wqe_ctrl_seg) + sizeof(struct mlx4_wqe_raddr_seg);
}

/* Inline data needs a header in each block that it touches. */
static uint32_t inline_size(uint32_t header, uint32_t length)
{
	return length +
	       INLINE_HEADER * div_round_up(header % MLX4_BLOCK + length, INLINE_PER_BLOCK);
}

static uint32_t inline_capacity(uint32_t room)
{
	return room - INLINE_HEADER * div_round_up(room, MLX4_BLOCK);
}

static int check_limit(const char *field, uint32_t value, uint32_t limit)
{
	if (value > limit)
		return refuse(EINVAL, "%s is %u; this device allows %u", field, value, limit);
	return 0;
}

static int check_send_caps(const struct ibv_qp_cap *cap, uint32_t header,
			   const struct mlx4_limits *max)
{
	uint32_t most_room = MLX4_MAX_WQE - header;

	if (check_limit("max_send_wr", cap->max_send_wr, max->qp_wr) ||
	    check_limit("max_send_sge", cap->max_send_sge, min(max->sge, most_room / MLX4_SEGMENT)))
		return -EINVAL;
	return check_limit("max_inline_data", cap->max_inline_data, inline_capacity(most_room));
}

static uint32_t send_stride(const struct ibv_qp_cap *cap, uint32_t header)
{
	uint32_t gather = cap->max_send_sge * sizeof(struct mlx4_wqe_data_seg);
	uint32_t copied = inline_size(header, cap->max_inline_data);
	uint32_t largest = header + max(gather, copied);

	return pow2_up(max(largest, MLX4_BLOCK));
}

static int size_sq(struct mlx4_sq *sq, const struct ibv_qp_cap *cap, enum ibv_qp_type type,
		   const struct mlx4_limits *max)
{
	uint32_t header = header_size(type), room;
	int err = check_send_caps(cap, header, max);

	if (err)
		return err;
	sq->ring.stride = send_stride(cap, header);
	sq->spare = MLX4_PREFETCH / sq->ring.stride + 1;
	sq->ring.mask = pow2_up(cap->max_send_wr + sq->spare) - 1;
	room = min(sq->ring.stride, MLX4_MAX_WQE) - header;
	sq->ring.max_sge = room / sizeof(struct mlx4_wqe_data_seg);
	sq->max_inline = inline_capacity(room);
	return 0;
}

/* The driver repeats this arithmetic to find the ring, so the two must agree. */
static int size_rq(struct mlx4_ring *ring, const struct ibv_qp_cap *cap,
		   const struct mlx4_limits *max)
{
	if (check_limit("max_recv_wr", cap->max_recv_wr, max->qp_wr) ||
	    check_limit("max_recv_sge", cap->max_recv_sge, max->sge))
		return -EINVAL;
	ring->max_post = pow2_up(cap->max_recv_wr);
	ring->mask = ring->max_post - 1;
	ring->max_sge = pow2_up(cap->max_recv_sge);
	ring->stride = ring->max_sge * sizeof(struct mlx4_wqe_data_seg);
	return 0;
}

int mlx4_size_qp(struct mlx4_qp *qp, const struct ibv_qp_init_attr_ex *attr,
		 const struct mlx4_limits *max)
{
	int err = size_sq(&qp->sq, &attr->cap, attr->qp_type, max);

	if (err || attr->srq)
		return err;
	return size_rq(&qp->rq.ring, &attr->cap, max);
}

/* The driver knows only the send ring's shape, not what it holds. */
void mlx4_report_send_caps(const struct mlx4_sq *sq, struct ibv_qp_cap *cap)
{
	cap->max_send_wr = sq->ring.mask + 1 - sq->spare;
	cap->max_send_sge = sq->ring.max_sge;
	cap->max_inline_data = sq->max_inline;
}
