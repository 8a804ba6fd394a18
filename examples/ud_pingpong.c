/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* ibv_ud_pingpong: bounces a datagram between two unreliable datagram QPs. */
#include "examples/pingpong/pingpong.h"

/* A UD QP has no peer of its own: each send names one, by address handle and QP number. */
static void aim_at_peer(struct pingpong *pp, struct lane *lane)
{
	struct ibv_qp_attr ready_to_receive = { .qp_state = IBV_QPS_RTR };
	struct ibv_qp_attr ready_to_send = { .qp_state = IBV_QPS_RTS, .sq_psn = lane->local.psn };
	struct ibv_ah_attr path = path_to(pp, &lane->remote);

	modify_qp(lane->qp, &ready_to_receive, 0);
	modify_qp(lane->qp, &ready_to_send, IBV_QP_SQ_PSN);
	pp->ah = ibv_create_ah(pp->pd, &path);
	if (!pp->ah)
		die_why(errno, "Failed to create AH");
}

int main(int argc, char **argv)
{
	struct pingpong pp = { .opt = default_options };

	pp.opt.size = 1024;
	parse_options(&pp.opt, COMMON_OPTIONS, argc, argv);
	open_endpoint(&pp, IBV_QPT_UD);
	create_qps(&pp);
	meet_peer(&pp, 1, aim_at_peer);
	bounce(&pp);
	return finish(&pp);
}
