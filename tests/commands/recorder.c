/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Stands for the kernel, and for the parts of the library that marshalling calls on. */
#include <stdio.h>

#include "libibverbs/backend.h"
#include "tests/commands/recorder.h"
#include "util/reason.h"

struct fixture the;
struct recorder kernel;
char reason[512];
bool verbs_allow_disassociate_destroy;

static struct {
	uint8_t reply[1024];
	size_t reply_size;
	struct output {
		uint16_t attr;
		uint8_t value[64];
		size_t size;
	} outputs[8];
	size_t output_count;
	uint16_t long_inputs[4];
	size_t long_input_count;
} script;

struct cmd_state *cmd_state_of(struct ibv_context *context)
{
	assert_ptr_equal(context, the.context);
	return &the.state;
}

void verbena_set_why(const char *format, ...)
{
	int saved = errno;
	va_list args;

	va_start(args, format);
	(void)vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	errno = saved;
}

/* Only a layer would look at it. */
unsigned int verbena_why_count(void)
{
	return 0;
}

void will_reply(struct words reply)
{
	memcpy(script.reply, reply.word, reply.size);
	script.reply_size = reply.size;
}

void will_reply_counting(void)
{
	for (size_t i = 0; i < sizeof(script.reply); i++)
		script.reply[i] = i + 1;
	script.reply_size = sizeof(script.reply);
}

void will_output(uint16_t attr, struct words value)
{
	struct output *output = &script.outputs[script.output_count++];

	output->attr = attr;
	output->size = value.size;
	memcpy(output->value, value.word, value.size);
}

void will_read(uint16_t attr)
{
	script.long_inputs[script.long_input_count++] = attr;
}

void prepare_buffers(char *cmd, size_t cmd_size, char *resp, size_t resp_size)
{
	const uint32_t driver[] = { DRIVER_WORDS };

	/* Providers leave the core request uninitialised. */
	memset(cmd, 0xee, cmd_size);
	memcpy(cmd + cmd_size - sizeof(driver), driver, sizeof(driver));
	memset(resp, 0, resp_size);
}

static void start(enum route route, uint32_t number)
{
	kernel.commands++;
	kernel.route = route;
	kernel.number = number;
	kernel.message_size = 0;
	kernel.reply_room = 0;
}

static void take_request(const void *bytes, size_t size)
{
	assert_true(kernel.message_size + size <= sizeof(kernel.message));
	memcpy(kernel.message + kernel.message_size, bytes, size);
	kernel.message_size += size;
}

static void give_reply(uint64_t address, size_t room)
{
	if (room && kernel.reply_room < script.reply_size)
		memcpy(u64_to_ptr(address), script.reply + kernel.reply_room,
		       min(room, script.reply_size - kernel.reply_room));
	kernel.reply_room += room;
}

static int outcome(void)
{
	if (!kernel.error || kernel.successes_left-- > 0)
		return 0;
	return kernel.own_reason ? refuse(kernel.error, "%s", kernel.own_reason) : -kernel.error;
}

static bool is_unknown(uint32_t number)
{
	return kernel.unknown_command && number == kernel.unknown_command;
}

/* The assertions are the checks that the kernel makes on a header. */
static int record_write(int fd, const void *command, size_t length)
{
	const struct ib_uverbs_cmd_hdr *header = command;
	const struct ib_uverbs_ex_cmd_hdr *ex = (const void *)(header + 1);
	uint64_t response = 0;

	assert_int_equal(fd, CMD_FD);
	if (is_unknown(header->command))
		return -EOPNOTSUPP;
	start(BY_WRITE, header->command);
	if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED) {
		size_t room = (size_t)8 * (header->out_words + ex->provider_out_words);

		assert_int_equal(length, 24 + 8 * (header->in_words + ex->provider_in_words));
		assert_int_equal(ex->cmd_hdr_reserved, 0);
		assert_int_equal(ex->response != 0, room != 0);
		take_request(ex + 1, length - 24);
		give_reply(ex->response, room);
		return outcome();
	}

	assert_int_equal(length, 4 * header->in_words);
	take_request(header + 1, length - 8);
	if (header->out_words) {
		memcpy(&response, kernel.message, sizeof(response));
		memset(kernel.message, 0, sizeof(response));
	}
	give_reply(response, (size_t)4 * header->out_words);
	return outcome();
}

