/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands for completion queues. */
#include "libibverbs/cmd/method.h"

#define TIMESTAMP_FIELDS \
	(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

/* Completions taken by one POLL_CQ. Its whole frame fits the stack buffer of cmd_write(). */
#define POLL_BATCH 16

/* A CQ's creation in both of its write() forms. The extended one is the master copy. */
struct cq_creation {
	struct command command;
	struct ib_uverbs_ex_create_cq request;
	struct ib_uverbs_ex_create_cq_resp reply;
};

static int create_cq_method(struct ibv_context *context, const struct command *command)
{
	struct cq_creation *creation = container_of(command, struct cq_creation, command);
	const struct ib_uverbs_ex_create_cq *request = &creation->request;
	const struct ib_uverbs_attr *handle;
	struct method method;
	int err;

	method_start(&method, METHOD_CREATE_CQ, NULL);
	handle = method_new_object(&method, UVERBS_ATTR_CREATE_CQ_HANDLE);
	method_u32(&method, UVERBS_ATTR_CREATE_CQ_CQE, request->cqe);
	method_u64(&method, UVERBS_ATTR_CREATE_CQ_USER_HANDLE, request->user_handle);
	if (request->comp_channel >= 0)
		method_object(&method, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL, request->comp_channel);
	method_u32(&method, UVERBS_ATTR_CREATE_CQ_COMP_VECTOR, request->comp_vector);
	if (request->flags)
		method_u32(&method, UVERBS_ATTR_CREATE_CQ_FLAGS, request->flags);
	method_out(&method, UVERBS_ATTR_CREATE_CQ_RESP_CQE, SPAN(creation->reply.base.cqe));
	method_event_queue(&method, UVERBS_ATTR_CREATE_CQ_EVENT_FD, context);
	method_driver_data(&method, command);
	err = method_try(context, &method);
	creation->reply.base.cq_handle = handle->data;
	return err;
}

/* The plain command, which every kernel has, serves unless a flag in @vital_flags is set. */
static int create_cq(struct ibv_context *context, struct ibv_cq *cq, struct cq_creation *creation,
		     uint32_t vital_flags)
{
	struct command *command = &creation->command;
	struct ib_uverbs_create_cq plain = {
		.user_handle = ptr_to_u64(cq),
		.cqe = creation->request.cqe,
		.comp_vector = creation->request.comp_vector,
		.comp_channel = creation->request.comp_channel,
	};
	bool extended = creation->request.flags & vital_flags;
	int err;

	creation->request.user_handle = plain.user_handle;
	command->number = extended ? EX_COMMAND(CREATE_CQ) : IB_USER_VERBS_CMD_CREATE_CQ;
	command->request = extended ? SPAN(creation->request) : SPAN(plain);
	command->reply = extended ? SPAN(creation->reply) : SPAN(creation->reply.base);
	command->as_method = create_cq_method;
	err = cmd_execute(context, command);
	if (err)
		return err;

	cq->context = context;
	cq->handle = creation->reply.base.cq_handle;
	cq->cqe = (int)creation->reply.base.cqe;
	return 0;
}

int ibv_cmd_create_cq(struct ibv_context *context, int cqe, struct ibv_comp_channel *channel,
		      int comp_vector, struct ibv_cq *cq, struct ibv_create_cq *cmd,
		      size_t cmd_size, struct ib_uverbs_create_cq_resp *resp, size_t resp_size)
{
	struct cq_creation creation = {
		.command.driver_request = DRIVER_DATA(cmd, cmd_size),
		.command.provider_reply = PROVIDER_REPLY(resp, resp_size),
		.request.cqe = cqe,
		.request.comp_vector = comp_vector,
		.request.comp_channel = channel ? channel->fd : -1,
	};

	return as_errno(create_cq(context, cq, &creation, 0));
}

/* The other flags and fields concern only the provider. */
static uint32_t kernel_flags(const struct ibv_cq_init_attr_ex *attr)
{
	uint32_t flags = 0;

	if (attr->wc_flags & TIMESTAMP_FIELDS)
		flags |= IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	if ((attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS) &&
	    (attr->flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN))
		flags |= IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
	return flags;
}

int ibv_cmd_create_cq_ex(struct ibv_context *context, const struct ibv_cq_init_attr_ex *cq_attr,
			 struct verbs_cq *cq, struct ibv_create_cq_ex *cmd, size_t cmd_size,
			 struct ib_uverbs_ex_create_cq_resp *resp, size_t resp_size,
			 uint32_t cmd_flags)
{
	struct cq_creation creation = {
		.command.driver_request = DRIVER_DATA(cmd, cmd_size),
		.command.provider_reply = PROVIDER_REPLY(resp, resp_size),
		.request.cqe = cq_attr->cqe,
		.request.comp_vector = cq_attr->comp_vector,
		.request.comp_channel = cq_attr->channel ? cq_attr->channel->fd : -1,
		.request.flags = kernel_flags(cq_attr),
	};
	uint32_t vital_flags = UINT32_MAX;
	int err;

	if (cmd_flags & VERBS_CREATE_CQ_ALWAYS_STAMPED)
		vital_flags &= ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	err = check_bits(EOPNOTSUPP, "comp_mask", cq_attr->comp_mask,
			 IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD);
	if (!err)
		err = create_cq(context, &cq->cq, &creation, vital_flags);
	return as_errno(err);
}

int ibv_cmd_resize_cq(struct ibv_cq *cq, int cqe, struct ibv_resize_cq *cmd, size_t cmd_size,
		      struct ib_uverbs_resize_cq_resp *resp, size_t resp_size)
{
	struct ib_uverbs_resize_cq request = { .cq_handle = cq->handle, .cqe = cqe };
	struct ib_uverbs_resize_cq_resp reply = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_RESIZE_CQ,
		.object = cq,
		.request = SPAN(request),
		.reply = SPAN(reply),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};
	int err = cmd_execute(cq->context, &command);

	if (!err)
		cq->cqe = (int)reply.cqe;
	return as_errno(err);
}

