/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Prints the doctor's findings. */
#include <stdarg.h>
#include <stdlib.h>

#include "tools/doctor/doctor.h"

void heading(const char *title)
{
	printf("%s\n", title);
}

PRINTF_LIKE(2, 0) static void print_line(const char *label, const char *pattern, va_list args)
{
	char *text;

	if (vasprintf(&text, pattern, args) < 0)
		die("out of memory");
	printf("  %-8s %s\n", label, make_printable(text));
	free(text);
	/* A child may crash next, and must not inherit unwritten lines. */
	finish_output();
}

void finding(enum level level, const char *pattern, ...)
{
	static const char *const labels[] = {
		[FINE] = "ok",
		[NOTE] = "note",
		[WARNING] = "warning",
		[PROBLEM] = "problem",
	};
	va_list args;

	va_start(args, pattern);
	print_line(labels[level], pattern, args);
	va_end(args);
}

void advice(const char *pattern, ...)
{
	va_list args;

	va_start(args, pattern);
	print_line("      ->", pattern, args);
	va_end(args);
}
