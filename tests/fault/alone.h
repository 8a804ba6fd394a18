/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A process reads its specification once and counts from its start, so each test gets its own. */
#ifndef TESTS_FAULT_ALONE_H
#define TESTS_FAULT_ALONE_H

#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs @run in a child, unless the program's argument is a glob that @name does not match. */
static inline bool passes_alone(char **argv, const char *name, const char *spec,
				int (*run)(const void *test), const void *test)
{
	pid_t child;
	int status;

	if (argv[1] && fnmatch(argv[1], name, FNM_EXTMATCH))
		return true;
	fflush(NULL);
	child = fork();
	if (!child) {
		setenv("VERBENA_FAULT", spec, true);
		exit(run(test));
	}
	if (child > 0 && waitpid(child, &status, 0) == child && !status)
		return true;
	printf("# %s failed under \"%s\"\n", name, spec);
	return false;
}

#endif
