/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* listen(), accept() and connect(): where a socket moves to RDMA, or stays with TCP. */
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "librdmacm/preload/preload.h"
#include "librdmacm/rsocket/sockaddr.h"
#include "librdmacm/rsocket/wait.h"
#include "util/number.h"
#include "util/restart.h"

/* A host without RDMA may not answer at all. */
#define CONNECT_PATIENCE_NS (4 * NS_PER_S)

static const struct {
	int level, name;
} copied_options[] = {
	{ SOL_SOCKET, SO_REUSEADDR },  { SOL_SOCKET, SO_KEEPALIVE }, { SOL_SOCKET, SO_LINGER },
	{ SOL_SOCKET, SO_SNDTIMEO },   { SOL_SOCKET, SO_RCVTIMEO },  { IPPROTO_IP, IP_TOS },
	{ IPPROTO_IPV6, IPV6_V6ONLY }, { IPPROTO_TCP, TCP_NODELAY }, { IPPROTO_TCP, TCP_KEEPIDLE },
};

static const struct {
	const char *variable;
	int name;
} tunables[] = {
	{ "RS_SQ_SIZE", RDMA_SQSIZE },
	{ "RS_RQ_SIZE", RDMA_RQSIZE },
	{ "RS_INLINE", RDMA_INLINE },
};

static int kernel_option(int fd, int name)
{
	socklen_t length = sizeof(int);
	int value;

	return NEXT(getsockopt)(fd, SOL_SOCKET, name, &value, &length) ? -1 : value;
}

static bool is_nonblocking(int fd)
{
	return NEXT(fcntl)(fd, F_GETFL) & O_NONBLOCK;
}

static bool is_unused_tcp_socket(int fd)
{
	struct tcp_info info = { 0 };
	socklen_t length = sizeof(info);

	return kernel_option(fd, SO_PROTOCOL) == IPPROTO_TCP &&
	       !NEXT(getsockopt)(fd, IPPROTO_TCP, TCP_INFO, &info, &length) &&
	       info.tcpi_state == TCP_CLOSE;
}

static bool may_move(int fd)
{
	/* By that variable a user says that the program forks, which rsockets do not survive. */
	return !inside_library && !secure_getenv("RDMAV_FORK_SAFE") && is_unused_tcp_socket(fd) &&
	       !(program_uses_epoll() && is_nonblocking(fd));
}

static void copy_options(int fd, int rsocket)
{
	unsigned long long number;
	struct timeval value;

	for (size_t i = 0; i < ARRAY_SIZE(copied_options); i++) {
		int level = copied_options[i].level, name = copied_options[i].name;
		socklen_t length = sizeof(value);

		if (!NEXT(getsockopt)(fd, level, name, &value, &length))
			rsetsockopt(rsocket, level, name, &value, length);
	}
	for (size_t i = 0; i < ARRAY_SIZE(tunables); i++) {
		const char *text = secure_getenv(tunables[i].variable);

		if (text && parse_number(text, 10, 0, INT32_MAX, &number))
			rsetsockopt(rsocket, SOL_RDMA, tunables[i].name, &(int){ (int)number },
				    sizeof(int));
	}
}

