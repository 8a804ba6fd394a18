/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Closing and duplicating descriptors, their names and their options. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "librdmacm/preload/preload.h"

INTERCEPT int close(int fd)
{
	int error = backing_release(fd) ? errno : 0;
	int ret = NEXT(close)(fd);

	if (!error)
		return ret;
	errno = error;
	return -1;
}

/* These bypass close(), and the number's next owner must not inherit the rsocket. */
INTERCEPT int fclose(FILE *stream)
{
	int callers_errno = errno;

	backing_release(fileno(stream));
	errno = callers_errno;
	return NEXT(fclose)(stream);
}

INTERCEPT int close_range(unsigned int first, unsigned int last, int flags)
{
	if (!(flags & CLOSE_RANGE_CLOEXEC))
		backing_release_range(first, last);
	return NEXT(close_range)(first, last, flags);
}

INTERCEPT void closefrom(int first)
{
	backing_release_range(max(first, 0), INT32_MAX);
	NEXT(closefrom)(first);
}

INTERCEPT int shutdown(int fd, int how)
{
	struct backing backing = backing_of(fd);
	int ret = backing.role ? rshutdown(backing.rsocket, how) : 0;

	return backing.role && backing.role != ROLE_LISTENER ? ret : NEXT(shutdown)(fd, how);
}

static int note_duplicate(int fd, int copy)
{
	if (copy >= 0 && copy != fd) {
		backing_release(copy);
		backing_share(fd, copy);
	}
	return copy;
}

INTERCEPT int dup(int fd)
{
	return note_duplicate(fd, NEXT(dup)(fd));
}

INTERCEPT int dup2(int fd, int copy)
{
	return note_duplicate(fd, NEXT(dup2)(fd, copy));
}

INTERCEPT int dup3(int fd, int copy, int flags)
{
	return note_duplicate(fd, NEXT(dup3)(fd, copy, flags));
}

/* A listener's rsocket never blocks: accept() does the waiting, for both halves. */
static void set_nonblocking(int fd, bool nonblocking)
{
	int rsocket = connection_of(fd);

	if (rsocket >= 0)
		rfcntl(rsocket, F_SETFL, nonblocking ? O_NONBLOCK : 0);
}

INTERCEPT int fcntl(int fd, int command, ...)
{
	va_list arguments;
	void *argument;
	int ret;

	va_start(arguments, command);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	ret = NEXT(fcntl)(fd, command, argument);
	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		return note_duplicate(fd, ret);
	if (command == F_SETFL && !ret)
		set_nonblocking(fd, ptr_to_u64(argument) & O_NONBLOCK);
	return ret;
}

INTERCEPT int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

static int count_unread(int rsocket, int *count)
{
	/* With MSG_TRUNC nothing is stored. */
	ssize_t unread = rrecv(rsocket, count, INT32_MAX, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);

	*count = (int)max(unread, 0);
	return unread < 0 && errno == EBADF ? -1 : 0;
}

INTERCEPT int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;
	int ret;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	ret = NEXT(ioctl)(fd, request, argument);
	if (ret || connection_of(fd) < 0)
		return ret;
	if (request == FIONBIO)
		set_nonblocking(fd, *(int *)argument);
	return request == FIONREAD ? count_unread(connection_of(fd), argument) : 0;
}

INTERCEPT int getsockname(int fd, struct sockaddr *address, socklen_t *length)
{
	int rsocket = connection_of(fd);

	return rsocket < 0 ? NEXT(getsockname)(fd, address, length) :
			     rgetsockname(rsocket, address, length);
}

INTERCEPT int getpeername(int fd, struct sockaddr *address, socklen_t *length)
{
	int rsocket = connection_of(fd);

	return rsocket < 0 ? NEXT(getpeername)(fd, address, length) :
			     rgetpeername(rsocket, address, length);
}

/* The kernel's socket checks each option, and keeps those that mean nothing to an rsocket. */
INTERCEPT int setsockopt(int fd, int level, int name, const void *value, socklen_t length)
{
	struct backing backing = backing_of(fd);
	int ret = NEXT(setsockopt)(fd, level, name, value, length);

	if (!ret && backing.role)
		rsetsockopt(backing.rsocket, level, name, value, length);
	return ret;
}

INTERCEPT int getsockopt(int fd, int level, int name, void *value, socklen_t *length)
{
	struct backing backing = backing_of(fd);

	if (backing.role && (backing.role != ROLE_LISTENER || level == SOL_RDMA) &&
	    !rgetsockopt(backing.rsocket, level, name, value, length))
		return 0;
	return NEXT(getsockopt)(fd, level, name, value, length);
}
