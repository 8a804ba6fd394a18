/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The data path's lock: one atomic instruction when free, and no spinning against the scheduler. */
#ifndef MLX4_LOCK_H
#define MLX4_LOCK_H

#include "util/base.h"

/* Zeroed memory is a free lock. */
struct mlx4_lock {
	uint8_t held;
};

/* Pairs with the release in mlx4_unlock(). */
static inline bool mlx4_trylock(struct mlx4_lock *lock)
{
	return likely(!__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE));
}

COLD void mlx4_lock_contended(struct mlx4_lock *lock);

static inline void mlx4_lock(struct mlx4_lock *lock)
{
	if (!mlx4_trylock(lock))
		mlx4_lock_contended(lock);
}

static inline void mlx4_unlock(struct mlx4_lock *lock)
{
	__atomic_store_n(&lock->held, 0, __ATOMIC_RELEASE);
}

#endif
