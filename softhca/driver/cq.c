/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completion queues and completion channels. */
#include <rdma/mlx4-abi.h>

#include "softhca/driver/command.h"
#include "softhca/driver/identity.h"
#include "softhca/driver/mapping.h"
#include "softhca/driver/objects.h"

static void destroy_cq(struct context *context, struct object *object)
{
	struct cq_object *cq = (struct cq_object *)object;

	events_withdraw(&cq->completions);
	events_withdraw(&cq->errors);
	if (cq->completions.queue)
		file_put(&cq->completions.queue->beacon.file);
	context->cq_count--;
}

const struct object_kind cq_kind = { "CQ", destroy_cq };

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

static int check_request(const struct context *context,
			 const struct ib_uverbs_ex_create_cq *request)
{
	if (request->cqe < 1 || request->cqe > MAX_CQE)
		return refuse(EINVAL, "cqe is %u; this device allows 1 to %d", request->cqe,
			      MAX_CQE);
	if (request->comp_vector >= COMPLETION_VECTORS)
		return refuse(EINVAL, "comp_vector is %d; this device has 0 to %d",
			      (int)request->comp_vector, COMPLETION_VECTORS - 1);
	if (request->comp_mask || request->reserved)
		return refuse(EINVAL, "comp_mask is %#x; no bit of it is defined",
			      request->comp_mask);
	if (request->flags)
		return refuse(EOPNOTSUPP,
			      "the CQ's flags are %#x; the software device supports none",
			      request->flags);
	if (context->cq_count == MAX_CQ)
		return refuse(ENOMEM, "the context has %d CQs, which is all that it allows",
			      MAX_CQ);
	return 0;
}

static int create_cq(struct context *context, const struct ib_uverbs_ex_create_cq *request,
		     struct command *command)
{
	const struct mlx4_ib_create_cq *memory = command->driver_request;
	struct ib_uverbs_create_cq_resp *reply = command->reply;
	uint64_t count = pow2_up((uint64_t)request->cqe + 1);
	struct cq_object *cq;
	int err = check_request(context, request);

	if (!err)
		err = mapping_check_queue(memory->buf_addr, count * context->cqe_size,
					  memory->db_addr, sizeof(struct cq_record));
	if (!err)
		err = object_create(context, &cq_kind, sizeof(*cq), &cq);
	if (err)
		return err;
	if (request->comp_channel >= 0)
		err = completion_channel_get(request->comp_channel, &cq->completions.queue);
	if (err) {
		object_free(context, &cq->object);
		return err;
	}
	cq->completions.user_handle = request->user_handle;
	cq->errors = (struct event_source){ .queue = context->async_events,
					    .user_handle = request->user_handle };
	cq->cq = (struct cq){
		.engine = context->file.engine,
		.ring = u64_to_ptr(memory->buf_addr),
		.record = u64_to_ptr(memory->db_addr),
		.count = count,
		.entry_size = context->cqe_size,
		.notify = notify,
		.overran = report_overrun,
	};
	cq_init(&cq->cq);
	context->cq_count++;
	reply->cq_handle = cq->object.handle;
	reply->cqe = count - 1;
	/* The number only selects the CQ in this context's own doorbell. */
	((struct mlx4_ib_create_cq_resp *)command->driver_reply)->cqn = cq->object.handle + 1;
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

int command_destroy_cq(struct context *context, struct command *command)
{
	const struct ib_uverbs_destroy_cq *request = command->request;
	struct ib_uverbs_destroy_cq_resp *reply = command->reply;
	struct cq_object *cq;
	int err = object_find(context, &cq_kind, request->cq_handle, &cq);

	if (!err)
		err = object_check_unused(&cq->object, "send or receive queues of QPs");
	if (err)
		return err;
	reply->comp_events_reported = cq->completions.reported;
	reply->async_events_reported = cq->errors.reported;
	object_destroy(context, &cq->object);
	return 0;
}
