/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Prints each distinct line once, and says at exit how often it came again. */
#include "layers/check/report.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "layers/check/remedy.h"

#define MAX_LINES 512
/* A mistake whose values change each time gets this many lines. */
#define MAX_VARIANTS 8

static struct line {
	uint64_t mistake; /* a hash without the identifying numbers */
	uint64_t shape;	  /* and one without any number */
	uint64_t repeats;
	struct text text;
} lines[MAX_LINES];
static size_t line_count;
static uint64_t left_out;

PRINTF_LIKE(2, 0) static void append(struct text *text, const char *format, va_list args)
{
	size_t room = sizeof(text->chars) - text->length;
	int added = vsnprintf(text->chars + text->length, room, format, args);

	if (added > 0)
		text->length += min((size_t)added, room - 1);
}

bool say(struct text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	append(text, format, args);
	va_end(args);
	return true;
}

bool say_with_remedy(struct text *text, const char *reason)
{
	const char *remedy = remedy_for(reason);

	return remedy ? say(text, "%s; %s", reason, remedy) : say(text, "%s", reason);
}

/* One write, so that the lines of several processes do not mix. A device's text may be anything. */
static void print(const char *prefix, const char *chars)
{
	char line[sizeof(struct text) + 64];
	int length = snprintf(line, sizeof(line), "verbena: %s%s\n", prefix, chars);

	for (int i = 0; i < length - 1; i++)
		if (iscntrl((unsigned char)line[i]))
			line[i] = ' ';
	while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
		continue;
}

static uint64_t hash(const char *chars, bool with_values)
{
	uint64_t sum = UINT64_C(0xcbf29ce484222325);

	while (*chars) {
		if (chars[0] == '0' && chars[1] == 'x')
			chars += 2 + strspn(chars + 2, "0123456789abcdef");
		else if (!with_values && isdigit((unsigned char)*chars))
			chars++;
		else
			sum = (sum ^ (unsigned char)*chars++) * UINT64_C(0x100000001b3);
	}
	return sum;
}

static struct line *find_original(uint64_t mistake, uint64_t shape)
{
	unsigned int variants = 0;

	for (struct line *line = lines; line < lines + line_count; line++)
		if (line->mistake == mistake ||
		    (line->shape == shape && ++variants == MAX_VARIANTS))
			return line;
	return NULL;
}

void report_text(const struct text *text)
{
	uint64_t mistake = hash(text->chars, true), shape = hash(text->chars, false);
	struct line *original = find_original(mistake, shape);

	if (original) {
		original->repeats++;
	} else if (line_count == MAX_LINES) {
		left_out++;
	} else {
		lines[line_count++] = (struct line){ mistake, shape, 0, *text };
		print("", text->chars);
	}
}

void report(const char *format, ...)
{
	struct text text = { 0 };
	va_list args;

	va_start(args, format);
	append(&text, format, args);
	va_end(args);
	report_text(&text);
}

/* A line begins with what happened, which is enough to find it by. */
void report_repeats(void)
{
	char prefix[64];

	for (struct line *line = lines; line < lines + line_count; line++) {
		struct text start = { 0 };
		const char *end = strstr(line->text.chars, ": ");

		if (!line->repeats)
			continue;
		say(&start, "%.*s", end ? (int)(end - line->text.chars) : -1, line->text.chars);
		snprintf(prefix, sizeof(prefix),
			 "repeated %" PRIu64 " more time%s: ", line->repeats,
			 plural(line->repeats));
		print(prefix, start.chars);
	}
	snprintf(prefix, sizeof(prefix), "%" PRIu64, left_out);
	if (left_out)
		print(prefix, " more lines of other kinds were left out");
}

void report_forget(void)
{
	line_count = 0;
	left_out = 0;
}
