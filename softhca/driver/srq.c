/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Shared receive queues. */
#include <rdma/mlx4-abi.h>

#include "softhca/driver/command.h"
#include "softhca/driver/identity.h"
#include "softhca/driver/objects.h"
#include "softhca/fabric/table.h"

#define MIN_STRIDE_SHIFT 5

static void count_uses(struct srq_object *srq, int change)
{
	srq->pd->object.users += change;
	if (srq->xrcd) {
		srq->xrcd->object.users += change;
		srq->cq->object.users += change;
	}
}

static void destroy_srq(struct context *context, struct object *object)
{
	struct srq_object *srq = (struct srq_object *)object;

	if (srq->xrcd)
		xrc_srq_remove(context->file.engine, &srq->xrc);
	events_withdraw(&srq->events);
	table_free(context->file.engine->fabric, TABLE_SRQ, srq->number);
	queue_memory_release(&context->heap, &srq->memory);
	count_uses(srq, -1);
}

const struct object_kind srq_kind = { "SRQ", sizeof(struct srq_object), destroy_srq, "QPs" };

static void report_limit(struct receive_queue *queue)
{
	event_raise(&container_of(queue, struct srq_object, queue)->events,
		    IBV_EVENT_SRQ_LIMIT_REACHED);
}

/* The provider's list keeps one WQE back. With the driver's memory, it has asked for that. */
static uint32_t spare_slots(const struct command *command)
{
	return command->allocates ? 0 : 1;
}

static int check_request(const struct ib_uverbs_create_xsrq *request, uint32_t spare)
{
	if (request->srq_type != IBV_SRQT_BASIC && request->srq_type != IBV_SRQT_XRC)
		return refuse(EOPNOTSUPP, "srq_type is %u; a ConnectX-3 has basic and XRC SRQs",
			      request->srq_type);
	if (request->max_wr > MAX_QUEUE_ENTRIES - spare)
		return refuse(EINVAL, "max_wr is %u; this device allows %u", request->max_wr,
			      MAX_QUEUE_ENTRIES - spare);
	if (request->max_sge > MAX_SRQ_SGE)
		return refuse(EINVAL, "max_sge is %u; this device allows %d", request->max_sge,
			      MAX_SRQ_SGE);
	return 0;
}

static int place_queue(struct context *context, const struct ib_uverbs_create_xsrq *request,
		       const struct command *command, struct srq_object *srq)
{
	const struct mlx4_ib_create_srq *given = command->driver_request;
	uint32_t count = pow2_up(request->max_wr + spare_slots(command));
	unsigned int stride_shift =
		max(log2_up((request->max_sge + 1UL) * SEGMENT_SIZE), MIN_STRIDE_SHIFT);
	size_t size = (size_t)count << stride_shift;
	int err =
		command->allocates ?
			queue_memory_allocate(&context->heap, &srq->memory, size, 1) :
			queue_memory_adopt(&srq->memory, given->buf_addr, size, given->db_addr, 1);

	if (err)
		return err;
	srq->queue = (struct receive_queue){
		.ring = srq->memory.buffer.start,
		.record = srq->memory.records[0].start,
		.count = count,
		.stride_shift = stride_shift,
		.shared = true,
		.pd = srq->pd->pd.number,
		.limit_reached = report_limit,
	};
	srq->max_wr = count - spare_slots(command);
	srq->max_sge = request->max_sge;
	return 0;
}

static int find_parts(struct context *context, const struct ib_uverbs_create_xsrq *request,
		      struct srq_object *srq)
{
	int err = object_find(context, &pd_kind, request->pd_handle, &srq->pd);

	if (err || request->srq_type != IBV_SRQT_XRC)
		return err;
	err = xrcd_find(context, request->xrcd_handle, &srq->xrcd);
	return err ? err : object_find(context, &cq_kind, request->cq_handle, &srq->cq);
}

