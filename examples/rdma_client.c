/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rdma_client: connects to rdma_server with the synchronous calls, and swaps one message. */
#include <stdio.h>

#include "examples/cm/greeting.h"

int main(int argc, char **argv)
{
	struct place server = parse_place("Greets rdma_server.", "127.0.0.1", NULL, argc, argv);
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP };
	struct greeting greeting = { .outgoing = "hello, server" };

	puts("rdma_client: start");
	greeting.id = create_endpoint(look_up_remote(server, hints));
	expect_greeting(&greeting);
	if (rdma_connect(greeting.id, NULL))
		die_why(errno, "Couldn't connect");

	send_greeting(&greeting);
	await_greeting(&greeting);
	hang_up(&greeting);
	puts("rdma_client: end 0");
	return 0;
}
