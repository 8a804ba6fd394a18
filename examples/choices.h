/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A command line, and its help text, from one table. */
#ifndef EXAMPLES_CHOICES_H
#define EXAMPLES_CHOICES_H

#include <limits.h>

#include "examples/common.h"

/* For a number that has no default. */
#define UNSET UINT_MAX

/* An option sets a number, a text or a flag, or calls a function. An empty one ends a table. */
struct choice {
	char letter;
	const char *name;
	const char *help;
	const char *argument;
	struct {
		unsigned int *value;
		unsigned int least;
		unsigned int most;
	} number;
	const char **text;
	bool *flag;
	void (*take)(const char *argument);
};

struct command_line {
	const char *summary;
	const struct choice *choices;
	/* The choices that this program has. NULL: all of them. */
	const char *letters;
	/* What the help calls the argument after the options. NULL: there is none. */
	const char *operand;
};

/* Exits after --help or a mistake. Otherwise leaves the operands at argv[optind]. */
void parse_command_line(const struct command_line *line, int argc, char **argv);

#endif
