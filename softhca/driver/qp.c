/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creating and destroying QPs. */
#include <rdma/mlx4-abi.h>

#include "softhca/driver/command.h"
#include "softhca/driver/identity.h"
#include "softhca/driver/mapping.h"
#include "softhca/driver/objects.h"

#define MIN_SEND_STRIDE_SHIFT 6
#define MAX_SEND_STRIDE_SHIFT 10

static void count_uses(struct qp_object *qp, int change)
{
	qp->pd->object.users += change;
	qp->send_cq->object.users += change;
	qp->receive_cq->object.users += change;
	if (qp->srq)
		qp->srq->object.users += change;
}

static void destroy_qp(struct context *context, struct object *object)
{
	struct qp_object *qp = (struct qp_object *)object;

	qp_destroy(&qp->qp);
	events_withdraw(&qp->events);
	count_uses(qp, -1);
}

const struct object_kind qp_kind = { "QP", destroy_qp };

static void report_event(struct qp *qp, enum ibv_event_type event)
{
	event_raise(&container_of(qp, struct qp_object, qp)->events, event);
}

static int check_type(const struct ib_uverbs_ex_create_qp *request,
		      const struct mlx4_ib_create_qp *memory)
{
	switch (request->qp_type) {
	case IBV_QPT_RC:
	case IBV_QPT_UC:
	case IBV_QPT_UD:
		break;
	case IBV_QPT_RAW_PACKET:
	case IBV_QPT_XRC_SEND:
	case IBV_QPT_XRC_RECV:
	case IBV_QPT_DRIVER:
		return refuse(EOPNOTSUPP, "qp_type is %u; the software device has RC, UC and UD",
			      request->qp_type);
	default:
		return refuse(EINVAL, "qp_type is %u, which is no type of QP", request->qp_type);
	}
	if (request->comp_mask || request->create_flags || memory->inl_recv_sz)
		return refuse(
			EOPNOTSUPP,
			"comp_mask is %#x, create_flags %#x and inl_recv_sz %u; the software device supports none",
			request->comp_mask, request->create_flags, memory->inl_recv_sz);
	return 0;
}

static int check_sizes(const struct ib_uverbs_ex_create_qp *request,
		       const struct mlx4_ib_create_qp *memory)
{
	if (request->max_recv_wr > MAX_QP_WR)
		return refuse(EINVAL, "max_recv_wr is %u; this device allows %d",
			      request->max_recv_wr, MAX_QP_WR);
	if (request->max_recv_sge > MAX_SGE)
		return refuse(EINVAL, "max_recv_sge is %u; this device allows %d",
			      request->max_recv_sge, MAX_SGE);
	if (request->is_srq ? request->max_recv_wr :
			      !request->max_recv_wr || !request->max_recv_sge)
		return refuse(EINVAL, "max_recv_wr is %u and max_recv_sge %u, for a QP %s an SRQ",
			      request->max_recv_wr, request->max_recv_sge,
			      request->is_srq ? "with" : "without");
	if (memory->log_sq_bb_count > log2_up(MAX_QUEUE_ENTRIES))
		return refuse(EINVAL,
			      "max_send_wr needs a send queue of 2^%u WQEs; this device allows %d",
			      memory->log_sq_bb_count, MAX_QUEUE_ENTRIES);
	if (memory->log_sq_stride < MIN_SEND_STRIDE_SHIFT ||
	    memory->log_sq_stride > MAX_SEND_STRIDE_SHIFT)
		return refuse(
			EINVAL,
			"max_send_sge and max_inline_data need WQEs of 2^%u bytes; this device allows %d to %d",
			memory->log_sq_stride, 1 << MIN_SEND_STRIDE_SHIFT,
			1 << MAX_SEND_STRIDE_SHIFT);
	return 0;
}

static int find_parts(struct context *context, const struct ib_uverbs_ex_create_qp *request,
		      struct qp_object *qp)
{
	int err = object_find(context, &pd_kind, request->pd_handle, &qp->pd);

	if (!err)
		err = object_find(context, &cq_kind, request->send_cq_handle, &qp->send_cq);
	if (!err)
		err = object_find(context, &cq_kind, request->recv_cq_handle, &qp->receive_cq);
	if (!err && request->is_srq)
		err = object_find(context, &srq_kind, request->srq_handle, &qp->srq);
	return err;
}