int ibv_cmd_modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr, struct ibv_modify_cq *cmd,
		      size_t cmd_size)
{
	struct ib_uverbs_ex_modify_cq request = {
		.cq_handle = cq->handle,
		.attr_mask = attr->attr_mask,
		.attr.cq_count = attr->moderate.cq_count,
		.attr.cq_period = attr->moderate.cq_period,
	};
	struct command command = {
		.number = EX_COMMAND(MODIFY_CQ),
		.request = SPAN(request),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
	};
	int err = check_bits(EINVAL, "attr_mask", attr->attr_mask, IBV_CQ_ATTR_MODERATE);

	if (!err)
		err = cmd_execute(cq->context, &command);
	return as_errno(err);
}

int ibv_cmd_req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	struct ib_uverbs_req_notify_cq request = {
		.cq_handle = cq->handle,
		.solicited_only = solicited_only != 0,
	};
	struct command command = {
		.number = IB_USER_VERBS_CMD_REQ_NOTIFY_CQ,
		.object = cq,
		.request = SPAN(request),
	};

	return as_errno(cmd_execute(cq->context, &command));
}

static void unpack_completion(struct ibv_wc *wc, const struct ib_uverbs_wc *from)
{
	wc->wr_id = from->wr_id;
	wc->status = from->status;
	wc->opcode = from->opcode;
	wc->vendor_err = from->vendor_err;
	wc->byte_len = from->byte_len;
	wc->imm_data = from->ex.imm_data;
	wc->qp_num = from->qp_num;
	wc->src_qp = from->src_qp;
	wc->wc_flags = from->wc_flags;
	wc->pkey_index = from->pkey_index;
	wc->slid = from->slid;
	wc->sl = from->sl;
	wc->dlid_path_bits = from->dlid_path_bits;
}

/* Returns how many completions it took, or a negative errno. */
static int poll_batch(struct ibv_cq *cq, uint32_t wanted, struct ibv_wc *wc)
{
	struct ib_uverbs_poll_cq request = { .cq_handle = cq->handle, .ne = wanted };
	union {
		char room[sizeof(struct ib_uverbs_poll_cq_resp) +
			  POLL_BATCH * sizeof(struct ib_uverbs_wc)];
		struct ib_uverbs_poll_cq_resp head;
	} reply = { { 0 } };
	struct command command = {
		.number = IB_USER_VERBS_CMD_POLL_CQ,
		.object = cq,
		.request = SPAN(request),
		.reply = { &reply, sizeof(reply.head) + wanted * sizeof(reply.head.wc[0]) },
	};
	int err = cmd_execute(cq->context, &command);
	uint32_t count = min(reply.head.count, wanted);

	if (err)
		return err;
	for (uint32_t i = 0; i < count; i++)
		unpack_completion(&wc[i], &reply.head.wc[i]);
	return (int)count;
}

int ibv_cmd_poll_cq(struct ibv_cq *cq, int ne, struct ibv_wc *wc)
{
	int taken = 0;

	while (taken < ne) {
		int count = poll_batch(cq, min(ne - taken, POLL_BATCH), wc + taken);

		if (count < 0) {
			/* What was taken must not be lost. The next poll will meet the error. */
			errno = -count;
			return taken ? taken : -1;
		}
		taken += count;
		if (count < POLL_BATCH)
			break;
	}
	return taken;
}

int ibv_cmd_destroy_cq(struct ibv_cq *cq)
{
	struct ib_uverbs_destroy_cq request = { .cq_handle = cq->handle };
	struct ib_uverbs_destroy_cq_resp reply = { 0 };
	int error = cmd_destroy(cq->context, IB_USER_VERBS_CMD_DESTROY_CQ, cq, SPAN(request),
				SPAN(reply));

	if (error)
		return error;
	cmd_await_acks(&cq->mutex, &cq->cond, &cq->comp_events_completed,
		       reply.comp_events_reported);
	cmd_await_acks(&cq->mutex, &cq->cond, &cq->async_events_completed,
		       reply.async_events_reported);
	return 0;
}
