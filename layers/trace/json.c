/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* JSON without allocation or locale, as it is written on the data path. */
#include "layers/trace/json.h"

#include <string.h>

#include "util/utf8.h"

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
		*--first = "0123456789abcdef"[value % base];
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

void json_text(struct json *json, const char *key, const char *value)
{
	if (!put_key(json, key, 2))
		return;
	put(json, "\"", 1);
	while (*value && json->length + JSON_CHARACTER_MAX < JSON_ROOM)
		json->length += json_escape(&value, json->text + json->length);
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
