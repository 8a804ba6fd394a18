/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The libraries' threads, which take none of the application's signals and do not outlive it. */
#ifndef UTIL_THREAD_H
#define UTIL_THREAD_H

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/cancel.h"
#include "util/reason.h"

#define THREAD_PREFIX "verbena-"
#define THREAD_NAME_SIZE 16
/* The longest that a thread should go between calls of thread_is_forsaken(). */
#define THREAD_SOLITUDE_NS 1000000000

struct thread_job {
	const char *name;	     /* THREAD_PREFIX, and at most 7 more characters */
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

/* @path is relative to @folder. The name is empty if the thread has gone. */
static inline void thread_read_name(int folder, const char *path, char name[THREAD_NAME_SIZE + 1])
{
	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, name, THREAD_NAME_SIZE);

	name[length < 0 ? 0 : length] = '\0';
	if (fd >= 0)
		close(fd);
}

/* The application's threads inherit its name, which may begin as ours do. */
static inline unsigned int thread_count_ours(DIR *threads)
{
	char program[THREAD_NAME_SIZE + 1], name[THREAD_NAME_SIZE + 1];
	const struct dirent *entry;
	unsigned int count = 0;

	thread_read_name(AT_FDCWD, "/proc/self/comm", program);
	while ((entry = readdir(threads))) {
		char path[sizeof(entry->d_name) + sizeof("/comm")];

		snprintf(path, sizeof(path), "%s/comm", entry->d_name);
		thread_read_name(dirfd(threads), path, name);
		count += !strncmp(name, THREAD_PREFIX, strlen(THREAD_PREFIX)) &&
			 strcmp(name, program) != 0;
	}
	return count;
}

/*
 * Whether main() has called pthread_exit() and the application's other threads have ended. Ours
 * must then return, or the process would stay for good with every signal blocked.
 */
static inline bool thread_is_forsaken(void)
{
	struct stat before, after;
	bool forsaken;
	DIR *threads;

	/* The link goes with the main thread. Until then this takes no descriptor. */
	if (readlink("/proc/self/exe", &(char){ 0 }, 1) >= 0 || errno != ENOENT)
		return false;
	threads = opendir("/proc/self/task");
	if (!threads)
		return false;
	/*
	 * The folder has two links, one for the main thread, and one for each that lives. The
	 * second look tells that none has come or gone during the count.
	 */
	forsaken = !fstat(dirfd(threads), &before) &&
		   before.st_nlink == 2 + 1 + thread_count_ours(threads) &&
		   !fstat(dirfd(threads), &after) && after.st_nlink == before.st_nlink;
	closedir(threads);
	return forsaken;
}

#endif
