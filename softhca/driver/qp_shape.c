/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The sizes of a QP's two queues, and where they lie in its buffer. */
#include "softhca/driver/qp_shape.h"

#include "softhca/driver/identity.h"
#include "softhca/engine/format.h"
#include "util/reason.h"

#define BLOCK 64
#define MAX_SEND_STRIDE 1024
#define LARGEST_WQE (CONTROL_SIZE_MASK * SEGMENT_SIZE)
#define PREFETCH 2048
#define INLINE_HEADER 4

static int check_most(const char *field, uint32_t value, uint32_t most)
{
	return value > most ?
		       refuse(EINVAL, "%s is %u; this device allows %u", field, value, most) :
		       0;
}

/* Each block that inline data reaches begins with a header. */
static uint32_t inline_bytes_in(uint32_t room)
{
	return room - INLINE_HEADER * div_round_up(room, BLOCK);
}

static uint32_t room_at(uint32_t stride, uint32_t ahead_of_data)
{
	return min(stride, LARGEST_WQE) - ahead_of_data;
}

static int size_sq(const struct ib_uverbs_ex_create_qp *request, struct qp_shape *shape)
{
	uint32_t ahead = sizeof(struct control_segment) + (request->qp_type == IBV_QPT_UD ?
								   sizeof(struct datagram_segment) :
								   sizeof(struct address_segment));
	uint32_t stride = BLOCK;
	int err = check_most("max_send_wr", request->max_send_wr, MAX_QP_WR);

	if (!err)
		err = check_most("max_send_sge", request->max_send_sge, MAX_SGE);
	if (!err)
		err = check_most("max_inline_data", request->max_inline_data,
				 inline_bytes_in(room_at(MAX_SEND_STRIDE, ahead)));
	if (err)
		return err;
	while (room_at(stride, ahead) < request->max_send_sge * SEGMENT_SIZE ||
	       inline_bytes_in(room_at(stride, ahead)) < request->max_inline_data)
		stride *= 2;
	shape->sq_headroom = PREFETCH / stride + 1;
	shape->sq.count = pow2_up(request->max_send_wr + shape->sq_headroom);
	shape->sq.stride = stride;
	shape->cap.max_send_wr = shape->sq.count - shape->sq_headroom;
	shape->cap.max_send_sge = room_at(stride, ahead) / SEGMENT_SIZE;
	shape->cap.max_inline_data = inline_bytes_in(room_at(stride, ahead));
	return 0;
}

static int accept_sq(const struct ib_uverbs_ex_create_qp *request,
		     const struct mlx4_ib_create_qp *given, struct qp_shape *shape)
{
	if (given->log_sq_bb_count > log2_up(MAX_QUEUE_ENTRIES))
		return refuse(EINVAL,
			      "max_send_wr needs a send queue of 2^%u WQEs; this device allows %d",
			      given->log_sq_bb_count, MAX_QUEUE_ENTRIES);
	if (given->log_sq_stride < log2_up(BLOCK) ||
	    given->log_sq_stride > log2_up(MAX_SEND_STRIDE))
		return refuse(
			EINVAL,
			"max_send_sge and max_inline_data need WQEs of 2^%u bytes; this device allows %d to %d",
			given->log_sq_stride, BLOCK, MAX_SEND_STRIDE);
	shape->sq.count = 1U << given->log_sq_bb_count;
	shape->sq.stride = 1U << given->log_sq_stride;
	shape->cap.max_send_wr = request->max_send_wr;
	shape->cap.max_send_sge = request->max_send_sge;
	shape->cap.max_inline_data = request->max_inline_data;
	return 0;
}

/* A provider that has laid out the buffer itself must have rounded the sizes already. */
static int size_rq(const struct ib_uverbs_ex_create_qp *request, bool laid_out,
		   struct qp_shape *shape)
{
	int err = check_most("max_recv_wr", request->max_recv_wr, MAX_QP_WR);

	if (!err)
		err = check_most("max_recv_sge", request->max_recv_sge, MAX_SGE);
	if (err)
		return err;
	if (laid_out && (request->is_srq ? request->max_recv_wr :
					   !request->max_recv_wr || !request->max_recv_sge))
		return refuse(EINVAL, "max_recv_wr is %u and max_recv_sge %u, for a QP %s an SRQ",
			      request->max_recv_wr, request->max_recv_sge,
			      request->is_srq ? "with" : "without");
	if (request->is_srq)
		return 0;
	shape->rq.count = shape->cap.max_recv_wr = pow2_up(request->max_recv_wr);
	shape->cap.max_recv_sge = pow2_up(request->max_recv_sge);
	shape->rq.stride = shape->cap.max_recv_sge * SEGMENT_SIZE;
	return 0;
}

static void lay_out(struct qp_shape *shape)
{
	uint32_t send_size = shape->sq.count * shape->sq.stride;
	uint32_t receive_size = shape->rq.count * shape->rq.stride;

	if (shape->rq.stride > shape->sq.stride)
		shape->sq.offset = receive_size;
	else if (receive_size)
		shape->rq.offset = send_size;
	shape->size = send_size + receive_size;
}

int qp_shape_work_out(const struct ib_uverbs_ex_create_qp *request,
		      const struct mlx4_ib_create_qp *given, struct qp_shape *shape)
{
	int err = 0;

	*shape = (struct qp_shape){ 0 };
	if (request->qp_type != IBV_QPT_XRC_SEND && (given || !request->is_srq))
		err = size_rq(request, given, shape);
	if (!err)
		err = given ? accept_sq(request, given, shape) : size_sq(request, shape);
	if (!err)
		lay_out(shape);
	return err;
}
