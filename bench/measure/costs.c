/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What contexts, QPs and registrations cost in time and memory. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/measure/measure.h"

#define DEPTH 16
#define WARM_UP_QPS 16
#define REGION_SIZE 65536
#define FLUSH_EVERY 128

static double resident_kib(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[128] = "", *rest;

	require(file && fgets(line, sizeof(line), file) && !fclose(file), "read the memory in use");
	strtod(line, &rest);
	return strtod(rest, NULL) * getpagesize() / 1024;
}

static void connect_pairs(const struct end *end, long qps)
{
	for (long i = 0; i < qps; i += 2) {
		struct ibv_qp *a = qp_create(end, DEPTH, NULL), *b = qp_create(end, DEPTH, NULL);

		qp_connect(end, a, b->qp_num);
		qp_connect(end, b, a->qp_num);
	}
}

/* In milliseconds. */
double connect_time(long qps)
{
	struct end end;
	double start;

	end_open(&end);
	/* A process's first queues are slow on purpose, which would flatter the ratio. */
	connect_pairs(&end, WARM_UP_QPS);
	start = seconds(CLOCK_MONOTONIC);
	connect_pairs(&end, qps);
	return (seconds(CLOCK_MONOTONIC) - start) * 1e3;
}

double connect_memory(long qps)
{
	struct end end;
	double before;

	end_open(&end);
	before = resident_kib();
	connect_pairs(&end, qps);
	return resident_kib() - before;
}

/* From before the device list, so the provider and the plug-in count too. */
double context_memory(long settle_seconds)
{
	double before = resident_kib();

	open_context();
	sleep(settle_seconds);
	return resident_kib() - before;
}

/* The percentage of a core that a process with an open context uses while it sleeps. */
double idle_share(long sleep_seconds)
{
	double wall, cpu;

	open_context();
	sleep(1);
	wall = seconds(CLOCK_MONOTONIC);
	cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
	sleep(sleep_seconds);
	return 100 * (seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) / (seconds(CLOCK_MONOTONIC) - wall);
}

/* Microseconds for a registration and its deregistration, with its share of the flushes. */
static double time_registrations(long count, bool relaxed)
{
	const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
	void *memory = mmap(NULL, REGION_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	struct end end;
	double start;

	require(memory != MAP_FAILED, "map memory");
	end_open(&end);
	start = seconds(CLOCK_MONOTONIC);
	for (long i = 1; i <= count; i++) {
		struct ibv_mr *mr =
			relaxed ? ibv_reg_mr_relaxed(end.pd, memory, REGION_SIZE, access) :
				  ibv_reg_mr(end.pd, memory, REGION_SIZE, access);

		require(mr && !(relaxed ? ibv_dereg_mr_relaxed(mr) : ibv_dereg_mr(mr)),
			"register and deregister");
		if (relaxed && i % FLUSH_EVERY == 0)
			require(!ibv_flush_relaxed_mr(end.pd), "flush");
	}
	return (seconds(CLOCK_MONOTONIC) - start) / (double)count * 1e6;
}

double ordinary_registration(long count)
{
	return time_registrations(count, false);
}

double relaxed_registration(long count)
{
	return time_registrations(count, true);
}
