/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Strict conversion of the numbers that users type. */
#ifndef UTIL_NUMBER_H
#define UTIL_NUMBER_H

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

/* True if all of @text is a number from @least to @most. @base is as for strtoull(). */
static inline bool parse_number(const char *text, int base, unsigned long long least,
				unsigned long long most, unsigned long long *value)
{
	unsigned long long number;
	char *end;

	/* strtoull() would skip blanks and wrap a minus sign around. */
	if (!isxdigit((unsigned char)*text))
		return false;
	errno = 0;
	number = strtoull(text, &end, base);
	if (errno || *end || number < least || number > most)
		return false;
	*value = number;
	return true;
}

#endif
