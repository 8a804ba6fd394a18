/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Lines of the form "label: value", and names for numbers. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "examples/devinfo/devinfo.h"

#define TAB_WIDTH 8
/* The tab stops at which values begin. */
#define DEVICE_VALUES 5
#define PORT_VALUES 6

static void tabs(int count)
{
	while (count-- > 0)
		putchar('\t');
}

void field(enum depth depth, const char *label, const char *format, ...)
{
	int value_depth = depth == DEVICE ? DEVICE_VALUES : PORT_VALUES;
	va_list args;

	tabs(depth);
	tabs(value_depth - (int)depth - printf("%s:", label) / TAB_WIDTH);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

const char *name_of(const struct name *names, uint64_t value)
{
	while (names->value != value && names->value != OTHER)
		names++;
	return names->name;
}

void named_field(enum depth depth, const char *label, const struct name *names, int value)
{
	field(depth, label, "%s (%d)", name_of(names, value), value);
}

uint64_t print_known_flags(const struct name *names, uint64_t flags)
{
	for (; names->value != OTHER; names++) {
		if (flags & names->value)
			printf("\t\t\t\t\t%s\n", names->name);
		flags &= ~names->value;
	}
	return flags;
}

void print_flags(const struct name *names, uint64_t flags)
{
	uint64_t unknown = print_known_flags(names, flags);

	if (unknown)
		printf("\t\t\t\t\tUnknown flags: 0x%" PRIX64 "\n", unknown);
}
