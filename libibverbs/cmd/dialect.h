/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How a command's core request and reply are laid out for the other end. */
#ifndef LIBIBVERBS_CMD_DIALECT_H
#define LIBIBVERBS_CMD_DIALECT_H

#include "libibverbs/cmd/command.h"

struct wire_layout {
	size_t request_size; /* what lies past the caller's request is zero */
	size_t reply_size;   /* the caller's reply is cut off here, and driver data follows */

	/* A zeroed field that today's request lacks. */
	size_t gap_offset;
	size_t gap_size;

	bool ends_with_object; /* the last 8 bytes of the request are user_handle */
};

struct wire_layout wire_layout_of(struct ibv_context *context, const struct command *command);

/* Whether the other end may know ioctl methods. */
bool dialect_has_methods(struct ibv_context *context);

#endif
