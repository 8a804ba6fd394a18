/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The engine's lock. It is released by a plain store, since a locked instruction would wait for
 * the cell that was just written to reach the other processor.
 */
#ifndef SOFTHCA_ENGINE_LOCK_H
#define SOFTHCA_ENGINE_LOCK_H

#include <stdatomic.h>

#include "util/base.h"
#include "util/tuning.h"

/* Zeroed memory is a free lock. */
struct lock {
	_Atomic uint32_t held;
	_Atomic uint32_t contenders;
	_Atomic uint32_t sleepers;
};

NOINLINE void lock_wait(struct lock *lock);
/* False, without the lock, once clock_now() has reached @deadline. */
bool lock_wait_until(struct lock *lock, uint64_t deadline);
NOINLINE void lock_wake(struct lock *lock);

static inline bool lock_try(struct lock *lock)
{
	/* Pairs with lock_release(). */
	return likely(!atomic_exchange_explicit(&lock->held, 1, memory_order_acquire));
}

static inline bool lock_is_wanted(const struct lock *lock)
{
	return unlikely(atomic_load_explicit(&lock->contenders, memory_order_relaxed));
}

static inline void lock_release(struct lock *lock)
{
	atomic_store_explicit(&lock->held, 0, memory_order_release);
	if (unlikely(atomic_load_explicit(&lock->sleepers, memory_order_relaxed)))
		lock_wake(lock);
}

#endif
