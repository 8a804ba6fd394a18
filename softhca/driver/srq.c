/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Shared receive queues. */
#include <rdma/mlx4-abi.h>

#include "softhca/driver/command.h"
#include "softhca/driver/identity.h"
#include "softhca/driver/mapping.h"
#include "softhca/driver/objects.h"
#include "softhca/fabric/table.h"

#define MIN_STRIDE_SHIFT 5

static void destroy_srq(struct context *context, struct object *object)
{
	struct srq_object *srq = (struct srq_object *)object;

	events_withdraw(&srq->events);
	table_free(context->file.engine->fabric, TABLE_SRQ, srq->number);
	srq->pd->object.users--;
}

const struct object_kind srq_kind = { "SRQ", destroy_srq };

static void report_limit(struct receive_queue *queue)
{
	event_raise(&container_of(queue, struct srq_object, queue)->events,
		    IBV_EVENT_SRQ_LIMIT_REACHED);
}

static int shape_queue(const struct ib_uverbs_create_xsrq *request,
		       const struct mlx4_ib_create_srq *memory, struct receive_queue *queue)
{
	if (request->srq_type != IBV_SRQT_BASIC)
		return refuse(EOPNOTSUPP, "srq_type is %u; the software device has only basic SRQs",
			      request->srq_type);
	if (request->max_wr >= MAX_QUEUE_ENTRIES)
		return refuse(EINVAL, "max_wr is %u; this device allows %d", request->max_wr,
			      MAX_QUEUE_ENTRIES - 1);
	if (request->max_sge > MAX_SRQ_SGE)
		return refuse(EINVAL, "max_sge is %u; this device allows %d", request->max_sge,
			      MAX_SRQ_SGE);
	*queue = (struct receive_queue){
		.ring = u64_to_ptr(memory->buf_addr),
		.record = u64_to_ptr(memory->db_addr),
		.count = pow2_up(request->max_wr + 1),
		.stride_shift =
			max(log2_up((request->max_sge + 1UL) * SEGMENT_SIZE), MIN_STRIDE_SHIFT),
		.shared = true,
		.limit_reached = report_limit,
	};
	return mapping_check_queue(memory->buf_addr, (uint64_t)queue->count << queue->stride_shift,
				   memory->db_addr, sizeof(*queue->record));
}

/* As on a card, a limit given here is not armed. */
static int create_srq(struct context *context, const struct ib_uverbs_create_xsrq *request,
		      struct command *command)
{
	struct ib_uverbs_create_srq_resp *reply = command->reply;
	struct receive_queue queue;
	struct srq_object *srq;
	struct pd_object *pd;
	int err = object_find(context, &pd_kind, request->pd_handle, &pd);

	if (!err)
		err = shape_queue(request, command->driver_request, &queue);
	if (!err)
		err = object_create(context, &srq_kind, sizeof(*srq), &srq);
	if (err)
		return err;
	err = table_claim(context->file.engine->fabric, TABLE_SRQ, &srq->number);
	if (err) {
		object_free(context, &srq->object);
		return err;
	}
	srq->queue = queue;
	srq->queue.pd = pd->number;
	srq->max_sge = request->max_sge;
	srq->events = (struct event_source){ .queue = context->async_events,
					     .user_handle = request->user_handle };
	srq->pd = pd;
	pd->object.users++;
	reply->srq_handle = srq->object.handle;
	reply->max_wr = queue.count - 1;
	reply->max_sge = srq->max_sge;
	((struct mlx4_ib_create_srq_resp *)command->driver_reply)->srqn = srq->number;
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
	struct srq_object *srq;
	int err = object_find(context, &srq_kind, request->srq_handle, &srq);

	if (err)
		return err;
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
	const struct ib_uverbs_query_srq *request = command->request;
	struct srq_object *srq;
	int err = object_find(context, &srq_kind, request->srq_handle, &srq);

	if (err)
		return err;
	*(struct ib_uverbs_query_srq_resp *)command->reply = (struct ib_uverbs_query_srq_resp){
		.max_wr = srq->queue.count - 1,
		.max_sge = srq->max_sge,
		.srq_limit = srq->queue.limit,
	};
	return 0;
}

int command_destroy_srq(struct context *context, struct command *command)
{
	const struct ib_uverbs_destroy_srq *request = command->request;
	struct srq_object *srq;
	int err = object_find(context, &srq_kind, request->srq_handle, &srq);

	if (!err)
		err = object_check_unused(&srq->object, "QPs");
	if (err)
		return err;
	((struct ib_uverbs_destroy_srq_resp *)command->reply)->events_reported =
		srq->events.reported;
	object_destroy(context, &srq->object);
	return 0;
}
