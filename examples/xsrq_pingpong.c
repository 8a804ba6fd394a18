/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * ibv_xsrq_pingpong: bounces messages between one server and several clients, over XRC.
 *
 * For each peer a side has a QP that only sends, which is the lane's, and one that only receives.
 * Neither has a receive queue: each message names the SRQ that it is for.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "examples/pingpong/pingpong.h"

#define DOMAIN_FILE "/tmp/xrc_domain"

static struct peer {
	int socket;
	struct ibv_qp *receive_qp;
	unsigned int sent;
	unsigned int received;
} peers[MAX_LANES];

/*
 * rdma-core's server sends to one client's SRQ through another client's receive QP, so the clients
 * of one host must meet in the domain that this file names. Alone, a private one will do.
 */
static void open_domain(struct pingpong *pp)
{
	struct ibv_xrcd_init_attr init = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = open(DOMAIN_FILE, O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0644),
		.oflags = O_CREAT,
	};

	if (init.fd < 0)
		fprintf(stderr, "The XRC domain is private. %s: %s\n", DOMAIN_FILE,
			strerror(errno));
	pp->domain = ibv_open_xrcd(pp->context, &init);
	if (!pp->domain)
		die_why(errno, "Couldn't open the XRC domain");
	if (init.fd >= 0)
		close(init.fd);
}

static void create_srq(struct pingpong *pp)
{
	struct ibv_srq_init_attr_ex init = {
		.attr = { .max_wr = pp->opt.rx_depth, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = pp->pd,
		.xrcd = pp->domain,
		.cq = pp->cq,
	};

	pp->srq = ibv_create_srq_ex(pp->context, &init);
	if (!pp->srq)
		die_why(errno, "Couldn't create SRQ");
}

static void add_receive_qp(struct pingpong *pp, struct address *local, struct peer *peer)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = pp->domain,
	};
	int error = ibv_get_srq_num(pp->srq, &local->srqn);

	if (error)
		die_why(error, "Couldn't get the SRQ's number");
	peer->receive_qp = ibv_create_qp_ex(pp->context, &init);
	if (!peer->receive_qp)
		die_why(errno, "Couldn't create the receive QP");
	init_qp(pp, peer->receive_qp);
	local->send_qpn = local->qpn;
	local->qpn = peer->receive_qp->qp_num;
}

static void print_address(const char *label, const struct address *address)
{
	char gid[INET6_ADDRSTRLEN];

	printf("%8s: LID %04x, QPN RECV %06x SEND %06x, PSN %06x, SRQN %06x, GID %s\n", label,
	       address->lid, address->qpn, address->send_qpn, address->psn, address->srqn,
	       inet_ntop(AF_INET6, &address->gid, gid, sizeof(gid)));
}

static void send_address(const struct lane *lane, const struct peer *peer)
{
	char text[XRC_ADDRESS_SIZE];

	print_address("local", &lane->local);
	format_xrc_address(&lane->local, text);
	send_all(peer->socket, text, sizeof(text), "local address");
}

/* The server's first message may come before the client's QPs are ready. Retries cover that. */
static void meet(struct pingpong *pp, struct lane *lane, struct peer *peer)
{
	char text[XRC_ADDRESS_SIZE];

	if (pp->opt.server)
		send_address(lane, peer);
	receive_all(peer->socket, text, sizeof(text), "remote address");
	if (!parse_xrc_address(text, &lane->remote))
		die("The peer's address is malformed; is it the same kind of pingpong?");
	print_address("remote", &lane->remote);
	connect_qp(pp, &(struct lane){ .qp = peer->receive_qp, .remote = lane->remote });
	connect_qp(pp, lane);
	if (!pp->opt.server)
		send_address(lane, peer);
}

static void meet_peers(struct pingpong *pp)
{
	const struct options *opt = &pp->opt;
	int listener = opt->server ? -1 : listen_on(opt->tcp_port, opt->num_qp);

	for (unsigned int i = 0; i < opt->num_qp; i++) {
		add_receive_qp(pp, &pp->lanes[i].local, &peers[i]);
		peers[i].socket = opt->server ? call_server(opt->server, opt->tcp_port) :
						accept_client(listener);
		meet(pp, &pp->lanes[i], &peers[i]);
	}
	if (!opt->server)
		close(listener);
}

/* Here the server begins, and each client answers. */
static void send_when_due(struct pingpong *pp, struct lane *lane, struct peer *peer)
{
	bool is_client = pp->opt.server;
	bool our_turn = is_client ? peer->sent < peer->received : peer->sent == peer->received;

	if (!our_turn || lane->sending || peer->sent == pp->opt.iters)
		return;
	post_send(pp, lane);
	lane->sending = true;
	peer->sent++;
}

/* Returns the peer's number. */
static unsigned int take_completion(struct pingpong *pp)
{
	struct ibv_wc wc;

	next_completion(pp, &wc);
	for (unsigned int i = 0; i < pp->opt.num_qp; i++) {
		if (wc.wr_id == SEND_ID && wc.qp_num == pp->lanes[i].local.send_qpn) {
			pp->lanes[i].sending = false;
			return i;
		}
		/* A client's messages may come through a QP of any process in the domain. */
		if (wc.wr_id == RECEIVE_ID &&
		    (pp->opt.server || wc.qp_num == pp->lanes[i].local.qpn)) {
			if (++peers[i].received > pp->opt.iters)
				die("The peer sent more than --num_tests, which is %u",
				    pp->opt.iters);
			post_receive(pp);
			return i;
		}
	}
	die("Couldn't find QPN %06x", wc.qp_num);
}

static void bounce_with_peers(struct pingpong *pp)
{
	for (unsigned int i = 0; i < pp->opt.num_qp; i++)
		send_when_due(pp, &pp->lanes[i], &peers[i]);
	for (uint64_t left = UINT64_C(2) * pp->opt.num_qp * pp->opt.iters; left; left--) {
		unsigned int i = take_completion(pp);

		send_when_due(pp, &pp->lanes[i], &peers[i]);
	}
}

/* A receive QP must stay until the peer has had its last acknowledgement. */
static void part(struct pingpong *pp)
{
	static const char end[] = "END";
	char answer[sizeof(end)];

	for (struct peer *peer = peers; peer < peers + pp->opt.num_qp; peer++)
		send_all(peer->socket, end, sizeof(end), "the end of the test");
	for (struct peer *peer = peers; peer < peers + pp->opt.num_qp; peer++) {
		receive_all(peer->socket, answer, sizeof(answer), "the end of the test");
		if (memcmp(answer, end, sizeof(end)) != 0)
			die("The peer did not end with %s", end);
		close(peer->socket);
		check_release(ibv_destroy_qp(peer->receive_qp), "receive QP");
	}
}

int main(int argc, char **argv)
{
	struct pingpong pp = { .opt = default_options };

	pp.opt.iters = 5;
	pp.opt.shared_receives = pp.opt.many_clients = true;
	parse_options(&pp.opt, "pdismcnleog", argc, argv);
	/* Each peer has one message under way at a time. */
	pp.opt.rx_depth = pp.opt.num_qp;
	open_endpoint(&pp, IBV_QPT_XRC_SEND);
	open_domain(&pp);
	create_srq(&pp);
	create_qps(&pp);
	meet_peers(&pp);
	bounce_with_peers(&pp);
	part(&pp);
	close_endpoint(&pp);
	puts("success");
	return EXIT_SUCCESS;
}
