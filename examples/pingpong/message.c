/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a message holds, and the checks of -c.
 *
 * With rdma-core's programs, all that is agreed is that each page of a message starts with a zero
 * byte, so a server checks that and the length. But every server sends back what it got, so a
 * client can compare all of the reply, and that covers both directions.
 */
#include <stdio.h>
#include <unistd.h>

#include "examples/pingpong/pingpong.h"

/* It divides the page size of any server. */
#define SMALLEST_PAGE 4096

/* Each word depends on its place and on @number, so misplaced and stale bytes both show. */
void write_message(struct pingpong *pp, unsigned int number)
{
	const uint64_t step = 0x9e3779b97f4a7c15;
	uint8_t *message = pp->buffer.host + pp->buffer.out_offset;
	uint64_t word = number * UINT64_C(0x0101010101010101);
	size_t size = pp->opt.size;

	for (size_t at = 0; at < size; at += sizeof(word)) {
		word += step;
		memcpy(message + at, &word, sizeof(word));
	}
	for (size_t at = 0; at < size; at += SMALLEST_PAGE)
		message[at] = 0;
	buffer_to_device(&pp->buffer, pp->buffer.out_offset, size);
}

/* These two give the place of the first wrong byte, or @size. */
static size_t compare_reply(const uint8_t *reply, const uint8_t *sent, size_t size)
{
	size_t at = 0;

	if (!memcmp(reply, sent, size))
		return size;
	while (at < size - 1 && reply[at] == sent[at])
		at++;
	return at;
}

static size_t check_page_starts(const uint8_t *message, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);

	for (size_t at = 0; at < size; at += page)
		if (message[at])
			return at;
	return size;
}

/* Reports the first invalid message and counts the rest. To stop would leave the peer waiting. */
void check_message(struct pingpong *pp, uint32_t byte_len)
{
	struct buffer *buffer = &pp->buffer;
	const uint8_t *message = buffer->host + buffer->in_offset;
	size_t length = byte_len - buffer->in_offset, size = pp->opt.size, wrong;

	if (length != size) {
		if (!pp->invalid++)
			fprintf(stderr, "invalid data: message %u has %zu bytes, not %zu\n",
				pp->received, length, size);
		return;
	}
	buffer_from_device(buffer, buffer->in_offset, size);
	if (pp->opt.server)
		wrong = compare_reply(message, buffer->host + buffer->out_offset, size);
	else
		wrong = check_page_starts(message, size);
	if (wrong < size && !pp->invalid++)
		fprintf(stderr, "invalid data in page %zu: byte %zu of message %u\n",
			wrong / sysconf(_SC_PAGESIZE), wrong, pp->received);
}
