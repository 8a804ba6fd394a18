/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the kernel's own means take between two processes: half a round trip, in microseconds. */
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bench/measure/measure.h"

struct medium {
	void (*tell)(pid_t other, bool is_parent, uint64_t trip);
	void (*hear)(bool is_parent, uint64_t trip);
};

static _Atomic uint64_t last_trip;
static int doorbells[2];

static double time_trips(const struct medium *medium, long trips)
{
	pid_t parent = getpid(), child = fork_partner();
	double start = seconds(CLOCK_MONOTONIC);

	/* Yama lets a parent write to its child, and the child back only on request. */
	prctl(PR_SET_PTRACER, child);
	for (long trip = 1; trip <= trips; trip++) {
		if (child)
			medium->tell(child, true, trip);
		medium->hear(child, trip);
		if (!child)
			medium->tell(parent, false, trip);
	}
	if (!child)
		exit(0);
	await_partner(child);
	return (seconds(CLOCK_MONOTONIC) - start) / (double)trips / 2 * 1e6;
}

static void write_word(pid_t other, bool is_parent, uint64_t trip)
{
	const struct iovec from = { &trip, sizeof(trip) }, to = { &last_trip, sizeof(trip) };

	require(process_vm_writev(other, &from, 1, &to, 1, 0) == sizeof(trip),
		"write to the other process");
}

static void watch_word(bool is_parent, uint64_t trip)
{
	while (atomic_load(&last_trip) != trip)
		;
}

double process_write_latency(long trips)
{
	return time_trips(&(struct medium){ write_word, watch_word }, trips);
}

static void ring(pid_t other, bool is_parent, uint64_t trip)
{
	require(!eventfd_write(doorbells[!is_parent], 1), "write an eventfd");
}

static void sleep_until_rung(bool is_parent, uint64_t trip)
{
	eventfd_t count;

	require(!eventfd_read(doorbells[is_parent], &count), "read an eventfd");
}

double eventfd_latency(long trips)
{
	for (int i = 0; i < 2; i++) {
		doorbells[i] = eventfd(0, EFD_CLOEXEC);
		require(doorbells[i] >= 0, "make an eventfd");
	}
	return time_trips(&(struct medium){ ring, sleep_until_rung }, trips);
}
