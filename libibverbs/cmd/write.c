/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Frames a command for write(). Both directions pass through one scratch buffer:
 *
 *	header | core request | driver request || core reply | driver reply
 *
 * Each part is padded with zeroes to whole words: 4 bytes, or 8 for an extended command.
 */
#include <stdlib.h>

#include "libibverbs/backend.h"
#include "libibverbs/cmd/dialect.h"
#include "libibverbs/cmd/explain.h"
#include "util/memcheck.h"

/* Enough for every command of fixed size. */
#define STACK_SCRATCH 1024

struct frame {
	struct wire_layout layout;
	size_t word;

	/* Where each part starts in the scratch buffer. */
	size_t request;
	size_t driver_request;
	size_t request_end;
	size_t reply;
	size_t driver_reply;
	size_t end;
};

static void plan_frame(struct frame *frame, const struct command *command)
{
	size_t word = has_ex_header(command) ? 8 : 4;

	frame->word = word;
	frame->request =
		has_ex_header(command) ? sizeof(struct ex_hdr) : sizeof(struct ib_uverbs_cmd_hdr);
	frame->driver_request = frame->request + align_up(frame->layout.request_size, word);
	frame->request_end = frame->driver_request + align_up(command->driver_request.size, word);
	frame->reply = align_up(frame->request_end, 8);
	frame->driver_reply = frame->reply + align_up(frame->layout.reply_size, word);
	frame->end = frame->driver_reply + align_up(command->provider_reply.driver.size, word);
}

static int check_lengths(const struct frame *frame, const struct command *command)
{
	size_t longest = max(frame->request_end, frame->end - frame->reply);
	size_t limit = UINT16_MAX * frame->word;

	if (longest > limit)
		return refuse(EINVAL, "%s has a request or reply of %zu bytes; write() carries %zu",
			      command_name(command->number), longest, limit);
	return 0;
}

/* A plain header counts the whole message, and the reply's address opens the request. */
static void put_plain_header(char *scratch, const struct frame *frame, uint32_t number)
{
	uint64_t response = ptr_to_u64(scratch + frame->reply);
	struct ib_uverbs_cmd_hdr header = {
		.command = number,
		.in_words = frame->request_end / 4,
		.out_words = (frame->end - frame->reply) / 4,
	};

	memcpy(scratch, &header, sizeof(header));
	if (frame->layout.reply_size)
		memcpy(scratch + frame->request, &response, sizeof(response));
}

/* An extended header counts each part, and not itself. */
static void put_extended_header(char *scratch, const struct frame *frame, uint32_t number)
{
	struct ex_hdr header = {
		.hdr.command = number,
		.hdr.in_words = (frame->driver_request - frame->request) / 8,
		.hdr.out_words = (frame->driver_reply - frame->reply) / 8,
		.ex_hdr.response =
			frame->end > frame->reply ? ptr_to_u64(scratch + frame->reply) : 0,
		.ex_hdr.provider_in_words = (frame->request_end - frame->driver_request) / 8,
		.ex_hdr.provider_out_words = (frame->end - frame->driver_reply) / 8,
	};

	memcpy(scratch, &header, sizeof(header));
}

/* An absent part has no address, and memcpy() may not be given NULL. */
static void copy(void *to, const void *from, size_t size)
{
	if (size)
		memcpy(to, from, size);
}

static void gather(char *scratch, const struct frame *frame, const struct command *command)
{
	const struct wire_layout *layout = &frame->layout;
	const struct span *driver_reply = &command->provider_reply.driver;
	const char *request = command->request.bytes;
	uint64_t object = ptr_to_u64(command->object);

	memset(scratch, 0, frame->end);
	copy(scratch + frame->request, request, layout->gap_offset);
	copy(scratch + frame->request + layout->gap_offset + layout->gap_size,
	     request + layout->gap_offset, command->request.size - layout->gap_offset);
	if (layout->ends_with_object)
		copy(scratch + frame->driver_request - sizeof(object), &object, sizeof(object));
	copy(scratch + frame->driver_request, command->driver_request.bytes,
	     command->driver_request.size);

	/* The kernel may fill only part of a reply. The rest keeps what its owner put there. */
	copy(scratch + frame->reply, command->reply.bytes,
	     min(layout->reply_size, command->reply.size));
	copy(scratch + frame->driver_reply, driver_reply->bytes, driver_reply->size);

	if (has_ex_header(command))
		put_extended_header(scratch, frame, command->number);
	else
		put_plain_header(scratch, frame, command->number);
}

static void scatter(const char *scratch, const struct frame *frame, const struct command *command)
{
	const struct span *driver_reply = &command->provider_reply.driver;

	memcheck_defined(scratch + frame->reply, frame->end - frame->reply);
	copy(command->reply.bytes, scratch + frame->reply,
	     min(frame->layout.reply_size, command->reply.size));
	copy(driver_reply->bytes, scratch + frame->driver_reply, driver_reply->size);
}

static int exchange(int fd, char *scratch, const struct frame *frame, const struct command *command)
{
	const struct verbena_backend *backend;
	int err;

	err = verbena_get_backend(&backend);
	if (err)
		return err;

	gather(scratch, frame, command);
	err = backend->write(fd, scratch, frame->request_end);
	/* Also after a failure: the reply to a post says which request was refused. */
	scatter(scratch, frame, command);

	if (err && backend->bare_errors)
		explain_errno(command_name(command->number), -err);
	return err;
}

int cmd_write(struct ibv_context *context, const struct command *command)
{
	struct frame frame = { .layout = wire_layout_of(context, command) };
	_Alignas(8) char small[STACK_SCRATCH];
	char *large;
	int err;

	plan_frame(&frame, command);
	err = check_lengths(&frame, command);
	if (err)
		return err;
	if (frame.end <= sizeof(small))
		return exchange(context->cmd_fd, small, &frame, command);

	large = malloc(frame.end);
	if (!large)
		return refuse(ENOMEM, "no memory for the %zu bytes of %s", frame.end,
			      command_name(command->number));
	err = exchange(context->cmd_fd, large, &frame, command);
	free(large);
	return err;
}
