/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The TCP connection on which two pingpongs meet. */
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

#include "examples/pingpong/pingpong.h"

static int connect_to(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM, 0);

	if (fd < 0 || !connect(fd, address->ai_addr, address->ai_addrlen))
		return fd;
	close(fd);
	return -1;
}

int call_server(const char *host, unsigned int port)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *addresses;
	char service[sizeof("65535")];
	int fd = -1, error;

	snprintf(service, sizeof(service), "%hu", (unsigned short)port);
	error = getaddrinfo(host, service, &hints, &addresses);
	if (error)
		die("Couldn't connect to %s:%u: %s", host, port, gai_strerror(error));
	for (struct addrinfo *address = addresses; address && fd < 0; address = address->ai_next)
		fd = connect_to(address);
	if (fd < 0)
		die("Couldn't connect to %s:%u: %s", host, port, strerror(errno));
	freeaddrinfo(addresses);
	return fd;
}

/* An IPv6 socket takes IPv4 clients too, but a host may have no IPv6. */
int listen_on(unsigned int port, unsigned int clients)
{
	struct sockaddr_in6 any6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct sockaddr_in any4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	int fd = socket(AF_INET6, SOCK_STREAM, 0), on = 1, off = 0;
	bool ipv6 = fd >= 0;

	if (!ipv6)
		fd = socket(AF_INET, SOCK_STREAM, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    (ipv6 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off))) ||
	    (ipv6 ? bind(fd, &any6, sizeof(any6)) : bind(fd, &any4, sizeof(any4))) ||
	    listen(fd, (int)clients))
		die("Couldn't listen to port %u: %s", port, strerror(errno));
	return fd;
}

int accept_client(int listener)
{
	int fd = accept(listener, NULL, NULL);

	if (fd < 0)
		die("Couldn't accept a client: %s", strerror(errno));
	return fd;
}

void send_all(int fd, const void *data, size_t length, const char *what)
{
	ssize_t sent;

	for (size_t at = 0; at < length; at += sent) {
		sent = send(fd, (const char *)data + at, length - at, MSG_NOSIGNAL);
		if (sent < 0)
			die("Couldn't send %s: %s", what, strerror(errno));
	}
}

void receive_all(int fd, void *data, size_t length, const char *what)
{
	ssize_t got;

	for (size_t at = 0; at < length; at += got) {
		got = recv(fd, (char *)data + at, length - at, 0);
		if (got <= 0)
			die("Couldn't read %s: %s", what,
			    got ? strerror(errno) : "the peer hung up");
	}
}
