/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Starts the doctor's trials in child processes, and waits for them. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/doctor/doctor.h"

#define PATIENCE_SECONDS 60

bool in_child(const char *subject, bool (*work)(const char *subject))
{
	pid_t child = start_child();
	int status;

	if (!child) {
		alarm(PATIENCE_SECONDS);
		exit(work(subject) ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	status = await_child(child);
	if (WIFEXITED(status))
		return WEXITSTATUS(status) == EXIT_SUCCESS;
	if (WTERMSIG(status) == SIGALRM)
		finding(PROBLEM, "%s: the trial did not end in %d s", subject, PATIENCE_SECONDS);
	else
		finding(PROBLEM, "%s: the trial crashed: %s", subject, strsignal(WTERMSIG(status)));
	return false;
}

pid_t start_child(void)
{
	pid_t child;

	finish_output();
	/* If our parent left it ignored, children would vanish without a status. */
	signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (child < 0)
		die("cannot start a process: %s", strerror(errno));
	return child;
}

int await_child(pid_t child)
{
	int status;

	while (waitpid(child, &status, 0) < 0)
		if (errno != EINTR)
			die("cannot wait for process %d: %s", child, strerror(errno));
	return status;
}
