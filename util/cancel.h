/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeping cancellation out of code that holds a lock across system calls. */
#ifndef UTIL_CANCEL_H
#define UTIL_CANCEL_H

#include <pthread.h>

/* Gives the state for restore_cancel(). */
static inline int forbid_cancel(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void restore_cancel(int state)
{
	pthread_setcancelstate(state, NULL);
}

/* Gives the thread's cancellation state, for the unlock to restore. */
static inline int lock_uncancellable(pthread_mutex_t *mutex)
{
	int state = forbid_cancel();

	pthread_mutex_lock(mutex);
	return state;
}

static inline void unlock_uncancellable(pthread_mutex_t *mutex, int state)
{
	pthread_mutex_unlock(mutex);
	restore_cancel(state);
}

#endif
