/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completion queues and completion channels. */
#include <rdma/mlx4-abi.h>

#include "softhca/driver/command.h"
#include "softhca/driver/firmware.h"
#include "softhca/driver/identity.h"
#include "softhca/driver/objects.h"

enum {
	CONSUMER_RECORD,
	ARM_RECORD,
	CQ_RECORDS
};

static void destroy_cq(struct context *context, struct object *object)
{
	struct cq_object *cq = (struct cq_object *)object;

	cq_destroy(&cq->cq);
	events_withdraw(&cq->completions);
	events_withdraw(&cq->errors);
	if (cq->completions.queue)
		file_put(&cq->completions.queue->beacon.file);
	queue_memory_release(&context->heap, &cq->memory);
	heap_release(&context->heap, &cq->former_ring);
	context->cq_count--;
}

const struct object_kind cq_kind = { "CQ", sizeof(struct cq_object), destroy_cq,
				     "send or receive queues" };

static void notify(struct cq *cq)
{
	event_raise(&container_of(cq, struct cq_object, cq)->completions, 0);
}

static void report_overrun(struct cq *cq)
{
	event_raise(&container_of(cq, struct cq_object, cq)->errors, IBV_EVENT_CQ_ERR);
}

int command_create_comp_channel(struct context *context, struct command *command)
{
	struct event_queue *channel;
	int err = event_queue_create(EVENT_COMPLETION, &channel);

	if (!err)
		((struct ib_uverbs_create_comp_channel_resp *)command->reply)->fd =
			channel->beacon.file.fd;
	return err;
}

static int check_size(uint32_t cqe)
{
	if (cqe < 1 || cqe > MAX_CQE)
		return refuse(EINVAL, "cqe is %u; this device allows 1 to %d", cqe, MAX_CQE);
	return 0;
}

