/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Builds the members of a JSON object in a fixed buffer. What does not fit is left out whole. */
#ifndef LAYERS_TRACE_JSON_H
#define LAYERS_TRACE_JSON_H

#include "util/base.h"

#define JSON_ROOM 3600

struct json {
	size_t length;
	char text[JSON_ROOM + 1];
};

static inline void json_start(struct json *json)
{
	json->length = 0;
	json->text[0] = '\0';
}

/* Keys are the layer's own, and need no escapes. */
void json_number(struct json *json, const char *key, int64_t value);
/* As a string, since readers keep only 53 bits of a number. */
void json_hex(struct json *json, const char *key, uint64_t value);
/* Any bytes. Those that are no UTF-8 become U+FFFD, and a text too long is cut at a character. */
void json_text(struct json *json, const char *key, const char *value);
/* @key may be NULL, for an element of an array. @brackets is "{}" or "[]". */
void json_nest(struct json *json, const char *key, const char *brackets, const struct json *inner);

#endif
