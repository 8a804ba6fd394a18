/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A command line, and its help text, from one table. */
#include <getopt.h>
#include <stdio.h>

#include "examples/choices.h"

#define MOST_CHOICES 30
#define HELP_COLUMN 26

static const struct choice help = { 'h', "help", .help = "show this text" };

static bool is_offered(const struct command_line *line, const struct choice *c)
{
	return !line->letters || strchr(line->letters, c->letter);
}

static void describe(const struct choice *c)
{
	int width = printf("  -%c, --%s%s%s", c->letter, c->name, c->argument ? "=" : "",
			   c->argument ? c->argument : "");

	printf("%*s%s", max(HELP_COLUMN - width, 1), "", c->help);
	if (c->number.value && *c->number.value != UNSET)
		printf(" (default: %u)", *c->number.value);
	if (c->text && *c->text)
		printf(" (default: %s)", *c->text);
	putchar('\n');
}

static _Noreturn void usage(const struct command_line *line)
{
	printf("Usage: %s [OPTION...]", program_invocation_short_name);
	if (line->operand)
		printf(" [%s]", line->operand);
	printf("\n%s\n\n", line->summary);
	for (const struct choice *c = line->choices; c->letter; c++)
		if (is_offered(line, c))
			describe(c);
	describe(&help);
	exit(EXIT_SUCCESS);
}

/* The option that comes next, or NULL after the last. */
static const struct choice *next_choice(const struct command_line *line, int argc, char **argv)
{
	/* With --help, and the empty entry at the end. */
	struct option long_options[MOST_CHOICES + 2] = { { help.name, no_argument, NULL,
							   help.letter } };
	char short_options[2 * ARRAY_SIZE(long_options)] = { help.letter };
	struct option *next_long = long_options + 1;
	char *next_short = short_options + 1;
	int letter;

	for (const struct choice *c = line->choices; c->letter; c++) {
		if (!is_offered(line, c))
			continue;
		*next_long++ = (struct option){ c->name, !!c->argument, NULL, c->letter };
		*next_short++ = c->letter;
		if (c->argument)
			*next_short++ = ':';
	}
	letter = getopt_long(argc, argv, short_options, long_options, NULL);
	if (letter == '?')
		die("See %s --help", program_invocation_short_name);
	for (const struct choice *c = line->choices; c->letter; c++)
		if (c->letter == letter)
			return c;
	return letter == help.letter ? &help : NULL;
}

static void apply(const struct choice *c)
{
	if (c->number.value)
		*c->number.value = option_number(c->name, optarg, c->number.least, c->number.most);
	else if (c->text)
		*c->text = optarg;
	else if (c->flag)
		*c->flag = true;
	else if (c->take)
		c->take(optarg);
}

void parse_command_line(const struct command_line *line, int argc, char **argv)
{
	const struct choice *choice;

	/* A pass of its own, so that the help shows defaults that no option has replaced. */
	while ((choice = next_choice(line, argc, argv)))
		if (choice == &help)
			usage(line);
	optind = 0;
	while ((choice = next_choice(line, argc, argv)))
		apply(choice);
	if (!line->operand && optind < argc)
		die("'%s' is not an option. See %s --help", argv[optind],
		    program_invocation_short_name);
}
