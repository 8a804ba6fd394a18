/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Waiting for the engine's lock. */
#include "softhca/engine/lock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SPINS 400

static void sleep_on(struct lock *lock)
{
	/* A release has no fence, so it can miss a sleeper that has only just come. */
	static const struct timespec at_most = { .tv_nsec = 500000 };

	atomic_fetch_add(&lock->sleepers, 1);
	syscall(SYS_futex, &lock->held, FUTEX_WAIT_PRIVATE, 1, &at_most, NULL, 0);
	atomic_fetch_sub(&lock->sleepers, 1);
}

void lock_wait(struct lock *lock)
{
	int spins = SPINS;

	atomic_fetch_add_explicit(&lock->contenders, 1, memory_order_relaxed);
	while (atomic_load_explicit(&lock->held, memory_order_relaxed) || !lock_try(lock)) {
		if (!spins) {
			sleep_on(lock);
			continue;
		}
		spins--;
		cpu_relax();
	}
	atomic_fetch_sub_explicit(&lock->contenders, 1, memory_order_relaxed);
}

void lock_wake(struct lock *lock)
{
	syscall(SYS_futex, &lock->held, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}
