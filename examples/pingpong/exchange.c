/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Swaps addresses with the peer over TCP, in the form that rdma-core's pingpongs use.
 *
 * The client sends its addresses. The server makes its QPs ready and only then answers with its
 * own, so the client may send as soon as it has them. The client ends with "done".
 */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

#include "examples/pingpong/pingpong.h"

static const char done[] = "done";

static int connect_to(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM, 0);

	if (fd < 0 || !connect(fd, address->ai_addr, address->ai_addrlen))
		return fd;
	close(fd);
	return -1;
}

static int call_server(const char *host, unsigned int port)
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
static int listen_on(unsigned int port)
{
	struct sockaddr_in6 any6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct sockaddr_in any4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	int fd = socket(AF_INET6, SOCK_STREAM, 0), on = 1, off = 0;
	bool ipv6 = fd >= 0;

	if (!ipv6)
		fd = socket(AF_INET, SOCK_STREAM, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    (ipv6 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off))) ||
	    (ipv6 ? bind(fd, &any6, sizeof(any6)) : bind(fd, &any4, sizeof(any4))) || listen(fd, 1))
		die("Couldn't listen to port %u: %s", port, strerror(errno));
	return fd;
}

static int await_client(unsigned int port)
{
	int listener = listen_on(port);
	int fd = accept(listener, NULL, NULL);

	if (fd < 0)
		die("Couldn't accept a client: %s", strerror(errno));
	close(listener);
	return fd;
}

static void send_all(int fd, const void *data, size_t length, const char *what)
{
	ssize_t sent;

	for (size_t at = 0; at < length; at += sent) {
		sent = send(fd, (const char *)data + at, length - at, MSG_NOSIGNAL);
		if (sent < 0)
			die("Couldn't send %s: %s", what, strerror(errno));
	}
}

static void receive_all(int fd, void *data, size_t length, const char *what)
{
	ssize_t got;

	for (size_t at = 0; at < length; at += got) {
		got = recv(fd, (char *)data + at, length - at, 0);
		if (got <= 0)
			die("Couldn't read %s: %s", what,
			    got ? strerror(errno) : "the peer hung up");
	}
}

static void send_addresses(struct pingpong *pp, int fd, unsigned int count)
{
	char texts[MAX_LANES][ADDRESS_SIZE];

	for (unsigned int i = 0; i < count; i++)
		format_address(&pp->lanes[i].local, texts[i]);
	send_all(fd, texts, count * ADDRESS_SIZE, "local address");
}

static void receive_addresses(struct pingpong *pp, int fd, unsigned int count)
{
	char text[ADDRESS_SIZE];
	unsigned int qps = 0;

	for (unsigned int i = 0; i < count; i++) {
		receive_all(fd, text, sizeof(text), "remote address");
		if (!parse_address(text, &pp->lanes[i].remote))
			die("The peer's address is malformed; is it the same kind of pingpong?");
		qps += pp->lanes[i].remote.qpn != 0;
	}
	if (qps != pp->opt.num_qp)
		die("The peer has %u QPs and we have %u", qps, pp->opt.num_qp);
}

static void print_address(const char *label, const struct address *address, char before_gid)
{
	char gid[INET6_ADDRSTRLEN];

	printf("  %-15s LID 0x%04x, QPN 0x%06x, PSN 0x%06x%c GID %s\n", label, address->lid,
	       address->qpn, address->psn, before_gid,
	       inet_ntop(AF_INET6, &address->gid, gid, sizeof(gid)));
}

void meet_peer(struct pingpong *pp, unsigned int addresses, connect_fn *connect_lane)
{
	const struct options *opt = &pp->opt;
	char farewell[sizeof(done)];
	int fd;

	/* Scripts read these lines, so UD keeps the colon that it has always had. */
	for (unsigned int i = 0; i < opt->num_qp; i++)
		print_address("local address:", &pp->lanes[i].local,
			      pp->qp_type == IBV_QPT_UD ? ':' : ',');

	fd = opt->server ? call_server(opt->server, opt->tcp_port) : await_client(opt->tcp_port);
	if (opt->server)
		send_addresses(pp, fd, addresses);
	receive_addresses(pp, fd, addresses);
	for (unsigned int i = 0; i < opt->num_qp; i++) {
		print_address("remote address:", &pp->lanes[i].remote, ',');
		connect_lane(pp, &pp->lanes[i]);
	}
	if (opt->server) {
		send_all(fd, done, sizeof(done), "the end of the exchange");
	} else {
		send_addresses(pp, fd, addresses);
		receive_all(fd, farewell, sizeof(farewell), "the end of the exchange");
	}
	close(fd);
}