static int check_request(const struct context *context,
			 const struct ib_uverbs_ex_create_cq *request)
{
	int err = check_size(request->cqe);

	if (err)
		return err;
	if (request->comp_vector >= COMPLETION_VECTORS)
		return refuse(EINVAL, "comp_vector is %d; this device has 0 to %d",
			      (int)request->comp_vector, COMPLETION_VECTORS - 1);
	if (request->comp_mask || request->reserved)
		return refuse(EINVAL, "comp_mask is %#x; no bit of it is defined",
			      request->comp_mask);
	if (request->flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		return refuse(EINVAL,
			      "the CQ's flags are %#x; a ConnectX-3 has only timestamps, %#x",
			      request->flags, IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION);
	if (context->cq_count == MAX_CQ)
		return refuse(ENOMEM, "the context has %d CQs, which is all that it allows",
			      MAX_CQ);
	return 0;
}

static int place_ring(struct context *context, const struct command *command, uint32_t count,
		      struct queue_memory *memory)
{
	const struct mlx4_ib_create_cq *given = command->driver_request;
	size_t size = (size_t)count * context->settings->cqe_size;

	if (command->allocates)
		return queue_memory_allocate(&context->heap, memory, size, CQ_RECORDS);
	return queue_memory_adopt(memory, given->buf_addr, size, given->db_addr, CQ_RECORDS);
}

static int set_up(struct context *context, const struct ib_uverbs_ex_create_cq *request,
		  const struct command *command, struct cq_object *cq)
{
	uint32_t count = pow2_up(request->cqe + 1);
	struct event_queue *channel = NULL;
	int err = place_ring(context, command, count, &cq->memory);

	if (!err && request->comp_channel >= 0)
		err = completion_channel_get(request->comp_channel, &channel);
	if (err)
		return err;
	event_source_init(&cq->completions, channel, request->user_handle);
	event_source_init(&cq->errors, context->async_events, request->user_handle);
	cq->cq = (struct cq){
		.engine = context->file.engine,
		.ring = cq->memory.buffer.start,
		.consumed = cq->memory.records[CONSUMER_RECORD].start,
		.arm = cq->memory.records[ARM_RECORD].start,
		.count = count,
		.entry_size = context->settings->cqe_size,
		.timestamps = request->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION,
		.notify = notify,
		.overran = report_overrun,
	};
	cq_init(&cq->cq);
	return 0;
}

static void describe_cq(const struct cq_object *cq, struct command *command)
{
	/* The number only selects the CQ in this context's own doorbell. */
	uint32_t number = cq->object.handle + 1;

	*(struct ib_uverbs_create_cq_resp *)command->reply =
		(struct ib_uverbs_create_cq_resp){ .cq_handle = cq->object.handle,
						   .cqe = cq->cq.count - 1 };
	if (!command->allocates) {
		((struct mlx4_ib_create_cq_resp *)command->driver_reply)->cqn = number;
		return;
	}
	*(struct extended_create_cq_resp *)command->driver_reply = (struct extended_create_cq_resp){
		.buffer = block_as_buffer(&cq->memory.buffer),
		.cqn = number,
		.count = cq->cq.count,
		.consumer_index = block_as_record(&cq->memory.records[CONSUMER_RECORD]),
		.arm = block_as_record(&cq->memory.records[ARM_RECORD]),
	};
}

static int create_cq(struct context *context, const struct ib_uverbs_ex_create_cq *request,
		     struct command *command)
{
	struct cq_object *cq;
	int err = check_request(context, request);

	if (!err)
		err = object_create(context, &cq_kind, request->user_handle, &cq);
	if (err)
		return err;
	err = set_up(context, request, command, cq);
	if (err) {
		queue_memory_release(&context->heap, &cq->memory);
		object_free(context, &cq->object);
		return err;
	}
	context->cq_count++;
	firmware_made_queue();
	describe_cq(cq, command);
	return 0;
}

int command_create_cq(struct context *context, struct command *command)
{
	const struct ib_uverbs_create_cq *request = command->request;
	const struct ib_uverbs_ex_create_cq extended = {
		.user_handle = request->user_handle,
		.cqe = request->cqe,
		.comp_vector = request->comp_vector,
		.comp_channel = request->comp_channel,
	};

	return create_cq(context, &extended, command);
}

int command_create_cq_ex(struct context *context, struct command *command)
{
	struct ib_uverbs_ex_create_cq_resp *reply = command->reply;

	reply->response_length = sizeof(*reply);
	return create_cq(context, command->request, command);
}

static int move_ring(struct context *context, const struct command *command, struct cq_object *cq,
		     uint32_t count)
{
	const struct mlx4_ib_resize_cq *given = command->driver_request;
	size_t size = (size_t)count * cq->cq.entry_size;
	struct queue_memory fresh = { 0 };
	int err = command->allocates ? queue_memory_allocate(&context->heap, &fresh, size, 0) :
				       queue_memory_adopt(&fresh, given->buf_addr, size, 0, 0);

	if (!err)
		err = cq_resize(&cq->cq, fresh.buffer.start, count);
	if (err) {
		queue_memory_release(&context->heap, &fresh);
		return err;
	}
	heap_release(&context->heap, &cq->former_ring);
	cq->former_ring = cq->memory.buffer;
	cq->memory.buffer = fresh.buffer;
	return 0;
}

int command_resize_cq(struct context *context, struct command *command)
{
	const struct ib_uverbs_resize_cq *request = command->request;
	uint32_t count = pow2_up((uint64_t)request->cqe + 1);
	struct cq_object *cq = command->subject;
	int err = check_size(request->cqe);

	if (!err && command->allocates && !cq->memory.buffer.slab)
		err = refuse(EINVAL,
			     "the provider gave the CQ its ring, so it must give the new one");
	if (!err && count != cq->cq.count)
		err = move_ring(context, command, cq, count);
	if (err)
		return err;
	((struct ib_uverbs_resize_cq_resp *)command->reply)->cqe = count - 1;
	if (command->allocates)
		*(struct extended_resize_cq_resp *)command->driver_reply =
			(struct extended_resize_cq_resp){
				.buffer = block_as_buffer(&cq->memory.buffer), .count = count
			};
	return 0;
}

int command_modify_cq(struct context *context, struct command *command)
{
	const struct ib_uverbs_ex_modify_cq *request = command->request;
	struct cq *cq = &((struct cq_object *)command->subject)->cq;

	if (request->attr_mask != IBV_CQ_ATTR_MODERATE)
		return refuse(request->attr_mask ? EOPNOTSUPP : EINVAL,
			      "attr_mask is %#x; it can only be IBV_CQ_ATTR_MODERATE",
			      request->attr_mask);
	if (request->reserved)
		return refuse(EINVAL, "MODIFY_CQ has a reserved word that is not 0");
	cq->moderation_count = request->attr.cq_count;
	cq->moderation_period = request->attr.cq_period;
	return 0;
}

int command_destroy_cq(struct context *context, struct command *command)
{
	struct ib_uverbs_destroy_cq_resp *reply = command->reply;
	struct cq_object *cq = command->subject;

	reply->comp_events_reported = cq->completions.reported;
	reply->async_events_reported = cq->errors.reported;
	return object_destroy(context, &cq->object);
}
