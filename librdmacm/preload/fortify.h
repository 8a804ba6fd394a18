/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a program built with _FORTIFY_SOURCE calls instead. The C library's would bypass us. */
#ifndef LIBRDMACM_PRELOAD_FORTIFY_H
#define LIBRDMACM_PRELOAD_FORTIFY_H

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room);
ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t room, int flags);
ssize_t __recvfrom_chk(int fd, void *buffer, size_t size, size_t room, int flags,
		       struct sockaddr *from, socklen_t *length);
int __poll_chk(struct pollfd *entries, nfds_t count, int milliseconds, size_t room);
int __ppoll_chk(struct pollfd *entries, nfds_t count, const struct timespec *timeout,
		const sigset_t *mask, size_t room);
_Noreturn void __chk_fail(void);

static inline void check_room(size_t size, size_t room)
{
	if (size > room)
		__chk_fail();
}

#endif