/* A non-blocking rsocket with the options and the address of @fd, or -1. */
static int make_twin(int fd)
{
	union ip_address local = { 0 };
	socklen_t length = sizeof(local);
	int twin;

	if (NEXT(getsockname)(fd, &local.any, &length))
		return -1;
	twin = rsocket(local.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
	if (twin < 0)
		return -1;
	copy_options(fd, twin);
	if (local.v4.sin_port && rbind(twin, &local.any, length)) {
		rclose(twin);
		return -1;
	}
	return twin;
}

static bool connect_twin(int twin, const struct sockaddr *address, socklen_t length)
{
	struct pollfd entry = { twin, POLLOUT, 0 };
	uint64_t deadline = clock_ns() + CONNECT_PATIENCE_NS;
	union ip_address peer;

	if (rconnect(twin, address, length) && errno != EINPROGRESS)
		return false;
	/* Falling back now would leave the server a reset connection beside the real one. */
	while (rpoll(&entry, 1, milliseconds_until(deadline)) < 0 && errno == EINTR)
		continue;
	return !rgetpeername(twin, &peer.any, &(socklen_t){ sizeof(peer) });
}

static bool move_connection(int fd, const struct sockaddr *address, socklen_t length)
{
	int twin = make_twin(fd);

	if (twin < 0)
		return false;
	if (connect_twin(twin, address, length) &&
	    !rfcntl(twin, F_SETFL, is_nonblocking(fd) ? O_NONBLOCK : 0) &&
	    backing_attach(fd, (struct backing){ ROLE_CONNECTION, twin }))
		return true;
	rclose(twin);
	return false;
}

INTERCEPT int connect(int fd, const struct sockaddr *address, socklen_t length)
{
	struct backing backing = backing_of(fd);
	bool moved = false;

	if (backing.role)
		return rconnect(backing.rsocket, address, length);
	if (may_move(fd)) {
		inside_library = true;
		moved = move_connection(fd, address, length);
		inside_library = false;
	}
	return moved ? 0 : NEXT(connect)(fd, address, length);
}

/* Both halves need the same port, so the kernel must choose it now. */
static void bind_if_unbound(int fd)
{
	union ip_address local = { 0 };
	socklen_t length = sizeof(local);

	if (!NEXT(getsockname)(fd, &local.any, &length) && !local.v4.sin_port)
		(void)!bind(fd, &local.any, length);
}

static void set_reuse(int fd, int value)
{
	NEXT(setsockopt)(fd, SOL_SOCKET, SO_REUSEADDR, &value, sizeof(value));
}

/* RDMA goes first: an iWARP client must never reach a TCP listener that takes it for data. */
static int listen_by_rdma(int fd, int backlog)
{
	int reuse = kernel_option(fd, SO_REUSEADDR);
	int twin;

	bind_if_unbound(fd);
	twin = make_twin(fd);
	if (twin < 0)
		return -1;
	/* Soft-iWARP binds a TCP socket of its own to the port. */
	set_reuse(fd, 1);
	if (rlisten(twin, backlog)) {
		rclose(twin);
		twin = -1;
	}
	set_reuse(fd, reuse);
	return twin;
}

INTERCEPT int listen(int fd, int backlog)
{
	struct backing backing = backing_of(fd);

	if (backing.role == ROLE_CONNECTION || backing.role == ROLE_SOLE_LISTENER)
		return rlisten(backing.rsocket, backlog);
	if (backing.role || !may_move(fd))
		return NEXT(listen)(fd, backlog);
	inside_library = true;
	backing.rsocket = listen_by_rdma(fd, backlog);
	inside_library = false;
	if (backing.rsocket >= 0) {
		backing.role = NEXT(listen)(fd, backlog) ? ROLE_SOLE_LISTENER : ROLE_LISTENER;
		if (backing_attach(fd, backing))
			return 0;
		rclose(backing.rsocket);
	}
	return NEXT(listen)(fd, backlog);
}

/*
 * The program gets a kernel socket, unconnected, with the accepted rsocket behind it. That socket
 * comes first, so that a connection stays queued while there is no descriptor for it.
 */
static int accept_by_rdma(int listener, int twin, struct sockaddr *address, socklen_t *length,
			  int flags)
{
	int fd = socket(kernel_option(listener, SO_DOMAIN), SOCK_STREAM | flags, 0);
	int accepted = fd < 0 ? -1 : raccept(twin, address, length);
	int error = errno;

	if (accepted >= 0) {
		rfcntl(accepted, F_SETFL, flags & SOCK_NONBLOCK ? O_NONBLOCK : 0);
		if (backing_attach(fd, (struct backing){ ROLE_CONNECTION, accepted }))
			return fd;
		rclose(accepted);
		error = EMFILE;
	}
	if (fd >= 0)
		NEXT(close)(fd);
	errno = error;
	return -1;
}

/* How long accept() may block, as a time-out for poll(). */
static int accept_patience(int fd)
{
	struct timeval timeout = { 0 };

	if (is_nonblocking(fd))
		return 0;
	NEXT(getsockopt)(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, &(socklen_t){ sizeof(timeout) });
	if ((!timeout.tv_sec && !timeout.tv_usec) || timeout.tv_sec >= INT32_MAX / 1000)
		return -1;
	return (int)(timeout.tv_sec * 1000 + div_round_up(timeout.tv_usec, 1000));
}

INTERCEPT int accept4(int fd, struct sockaddr *address, socklen_t *length, int flags)
{
	for (struct backing backing; (backing = backing_of(fd)).role;) {
		struct pollfd halves[] = { { backing.rsocket, POLLIN, 0 },
					   { backing.role == ROLE_LISTENER ? fd : -1, POLLIN, 0 } };
		int patience = accept_patience(fd);
		int ret = backing.role == ROLE_CONNECTION ? 1 :
							    poll_untranslated(halves, 2, patience);

		if (ret < 0 && errno == EINTR && patience < 0 && signal_handlers_restart())
			continue;
		if (!ret)
			errno = EAGAIN;
		if (ret <= 0)
			return -1;
		if (halves[1].revents)
			break;
		if (backing_withdraw_if_failed(backing, halves[0].revents))
			continue;
		ret = accept_by_rdma(fd, backing.rsocket, address, length, flags);
		/* Another thread may have taken the connection, or withdrawn the rsocket. */
		if (ret >= 0 || (errno != EAGAIN && backing_of(fd).role))
			return ret;
	}
	return NEXT(accept4)(fd, address, length, flags);
}

INTERCEPT int accept(int fd, struct sockaddr *address, socklen_t *length)
{
	return accept4(fd, address, length, 0);
}
