/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* JSON without allocation or locale, as it is written on the data path. */
#include "layers/trace/json.h"

#include <string.h>

#define LONGEST_ESCAPE 6

static const char digits[] = "0123456789abcdef";

static void put(struct json *json, const char *bytes, size_t length)
{
	memcpy(json->text + json->length, bytes, length);
	json->length += length;
	json->text[json->length] = '\0';
}

/* False, with nothing written, unless a value of @length bytes fits too. */
static bool put_key(struct json *json, const char *key, size_t length)
{
	if (json->length + strlen(",\"\":") + (key ? strlen(key) : 0) + length > JSON_ROOM)
		return false;
	if (json->length)
		put(json, ",", 1);
	if (key) {
		put(json, "\"", 1);
		put(json, key, strlen(key));
		put(json, "\":", 2);
	}
	return true;
}

static void put_number(struct json *json, const char *key, const char *prefix, uint64_t value,
		       unsigned int base, const char *suffix)
{
	char text[20], *first = text + sizeof(text);
	size_t length;

	do
		*--first = digits[value % base];
	while (value /= base);
	length = text + sizeof(text) - first;
	if (!put_key(json, key, strlen(prefix) + length + strlen(suffix)))
		return;
	put(json, prefix, strlen(prefix));
	put(json, first, length);
	put(json, suffix, strlen(suffix));
}

void json_number(struct json *json, const char *key, int64_t value)
{
	put_number(json, key, value < 0 ? "-" : "", value < 0 ? -(uint64_t)value : (uint64_t)value,
		   10, "");
}

void json_hex(struct json *json, const char *key, uint64_t value)
{
	put_number(json, key, "\"0x", value, 16, "\"");
}

/* The length of the character of several bytes at @at, or 0 if there is none. */
static size_t utf8_length(const unsigned char *at)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
	uint32_t code = *at & (0x7f >> length);

	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	return code < least[length] || code > 0x10ffff || (code >> 11) == (0xd800 >> 11) ? 0 :
											   length;
}

/* Gives the number of bytes taken. */
static size_t put_character(struct json *json, const char *at)
{
	unsigned char byte = *at;
	size_t length = byte < 0x80 ? 1 : utf8_length((const unsigned char *)at);

	if (!length)
		put(json, "\\ufffd", LONGEST_ESCAPE);
	else if (byte == '"' || byte == '\\')
		put(json, (char[]){ '\\', *at }, 2);
	else if (byte < ' ' || byte == 0x7f)
		put(json, (char[]){ '\\', 'u', '0', '0', digits[byte >> 4], digits[byte & 15] },
		    LONGEST_ESCAPE);
	else
		put(json, at, length);
	return max(length, 1);
}

void json_text(struct json *json, const char *key, const char *value)
{
	if (!put_key(json, key, 2))
		return;
	put(json, "\"", 1);
	while (*value && json->length + LONGEST_ESCAPE < JSON_ROOM)
		value += put_character(json, value);
	put(json, "\"", 1);
}

void json_nest(struct json *json, const char *key, const char *brackets, const struct json *inner)
{
	if (!put_key(json, key, inner->length + 2))
		return;
	put(json, &brackets[0], 1);
	put(json, inner->text, inner->length);
	put(json, &brackets[1], 1);
}
