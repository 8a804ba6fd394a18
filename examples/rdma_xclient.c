/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rdma_xclient: connects to rdma_xserver over RC or XRC, and sends it one message. */
#include <endian.h>
#include <stdio.h>

#include "examples/cm/greeting.h"

/* A synchronous id keeps its last event, which here has the server's answer. */
static uint32_t srq_of_server(const struct rdma_cm_id *id)
{
	const struct rdma_conn_param *answer = &id->event->param.conn;
	uint32_t number;

	if (answer->private_data_len < sizeof(number))
		die("The server named no SRQ");
	memcpy(&number, answer->private_data, sizeof(number));
	return be32toh(number);
}

int main(int argc, char **argv)
{
	const struct rdma_addrinfo over_rc = { .ai_port_space = RDMA_PS_TCP };
	const struct rdma_addrinfo over_xrc = { .ai_port_space = RDMA_PS_IB,
						.ai_qp_type = IBV_QPT_XRC_SEND };
	struct greeting greeting = { .outgoing = "hello, server" };
	bool xrc = false;
	struct place server = parse_place("Greets rdma_xserver.", "127.0.0.1", &xrc, argc, argv);

	printf("%s: start\n", argv[0]);
	greeting.id = create_endpoint(look_up_remote(server, xrc ? over_xrc : over_rc));
	register_greeting(&greeting);
	if (rdma_connect(greeting.id, NULL))
		die_why(errno, "Couldn't connect");
	if (xrc)
		greeting.srqn = srq_of_server(greeting.id);

	send_greeting(&greeting);
	hang_up(&greeting);
	printf("%s: end 0\n", argv[0]);
	return 0;
}
