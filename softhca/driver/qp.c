/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creating and destroying QPs. */
#include <rdma/mlx4-abi.h>

#include "softhca/driver/command.h"
#include "softhca/driver/firmware.h"
#include "softhca/driver/objects.h"
#include "softhca/driver/qp_shape.h"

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

	if (qp->xrcd) {
		xrc_target_close(&qp->target);
		qp->xrcd->object.users--;
	} else {
		qp_destroy(&qp->qp);
		queue_memory_release(&context->heap, &qp->memory);
		count_uses(qp, -1);
	}
	events_withdraw(&qp->events);
}

const struct object_kind qp_kind = { "QP", sizeof(struct qp_object), destroy_qp, NULL };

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
	case IBV_QPT_XRC_SEND:
	case IBV_QPT_XRC_RECV:
		break;
	case IBV_QPT_RAW_PACKET:
	case IBV_QPT_DRIVER:
		return refuse(EOPNOTSUPP,
			      "qp_type is %u; the software device has RC, UC, UD and XRC",
			      request->qp_type);
	default:
		return refuse(EINVAL, "qp_type is %u, which is no type of QP", request->qp_type);
	}
	if (request->create_flags & ~IBV_QP_CREATE_BLOCK_SELF_MCAST_LB)
		return refuse(
			EOPNOTSUPP,
			"create_flags is %#x; this device has only IBV_QP_CREATE_BLOCK_SELF_MCAST_LB",
			request->create_flags);
	if (request->comp_mask || memory->inl_recv_sz)
		return refuse(
			EOPNOTSUPP,
			"comp_mask is %#x and inl_recv_sz %u; the software device has neither RSS nor inline receives",
			request->comp_mask, memory->inl_recv_sz);
	return 0;
}

static int find_parts(struct context *context, const struct ib_uverbs_ex_create_qp *request,
		      struct qp_object *qp)
{
	int err = object_find(context, &pd_kind, request->pd_handle, &qp->pd);

	if (!err)
		err = object_find(context, &cq_kind, request->send_cq_handle, &qp->send_cq);
	qp->receive_cq = qp->send_cq;
	if (err || request->qp_type == IBV_QPT_XRC_SEND)
		return err;
	err = object_find(context, &cq_kind, request->recv_cq_handle, &qp->receive_cq);
	if (!err && request->is_srq)
		err = object_find(context, &srq_kind, request->srq_handle, &qp->srq);
	if (qp->srq && qp->srq->xrcd)
		return refuse(EINVAL, "srq is an XRC SRQ, which senders name and no QP is tied to");
	return err;
}

static int place_queues(struct context *context, const struct command *command,
			const struct qp_shape *shape, struct queue_memory *memory)
{
	const struct mlx4_ib_create_qp *given = command->driver_request;
	unsigned int records = shape->rq.count ? 1 : 0;

	if (command->allocates)
		return queue_memory_allocate(&context->heap, memory, shape->size, records);
	return queue_memory_adopt(memory, given->buf_addr, shape->size, given->db_addr, records);
}

static int start_qp(struct context *context, const struct ib_uverbs_ex_create_qp *request,
		    const struct qp_shape *shape, struct qp_object *object)
{
	char *buffer = object->memory.buffer.start;
	struct qp *qp = &object->qp;

	*qp = (struct qp){
		.engine = context->file.engine,
		.pd = object->pd->pd.number,
		.type = request->qp_type,
		.blocks_own_multicast = request->create_flags & IBV_QP_CREATE_BLOCK_SELF_MCAST_LB,
		.device = context->device,
		.sq = { .ring = buffer + shape->sq.offset,
			.count = shape->sq.count,
			.stride_shift = log2_up(shape->sq.stride),
			.cq = &object->send_cq->cq },
		.own_rq = { .ring = buffer + shape->rq.offset,
			    .record = object->memory.records[0].start,
			    .count = shape->rq.count,
			    .stride_shift = log2_up(shape->rq.stride),
			    .pd = object->pd->pd.number },
		.rq = object->srq ? &object->srq->queue : &qp->own_rq,
		.receive_cq = &object->receive_cq->cq,
		.raise = report_event,
	};
	return qp_init(qp);
}

static void describe_qp(const struct qp_object *qp, const struct qp_shape *shape,
			struct command *command)
{
	*(struct ib_uverbs_create_qp_resp *)command->reply = (struct ib_uverbs_create_qp_resp){
		.qp_handle = qp->object.handle,
		.qpn = qp->qp.number,
		.max_send_wr = qp->cap.max_send_wr,
		.max_recv_wr = qp->cap.max_recv_wr,
		.max_send_sge = qp->cap.max_send_sge,
		.max_recv_sge = qp->cap.max_recv_sge,
		.max_inline_data = qp->cap.max_inline_data,
	};
	if (!command->allocates)
		return;
	*(struct extended_create_qp_resp *)command->driver_reply = (struct extended_create_qp_resp){
		.buffer = block_as_buffer(&qp->memory.buffer),
		.sq = shape->sq,
		.rq = shape->rq,
		.sq_headroom = shape->sq_headroom,
		.rq_record = block_as_record(&qp->memory.records[0]),
	};
}

static int create_with_queues(struct context *context, const struct ib_uverbs_ex_create_qp *request,
			      const struct qp_shape *shape, struct command *command)
{
	struct qp_object *qp;
	int err = object_create(context, &qp_kind, request->user_handle, &qp);

	if (err)
		return err;
	event_source_init(&qp->events, context->async_events, request->user_handle);
	qp->signal_all = request->sq_sig_all;
	qp->cap = shape->cap;
	err = find_parts(context, request, qp);
	if (!err)
		err = place_queues(context, command, shape, &qp->memory);
	if (!err)
		err = start_qp(context, request, shape, qp);
	if (err) {
		queue_memory_release(&context->heap, &qp->memory);
		object_free(context, &qp->object);
		return err;
	}
	count_uses(qp, 1);
	firmware_made_queue();
	describe_qp(qp, shape, command);
	return 0;
}

static int create_qp(struct context *context, const struct ib_uverbs_ex_create_qp *request,
		     struct command *command)
{
	struct qp_shape shape;
	int err = check_type(request, command->driver_request);

	if (err)
		return err;
	if (request->qp_type == IBV_QPT_XRC_RECV)
		return xrc_receiver_create(context, request, command->reply);
	err = command_check_driver_parts(command);
	if (!err)
		err = qp_shape_work_out(
			request, command->allocates ? NULL : command->driver_request, &shape);
	return err ? err : create_with_queues(context, request, &shape, command);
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
	struct ib_uverbs_destroy_qp_resp *reply = command->reply;
	struct qp_object *qp = command->subject;

	if (!qp->xrcd && qp->qp.groups)
		return refuse(EBUSY, "the QP is still attached to %u multicast groups",
			      qp->qp.groups);
	reply->events_reported = qp->events.reported;
	return object_destroy(context, &qp->object);
}
