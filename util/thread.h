/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Starting a thread of the library's own, which takes none of the application's signals. */
#ifndef UTIL_THREAD_H
#define UTIL_THREAD_H

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>

#include "util/cancel.h"
#include "util/reason.h"

struct thread_job {
	const char *name;	     /* at most 15 characters */
	void (*prepare)(void *data); /* optional; over before thread_start() returns */
	void (*run)(void *data);
	void *data;
};

struct thread_launch {
	struct thread_job job;
	sem_t started;
};

static inline void *thread_begin(void *argument)
{
	struct thread_launch *launch = argument;
	struct thread_job job = launch->job;

	pthread_setname_np(pthread_self(), job.name);
	if (job.prepare)
		job.prepare(job.data);
	sem_post(&launch->started);
	job.run(job.data);
	return NULL;
}

/*
 * The thread is detached unless `joinable` is given. Returns once it runs: a starting thread holds
 * locks of the runtime, which a fork() would leave taken in the child.
 */
static inline int thread_start(struct thread_job job, pthread_t *joinable)
{
	struct thread_launch launch = { .job = job };
	int err, cancel_state = forbid_cancel();
	sigset_t all, callers;
	pthread_t thread;

	sem_init(&launch.started, 0, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	err = pthread_create(&thread, NULL, thread_begin, &launch);
	pthread_sigmask(SIG_SETMASK, &callers, NULL);
	while (!err && sem_wait(&launch.started))
		continue;
	restore_cancel(cancel_state);
	if (err)
		return refuse(err, "cannot start the thread \"%s\": %s", job.name, strerror(err));
	if (joinable)
		*joinable = thread;
	else
		pthread_detach(thread);
	return 0;
}

#endif
