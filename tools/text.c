/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writes text and figures that came from elsewhere, so that they stay text. */
#include "tools/text.h"

#include <string.h>

#include "util/base.h"

#define INVALID UINT32_MAX

/* The character at @text, or INVALID for one byte. */
static uint32_t decode(const char *text, unsigned int *length)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	unsigned int count = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7f >> count);

	*length = 1;
	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return INVALID;
	for (unsigned int i = 1; i < count; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return INVALID;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least[count] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return INVALID;
	*length = count;
	return code;
}

static bool is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0);
}

void put_json_string(FILE *out, const char *text)
{
	unsigned int length;

	fputc('"', out);
	for (; *text; text += length) {
		uint32_t code = decode(text, &length);

		if (code == INVALID)
			fputs("\\ufffd", out);
		else if (is_control(code))
			fprintf(out, "\\u%04x", code);
		else if (code == '"' || code == '\\')
			fprintf(out, "\\%c", *text);
		else
			fwrite(text, 1, length, out);
	}
	fputc('"', out);
}

char *make_printable(char *text)
{
	unsigned int length;

	for (char *at = text; *at; at += length) {
		uint32_t code = decode(at, &length);

		if (code == INVALID || is_control(code))
			memset(at, '?', length);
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
