/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* select() in terms of a poll(), for rselect() and for the preload library. */
#ifndef LIBRDMACM_RSOCKET_FDSET_H
#define LIBRDMACM_RSOCKET_FDSET_H

#include <poll.h>
#include <stdbool.h>
#include <sys/select.h>

#define FD_SETS 3

/* Unlike FD_ISSET() and FD_CLR(), these are not limited to FD_SETSIZE. */
static inline bool fd_set_has(const fd_set *set, int fd)
{
	return set && (((const unsigned long *)set)[fd / NFDBITS] >> fd % NFDBITS & 1);
}

static inline void fd_set_remove(fd_set *set, int fd)
{
	((unsigned long *)set)[fd / NFDBITS] &= ~(1UL << fd % NFDBITS);
}

/* Returns as poll() does. */
typedef int poll_function(struct pollfd *entries, nfds_t count, int milliseconds,
			  const void *argument);

/* Returns a count or a negative errno, and leaves the time that remains in @timeout. */
int select_by_poll(int count, fd_set *sets[FD_SETS], struct timeval *timeout, poll_function *wait,
		   const void *argument);

#endif
