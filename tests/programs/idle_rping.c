/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A server for rping that answers every advertisement, and moves no data. */
#include "examples/cm/link.h"

#define MESSAGE_SIZE 16

int main(void)
{
	struct rdma_cm_id *listener = create_id(create_event_channel(), RDMA_PS_TCP, NULL);
	struct link link = { 0 };

	listen_at(listener, (struct place){ NULL, 7174 },
		  (struct rdma_addrinfo){ .ai_port_space = RDMA_PS_TCP });
	link_adopt(&link, next_request(listener));
	link_create_queues(&link, 2, MESSAGE_SIZE, 0);
	link_post_receive(&link, link.buffer, MESSAGE_SIZE);
	link_accept(&link);
	while (link_await_receives(&link, 0)) {
		link_post_receive(&link, link.buffer, MESSAGE_SIZE);
		link_post_send(&link, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }, link.buffer,
			       MESSAGE_SIZE);
	}
	link_destroy(&link);
	return link.failed;
}
