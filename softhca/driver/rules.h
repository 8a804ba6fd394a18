/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What each command looks like, and which function carries it out. */
#ifndef SOFTHCA_DRIVER_RULES_H
#define SOFTHCA_DRIVER_RULES_H

#include "softhca/driver/command.h"

struct rule {
	const char *name;
	command_handler *handler; /* NULL for what this device lacks */

	/* The least that each part may have. */
	uint16_t request_size;
	uint16_t reply_size;
	uint16_t driver_request_size;
	uint16_t driver_reply_size;
	uint16_t allocating_reply_size; /* the driver's, if it allocates the queue */
	bool may_lack_queue;		/* so the handler checks the driver's parts */

	/* The object that the command acts on, if any, and where the request has its handle. */
	const struct object_kind *subject;
	uint16_t subject_at;

	/* In the extended dialect: the subject's, or else that of the object to be made. */
	bool ends_with_user_handle;
	bool only_extended;
};

int rule_find(uint32_t code, bool extended_dialect, const struct rule **rule);

#endif
