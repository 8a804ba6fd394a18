/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a peer must know to reach a QP, and its form on the TCP connection. */
#include <ctype.h>
#include <stdio.h>

#include "examples/pingpong/address.h"

static void format_gid(const union ibv_gid *gid, char *text)
{
	for (size_t i = 0; i < sizeof(gid->raw); i++)
		snprintf(text + 2 * i, sizeof("gg"), "%02x", gid->raw[i]);
}

void format_address(const struct address *address, char text[ADDRESS_SIZE])
{
	int at = snprintf(text, ADDRESS_SIZE, "%04x:%06x:%06x:", address->lid & 0xffff,
			  address->qpn & 0xffffff, address->psn & 0xffffff);

	format_gid(&address->gid, text + at);
}

void format_xrc_address(const struct address *address, char text[XRC_ADDRESS_SIZE])
{
	int at =
		snprintf(text, XRC_ADDRESS_SIZE, "%04x:%06x:%06x:%06x:%06x:", address->lid & 0xffff,
			 address->qpn & 0xffffff, address->send_qpn & 0xffffff,
			 address->psn & 0xffffff, address->srqn & 0xffffff);

	format_gid(&address->gid, text + at);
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

/* With the NUL that follows it. */
static bool take_gid(const char *text, union ibv_gid *gid)
{
	uint32_t byte;

	for (size_t i = 0; i < sizeof(gid->raw); i++) {
		if (!take_hex(&text, 2, &byte))
			return false;
		gid->raw[i] = byte;
	}
	return !*text;
}

bool parse_address(const char text[ADDRESS_SIZE], struct address *address)
{
	struct address parsed = { 0 };

	if (!take_field(&text, 4, &parsed.lid) || !take_field(&text, 6, &parsed.qpn) ||
	    !take_field(&text, 6, &parsed.psn) || !take_gid(text, &parsed.gid))
		return false;
	*address = parsed;
	return true;
}

bool parse_xrc_address(const char text[XRC_ADDRESS_SIZE], struct address *address)
{
	struct address parsed = { 0 };

	if (!take_field(&text, 4, &parsed.lid) || !take_field(&text, 6, &parsed.qpn) ||
	    !take_field(&text, 6, &parsed.send_qpn) || !take_field(&text, 6, &parsed.psn) ||
	    !take_field(&text, 6, &parsed.srqn) || !take_gid(text, &parsed.gid))
		return false;
	*address = parsed;
	return true;
}
