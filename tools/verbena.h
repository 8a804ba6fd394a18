/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the parts of the verbena command share. */
#ifndef TOOLS_VERBENA_H
#define TOOLS_VERBENA_H

#include "util/base.h"

/* Our own failures, told apart from those of a command that we run as env(1) does it. */
#define EXIT_REFUSED 125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

struct subcommand {
	const char *name;
	const char *arguments;
	const char *help;
	/* argv[0] is the subcommand's name. Returns the exit status. */
	int (*main)(int argc, char **argv);
};

extern const struct subcommand run_subcommand;

/* Returns the exit status. */
int print_help(const struct subcommand *subcommand);

/* Prints "verbena: " and the message on stderr, and exits with EXIT_REFUSED. */
PRINTF_LIKE(1, 2) _Noreturn void die(const char *pattern, ...);

/* A new string, to be freed. Dies without memory. */
PRINTF_LIKE(1, 2) char *format(const char *pattern, ...);

/*
 * Makes the loader prefer this tree's libraries, without libmlx4 if @distro_provider, and preload
 * the library that redirects paths if @software.
 */
void set_loader_paths(bool software, bool distro_provider);

#endif
