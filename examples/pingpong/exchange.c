/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Swaps addresses with the peer over TCP, in the form that rdma-core's pingpongs use.
 *
 * The client sends its addresses. The server makes its QPs ready and only then answers with its
 * own, so the client may send as soon as it has them. The client ends with "done".
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include "examples/pingpong/pingpong.h"

static const char done[] = "done";

static int await_client(unsigned int port)
{
	int listener = listen_on(port, 1);
	int fd = accept_client(listener);

	close(listener);
	return fd;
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
