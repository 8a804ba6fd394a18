/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Waiting for the engine's lock. */
#include "softhca/engine/lock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "softhca/fabric/clock.h"

#define SPINS 400

static void sleep_on(struct lock *lock)
{
	/* A release has no fence, so it can miss a sleeper that has only just come. */
	static const struct timespec at_most = { .tv_nsec = 500000 };

	atomic_fetch_add(&lock->sleepers, 1);
	syscall(SYS_futex, &lock->held, FUTEX_WAIT_PRIVATE, 1, &at_most, NULL, 0);
	atomic_fetch_sub(&lock->sleepers, 1);
}

bool lock_wait_until(struct lock *lock, uint64_t deadline)
{
	int spins = SPINS;
	bool taken;

	atomic_fetch_add_explicit(&lock->contenders, 1, memory_order_relaxed);
	while (!(taken = !atomic_load_explicit(&lock->held, memory_order_relaxed) &&
			 lock_try(lock))) {
		if (spins) {
			spins--;
			cpu_relax();
		} else if (deadline == NEVER || clock_now() < deadline) {
			sleep_on(lock);
		} else {
			break;
		}
	}
	atomic_fetch_sub_explicit(&lock->contenders, 1, memory_order_relaxed);
	return taken;
}

void lock_wait(struct lock *lock)
{
	lock_wait_until(lock, NEVER);
}

void lock_wake(struct lock *lock)
{
	syscall(SYS_futex, &lock->held, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}
