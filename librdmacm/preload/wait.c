/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* poll(), select() and their relatives, and keeping out of epoll's way. */
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <unistd.h>

#include "libibverbs/boundary.h"
#include "librdmacm/preload/fortify.h"
#include "librdmacm/preload/preload.h"
#include "librdmacm/rsocket/fdset.h"
#include "librdmacm/rsocket/wait.h"

/* glibc 2.36 declares the array of poll() write-only, and gcc believes it. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

static atomic_bool uses_epoll; /* guards no data */

int poll_untranslated(struct pollfd *entries, nfds_t count, int milliseconds)
{
	int ret;

	inside_library = true;
	ret = rpoll(entries, count, milliseconds);
	inside_library = false;
	return ret;
}

static bool has_rsocket(const struct pollfd *entries, nfds_t count)
{
	if (inside_library)
		return false;
	for (nfds_t i = 0; backing_any() && i < count; i++)
		if (backing_of(entries[i].fd).role)
			return true;
	return false;
}

/* What is polled for the program's entries: the kernel's socket of each, its rsocket, or both. */
struct halves {
	nfds_t count;
	struct origin {
		nfds_t entry;
		bool is_rsocket;
	} * origins;
	struct pollfd polled[];
};

/* Absent halves are left out, since a poll takes no more entries than RLIMIT_NOFILE. */
static void add_half(struct halves *halves, int fd, short events, struct origin origin)
{
	if (fd < 0)
		return;
	halves->origins[halves->count] = origin;
	halves->polled[halves->count++] = (struct pollfd){ fd, events, 0 };
}

static void split(const struct pollfd *entries, nfds_t count, struct halves *halves)
{
	halves->count = 0;
	for (nfds_t i = 0; i < count; i++) {
		struct backing backing = backing_of(entries[i].fd);

		if (backing.role)
			add_half(halves, backing.rsocket, entries[i].events,
				 (struct origin){ i, true });
		if (!backing.role || backing.role == ROLE_LISTENER)
			add_half(halves, entries[i].fd, entries[i].events,
				 (struct origin){ i, false });
	}
}

/* What a withdrawn rsocket reports is nothing to the program. */
static bool still_counts(int fd, short events)
{
	struct backing backing = backing_of(fd);

	return backing.role && !backing_withdraw_if_failed(backing, events);
}

static int merge(struct pollfd *entries, nfds_t count, const struct halves *halves)
{
	int ready = 0;

	for (nfds_t i = 0; i < count; i++)
		entries[i].revents = 0;
	for (nfds_t i = 0; i < halves->count; i++) {
		struct pollfd *entry = &entries[halves->origins[i].entry];
		short events = halves->polled[i].revents;

		if (!events || (halves->origins[i].is_rsocket && !still_counts(entry->fd, events)))
			continue;
		ready += !entry->revents;
		entry->revents = (short)(entry->revents | events);
	}
	return ready;
}

/* Also ends when @signals, a descriptor or -1, is readable. */
static int poll_halves(struct pollfd *entries, nfds_t count, int milliseconds, int signals)
{
	size_t most = 2 * count + 1;
	struct halves *halves =
		malloc(sizeof(*halves) + most * (sizeof(struct pollfd) + sizeof(struct origin)));
	int ret;

	if (!halves)
		return -1;
	halves->origins = (void *)&halves->polled[most];
	pthread_cleanup_push(free, halves);
	/* A listener's rsocket may be withdrawn meanwhile, which is no event for the program. */
	do {
		split(entries, count, halves);
		halves->polled[halves->count] = (struct pollfd){ signals, POLLIN, 0 };
		ret = poll_untranslated(halves->polled, halves->count + (signals >= 0),
					milliseconds);
	} while (ret > 0 && !halves->polled[halves->count].revents &&
		 !merge(entries, count, halves));
	if (ret >= 0)
		ret = merge(entries, count, halves);
	pthread_cleanup_pop(1);
	return ret;
}

/*
 * rpoll() takes no mask. So the signals that @mask would let in stay blocked, end the wait through
 * a descriptor, and are delivered afterwards: none can slip in just before the sleep.
 */
