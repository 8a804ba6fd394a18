/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rstream's connections. */
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "examples/stream/rstream.h"

const struct socket_calls rdma_calls = {
	rsocket, rbind,	      rlisten,	   raccept, rconnect,  rsend,  rrecv,
	rpoll,	 rsetsockopt, rgetsockopt, rfcntl,  rshutdown, rclose,
};

const struct socket_calls tcp_calls = {
	socket, bind,	    listen,	accept, connect,  send,	 recv,
	poll,	setsockopt, getsockopt, fcntl,	shutdown, close,
};

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_storage storage;
	};
	socklen_t length;
};

void fail(const struct options *options, const char *call)
{
	if (options->calls == &tcp_calls)
		die("%s: %m", call + 1);
	die_why(errno, "%s", call);
}

static void resolve_by_rdma(const struct options *options, const char *host, const char *port,
			    bool local, struct address *address)
{
	struct rdma_addrinfo *found, hints = {
		.ai_flags = (local ? RAI_PASSIVE : 0) |
			    (options->numeric ? RAI_NUMERICHOST | RAI_FAMILY : 0),
		.ai_family = options->family,
		.ai_port_space = RDMA_PS_TCP,
	};

	if (rdma_getaddrinfo(host, port, &hints, &found))
		die_why(0, "rdma_getaddrinfo");
	address->length = local ? found->ai_src_len : found->ai_dst_len;
	memcpy(&address->storage, local ? found->ai_src_addr : found->ai_dst_addr, address->length);
	rdma_freeaddrinfo(found);
}

static void resolve(const struct options *options, const char *host, const char *port, bool local,
		    struct address *address)
{
	struct addrinfo *found, hints = {
		.ai_flags = (local ? AI_PASSIVE : 0) | (options->numeric ? AI_NUMERICHOST : 0),
		.ai_family = options->family,
		.ai_socktype = SOCK_STREAM,
	};
	int error;

	if (options->rdma_resolver) {
		resolve_by_rdma(options, host, port, local, address);
		return;
	}
	error = getaddrinfo(host, port, &hints, &found);
	if (error)
		die("getaddrinfo: %s", gai_strerror(error));
	address->length = found->ai_addrlen;
	memcpy(&address->storage, found->ai_addr, address->length);
	freeaddrinfo(found);
}

static void set_option(const struct options *options, int fd, int level, int name,
		       unsigned int value)
{
	if (options->calls->setsockopt(fd, level, name, &value, sizeof(value)))
		fail(options, "rsetsockopt");
}

/* An rsocket builds its queues as it connects, and an accepted one takes the listener's sizes. */
static int open_socket(const struct options *options, int family, bool bandwidth)
{
	int fd = options->calls->socket(family, SOCK_STREAM, 0);

	if (fd < 0)
		fail(options, "rsocket");
	set_option(options, fd, SOL_SOCKET, SO_SNDBUF, options->buffer_size);
	set_option(options, fd, SOL_SOCKET, SO_RCVBUF, options->buffer_size);
	if (options->calls == &rdma_calls)
		set_option(options, fd, SOL_RDMA, RDMA_INLINE,
			   bandwidth ? 0 : options->inline_size);
	return fd;
}

static void prepare(const struct options *options, int fd)
{
	set_option(options, fd, IPPROTO_TCP, TCP_NODELAY, 1);
	if (options->mode != MODE_BLOCK && options->calls->fcntl(fd, F_SETFL, O_NONBLOCK))
		fail(options, "rfcntl");
	if (options->keepalive) {
		set_option(options, fd, SOL_SOCKET, SO_KEEPALIVE, 1);
		set_option(options, fd, IPPROTO_TCP, TCP_KEEPIDLE, options->keepalive);
		printf("Keepalive: ON\n  time: %u\n", options->keepalive);
		fflush(stdout);
	}
}

void await(const struct options *options, int fd, short event)
{
	struct pollfd entry = { fd, event, 0 };

	if (options->calls->poll(&entry, 1, -1) < 0)
		fail(options, "rpoll");
}

int listen_for_clients(const struct options *options)
{
	struct address local = { 0 };
	int fd;

	resolve(options, options->source, options->port, true, &local);
	fd = open_socket(options, local.any.sa_family, false);
	set_option(options, fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if (options->calls->bind(fd, &local.any, local.length))
		fail(options, "rbind");
	if (options->calls->listen(fd, 1))
		fail(options, "rlisten");
	return fd;
}

int accept_client(const struct options *options, int listener)
{
	int fd = options->calls->accept(listener, NULL, NULL);

	if (fd < 0)
		fail(options, "raccept");
	prepare(options, fd);
	return fd;
}

static void finish_connecting(const struct options *options, int fd)
{
	socklen_t length = sizeof(int);
	int error;

	await(options, fd, POLLOUT);
	if (options->calls->getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &length))
		fail(options, "rgetsockopt");
	errno = error;
	if (error)
		fail(options, "rconnect");
}

int connect_to_server(const struct options *options, bool bandwidth)
{
	struct address server = { 0 }, local = { 0 };
	int fd;

	resolve(options, options->server, options->port, false, &server);
	fd = open_socket(options, server.any.sa_family, bandwidth);
	prepare(options, fd);
	if (options->source) {
		resolve(options, options->source, "0", true, &local);
		if (options->calls->bind(fd, &local.any, local.length))
			fail(options, "rbind");
	}
	if (!options->calls->connect(fd, &server.any, server.length))
		return fd;
	if (errno != EINPROGRESS)
		fail(options, "rconnect");
	finish_connecting(options, fd);
	return fd;
}
