/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Prints the percentage of a core that a process uses while it holds an open, idle context. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include <infiniband/verbena.h>
#include <infiniband/verbs.h>

enum {
	SETTLE_SECONDS = 1,
	MEASURE_SECONDS = 3
};

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double share_of_a_core(void)
{
	double wall = seconds(CLOCK_MONOTONIC);
	double cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);

	sleep(MEASURE_SECONDS);
	return (seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) / (seconds(CLOCK_MONOTONIC) - wall);
}

int main(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = list && list[0] ? ibv_open_device(list[0]) : NULL;

	if (!context) {
		fprintf(stderr, "idle: cannot open a device: %s\n", verbena_why());
		return 1;
	}
	sleep(SETTLE_SECONDS);
	printf("%.6f\n", 100 * share_of_a_core());
	ibv_free_device_list(list);
	return ibv_close_device(context);
}
