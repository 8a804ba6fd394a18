/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a peer must know to reach a QP, and its form on the TCP connection. */
#include <ctype.h>
#include <stdio.h>

#include "examples/pingpong/address.h"

void format_address(const struct address *address, char text[ADDRESS_SIZE])
{
	size_t at = snprintf(text, ADDRESS_SIZE, "%04x:%06x:%06x:", address->lid & 0xffff,
			     address->qpn & 0xffffff, address->psn & 0xffffff);

	for (size_t i = 0; i < sizeof(address->gid.raw); i++)
		at += snprintf(text + at, ADDRESS_SIZE - at, "%02x", address->gid.raw[i]);
}

/* Exactly @digits digits: scanf() would also take fewer, blanks, a sign or "0x". */
static bool take_hex(const char **text, int digits, uint32_t *value)
{
	for (*value = 0; digits; digits--) {
		int c = (unsigned char)*(*text)++;

		if (!isxdigit(c))
			return false;
		*value = *value * 16 + (isdigit(c) ? c - '0' : tolower(c) - 'a' + 10);
	}
	return true;
}

static bool take_field(const char **text, int digits, uint32_t *value)
{
	return take_hex(text, digits, value) && *(*text)++ == ':';
}

bool parse_address(const char text[ADDRESS_SIZE], struct address *address)
{
	struct address parsed = { 0 };
	uint32_t byte;

	if (!take_field(&text, 4, &parsed.lid) || !take_field(&text, 6, &parsed.qpn) ||
	    !take_field(&text, 6, &parsed.psn))
		return false;
	for (size_t i = 0; i < sizeof(parsed.gid.raw); i++) {
		if (!take_hex(&text, 2, &byte))
			return false;
		parsed.gid.raw[i] = byte;
	}
	if (*text)
		return false;
	*address = parsed;
	return true;
}
