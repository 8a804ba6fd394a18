/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A command in the kernel's write() form, and the one path by which it reaches the backend.
 *
 * The caller builds the core request and reply in its own variables, always as today's kernel
 * defines them. Framing, driver data and older layouts are the business of cmd_execute().
 */
#ifndef LIBIBVERBS_CMD_COMMAND_H
#define LIBIBVERBS_CMD_COMMAND_H

#include "libibverbs/boundary.h"
#include "libibverbs/cmd/core.h"

/* The number of one of the kernel's extended commands, which every dialect has, as it is sent. */
#define EX_COMMAND(name) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)

struct span {
	void *bytes;
	size_t size;
};

#define SPAN(object) ((struct span){ &(object), sizeof(object) })
#define NO_REPLY ((struct span){ NULL, 0 })

/* One of a provider's buffers, cut where its driver data starts. */
struct provider_buffer {
	struct span core;
	struct span driver;
};

static inline struct provider_buffer cut_buffer(void *buffer, size_t size, size_t core_size)
{
	struct provider_buffer parts = { 0 };

	if (!buffer)
		return parts;
	parts.core = (struct span){ buffer, min(size, core_size) };
	if (size > core_size)
		parts.driver = (struct span){ (char *)buffer + core_size, size - core_size };
	return parts;
}

/* @buffer points to the core struct, and @size includes what follows it. */
#define DRIVER_DATA(buffer, size) (cut_buffer(buffer, size, sizeof(*(buffer))).driver)
#define PROVIDER_REPLY(buffer, size) cut_buffer(buffer, size, sizeof(*(buffer)))

struct command {
	uint32_t number;
	struct span request; /* without a header; a "response" member is left at zero */
	struct span reply;   /* bytes that the kernel does not write keep their values */

	/* The library's object that it makes or acts on, for a dialect that sends the address. */
	const void *object;

	struct span driver_request;
	struct provider_buffer provider_reply; /* gets a copy of the core reply too */

	/*
	 * Optional. Does the same with an ioctl method of its own, taking @request and filling in
	 * @reply. It is tried first, and returns -EPROTONOSUPPORT to be passed over.
	 */
	int (*as_method)(struct ibv_context *context, const struct command *command);
};

static inline bool has_ex_header(const struct command *command)
{
	return command->number & IB_USER_VERBS_CMD_FLAG_EXTENDED;
}

int cmd_execute(struct ibv_context *context, const struct command *command);

/* The last resort of cmd_execute(): frames the command and passes it to write(). */
int cmd_write(struct ibv_context *context, const struct command *command);

/* Converts the result of a destroy command: the objects of a device that has gone are gone too. */
static inline int destroyed(int err)
{
	return err == -EIO && verbs_allow_disassociate_destroy ? 0 : err;
}

/* Sends a destroy command, and returns as the exports do. @reply is untouched unless it ran. */
int cmd_destroy(struct ibv_context *context, uint32_t number, const void *object,
		struct span request, struct span reply);

/* Waits until *@acknowledged, which @mutex guards and @cond announces, reaches @delivered. */
void cmd_await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acknowledged,
		    uint32_t delivered);

/* Refuses with @error a mask or set of flags that has bits outside @known. */
static inline int check_bits(int error, const char *name, uint64_t value, uint64_t known)
{
	if (value & ~known)
		return refuse(error, "%s is %#llx; only the bits %#llx are supported", name,
			      (unsigned long long)value, (unsigned long long)known);
	return 0;
}

/* An enumerator that travels as one byte must not pass for another by losing its upper bits. */
static inline int check_byte(const char *name, unsigned int value)
{
	if (value > UINT8_MAX)
		return refuse(EINVAL, "%s is %u, which is not one of its values", name, value);
	return 0;
}

#endif
