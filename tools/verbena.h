/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the parts of the verbena command share. */
#ifndef TOOLS_VERBENA_H
#define TOOLS_VERBENA_H

#include <getopt.h>

#include "util/base.h"

/* Our own failures, told apart from those of a command that we run as env(1) does it. */
#define EXIT_REFUSED 125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

struct subcommand {
	const char *name;
	const char *arguments;
	const char *letters; /* of its short options, as for getopt(), or NULL */
	const char *help;
	/* argv[0] is the subcommand's name. Returns the exit status. */
	int (*main)(int argc, char **argv);
};

extern const struct subcommand run_subcommand, doctor_subcommand, ls_subcommand, top_subcommand;

/* The least value for an option that has no letter. */
#define FIRST_LONG_OPTION 256

/* getopt_long(), except that it ends the program after a mistake, or after the help for 'h'. */
int next_option(const struct subcommand *subcommand, int argc, char **argv,
		const struct option *options);

/* Dies if standard output could not be written. Returns the exit status. */
int finish_output(void);

/* An empty variable counts as unset, as it does for the libraries. */
const char *get_variable(const char *name);
void set_variable(const char *name, const char *value);

/* Prints "verbena: " and the message on stderr, and exits with EXIT_REFUSED. */
PRINTF_LIKE(1, 2) _Noreturn void die(const char *pattern, ...);

/* Zeroed, and not NULL even for no elements. Dies without memory. */
void *allocate(size_t count, size_t size);
/* A new string, to be freed. Dies without memory. */
PRINTF_LIKE(1, 2) char *format(const char *pattern, ...);

/* Where this program and the examples are. */
const char *program_folder(void);
/* Of the libraries that were installed with this program. Dies if they are not there. */
const char *library_folder(void);
/* Whether the library at @path belongs to any installed Verbena. */
bool is_verbena_library(const char *path);

/*
 * Makes the loader prefer this tree's libraries, without libmlx4 if VERBENA_PROVIDER is distro, and
 * preload the library that redirects paths if @redirect and it is installed. Returns whether it is
 * preloaded.
 */
bool set_loader_paths(bool redirect);
/* Takes that library out of LD_PRELOAD. */
void unset_preload(void);

/* Each gives a path with its links resolved, to be freed, or NULL. */
char *find_own_program(const char *name);
/* As a shell would, or else among our own. */
char *find_program(const char *name);
/* False if the program would not start with the redirecting library preloaded. */
bool tolerates_preload(const char *name);

/* Dies with the position and the choices, unless @text is a fault specification. */
void check_fault_spelling(const char *text);
/* Of each rule whose device or port is not there: its test would pass without the fault. */
void warn_of_idle_faults(const char *text, bool kernel);

#endif
