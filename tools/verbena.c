/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The verbena command: finds the subcommand. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/verbena.h"

static const struct subcommand *const subcommands[] = {
	&run_subcommand,
};

void die(const char *pattern, ...)
{
	va_list args;

	fputs("verbena: ", stderr);
	va_start(args, pattern);
	vfprintf(stderr, pattern, args);
	va_end(args);
	fputc('\n', stderr);
	exit(EXIT_REFUSED);
}

char *format(const char *pattern, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, pattern);
	length = vasprintf(&text, pattern, args);
	va_end(args);
	if (length < 0)
		die("out of memory");
	return text;
}

static int finish_output(void)
{
	if (fflush(stdout))
		die("cannot write to standard output: %s", strerror(errno));
	return EXIT_SUCCESS;
}

int print_help(const struct subcommand *subcommand)
{
	printf("Usage: verbena %s %s\n\n%s", subcommand->name, subcommand->arguments,
	       subcommand->help);
	return finish_output();
}

static int print_all_help(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++) {
		print_help(subcommands[i]);
		putchar('\n');
	}
	puts("Usage: verbena --version | --help");
	return finish_output();
}

int main(int argc, char **argv)
{
	if (argc < 2)
		die("a subcommand is missing; see verbena --help");
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		return print_all_help();
	if (!strcmp(argv[1], "--version")) {
		puts("verbena " PACKAGE_VERSION);
		return finish_output();
	}
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		if (!strcmp(argv[1], subcommands[i]->name))
			return subcommands[i]->main(argc - 1, argv + 1);
	die("'%s' is not a subcommand; see verbena --help", argv[1]);
}
