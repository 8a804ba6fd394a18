/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Taking a written command apart, with the kernel's checks on its lengths. */
#include "softhca/driver/command.h"

#include <inttypes.h>
#include <string.h>

#include "softhca/driver/rules.h"

#define COPY_SIZE 320

_Static_assert(sizeof(struct ib_uverbs_ex_query_device_resp) <= COPY_SIZE,
	       "the largest part of any command");

/* Where the parts lie in the caller's memory. Driver data follows core data in both directions. */
struct parts {
	const char *request;
	size_t request_size; /* with any padding and user_handle */
	size_t driver_request_size;
	char *reply;
	size_t reply_size;
	size_t driver_reply_size;
};

static bool has_user_handle(const struct context *context, const struct rule *rule)
{
	return context->settings->extended && rule->ends_with_user_handle;
}

static size_t least_request_size(const struct context *context, const struct rule *rule)
{
	if (has_user_handle(context, rule))
		return align_up(rule->request_size, sizeof(uint64_t)) + sizeof(uint64_t);
	return rule->request_size;
}

static int wrong_length(const struct rule *rule, size_t length, size_t announced)
{
	return refuse(EINVAL, "%s has %zu bytes, but its header counts %zu", rule->name, length,
		      announced);
}

static int split_plain(const struct context *context, const struct rule *rule,
		       const struct ib_uverbs_cmd_hdr *header, const char *bytes, size_t length,
		       struct parts *parts)
{
	size_t in = length - sizeof(*header), out = (size_t)header->out_words * 4;
	size_t reply_size = align_up(rule->reply_size, context->settings->extended ? 8 : 4);
	uint64_t reply = 0;

	if (length != (size_t)header->in_words * 4)
		return wrong_length(rule, length, (size_t)header->in_words * 4);
	parts->request = bytes + sizeof(*header);
	parts->request_size = min(in, least_request_size(context, rule));
	parts->driver_request_size = in - parts->request_size;
	if (rule->reply_size && in >= sizeof(reply))
		memcpy(&reply, parts->request, sizeof(reply));
	parts->reply = u64_to_ptr(reply);
	parts->reply_size = min(out, reply_size);
	parts->driver_reply_size = rule->reply_size ? out - parts->reply_size : 0;
	return 0;
}

static int split_ex(const struct rule *rule, const struct ib_uverbs_cmd_hdr *header,
		    const char *bytes, size_t length, struct parts *parts)
{
	struct ib_uverbs_ex_cmd_hdr extension = { 0 };
	size_t headers = sizeof(*header) + sizeof(extension);

	if (length >= headers)
		memcpy(&extension, bytes + sizeof(*header), sizeof(extension));
	*parts = (struct parts){
		.request = bytes + min(headers, length),
		.request_size = (size_t)header->in_words * 8,
		.driver_request_size = (size_t)extension.provider_in_words * 8,
		.reply = u64_to_ptr(extension.response),
		.reply_size = (size_t)header->out_words * 8,
		.driver_reply_size = (size_t)extension.provider_out_words * 8,
	};
	if (length != headers + parts->request_size + parts->driver_request_size)
		return wrong_length(rule, length,
				    headers + parts->request_size + parts->driver_request_size);
	if (extension.cmd_hdr_reserved)
		return refuse(EINVAL, "%s has a reserved header word that is not 0", rule->name);
	return 0;
}

static int check_core_parts(const struct context *context, const struct rule *rule,
			    const struct parts *parts)
{
	if (parts->request_size < least_request_size(context, rule))
		return refuse(ENOSPC, "%s has %zu bytes of request; it needs %zu", rule->name,
			      parts->request_size, least_request_size(context, rule));
	if (parts->reply_size < rule->reply_size)
		return refuse(ENOSPC, "%s has room for %zu bytes of reply; it needs %u", rule->name,
			      parts->reply_size, rule->reply_size);
	if (parts->reply_size && !parts->reply)
		return refuse(EFAULT, "%s has no address for its reply", rule->name);
	return 0;
}

