/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading UTF-8 from bytes that need not be any, and writing it into JSON. */
#ifndef UTIL_UTF8_H
#define UTIL_UTF8_H

#include <stdbool.h>
#include <stdint.h>

#define UTF8_INVALID UINT32_MAX

struct character {
	uint32_t code; /* UTF8_INVALID for a byte that begins no character */
	unsigned int length;
};

/* The first character of a string. It reads nothing past a NUL. */
static inline struct character utf8_decode(const char *text)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const struct character invalid = { UTF8_INVALID, 1 };
	const unsigned char *bytes = (const unsigned char *)text;
	unsigned int length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7f >> length);

	if (bytes[0] < 0x80)
		return (struct character){ bytes[0], 1 };
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return invalid;
	for (unsigned int i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return invalid;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return invalid;
	return (struct character){ code, length };
}

static inline bool is_control_character(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0);
}

/* The longest form of a character in a JSON string, which is an escape by its number. */
#define JSON_CHARACTER_MAX 6

/* Writes the first character of @text as a JSON string has it, and passes it. Gives the length. */
static inline unsigned int json_escape(const char **text, char out[JSON_CHARACTER_MAX])
{
	struct character next = utf8_decode(*text);
	uint32_t code = next.code == UTF8_INVALID ? 0xfffd : next.code;
	unsigned int length = 0;

	if (next.code == UTF8_INVALID || is_control_character(code)) {
		out[length++] = '\\';
		out[length++] = 'u';
		for (int shift = 12; shift >= 0; shift -= 4)
			out[length++] = "0123456789abcdef"[code >> shift & 15];
	} else {
		if (code == '"' || code == '\\')
			out[length++] = '\\';
		for (unsigned int i = 0; i < next.length; i++)
			out[length++] = (*text)[i];
	}
	*text += next.length;
	return length;
}

#endif