/* The provider tells the send queue's shape; both sides work out the rest alike. */
static int place_queues(const struct ib_uverbs_ex_create_qp *request,
			const struct mlx4_ib_create_qp *memory, struct qp *qp)
{
	struct receive_queue *rq = &qp->own_rq;
	struct send_queue *sq = &qp->sq;
	size_t send_size, receive_size;
	bool receives_first;

	sq->count = 1U << memory->log_sq_bb_count;
	sq->stride_shift = memory->log_sq_stride;
	if (!request->is_srq) {
		rq->count = pow2_up(request->max_recv_wr);
		rq->stride_shift = log2_up((uint64_t)request->max_recv_sge * SEGMENT_SIZE);
		rq->record = u64_to_ptr(memory->db_addr);
		rq->pd = qp->pd;
	}
	send_size = (size_t)sq->count << sq->stride_shift;
	receive_size = (size_t)rq->count << rq->stride_shift;
	receives_first = rq->stride_shift > sq->stride_shift;
	sq->ring = u64_to_ptr(memory->buf_addr + (receives_first ? receive_size : 0));
	rq->ring = u64_to_ptr(memory->buf_addr + (receives_first ? 0 : send_size));
	return mapping_check_queue(memory->buf_addr, send_size + receive_size, memory->db_addr,
				   rq->count ? sizeof(*rq->record) : 0);
}

static int set_up(struct context *context, const struct ib_uverbs_ex_create_qp *request,
		  const struct mlx4_ib_create_qp *memory, struct qp_object *object)
{
	struct qp *qp = &object->qp;
	int err = find_parts(context, request, object);

	if (err)
		return err;
	*qp = (struct qp){
		.engine = context->file.engine,
		.pd = object->pd->number,
		.type = request->qp_type,
		.device = context->device,
		.sq.cq = &object->send_cq->cq,
		.rq = object->srq ? &object->srq->queue : &qp->own_rq,
		.receive_cq = &object->receive_cq->cq,
		.raise = report_event,
	};
	err = place_queues(request, memory, qp);
	if (err)
		return err;
	object->events = (struct event_source){ .queue = context->async_events,
						.user_handle = request->user_handle };
	object->signal_all = request->sq_sig_all;
	object->cap = (struct ibv_qp_cap){
		.max_send_wr = request->max_send_wr,
		.max_recv_wr = qp->own_rq.count,
		.max_send_sge = request->max_send_sge,
		.max_recv_sge = (1U << qp->own_rq.stride_shift) / SEGMENT_SIZE,
		.max_inline_data = request->max_inline_data,
	};
	return qp_init(qp);
}

static int create_qp(struct context *context, const struct ib_uverbs_ex_create_qp *request,
		     struct command *command)
{
	struct qp_object *qp;
	int err = check_type(request, command->driver_request);

	if (!err)
		err = check_sizes(request, command->driver_request);
	if (!err)
		err = object_create(context, &qp_kind, sizeof(*qp), &qp);
	if (err)
		return err;
	err = set_up(context, request, command->driver_request, qp);
	if (err) {
		object_free(context, &qp->object);
		return err;
	}
	count_uses(qp, 1);
	*(struct ib_uverbs_create_qp_resp *)command->reply = (struct ib_uverbs_create_qp_resp){
		.qp_handle = qp->object.handle,
		.qpn = qp->qp.number,
		.max_send_wr = qp->cap.max_send_wr,
		.max_recv_wr = qp->cap.max_recv_wr,
		.max_send_sge = qp->cap.max_send_sge,
		.max_recv_sge = qp->cap.max_recv_sge,
		.max_inline_data = qp->cap.max_inline_data,
	};
	return 0;
}

int command_create_qp(struct context *context, struct command *command)
{
	const struct ib_uverbs_create_qp *request = command->request;
	struct ib_uverbs_ex_create_qp extended = { 0 };

	/* The extended request begins with the plain one, less its reply's address. */
	memcpy(&extended, (const char *)request + sizeof(request->response),
	       offsetof(struct ib_uverbs_ex_create_qp, comp_mask));
	return create_qp(context, &extended, command);
}

int command_create_qp_ex(struct context *context, struct command *command)
{
	struct ib_uverbs_ex_create_qp_resp *reply = command->reply;

	reply->response_length = sizeof(*reply);
	return create_qp(context, command->request, command);
}

int command_destroy_qp(struct context *context, struct command *command)
{
	const struct ib_uverbs_destroy_qp *request = command->request;
	struct qp_object *qp;
	int err = object_find(context, &qp_kind, request->qp_handle, &qp);

	if (err)
		return err;
	((struct ib_uverbs_destroy_qp_resp *)command->reply)->events_reported = qp->events.reported;
	object_destroy(context, &qp->object);
	return 0;
}
