/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads the words and numbers of a fault specification, and words its mistakes. */
#ifndef LAYERS_FAULT_SCAN_H
#define LAYERS_FAULT_SCAN_H

#include "layers/fault/spec.h"

struct scanner {
	const char *text;
	const char *at; /* always at a token, or the end */
	struct fault_mistake *mistake;
};

/* Longer than any word of the language. */
struct word {
	char text[FAULT_MAX_DEVICE_NAME + 2];
	size_t length; /* in the specification, where it may be longer */
};

enum unit {
	UNIT_NONE,
	UNIT_ORDINAL, /* as in "3rd" */
	UNIT_SHARE,
	UNIT_TIME,
};

struct quantity {
	const char *start;
	enum unit unit;
	uint64_t value; /* nanoseconds, or as in struct fault_choice */
};

static inline bool is_whole(const struct quantity *quantity)
{
	return quantity->unit == UNIT_NONE || quantity->unit == UNIT_ORDINAL;
}

/* Passes @length bytes, and the spacing and comments after them. */
void scan_skip(struct scanner *scanner, size_t length);

/* These three only look. A keyword ends at a digit, a name does not, and a device's has - and . */
struct word scan_keyword(const struct scanner *scanner);
struct word scan_name(const struct scanner *scanner);
struct word scan_device(const struct scanner *scanner);

/* Takes @token, a keyword or a sign, if it is next. */
bool scan_take(struct scanner *scanner, const char *token);
bool scan_at_number(const struct scanner *scanner);
/* @wanted says what belongs here, should there be no number. */
bool scan_quantity(struct scanner *scanner, const char *wanted, struct quantity *quantity);
/* These want a whole number from @least to @most. */
bool scan_check_count(struct scanner *scanner, const struct quantity *number, uint64_t least,
		      uint64_t most);
bool scan_count(struct scanner *scanner, uint64_t least, uint64_t most, uint64_t *count);

/* Each records the mistake, and gives false. */
PRINTF_LIKE(3, 4)
bool scan_refuse(struct scanner *scanner, const char *at, const char *format, ...);
/* The next token is not @wanted, which @names lists unless it is NULL. */
bool scan_expected(struct scanner *scanner, const char *wanted, const struct fault_name *names);
bool scan_add_choices(struct scanner *scanner, const char *choices);

#endif
