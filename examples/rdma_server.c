/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rdma_server: accepts one rdma_client with the synchronous calls, and answers its message. */
#include <stdio.h>

#include "examples/cm/greeting.h"

int main(int argc, char **argv)
{
	struct place place = parse_place("Answers one rdma_client.", "0.0.0.0", NULL, argc, argv);
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP };
	struct greeting greeting = { .outgoing = "hello, client" };
	struct rdma_cm_id *listener;

	puts("rdma_server: start");
	listener = await_request(&greeting, place, hints);
	expect_greeting(&greeting);
	if (rdma_accept(greeting.id, NULL))
		die_why(errno, "Couldn't accept");

	await_greeting(&greeting);
	send_greeting(&greeting);
	hang_up(&greeting);
	rdma_destroy_ep(listener);
	puts("rdma_server: end 0");
	return 0;
}