int command_check_driver_parts(const struct command *command)
{
	const struct rule *rule = command->rule;
	unsigned int reply_size =
		command->allocates ? rule->allocating_reply_size : rule->driver_reply_size;

	if (!command->allocates && command->driver_request_size < rule->driver_request_size)
		return refuse(ENOSPC, "%s has %zu bytes of driver request; it needs %u", rule->name,
			      command->driver_request_size, rule->driver_request_size);
	if (command->driver_reply_size < reply_size)
		return refuse(ENOSPC, "%s has room for %zu bytes of driver reply; it needs %u",
			      rule->name, command->driver_reply_size, reply_size);
	return 0;
}

static int find_subject(struct context *context, struct command *command)
{
	const struct rule *rule = command->rule;
	struct object *object;
	uint32_t handle;
	int err;

	memcpy(&handle, (const char *)command->request + rule->subject_at, sizeof(handle));
	err = object_find(context, rule->subject, handle, &object);
	if (err)
		return err;
	if (has_user_handle(context, rule) && object->user_handle != command->user_handle)
		return refuse(
			EINVAL,
			"user_handle is %#" PRIx64 ", but the %s with handle %u is at %#" PRIx64
			": the object is stale or a copy",
			command->user_handle, object->kind->name, handle, object->user_handle);
	command->subject = object;
	return 0;
}

static int check_and_run(struct context *context, struct command *command)
{
	const struct rule *rule = command->rule;
	int err = rule->may_lack_queue ? 0 : command_check_driver_parts(command);

	if (!err && rule->subject)
		err = find_subject(context, command);
	return err ? err : rule->handler(context, command);
}

/* What the device does not know of a longer reply reads as zeros. */
static void copy_reply(char *to, size_t size, const void *from)
{
	memset(to, 0, size);
	memcpy(to, from, min(size, COPY_SIZE));
}

static int run_on_copies(struct context *context, const struct rule *rule,
			 const struct parts *parts)
{
	uint64_t copies[4][COPY_SIZE / sizeof(uint64_t)] = { 0 };
	struct command command = {
		.rule = rule,
		.request = copies[0],
		.driver_request = copies[1],
		.reply = copies[2],
		.driver_reply = copies[3],
		.driver_request_size = parts->driver_request_size,
		.reply_size = parts->reply_size,
		.driver_reply_size = parts->driver_reply_size,
		.allocates = context->settings->extended && rule->allocating_reply_size &&
			     !parts->driver_request_size,
	};
	size_t request_size = parts->request_size;
	int err;

	if (has_user_handle(context, rule)) {
		request_size -= sizeof(uint64_t);
		memcpy(&command.user_handle, parts->request + request_size, sizeof(uint64_t));
	}
	memcpy(copies[0], parts->request, min(request_size, COPY_SIZE));
	memcpy(copies[1], parts->request + parts->request_size,
	       min(parts->driver_request_size, COPY_SIZE));
	err = check_and_run(context, &command);
	if (err || !parts->reply_size)
		return err;
	copy_reply(parts->reply, parts->reply_size, command.reply);
	copy_reply(parts->reply + parts->reply_size, parts->driver_reply_size,
		   command.driver_reply);
	return 0;
}

int command_run(struct context *context, const void *bytes, size_t length)
{
	struct ib_uverbs_cmd_hdr header;
	const struct rule *rule;
	struct parts parts;
	int err;

	if (length < sizeof(header))
		return refuse(EINVAL, "a command of %zu bytes is shorter than its header", length);
	memcpy(&header, bytes, sizeof(header));
	err = rule_find(header.command, context->settings->extended, &rule);
	if (err)
		return err;
	if (!context->async_events != (rule->handler == command_get_context))
		return refuse(EINVAL, "%s is out of place: GET_CONTEXT comes first, and once",
			      rule->name);
	if (header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		err = split_ex(rule, &header, bytes, length, &parts);
	else
		err = split_plain(context, rule, &header, bytes, length, &parts);
	if (!err)
		err = check_core_parts(context, rule, &parts);
	return err ? err : run_on_copies(context, rule, &parts);
}
