/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What to change, by the words of the software device's reason. */
#ifndef LAYERS_CHECK_REMEDY_H
#define LAYERS_CHECK_REMEDY_H

/* For causes that the checker can also find by itself. */
#define REMEDY_FOR_ERROR_STATE "find out why that QP failed or was disconnected first"
#define REMEDY_FOR_EARLY_STATE "move the receiving QP to RTR before sending, and keep it there"

struct remedy {
	const char *words;
	const char *text;
};

/* Ends with NULL words. tests/check/remedies.c fails unless the device gives rise to every row. */
extern const struct remedy remedies[];

/* NULL if there is none. */
const char *remedy_for(const char *reason);

#endif