static int take_number(struct engine *engine, struct srq_object *srq)
{
	int err = table_claim(engine->fabric, TABLE_SRQ, &srq->number);

	if (err || !srq->xrcd)
		return err;
	srq->xrc = (struct xrc_srq){ .number = srq->number,
				     .domain = srq->xrcd->domain.number,
				     .queue = &srq->queue,
				     .cq = &srq->cq->cq };
	err = xrc_srq_add(engine, &srq->xrc);
	if (err)
		table_free(engine->fabric, TABLE_SRQ, srq->number);
	return err;
}

static void describe_srq(const struct srq_object *srq, struct command *command)
{
	*(struct ib_uverbs_create_srq_resp *)command->reply = (struct ib_uverbs_create_srq_resp){
		.srq_handle = srq->object.handle,
		.max_wr = srq->max_wr,
		.max_sge = srq->max_sge,
		.srqn = srq->xrcd ? srq->number : 0,
	};
	if (!command->allocates) {
		((struct mlx4_ib_create_srq_resp *)command->driver_reply)->srqn = srq->number;
		return;
	}
	*(struct extended_create_srq_resp *)command->driver_reply =
		(struct extended_create_srq_resp){
			.buffer = block_as_buffer(&srq->memory.buffer),
			.srqn = srq->number,
			.count = srq->queue.count,
			.stride = 1U << srq->queue.stride_shift,
			.record = block_as_record(&srq->memory.records[0]),
		};
}

/* As on a card, a limit given here is not armed. */
static int create_srq(struct context *context, const struct ib_uverbs_create_xsrq *request,
		      struct command *command)
{
	struct srq_object *srq;
	int err = check_request(request, spare_slots(command));

	if (!err)
		err = object_create(context, &srq_kind, request->user_handle, &srq);
	if (err)
		return err;
	event_source_init(&srq->events, context->async_events, request->user_handle);
	err = find_parts(context, request, srq);
	if (!err)
		err = place_queue(context, request, command, srq);
	if (!err)
		err = take_number(context->file.engine, srq);
	if (err) {
		queue_memory_release(&context->heap, &srq->memory);
		object_free(context, &srq->object);
		return err;
	}
	count_uses(srq, 1);
	describe_srq(srq, command);
	return 0;
}

int command_create_srq(struct context *context, struct command *command)
{
	const struct ib_uverbs_create_srq *request = command->request;
	const struct ib_uverbs_create_xsrq extended = {
		.user_handle = request->user_handle,
		.srq_type = IBV_SRQT_BASIC,
		.pd_handle = request->pd_handle,
		.max_wr = request->max_wr,
		.max_sge = request->max_sge,
	};

	return create_srq(context, &extended, command);
}

int command_create_xsrq(struct context *context, struct command *command)
{
	return create_srq(context, command->request, command);
}

int command_modify_srq(struct context *context, struct command *command)
{
	const struct ib_uverbs_modify_srq *request = command->request;
	struct srq_object *srq = command->subject;

	if (request->attr_mask & IBV_SRQ_MAX_WR)
		return refuse(EINVAL,
			      "the mask has IBV_SRQ_MAX_WR; this device cannot resize an SRQ");
	if (!(request->attr_mask & IBV_SRQ_LIMIT))
		return 0;
	if (request->srq_limit >= srq->queue.count)
		return refuse(EINVAL, "srq_limit is %u; the SRQ's max_wr is %u", request->srq_limit,
			      srq->queue.count - 1);
	srq->queue.limit = request->srq_limit;
	return 0;
}

int command_query_srq(struct context *context, struct command *command)
{
	const struct srq_object *srq = command->subject;

	*(struct ib_uverbs_query_srq_resp *)command->reply = (struct ib_uverbs_query_srq_resp){
		.max_wr = srq->max_wr,
		.max_sge = srq->max_sge,
		.srq_limit = srq->queue.limit,
	};
	return 0;
}

int command_destroy_srq(struct context *context, struct command *command)
{
	struct ib_uverbs_destroy_srq_resp *reply = command->reply;
	struct srq_object *srq = command->subject;

	reply->events_reported = srq->events.reported;
	return object_destroy(context, &srq->object);
}
