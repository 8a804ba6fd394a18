/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writes text and figures that came from elsewhere, so that they stay text. */
#include "tools/text.h"

#include <string.h>

#include "util/base.h"
#include "util/utf8.h"

void put_json_string(FILE *out, const char *text)
{
	char escaped[JSON_CHARACTER_MAX];

	fputc('"', out);
	while (*text)
		fwrite(escaped, 1, json_escape(&text, escaped), out);
	fputc('"', out);
}

char *make_printable(char *text)
{
	struct character next;

	for (char *at = text; *at; at += next.length) {
		next = utf8_decode(at);
		if (next.code == UTF8_INVALID || is_control_character(next.code))
			memset(at, '?', next.length);
	}
	return text;
}

struct figure in_bytes(uint64_t bytes)
{
	static const char *const units[] = { "bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double number = (double)bytes;
	struct figure figure;
	size_t unit = 0;

	for (; number >= 1024; unit++)
		number /= 1024;
	snprintf(figure.text, sizeof(figure.text), "%.4g %s", number, units[unit]);
	return figure;
}

struct figure in_thousands(double number)
{
	static const char *const units[] = { "", "k", "M", "G", "T", "P", "E" };
	struct figure figure;
	size_t unit = 0;

	/* From 999.5, three digits would round to 1e+03. */
	for (; number >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		number /= 1000;
	snprintf(figure.text, sizeof(figure.text), "%.3g%s", number, units[unit]);
	return figure;
}