static struct ib_uverbs_attr *find(struct ib_uverbs_attr *attrs, size_t count, uint16_t id)
{
	for (size_t i = 0; i < count; i++)
		if (attrs[i].attr_id == id)
			return &attrs[i];
	return NULL;
}

static const void *input_of(const struct ib_uverbs_attr *attr)
{
	return attr->len <= 8 ? &attr->data : u64_to_ptr(attr->data);
}

static int record_invocation(struct ib_uverbs_ioctl_hdr *method)
{
	const uint16_t inputs[] = { UVERBS_ATTR_CORE_IN, UVERBS_ATTR_UHW_IN };
	const uint16_t outputs[] = { UVERBS_ATTR_CORE_OUT, UVERBS_ATTR_UHW_OUT };
	struct ib_uverbs_attr *attr = find(method->attrs, method->num_attrs, UVERBS_ATTR_WRITE_CMD);

	assert_non_null(attr);
	assert_int_equal(attr->len, 8);
	if (is_unknown(attr->data))
		return -EOPNOTSUPP;
	start(BY_INVOKE_WRITE, attr->data);
	for (size_t i = 0; i < 2; i++) {
		attr = find(method->attrs, method->num_attrs, inputs[i]);
		if (attr)
			take_request(input_of(attr), attr->len);
		attr = find(method->attrs, method->num_attrs, outputs[i]);
		if (attr)
			give_reply(attr->data, attr->len);
	}
	return outcome();
}

static void record_method(struct ib_uverbs_ioctl_hdr *method)
{
	start(BY_METHOD, 0);
	kernel.object = method->object_id;
	kernel.method = method->method_id;
	kernel.attr_count = method->num_attrs;
	assert_true(method->num_attrs <= MAX_ATTRS);
	memcpy(kernel.attrs, method->attrs, method->num_attrs * sizeof(kernel.attrs[0]));

	for (size_t i = 0; i < method->num_attrs; i++) {
		struct ib_uverbs_attr *attr = &method->attrs[i];

		assert_ptr_equal(find(method->attrs, method->num_attrs, attr->attr_id), attr);
		if (attr->len <= 8)
			memcpy(kernel.inputs[i], &attr->data, attr->len);
		for (size_t j = 0; j < script.long_input_count; j++)
			if (script.long_inputs[j] == attr->attr_id)
				memcpy(kernel.inputs[i], input_of(attr),
				       min(attr->len, sizeof(kernel.inputs[i])));
		/* No object of the fixture has the handle 0, so this is one to be made. */
		if (!attr->len && !attr->data)
			attr->data = NEW_HANDLE;
	}
}

static void give_outputs(struct ib_uverbs_ioctl_hdr *method)
{
	for (size_t i = 0; i < script.output_count; i++) {
		const struct output *output = &script.outputs[i];
		struct ib_uverbs_attr *attr = find(method->attrs, method->num_attrs, output->attr);

		assert_non_null(attr);
		assert_int_equal(attr->len, output->size);
		memcpy(u64_to_ptr(attr->data), output->value, output->size);
		attr->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
	}
	script.output_count = 0;
}

static int record_ioctl(int fd, struct ib_uverbs_ioctl_hdr *method)
{
	kernel.ioctls++;
	assert_int_equal(fd, CMD_FD);
	if (kernel.best_route == BY_WRITE)
		return -ENOTTY;
	assert_int_equal(method->length, 24 + 16 * method->num_attrs);
	assert_int_equal(method->driver_id, DRIVER_ID);
	assert_int_equal(method->reserved1 | method->reserved2, 0);
	if (method->object_id == UVERBS_OBJECT_DEVICE &&
	    method->method_id == UVERBS_METHOD_INVOKE_WRITE)
		return kernel.lacks_invoke_write ? -EPROTONOSUPPORT : record_invocation(method);
	if (kernel.best_route == BY_INVOKE_WRITE)
		return -EPROTONOSUPPORT;
	record_method(method);
	give_outputs(method);
	return outcome();
}

