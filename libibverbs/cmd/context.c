/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands that set up a context and its event descriptors. */
#include "libibverbs/cmd/method.h"

static int get_context_method(struct ibv_context *context, const struct command *command)
{
	struct ib_uverbs_get_context_resp *reply = command->reply.bytes;
	struct method method;

	method_start(&method, METHOD_GET_CONTEXT, NULL);
	method_out(&method, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS,
		   SPAN(reply->num_comp_vectors));
	method_out(&method, UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT,
		   SPAN(verbs_device_of(context->device)->core_support));
	method_driver_data(&method, command);
	return method_try(context, &method);
}

int ibv_cmd_get_context(struct verbs_context *context, struct ibv_get_context *cmd, size_t cmd_size,
			struct ib_uverbs_get_context_resp *resp, size_t resp_size)
{
	struct ib_uverbs_get_context request = { 0 };
	/* Only the write() form makes an event descriptor. */
	struct ib_uverbs_get_context_resp reply = { .async_fd = -1 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_GET_CONTEXT,
		.request = SPAN(request),
		.reply = SPAN(reply),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
		.as_method = get_context_method,
	};
	int err = cmd_execute(&context->context, &command);

	if (err)
		return as_errno(err);
	context->context.async_fd = (int)reply.async_fd;
	context->context.num_comp_vectors = (int)reply.num_comp_vectors;
	return 0;
}

int ibv_cmd_query_context(struct ibv_context *ctx, struct ibv_command_buffer *driver)
{
	struct method method;

	method_start(&method, METHOD_QUERY_CONTEXT, driver);
	method_out(&method, UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS,
		   SPAN(ctx->num_comp_vectors));
	method_out(&method, UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT,
		   SPAN(verbs_device_of(ctx->device)->core_support));
	return as_errno(method_run(ctx, &method));
}

int cmd_alloc_async_fd(struct ibv_context *context)
{
	const struct ib_uverbs_attr *fd;
	struct method method;
	int err;

	method_start(&method, METHOD_ALLOC_ASYNC_FD, NULL);
	fd = method_new_object(&method, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE);
	err = method_run(context, &method);
	if (!err)
		context->async_fd = (int)fd->data_s64;
	return err;
}

int cmd_create_comp_channel(struct ibv_context *context, int *fd)
{
	struct ib_uverbs_create_comp_channel request = { 0 };
	struct ib_uverbs_create_comp_channel_resp reply = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL,
		.request = SPAN(request),
		.reply = SPAN(reply),
	};
	int err = cmd_execute(context, &command);

	if (!err)
		*fd = (int)reply.fd;
	return err;
}
