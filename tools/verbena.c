/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The verbena command: finds the subcommand. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/verbena.h"

#define CHOICES "use run, doctor, ls or top, or see verbena --help"

static const struct subcommand *const subcommands[] = {
	&run_subcommand,
	&doctor_subcommand,
	&ls_subcommand,
	&top_subcommand,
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

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(max(count, 1), size);

	if (!memory)
		die("out of memory");
	return memory;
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

const char *get_variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

void set_variable(const char *name, const char *value)
{
	if (setenv(name, value, 1))
		die("cannot set %s: %s", name, strerror(errno));
}

int finish_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %s", strerror(errno));
	return EXIT_SUCCESS;
}

static int print_help(const struct subcommand *subcommand)
{
	printf("Usage: verbena %s %s\n\n%s", subcommand->name, subcommand->arguments,
	       subcommand->help);
	return finish_output();
}

int next_option(const struct subcommand *subcommand, int argc, char **argv,
		const struct option *options)
{
	const char *argument = argv[optind];
	char letters[16];
	int option;

	/* With '+', the options end at the first other argument. */
	snprintf(letters, sizeof(letters), "+:h%s", subcommand->letters ? subcommand->letters : "");
	optarg = NULL;
	option = getopt_long(argc, argv, letters, options, NULL);
	if (option == 'h')
		exit(print_help(subcommand));
	/* In "--trace --check" the value was forgotten. "--trace=--check" still gives that one. */
	if (option == ':' || (optarg && optarg == argv[optind - 1] && !strncmp(optarg, "--", 2)))
		die("%s needs a value; see verbena %s --help", argument, subcommand->name);
	if (option == '?')
		die("'%s' is not an option of %s; see verbena %s --help", argument,
		    subcommand->name, subcommand->name);
	return option;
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
		die("a subcommand is missing; " CHOICES);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		return print_all_help();
	if (!strcmp(argv[1], "--version")) {
		puts("verbena " PACKAGE_VERSION);
		return finish_output();
	}
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		if (!strcmp(argv[1], subcommands[i]->name))
			return subcommands[i]->main(argc - 1, argv + 1);
	die("'%s' is not a subcommand; " CHOICES, argv[1]);
}
