/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What rdma_[x]client and rdma_[x]server share: a synchronous endpoint, and short messages. */
#include <strings.h>

#include "examples/cm/greeting.h"

struct place parse_place(const char *summary, const char *default_host, bool *xrc, int argc,
			 char **argv)
{
	struct place place = { default_host, 7471 };
	const char *type = "r";
	const struct choice choices[] = {
		{ 's', "server", "the server's address", "HOST", .text = &place.host },
		{ 'p', "port", "its port", "N", .number = { &place.port, 1, 65535 } },
		{ 'c', "type", "r for RC, or x for XRC", "TYPE", .text = &type },
		{ 0 },
	};

	parse_command_line(
		&(struct command_line){ summary, choices, .letters = xrc ? "spc" : "sp" }, argc,
		argv);
	if (strcasecmp(type, "r") != 0 && strcasecmp(type, "rc") != 0) {
		if (!xrc || (strcasecmp(type, "x") != 0 && strcasecmp(type, "xrc") != 0))
			die("--type is '%s'; use r or x", type);
		*xrc = true;
	}
	return place;
}

struct rdma_cm_id *create_endpoint(struct rdma_addrinfo *address)
{
	/* With no PD and no CQs given, the library supplies them. */
	struct ibv_qp_init_attr init = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_all = true,
	};
	struct rdma_cm_id *id;

	/* An XRC QP has only one direction, and the receiving one has no queue of its own. */
	if (address->ai_qp_type == IBV_QPT_XRC_SEND)
		init.cap.max_recv_wr = init.cap.max_recv_sge = 0;
	if (address->ai_qp_type == IBV_QPT_XRC_RECV)
		init.cap = (struct ibv_qp_cap){ 0 };
	if (rdma_create_ep(&id, address, NULL, &init))
		die_why(errno, "Couldn't create the endpoint");
	rdma_freeaddrinfo(address);
	return id;
}

struct rdma_cm_id *await_request(struct greeting *greeting, struct place place,
				 struct rdma_addrinfo hints)
{
	struct rdma_cm_id *listener = create_endpoint(look_up_local(place, hints));

	if (rdma_listen(listener, 0))
		die_why(errno, "Couldn't listen to port %u", place.port);
	if (rdma_get_request(listener, &greeting->id))
		die_why(errno, "Couldn't get a request");
	return listener;
}

void register_greeting(struct greeting *greeting)
{
	greeting->mr = rdma_reg_msgs(greeting->id, greeting, sizeof(*greeting));
	if (!greeting->mr)
		die_why(errno, "Couldn't register MR");
}

void expect_greeting(struct greeting *greeting)
{
	register_greeting(greeting);
	if (rdma_post_recv(greeting->id, NULL, greeting->incoming, sizeof(greeting->incoming),
			   greeting->mr))
		die_why(errno, "Couldn't post receive");
}

static void check_completion(int found, const struct ibv_wc *wc, const char *what)
{
	if (found < 0)
		die_why(errno, "Couldn't wait for the %s", what);
	if (wc->status != IBV_WC_SUCCESS)
		die_why(0, "The %s failed with status %s", what, ibv_wc_status_str(wc->status));
}

void await_greeting(struct greeting *greeting)
{
	struct ibv_wc wc;

	check_completion(rdma_get_recv_comp(greeting->id, &wc), &wc, "receive");
}

void send_greeting(struct greeting *greeting)
{
	struct ibv_sge sge = { ptr_to_u64(greeting->outgoing), sizeof(greeting->outgoing),
			       greeting->mr->lkey };
	/* rdma_post_send() would do, but it cannot name an SRQ. */
	struct ibv_send_wr wr = { .sg_list = &sge,
				  .num_sge = 1,
				  .opcode = IBV_WR_SEND,
				  .qp_type.xrc.remote_srqn = greeting->srqn },
			   *refused;
	int error = ibv_post_send(greeting->id->qp, &wr, &refused);
	struct ibv_wc wc;

	if (error)
		die_why(error, "Couldn't post send");
	check_completion(rdma_get_send_comp(greeting->id, &wc), &wc, "send");
}

void hang_up(struct greeting *greeting)
{
	rdma_disconnect(greeting->id);
	rdma_dereg_mr(greeting->mr);
	rdma_destroy_ep(greeting->id);
}
