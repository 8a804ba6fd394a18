/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rshutdown() and rclose(), and the same farewell for streams that are open at exit. */
#include <unistd.h>

#include "librdmacm/rsocket/epoll.h"
#include "librdmacm/rsocket/stream.h"

/* How long closing waits for the peer's device to acknowledge, unless SO_LINGER says. */
#define LINGER_SECONDS 10
/* At exit, how long to try for the sockets' locks. */
#define EXIT_PATIENCE_SECONDS 2

static void say_farewell(struct sock *sock, enum farewell farewell)
{
	sock->write_shut = true;
	sock->stream->owed = max(sock->stream->owed, farewell);
	stream_progress(sock);
}

static int shut_down(struct sock *sock, int how)
{
	if (how != SHUT_RD && how != SHUT_WR && how != SHUT_RDWR)
		return refuse(EINVAL, "how is %d; use SHUT_RD, SHUT_WR or SHUT_RDWR", how);
	if (sock->state != SOCK_CONNECTED && sock->state != SOCK_LISTENING)
		return refuse(ENOTCONN, "the socket has no peer");
	sock->read_shut |= how != SHUT_WR;
	sock->write_shut |= how != SHUT_RD;
	if (how != SHUT_RD && sock_has_live_stream(sock))
		say_farewell(sock, how == SHUT_WR ? FAREWELL_SHUTDOWN : FAREWELL_DISCONNECT);
	sock_wake(sock);
	return 0;
}

int rshutdown(int fd, int how)
{
	struct sock *sock;
	int ret = sock_enter(fd, &sock);

	return (int)(ret ? as_minus_one(ret) : sock_leave(sock, shut_down(sock, how)));
}

static bool is_delivered(const struct sock *sock, size_t unused)
{
	const struct stream *stream = sock->stream;

	return stream->broken || stream->heard == FAREWELL_DISCONNECT ||
	       (stream->said == FAREWELL_DISCONNECT && link_is_idle(&stream->link));
}

/* Destroying the queue pair would drop what it still holds. */
static int linger(struct sock *sock, uint64_t since)
{
	const struct linger *option = &sock->options.linger;
	uint64_t seconds = option->l_onoff ? (unsigned int)option->l_linger : LINGER_SECONDS;
	int ret;

	/* Without a farewell the peer sees a reset, which is what a time of 0 asks for. */
	if (!sock_has_live_stream(sock) || !seconds)
		return 0;
	say_farewell(sock, FAREWELL_DISCONNECT);
	cancellation_hold();
	do
		ret = sock_wait(sock, is_delivered, 0, since + seconds * NS_PER_S);
	while (ret == -EINTR);
	cancellation_release();
	if (ret == -EAGAIN)
		return refuse(ETIMEDOUT, "the peer did not acknowledge all data in %lu s", seconds);
	return ret;
}

int rclose(int fd)
{
	struct sock *sock = sock_try_enter(fd);
	int ret;

	if (!sock && epoll_set_forget(fd))
		return close(fd);
	if (!sock)
		return as_minus_one(refuse(EBADF, "descriptor %d is not an rsocket", fd));
	ret = linger(sock, clock_ns());
	/* Another thread closed it meanwhile. */
	if (!sock->open)
		return (int)sock_leave(sock, ret);
	sock_destroy(sock);
	return as_minus_one(ret);
}

/* The kernel would deliver what a TCP socket holds after its process has gone. */
__attribute__((destructor)) static void linger_at_exit(void)
{
	uint64_t start = clock_ns();
	const struct timespec patience = { (time_t)(start / NS_PER_S) + EXIT_PATIENCE_SECONDS, 0 };

	for (int fd = 0; fd < sock_limit(); fd++) {
		struct sock *sock = sock_at(fd);

		/* exit() in a signal handler may find this very thread holding the lock. */
		if (!sock || pthread_mutex_clocklock(&sock->lock, CLOCK_MONOTONIC, &patience))
			continue;
		if (sock->open) {
			cancellation_hold();
			sock->users++;
			linger(sock, start);
			sock_leave(sock, 0);
		} else {
			pthread_mutex_unlock(&sock->lock);
		}
	}
}
