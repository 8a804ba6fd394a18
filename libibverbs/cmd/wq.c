/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands for work queues. */
#include "libibverbs/cmd/method.h"

#define KNOWN_FLAGS (IBV_WQ_FLAGS_RESERVED - 1)

static int create_wq_method(struct ibv_context *context, const struct command *command)
{
	const struct ib_uverbs_ex_create_wq *request = command->request.bytes;
	struct ib_uverbs_ex_create_wq_resp *reply = command->reply.bytes;
	const struct ib_uverbs_attr *handle;
	struct method method;
	int err;

	method_start(&method, METHOD_CREATE_WQ, NULL);
	handle = method_new_object(&method, UVERBS_ATTR_CREATE_WQ_HANDLE);
	method_object(&method, UVERBS_ATTR_CREATE_WQ_PD_HANDLE, request->pd_handle);
	method_object(&method, UVERBS_ATTR_CREATE_WQ_CQ_HANDLE, request->cq_handle);
	method_u64(&method, UVERBS_ATTR_CREATE_WQ_USER_HANDLE, request->user_handle);
	method_u64(&method, UVERBS_ATTR_CREATE_WQ_TYPE, request->wq_type);
	method_event_queue(&method, UVERBS_ATTR_CREATE_WQ_EVENT_FD, context);
	method_u32(&method, UVERBS_ATTR_CREATE_WQ_MAX_WR, request->max_wr);
	method_u32(&method, UVERBS_ATTR_CREATE_WQ_MAX_SGE, request->max_sge);
	method_u32(&method, UVERBS_ATTR_CREATE_WQ_FLAGS, request->create_flags);
	method_out(&method, UVERBS_ATTR_CREATE_WQ_RESP_MAX_WR, SPAN(reply->max_wr));
	method_out(&method, UVERBS_ATTR_CREATE_WQ_RESP_MAX_SGE, SPAN(reply->max_sge));
	method_out(&method, UVERBS_ATTR_CREATE_WQ_RESP_WQ_NUM, SPAN(reply->wqn));
	method_driver_data(&method, command);
	err = method_try(context, &method);
	reply->wq_handle = handle->data;
	return err;
}

static int pack_creation(struct ib_uverbs_ex_create_wq *request,
			 const struct ibv_wq_init_attr *attr)
{
	int err = check_bits(EINVAL, "comp_mask", attr->comp_mask, IBV_WQ_INIT_ATTR_FLAGS);

	if (err)
		return err;
	if (!attr->pd || !attr->cq)
		return refuse(EINVAL, "a work queue needs %s, which is NULL",
			      attr->pd ? "cq" : "pd");
	request->wq_type = attr->wq_type;
	request->pd_handle = attr->pd->handle;
	request->cq_handle = attr->cq->handle;
	request->max_wr = attr->max_wr;
	request->max_sge = attr->max_sge;
	if (attr->comp_mask & IBV_WQ_INIT_ATTR_FLAGS)
		request->create_flags = attr->create_flags;
	return check_bits(EOPNOTSUPP, "create_flags", request->create_flags, KNOWN_FLAGS);
}

int ibv_cmd_create_wq(struct ibv_context *context, struct ibv_wq_init_attr *wq_init_attr,
		      struct ibv_wq *wq, struct ibv_create_wq *cmd, size_t cmd_size,
		      struct ib_uverbs_ex_create_wq_resp *resp, size_t resp_size)
{
	struct ib_uverbs_ex_create_wq request = { .user_handle = ptr_to_u64(wq) };
	struct ib_uverbs_ex_create_wq_resp reply = { 0 };
	struct command command = {
		.number = EX_COMMAND(CREATE_WQ),
		.request = SPAN(request),
		.reply = SPAN(reply),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
		.as_method = create_wq_method,
	};
	int err = pack_creation(&request, wq_init_attr);

	if (!err)
		err = cmd_execute(context, &command);
	if (err)
		return as_errno(err);

	wq->context = context;
	wq->pd = wq_init_attr->pd;
	wq->cq = wq_init_attr->cq;
	wq->wq_num = reply.wqn;
	wq->handle = reply.wq_handle;
	wq->state = IBV_WQS_RESET;
	wq->wq_type = wq_init_attr->wq_type;
	wq_init_attr->max_wr = reply.max_wr;
	wq_init_attr->max_sge = reply.max_sge;
	return 0;
}

static int pack_changes(struct ib_uverbs_ex_modify_wq *request, const struct ibv_wq_attr *attr)
{
	int err = check_bits(EINVAL, "attr_mask", attr->attr_mask, IBV_WQ_ATTR_RESERVED - 1);

	if (err)
		return err;
	request->attr_mask = attr->attr_mask;
	if (attr->attr_mask & IBV_WQ_ATTR_STATE)
		request->wq_state = attr->wq_state;
	if (attr->attr_mask & IBV_WQ_ATTR_CURR_STATE)
		request->curr_wq_state = attr->curr_wq_state;
	if (attr->attr_mask & IBV_WQ_ATTR_FLAGS) {
		request->flags = attr->flags;
		request->flags_mask = attr->flags_mask;
	}
	return check_bits(EOPNOTSUPP, "flags_mask", request->flags_mask, KNOWN_FLAGS);
}

int ibv_cmd_modify_wq(struct ibv_wq *wq, struct ibv_wq_attr *attr, struct ibv_modify_wq *cmd,
		      size_t cmd_size)
{
	struct ib_uverbs_ex_modify_wq request = { .wq_handle = wq->handle };
	struct command command = {
		.number = EX_COMMAND(MODIFY_WQ),
		.request = SPAN(request),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
	};
	int err = pack_changes(&request, attr);

	if (!err)
		err = cmd_execute(wq->context, &command);
	if (!err && (attr->attr_mask & IBV_WQ_ATTR_STATE))
		wq->state = attr->wq_state;
	return as_errno(err);
}

int ibv_cmd_destroy_wq(struct ibv_wq *wq)
{
	struct ib_uverbs_ex_destroy_wq request = { .wq_handle = wq->handle };
	struct ib_uverbs_ex_destroy_wq_resp reply = { 0 };
	int error =
		cmd_destroy(wq->context, EX_COMMAND(DESTROY_WQ), wq, SPAN(request), SPAN(reply));

	if (!error)
		cmd_await_acks(&wq->mutex, &wq->cond, &wq->events_completed, reply.events_reported);
	return error;
}
