/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which rsocket is behind which of the program's descriptors. */
#include <stdatomic.h>
#include <unistd.h>

#include "librdmacm/preload/preload.h"

#define MAX_DESCRIPTORS (1 << 20)

__thread bool inside_library;

/* Read without the lock, by every read() and write() of the process. */
static _Alignas(8) _Atomic struct backing table[MAX_DESCRIPTORS];
static atomic_int limit; /* raised after the entry is stored; pairs with backing_of() */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_duplicates;

/* The child of a vfork() shares the table, but not the descriptors that it describes. */
static pid_t owner;

struct backing backing_of(int fd)
{
	return fd >= 0 && fd < atomic_load(&limit) ? atomic_load(&table[fd]) :
						     (struct backing){ 0 };
}

bool backing_any(void)
{
	return atomic_load(&limit);
}

static bool is_behind(int fd, struct backing backing)
{
	struct backing found = backing_of(fd);

	return found.role && found.rsocket == backing.rsocket;
}

static void set_locked(int fd, struct backing backing)
{
	atomic_store(&table[fd], backing);
	if (fd >= atomic_load(&limit))
		atomic_store(&limit, fd + 1);
}

void backing_withdraw(struct backing listener)
{
	bool found = false;

	pthread_mutex_lock(&lock);
	for (int fd = 0; fd < atomic_load(&limit); fd++) {
		if (is_behind(fd, listener)) {
			set_locked(fd, (struct backing){ 0 });
			found = true;
		}
	}
	pthread_mutex_unlock(&lock);
	if (found)
		rclose(listener.rsocket);
}

bool backing_withdraw_if_failed(struct backing backing, short events)
{
	if (backing.role != ROLE_LISTENER || !(events & POLLHUP))
		return false;
	backing_withdraw(backing);
	return true;
}

/* A child cannot use an rsocket, and may be the one that accepts. */
static void before_fork(void)
{
	for (int fd = 0; fd < atomic_load(&limit); fd++) {
		struct backing backing = backing_of(fd);

		if (backing.role == ROLE_LISTENER)
			backing_withdraw(backing);
	}
}

static void in_child(void)
{
	pthread_mutex_init(&lock, NULL);
	owner = getpid();
}

/* Registered after the libraries' handlers, so that before_fork() runs ahead of their locking. */
static void watch_for_forks(void)
{
	owner = getpid();
	pthread_atfork(before_fork, NULL, in_child);
}

bool backing_attach(int fd, struct backing backing)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (fd >= MAX_DESCRIPTORS)
		return false;
	pthread_once(&once, watch_for_forks);
	pthread_mutex_lock(&lock);
	set_locked(fd, backing);
	pthread_mutex_unlock(&lock);
	return true;
}

void backing_share(int fd, int copy)
{
	if (!backing_of(fd).role || copy >= MAX_DESCRIPTORS || getpid() != owner)
		return;
	pthread_mutex_lock(&lock);
	has_duplicates = true;
	set_locked(copy, backing_of(fd));
	pthread_mutex_unlock(&lock);
}

int backing_release(int fd)
{
	struct backing backing;
	bool last;

	if (!backing_of(fd).role || getpid() != owner)
		return 0;
	pthread_mutex_lock(&lock);
	backing = backing_of(fd);
	set_locked(fd, (struct backing){ 0 });
	last = backing.role;
	for (int other = 0; last && has_duplicates && other < atomic_load(&limit); other++)
		last = !is_behind(other, backing);
	pthread_mutex_unlock(&lock);
	return last ? rclose(backing.rsocket) : 0;
}

void backing_release_range(unsigned int first, unsigned int last)
{
	for (unsigned int fd = first; fd <= last && fd < (unsigned int)atomic_load(&limit); fd++)
		backing_release((int)fd);
}
