/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a fabric may be called. The name becomes a folder's, so it can never be a path. */
#ifndef UTIL_FABRIC_NAME_H
#define UTIL_FABRIC_NAME_H

#include <stdbool.h>
#include <string.h>

#define FABRIC_NAME_MAX 64
#define FABRIC_NAME_RULE "1 to 64 letters, digits, '_', '-' or '.', and does not start with '.'"

static inline bool is_fabric_name(const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz"
				     "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");

	return length >= 1 && length <= FABRIC_NAME_MAX && !name[length] && name[0] != '.';
}

#endif
