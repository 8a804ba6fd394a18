/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rdma_xserver: accepts one rdma_xclient over RC or XRC, and takes its message. */
#include <endian.h>
#include <stdio.h>

#include "examples/cm/greeting.h"

/* On an XRC receive id this is an XRC SRQ, with a CQ, in the device's default domain. */
static uint32_t create_srq(struct rdma_cm_id *id)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 1, .max_sge = 1 } };
	uint32_t number = 0;
	int error = rdma_create_srq(id, NULL, &init) ? errno : ibv_get_srq_num(id->srq, &number);

	if (error)
		die_why(error, "Couldn't create SRQ");
	return number;
}

int main(int argc, char **argv)
{
	const struct rdma_addrinfo over_rc = { .ai_port_space = RDMA_PS_TCP };
	const struct rdma_addrinfo over_xrc = { .ai_port_space = RDMA_PS_IB,
						.ai_qp_type = IBV_QPT_XRC_RECV };
	uint32_t srqn = 0;
	struct rdma_conn_param answer = { .private_data = &srqn, .private_data_len = sizeof(srqn) };
	struct greeting greeting = { 0 };
	struct rdma_cm_id *listener;
	bool xrc = false;
	struct place place = parse_place("Hears one rdma_xclient.", "0.0.0.0", &xrc, argc, argv);

	printf("%s: start\n", argv[0]);
	listener = await_request(&greeting, place, xrc ? over_xrc : over_rc);
	if (xrc)
		srqn = htobe32(create_srq(greeting.id));
	expect_greeting(&greeting);
	if (rdma_accept(greeting.id, xrc ? &answer : NULL))
		die_why(errno, "Couldn't accept");

	await_greeting(&greeting);
	hang_up(&greeting);
	rdma_destroy_ep(listener);
	printf("%s: end 0\n", argv[0]);
	return 0;
}
