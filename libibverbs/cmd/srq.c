/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands for shared receive queues. */
#include "libibverbs/cmd/method.h"

#define KNOWN_MASK                                                                \
	(IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | \
	 IBV_SRQ_INIT_ATTR_CQ | IBV_SRQ_INIT_ATTR_TM)

/* An SRQ's creation in both of its write() forms. CREATE_XSRQ's is the master copy. */
struct srq_creation {
	struct command command;
	const struct ib_uverbs_create_xsrq *request;
	struct ib_uverbs_create_srq_resp *reply;
};

static int create_srq_method(struct ibv_context *context, const struct command *command)
{
	const struct srq_creation *creation = container_of(command, struct srq_creation, command);
	const struct ib_uverbs_create_xsrq *request = creation->request;
	struct ib_uverbs_create_srq_resp *reply = creation->reply;
	const struct ib_uverbs_attr *handle;
	struct method method;
	int err;

	method_start(&method, METHOD_CREATE_SRQ, NULL);
	handle = method_new_object(&method, UVERBS_ATTR_CREATE_SRQ_HANDLE);
	method_object(&method, UVERBS_ATTR_CREATE_SRQ_PD_HANDLE, request->pd_handle);
	method_u64(&method, UVERBS_ATTR_CREATE_SRQ_USER_HANDLE, request->user_handle);
	method_u32(&method, UVERBS_ATTR_CREATE_SRQ_MAX_WR, request->max_wr);
	method_u32(&method, UVERBS_ATTR_CREATE_SRQ_MAX_SGE, request->max_sge);
	method_u32(&method, UVERBS_ATTR_CREATE_SRQ_LIMIT, request->srq_limit);
	method_u64(&method, UVERBS_ATTR_CREATE_SRQ_TYPE, request->srq_type);
	method_out(&method, UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, SPAN(reply->max_wr));
	method_out(&method, UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE, SPAN(reply->max_sge));
	if (request->srq_type != IBV_SRQT_BASIC)
		method_object(&method, UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE, request->cq_handle);
	if (request->srq_type == IBV_SRQT_XRC) {
		method_object(&method, UVERBS_ATTR_CREATE_SRQ_XRCD_HANDLE, request->xrcd_handle);
		method_out(&method, UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM, SPAN(reply->srqn));
	}
	if (request->srq_type == IBV_SRQT_TM)
		method_u32(&method, UVERBS_ATTR_CREATE_SRQ_MAX_NUM_TAGS, request->max_num_tags);
	method_event_queue(&method, UVERBS_ATTR_CREATE_SRQ_EVENT_FD, context);
	method_driver_data(&method, command);
	err = method_try(context, &method);
	reply->srq_handle = handle->data;
	return err;
}

/* @request has what is peculiar to the type. @attr gets what was granted, and @srqn the number. */
static int create_srq(struct ibv_pd *pd, struct ibv_srq *srq, struct ibv_srq_attr *attr,
		      struct ib_uverbs_create_xsrq *request, struct command buffers, uint32_t *srqn)
{
	struct ib_uverbs_create_srq plain = {
		.user_handle = ptr_to_u64(srq),
		.pd_handle = pd->handle,
		.max_wr = attr->max_wr,
		.max_sge = attr->max_sge,
		.srq_limit = attr->srq_limit,
	};
	/* Before ABI 6 the reply is only the handle, and what was asked for stands. */
	struct ib_uverbs_create_srq_resp reply = { .max_wr = attr->max_wr,
						   .max_sge = attr->max_sge };
	struct srq_creation creation = { buffers, request, &reply };
	bool basic = request->srq_type == IBV_SRQT_BASIC;
	int err;

	request->user_handle = plain.user_handle;
	request->pd_handle = plain.pd_handle;
	request->max_wr = plain.max_wr;
	request->max_sge = plain.max_sge;
	request->srq_limit = plain.srq_limit;

	creation.command.number =
		basic ? IB_USER_VERBS_CMD_CREATE_SRQ : IB_USER_VERBS_CMD_CREATE_XSRQ;
	creation.command.request = basic ? SPAN(plain) : SPAN(*request);
	creation.command.reply = SPAN(reply);
	creation.command.as_method = create_srq_method;
	err = cmd_execute(pd->context, &creation.command);
	if (err)
		return err;

	srq->context = pd->context;
	srq->pd = pd;
	srq->handle = reply.srq_handle;
	attr->max_wr = reply.max_wr;
	attr->max_sge = reply.max_sge;
	*srqn = reply.srqn;
	return 0;
}

int ibv_cmd_create_srq(struct ibv_pd *pd, struct ibv_srq *srq, struct ibv_srq_init_attr *attr,
		       struct ibv_create_srq *cmd, size_t cmd_size,
		       struct ib_uverbs_create_srq_resp *resp, size_t resp_size)
{
	struct ib_uverbs_create_xsrq request = { .srq_type = IBV_SRQT_BASIC };
	struct command buffers = {
		.driver_request = DRIVER_DATA(cmd, cmd_size),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};
	uint32_t srqn;

	return as_errno(create_srq(pd, srq, &attr->attr, &request, buffers, &srqn));
}

