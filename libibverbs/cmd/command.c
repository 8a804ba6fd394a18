/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Chooses how a command travels: as a method of its own, wrapped in a method, or by write(). */
#include "libibverbs/cmd/command.h"
#include "libibverbs/cmd/explain.h"
#include "libibverbs/cmd/method.h"
#include "libibverbs/layer/call.h"

/*
 * The kernel refuses write() once the credentials that opened the descriptor have changed, which
 * includes a forked child. The same command wrapped in an ioctl has no such limit.
 */
static int invoke_write(struct ibv_context *context, const struct command *command)
{
	struct method method;

	method_start(&method, METHOD_INVOKE_WRITE, NULL);
	method.name = command_name(command->number);
	method_u64(&method, UVERBS_ATTR_WRITE_CMD, command->number);
	method_in(&method, UVERBS_ATTR_CORE_IN, command->request);
	if (command->reply.size)
		method_out(&method, UVERBS_ATTR_CORE_OUT, command->reply);
	method_driver_data(&method, command);
	return method_try(context, &method);
}

int cmd_execute(struct ibv_context *context, const struct command *command)
{
	const struct span *copy = &command->provider_reply.core;
	int err = -EPROTONOSUPPORT;

	if (command->as_method)
		err = command->as_method(context, command);
	if (err == -EPROTONOSUPPORT)
		err = invoke_write(context, command);
	if (err == -EPROTONOSUPPORT)
		err = cmd_write(context, command);

	if (!err && copy->size)
		memcpy(copy->bytes, command->reply.bytes, min(copy->size, command->reply.size));
	return err;
}

int cmd_destroy(struct ibv_context *context, uint32_t number, const void *object,
		struct span request, struct span reply)
{
	struct command command = {
		.number = number, .request = request, .reply = reply, .object = object
	};

	return as_errno(destroyed(cmd_execute(context, &command)));
}

void cmd_await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acknowledged,
		    uint32_t delivered)
{
	struct verbena_ack_wait wait = { mutex, cond, acknowledged, delivered };

	/* A provider that undoes a failed creation has not had the mutex initialised yet. */
	if (delivered)
		verbena_await_acks(&wait);
}