static bool is_extended(void)
{
	return kernel.extended;
}

int verbena_get_backend(const struct verbena_backend **backend)
{
	static struct verbena_backend recording = {
		.write = record_write,
		.ioctl = record_ioctl,
		.is_extended = is_extended,
	};

	recording.bare_errors = !kernel.own_reason;
	*backend = &recording;
	return 0;
}

void check_sent(uint32_t number, struct words message, size_t reply_room, const char *file,
		int line)
{
	_assert_int_equal(kernel.route, min(kernel.best_route, BY_INVOKE_WRITE), file, line);
	_assert_int_equal(kernel.number, number, file, line);
	_assert_int_equal(kernel.message_size, message.size, file, line);
	_assert_memory_equal(kernel.message, message.word, message.size, file, line);
	_assert_int_equal(kernel.reply_room, reply_room, file, line);
}

void check_method(uint16_t object, uint16_t method, unsigned int attr_count, const char *file,
		  int line)
{
	_assert_int_equal(kernel.route, BY_METHOD, file, line);
	_assert_int_equal(kernel.object, object, file, line);
	_assert_int_equal(kernel.method, method, file, line);
	_assert_int_equal(kernel.attr_count, attr_count, file, line);
}

const struct ib_uverbs_attr *sent_attr(uint16_t attr)
{
	const struct ib_uverbs_attr *sent = find(kernel.attrs, kernel.attr_count, attr);

	assert_non_null(sent);
	return sent;
}

void check_input(uint16_t attr, struct words value, const char *file, int line)
{
	const struct ib_uverbs_attr *sent = sent_attr(attr);

	_assert_int_equal(sent->len, value.size, file, line);
	_assert_memory_equal(kernel.inputs[sent - kernel.attrs], value.word, value.size, file,
			     line);
}

void check_object(uint16_t attr, uint64_t handle, const char *file, int line)
{
	_assert_int_equal(sent_attr(attr)->len, 0, file, line);
	_assert_int_equal(sent_attr(attr)->data, handle, file, line);
}

void check_failed(int result, int error, const char *phrase, const char *file, int line)
{
	_assert_int_equal(errno, error, file, line);
	_assert_int_equal(result, error, file, line);
	if (!strstr(reason, phrase))
		_assert_string_equal(reason, phrase, file, line);
	errno = 0;
	reason[0] = '\0';
}

static int set_up(enum route best_route)
{
	struct ibv_context *context = &the.verbs.context;

	memset(&script, 0, sizeof(script));
	memset(&kernel, 0, sizeof(kernel));
	kernel.best_route = best_route;
	reason[0] = '\0';
	errno = 0;
	verbs_allow_disassociate_destroy = false;

	/* All zeroes is also how a mutex and a condition start. */
	the = (struct fixture){
		.verbs.context = { .device = &the.device.device,
				   .cmd_fd = CMD_FD,
				   .async_fd = ASYNC_FD },
		.state = { .uverbs_abi = 6, .driver_id = DRIVER_ID },
		.context = context,
		.pd = { .context = context, .handle = PD },
		.xrcd = { .xrcd.context = context, .handle = XRCD },
		.cq = { .context = context, .handle = CQ },
		.other_cq = { .context = context, .handle = OTHER_CQ },
		.srq = { .context = context, .handle = SRQ },
		.wq = { .context = context, .handle = WQ },
		.qp = { .context = context, .handle = QP, .qp_type = IBV_QPT_RC },
	};
	return 0;
}

int with_write(void **state)
{
	return set_up(BY_WRITE);
}

int with_invoke_write(void **state)
{
	return set_up(BY_INVOKE_WRITE);
}

int with_methods(void **state)
{
	return set_up(BY_METHOD);
}