static int require(const struct ibv_srq_init_attr_ex *attr, uint32_t bit, bool given,
		   const char *name)
{
	if (!(attr->comp_mask & bit) || !given)
		return refuse(
			EINVAL,
			"this type of SRQ needs %s, and its bit %#x in comp_mask, which is %#x",
			name, bit, attr->comp_mask);
	return 0;
}

static int pack_type(struct ib_uverbs_create_xsrq *request, const struct ibv_srq_init_attr_ex *attr)
{
	int err;

	request->srq_type =
		attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE ? attr->srq_type : IBV_SRQT_BASIC;
	switch (request->srq_type) {
	case IBV_SRQT_BASIC:
		return 0;
	case IBV_SRQT_XRC:
		err = require(attr, IBV_SRQ_INIT_ATTR_XRCD, attr->xrcd, "xrcd");
		if (!err)
			request->xrcd_handle = verbs_xrcd_of(attr->xrcd)->handle;
		break;
	case IBV_SRQT_TM:
		/* tm_cap is past the end of older programs' structs, so its bit is tested first. */
		if (attr->comp_mask & IBV_SRQ_INIT_ATTR_TM)
			request->max_num_tags = attr->tm_cap.max_num_tags;
		err = require(attr, IBV_SRQ_INIT_ATTR_TM, request->max_num_tags,
			      "tm_cap.max_num_tags");
		break;
	default:
		return refuse(EINVAL, "srq_type is %u; the last is IBV_SRQT_TM, %d",
			      request->srq_type, IBV_SRQT_TM);
	}
	if (!err)
		err = require(attr, IBV_SRQ_INIT_ATTR_CQ, attr->cq, "cq");
	if (!err)
		request->cq_handle = attr->cq->handle;
	return err;
}

int ibv_cmd_create_srq_ex(struct ibv_context *context, struct verbs_srq *srq,
			  struct ibv_srq_init_attr_ex *attr_ex, struct ibv_create_xsrq *cmd,
			  size_t cmd_size, struct ib_uverbs_create_srq_resp *resp, size_t resp_size)
{
	struct ib_uverbs_create_xsrq request = { 0 };
	struct command buffers = {
		.driver_request = DRIVER_DATA(cmd, cmd_size),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};
	int err = check_bits(EOPNOTSUPP, "comp_mask", attr_ex->comp_mask, KNOWN_MASK);

	if (!err)
		err = require(attr_ex, IBV_SRQ_INIT_ATTR_PD, attr_ex->pd, "pd");
	if (!err)
		err = pack_type(&request, attr_ex);
	if (!err)
		err = create_srq(attr_ex->pd, &srq->srq, &attr_ex->attr, &request, buffers,
				 &srq->srq_num);
	if (err)
		return as_errno(err);

	srq->srq.srq_context = attr_ex->srq_context;
	srq->srq.events_completed = 0;
	pthread_mutex_init(&srq->srq.mutex, NULL);
	pthread_cond_init(&srq->srq.cond, NULL);
	srq->srq_type = request.srq_type;
	srq->xrcd = request.srq_type == IBV_SRQT_XRC ? verbs_xrcd_of(attr_ex->xrcd) : NULL;
	srq->cq = request.srq_type == IBV_SRQT_BASIC ? NULL : attr_ex->cq;
	return 0;
}

int ibv_cmd_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, int srq_attr_mask,
		       struct ibv_modify_srq *cmd, size_t cmd_size)
{
	struct ib_uverbs_modify_srq request = {
		.srq_handle = srq->handle,
		.attr_mask = srq_attr_mask,
		.max_wr = srq_attr_mask & IBV_SRQ_MAX_WR ? srq_attr->max_wr : 0,
		.srq_limit = srq_attr_mask & IBV_SRQ_LIMIT ? srq_attr->srq_limit : 0,
	};
	struct command command = {
		.number = IB_USER_VERBS_CMD_MODIFY_SRQ,
		.object = srq,
		.request = SPAN(request),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
	};

	return as_errno(cmd_execute(srq->context, &command));
}

int ibv_cmd_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, struct ibv_query_srq *cmd,
		      size_t cmd_size)
{
	struct ib_uverbs_query_srq request = { .srq_handle = srq->handle };
	struct ib_uverbs_query_srq_resp reply = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_QUERY_SRQ,
		.object = srq,
		.request = SPAN(request),
		.reply = SPAN(reply),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
	};
	int err = cmd_execute(srq->context, &command);

	if (err)
		return as_errno(err);
	srq_attr->max_wr = reply.max_wr;
	srq_attr->max_sge = reply.max_sge;
	srq_attr->srq_limit = reply.srq_limit;
	return 0;
}

int ibv_cmd_destroy_srq(struct ibv_srq *srq)
{
	struct ib_uverbs_destroy_srq request = { .srq_handle = srq->handle };
	struct ib_uverbs_destroy_srq_resp reply = { 0 };
	int error = cmd_destroy(srq->context, IB_USER_VERBS_CMD_DESTROY_SRQ, srq, SPAN(request),
				SPAN(reply));

	if (!error)
		cmd_await_acks(&srq->mutex, &srq->cond, &srq->events_completed,
			       reply.events_reported);
	return error;
}
