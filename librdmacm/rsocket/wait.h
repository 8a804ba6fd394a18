/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Sleeping until a socket changes.
 *
 * A sleeper polls the socket's completion channel and a bell of its thread's own. Any thread may
 * take the channel's event, or the completions, from under it. Whoever does so rings the bells of
 * all that watch the socket, and watches begin under the socket's lock: no wake-up is lost.
 */
#ifndef LIBRDMACM_RSOCKET_WAIT_H
#define LIBRDMACM_RSOCKET_WAIT_H

#include <time.h>

#include "librdmacm/rsocket/socket.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* Deadlines are in nanoseconds of the monotonic clock. */
#define AT_ONCE 0
#define NEVER UINT64_MAX

static inline uint64_t clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline uint64_t ns_until(uint64_t deadline)
{
	uint64_t now = clock_ns();

	return deadline > now ? deadline - now : 0;
}

/* As a time-out for poll(). */
static inline int milliseconds_until(uint64_t deadline)
{
	uint64_t left;

	if (deadline == NEVER)
		return -1;
	left = div_round_up(ns_until(deadline), NS_PER_MS);
	return (int)min(left, (uint64_t)INT_MAX);
}

/* ppoll() until @deadline. */
int poll_until(struct pollfd *entries, nfds_t count, uint64_t deadline);

/* These nest. A thread can be cancelled only in wait_sleep(), and only under a single hold. */
void cancellation_hold(void);
void cancellation_release(void);

struct watch {
	struct list_node node;
	struct sock *sock;
	int bell;
	bool rung;
};

/* This thread's bell, or a negative errno. */
int wait_bell(void);
void wait_forget_bell(void);

/* Called with the lock. Makes progress, and returns the descriptor to poll with @bell, or -1. */
int watch_begin(struct watch *watch, struct sock *sock, int bell);
/* Called with the lock. @fired says whether that descriptor was readable. */
void watch_end(struct watch *watch, bool fired);
void sock_wake(struct sock *sock);

/* poll_until() with a negative errno, which calls @abandon if the thread is cancelled. */
int wait_sleep(struct pollfd *entries, nfds_t count, uint64_t deadline, void (*abandon)(void *),
	       void *argument);

/* When a call with @flags gives up, by O_NONBLOCK, MSG_DONTWAIT and the socket's @timeout. */
uint64_t sock_deadline(const struct sock *sock, int flags, const struct timeval *timeout);

typedef bool sock_condition(const struct sock *sock, size_t argument);

/* Makes progress until @ready, dropping the lock meanwhile. Fails with EAGAIN, EINTR or EBADF. */
int sock_wait(struct sock *sock, sock_condition *ready, size_t argument, uint64_t deadline);

/* The condition that one of the poll @events holds. */
bool sock_has_events(const struct sock *sock, size_t events);

/* The condition that a connection has been made, or has failed. */
static inline bool sock_is_settled(const struct sock *sock, size_t unused)
{
	return sock->state != SOCK_CONNECTING;
}

#endif