static int poll_masked(struct pollfd *entries, nfds_t count, int milliseconds, const void *mask)
{
	sigset_t callers, admitted;
	int signals, ret;

	if (!mask)
		return poll_halves(entries, count, milliseconds, -1);
	sigfillset(&admitted);
	pthread_sigmask(SIG_SETMASK, &admitted, &callers);
	for (int signal = 1; signal < NSIG; signal++)
		if (sigismember(mask, signal) == 1)
			sigdelset(&admitted, signal);
	signals = signalfd(-1, &admitted, SFD_CLOEXEC);
	ret = signals < 0 ? -1 : poll_halves(entries, count, milliseconds, signals);
	if (!ret)
		ret = NEXT(ppoll)(NULL, 0, &(struct timespec){ 0 }, mask);
	if (signals >= 0)
		NEXT(close)(signals);
	pthread_sigmask(SIG_SETMASK, &callers, NULL);
	return ret;
}

INTERCEPT int poll(struct pollfd *entries, nfds_t count, int milliseconds)
{
	if (!has_rsocket(entries, count))
		return NEXT(poll)(entries, count, milliseconds);
	return poll_halves(entries, count, milliseconds, -1);
}

static uint64_t deadline_after(const struct timespec *timeout)
{
	if (!timeout || timeout->tv_sec > INT_MAX)
		return NEVER;
	return clock_ns() + timeout->tv_sec * NS_PER_S + timeout->tv_nsec;
}

INTERCEPT int ppoll(struct pollfd *entries, nfds_t count, const struct timespec *timeout,
		    const sigset_t *mask)
{
	uint64_t deadline;
	int ret;

	/* The kernel refuses a bad time-out for us. */
	if (!has_rsocket(entries, count) ||
	    (timeout && (timeout->tv_sec < 0 || (uint64_t)timeout->tv_nsec >= NS_PER_S)))
		return NEXT(ppoll)(entries, count, timeout, mask);
	deadline = deadline_after(timeout);
	/* A signal that the program ignores, as most do SIGCHLD, ends poll_masked() early. */
	do
		ret = poll_masked(entries, count, milliseconds_until(deadline), mask);
	while (!ret && ns_until(deadline));
	return ret;
}

INTERCEPT int __poll_chk(struct pollfd *entries, nfds_t count, int milliseconds, size_t room)
{
	check_room(count, room / sizeof(*entries));
	return poll(entries, count, milliseconds);
}

INTERCEPT int __ppoll_chk(struct pollfd *entries, nfds_t count, const struct timespec *timeout,
			  const sigset_t *mask, size_t room)
{
	check_room(count, room / sizeof(*entries));
	return ppoll(entries, count, timeout, mask);
}

static bool selects_rsocket(int count, fd_set *sets[FD_SETS])
{
	for (int fd = 0; backing_any() && fd < count; fd++)
		for (int i = 0; i < FD_SETS; i++)
			if (backing_of(fd).role && fd_set_has(sets[i], fd))
				return true;
	return false;
}

INTERCEPT int select(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
		     struct timeval *timeout)
{
	fd_set *sets[] = { readable, writable, exceptional };

	if (!selects_rsocket(count, sets))
		return NEXT(select)(count, readable, writable, exceptional, timeout);
	return as_minus_one(select_by_poll(count, sets, timeout, poll_masked, NULL));
}

INTERCEPT int pselect(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
		      const struct timespec *timeout, const sigset_t *mask)
{
	fd_set *sets[] = { readable, writable, exceptional };
	struct timeval left;

	if (!selects_rsocket(count, sets))
		return NEXT(pselect)(count, readable, writable, exceptional, timeout, mask);
	if (timeout)
		TIMESPEC_TO_TIMEVAL(&left, timeout);
	return as_minus_one(select_by_poll(count, sets, timeout ? &left : NULL, poll_masked, mask));
}

bool program_uses_epoll(void)
{
	return atomic_load(&uses_epoll);
}

static int note_epoll(int fd)
{
	if (!inside_library)
		atomic_store(&uses_epoll, true);
	return fd;
}

INTERCEPT int epoll_create(int size)
{
	return note_epoll(NEXT(epoll_create)(size));
}

INTERCEPT int epoll_create1(int flags)
{
	return note_epoll(NEXT(epoll_create1)(flags));
}

INTERCEPT int epoll_ctl(int set, int operation, int fd, struct epoll_event *event)
{
	struct backing backing = backing_of(fd);

	if (backing.role == ROLE_LISTENER)
		backing_withdraw(backing);
	else if (backing.role)
		return as_minus_one(
			refuse(EPERM, "descriptor %d is an rsocket; epoll cannot see it", fd));
	return NEXT(epoll_ctl)(set, operation, fd, event);
}
