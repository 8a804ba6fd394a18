/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* usage: measure NAME COUNT CPU. Prints one figure; bench/rows.py gives its unit. */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <infiniband/verbena.h>

#include "bench/measure/measure.h"

static const struct {
	const char *name;
	measurement *measure;
} measurements[] = {
	{ "provider-calls", provider_calls },
	{ "latency-among-objects", latency_among_objects },
	{ "latency-among-peers", latency_among_peers },
	{ "round-trips-on-one-cpu", round_trips_on_one_cpu },
	{ "pair-shared-memory", pair_shared_memory },
	{ "connect-time", connect_time },
	{ "connect-memory", connect_memory },
	{ "context-memory", context_memory },
	{ "idle", idle_share },
	{ "ordinary-registration", ordinary_registration },
	{ "relaxed-registration", relaxed_registration },
	{ "process-write", process_write_latency },
	{ "eventfd", eventfd_latency },
};

static long partner_cpu;

void require(bool ok, const char *what)
{
	if (!ok)
		err(1, "cannot %s (%s)", what, verbena_why());
}

double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

pid_t fork_partner(void)
{
	pid_t pid = fork();
	cpu_set_t cpus;

	require(pid >= 0, "fork");
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	CPU_ZERO(&cpus);
	CPU_SET(partner_cpu, &cpus);
	require(!sched_setaffinity(0, sizeof(cpus), &cpus), "move to the other CPU");
	return 0;
}

void await_partner(pid_t pid)
{
	int status;

	require(waitpid(pid, &status, 0) == pid && !status, "see the other process succeed");
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 4 && i < ARRAY_SIZE(measurements); i++) {
		if (strcmp(argv[1], measurements[i].name) != 0)
			continue;
		partner_cpu = strtol(argv[3], NULL, 10);
		printf("%.9g\n", measurements[i].measure(strtol(argv[2], NULL, 10)));
		return 0;
	}
	errx(2, "usage: measure NAME COUNT CPU");
}
