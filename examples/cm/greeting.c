/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What rdma_client and rdma_server share: a synchronous endpoint, and one message each way. */
#include "examples/cm/greeting.h"

struct place parse_place(const char *summary, const char *default_host, int argc, char **argv)
{
	struct place place = { default_host, 7471 };
	const struct choice choices[] = {
		{ 's', "server", "the server's address", "HOST", .text = &place.host },
		{ 'p', "port", "its port", "N", .number = { &place.port, 1, 65535 } },
		{ 0 },
	};

	parse_command_line(&(struct command_line){ summary, .choices = choices }, argc, argv);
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

	if (rdma_create_ep(&id, address, NULL, &init))
		die_why(errno, "Couldn't create the endpoint");
	rdma_freeaddrinfo(address);
	return id;
}

void expect_greeting(struct greeting *greeting)
{
	greeting->mr = rdma_reg_msgs(greeting->id, greeting, sizeof(*greeting));
	if (!greeting->mr)
		die_why(errno, "Couldn't register MR");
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
	struct ibv_wc wc;

	if (rdma_post_send(greeting->id, NULL, greeting->outgoing, sizeof(greeting->outgoing),
			   greeting->mr, 0))
		die_why(errno, "Couldn't post send");
	check_completion(rdma_get_send_comp(greeting->id, &wc), &wc, "send");
}

void hang_up(struct greeting *greeting)
{
	rdma_disconnect(greeting->id);
	rdma_dereg_mr(greeting->mr);
	rdma_destroy_ep(greeting->id);
}
