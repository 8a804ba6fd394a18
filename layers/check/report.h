/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Composing lines, and printing each only once. */
#ifndef LAYERS_CHECK_REPORT_H
#define LAYERS_CHECK_REPORT_H

#include <infiniband/verbs.h>

#include "util/base.h"

/*
 * Numbers that only identify (QPs, keys, addresses, wr_ids) are written in hexadecimal, and values
 * in decimal. Two lines that differ only in the first kind are the same mistake.
 */
struct text {
	size_t length;
	char chars[768];
};

/* Appends, and gives true: a diagnosis that has found its cause ends with "return say(...)". */
PRINTF_LIKE(2, 3) bool say(struct text *text, const char *format, ...);

/* The software device's @reason, and what to change. */
bool say_with_remedy(struct text *text, const char *reason);

/* These three need the lock. */
void report_text(const struct text *text);
PRINTF_LIKE(1, 2) void report(const char *format, ...);
void report_repeats(void);

/* In a child, whose parent will count what has been printed so far. */
void report_forget(void);

const char *state_name(unsigned int state);
const char *opcode_name(unsigned int opcode);
const char *type_name(unsigned int type); /* with its article; NULL for a vendor's */
const char *status_name(unsigned int status);
const char *error_name(int error);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
