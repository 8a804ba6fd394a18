/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The calls that move data. */
#include <signal.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "librdmacm/preload/fortify.h"
#include "librdmacm/preload/preload.h"

#define SENDFILE_CHUNK 16384

static ssize_t signal_broken_pipe(ssize_t result, int flags)
{
	if (result < 0 && errno == EPIPE && !(flags & MSG_NOSIGNAL)) {
		raise(SIGPIPE);
		errno = EPIPE;
	}
	return result;
}

INTERCEPT ssize_t read(int fd, void *buffer, size_t size)
{
	int rsocket = connection_of(fd);

	return rsocket < 0 ? NEXT(read)(fd, buffer, size) : rread(rsocket, buffer, size);
}

INTERCEPT ssize_t readv(int fd, const struct iovec *vector, int count)
{
	int rsocket = connection_of(fd);

	return rsocket < 0 ? NEXT(readv)(fd, vector, count) : rreadv(rsocket, vector, count);
}

INTERCEPT ssize_t recvfrom(int fd, void *buffer, size_t size, int flags, struct sockaddr *from,
			   socklen_t *length)
{
	int rsocket = connection_of(fd);

	return rsocket < 0 ? NEXT(recvfrom)(fd, buffer, size, flags, from, length) :
			     rrecvfrom(rsocket, buffer, size, flags, from, length);
}

INTERCEPT ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
	return recvfrom(fd, buffer, size, flags, NULL, NULL);
}

INTERCEPT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	int rsocket = connection_of(fd);

	return rsocket < 0 ? NEXT(recvmsg)(fd, message, flags) : rrecvmsg(rsocket, message, flags);
}

INTERCEPT ssize_t write(int fd, const void *buffer, size_t size)
{
	int rsocket = connection_of(fd);

	return rsocket < 0 ? NEXT(write)(fd, buffer, size) :
			     signal_broken_pipe(rwrite(rsocket, buffer, size), 0);
}

INTERCEPT ssize_t writev(int fd, const struct iovec *vector, int count)
{
	int rsocket = connection_of(fd);

	return rsocket < 0 ? NEXT(writev)(fd, vector, count) :
			     signal_broken_pipe(rwritev(rsocket, vector, count), 0);
}

INTERCEPT ssize_t sendto(int fd, const void *buffer, size_t size, int flags,
			 const struct sockaddr *to, socklen_t length)
{
	int rsocket = connection_of(fd);

	return rsocket < 0 ? NEXT(sendto)(fd, buffer, size, flags, to, length) :
			     signal_broken_pipe(rsend(rsocket, buffer, size, flags), flags);
}

INTERCEPT ssize_t send(int fd, const void *buffer, size_t size, int flags)
{
	return sendto(fd, buffer, size, flags, NULL, 0);
}

INTERCEPT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	int rsocket = connection_of(fd);

	return rsocket < 0 ? NEXT(sendmsg)(fd, message, flags) :
			     signal_broken_pipe(rsendmsg(rsocket, message, flags), flags);
}

/* Returns how much was sent, or -1 if nothing was. */
static ssize_t send_range(int rsocket, int file, off_t start, size_t size)
{
	char chunk[SENDFILE_CHUNK];
	size_t sent = 0;

	while (sent < size) {
		ssize_t length =
			pread(file, chunk, min(size - sent, sizeof(chunk)), start + (off_t)sent);
		ssize_t taken = length > 0 ? rwrite(rsocket, chunk, length) : length;

		if (taken < 0 && !sent)
			return -1;
		sent += max(taken, 0);
		if (taken <= 0 || taken < length)
			break;
	}
	return (ssize_t)sent;
}

INTERCEPT ssize_t sendfile(int fd, int file, off_t *offset, size_t size)
{
	int rsocket = connection_of(fd);
	off_t start;
	ssize_t sent;

	if (rsocket < 0)
		return NEXT(sendfile)(fd, file, offset, size);
	start = offset ? *offset : lseek(file, 0, SEEK_CUR);
	sent = send_range(rsocket, file, start, size);
	if (sent > 0 && offset)
		*offset += sent;
	else if (sent > 0)
		lseek(file, sent, SEEK_CUR);
	return signal_broken_pipe(sent, 0);
}

INTERCEPT ssize_t sendfile64(int fd, int file, off64_t *offset, size_t size)
	__attribute__((alias("sendfile")));

INTERCEPT ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
{
	check_room(size, room);
	return read(fd, buffer, size);
}

INTERCEPT ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t room, int flags)
{
	check_room(size, room);
	return recv(fd, buffer, size, flags);
}

INTERCEPT ssize_t __recvfrom_chk(int fd, void *buffer, size_t size, size_t room, int flags,
				 struct sockaddr *from, socklen_t *length)
{
	check_room(size, room);
	return recvfrom(fd, buffer, size, flags, from, length);
}
