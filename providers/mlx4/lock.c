/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Waiting for a lock whose holder may have been preempted. */
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "providers/mlx4/lock.h"

enum {
	SPINS = 128, /* longer than a running holder needs for a post or a poll */
	YIELDS = 16,
	NAP_NS = 20000,
};

/* Not nanosleep(), which would make every post a cancellation point. */
static void nap(void)
{
	static const struct timespec length = { .tv_nsec = NAP_NS };

	syscall(SYS_nanosleep, &length, NULL);
}

static void back_off(uint64_t attempt)
{
	if (attempt < SPINS)
		cpu_relax();
	else if (attempt < SPINS + YIELDS)
		sched_yield();
	else
		nap(); /* a yield never runs a holder of lower real-time priority */
}

void mlx4_lock_contended(struct mlx4_lock *lock)
{
	uint64_t attempt = 0;

	do
		back_off(attempt++);
	while (__atomic_load_n(&lock->held, __ATOMIC_RELAXED) || !mlx4_trylock(lock));
}
