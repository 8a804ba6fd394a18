/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Holding a mutex across system calls, at which a cancelled thread would leave it locked. */
#ifndef UTIL_CANCEL_H
#define UTIL_CANCEL_H

#include <pthread.h>

/* Gives the thread's cancellation state, for the unlock to restore. */
static inline int lock_uncancellable(pthread_mutex_t *mutex)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_mutex_lock(mutex);
	return state;
}

static inline void unlock_uncancellable(pthread_mutex_t *mutex, int state)
{
	pthread_mutex_unlock(mutex);
	pthread_setcancelstate(state, NULL);
}

#endif
