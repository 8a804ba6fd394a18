/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* ibv_srq_pingpong: bounces messages on many RC QPs that share one receive queue. */
#include "examples/pingpong/pingpong.h"

static void create_srq(struct pingpong *pp)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = pp->opt.rx_depth, .max_sge = 1 } };

	pp->srq = ibv_create_srq(pp->pd, &init);
	if (!pp->srq)
		die_why(errno, "Couldn't create SRQ");
}

int main(int argc, char **argv)
{
	struct pingpong pp = { .opt = default_options };

	pp.opt.num_qp = 16;
	pp.opt.shared_receives = true;
	parse_options(&pp.opt, COMMON_OPTIONS "mqo", argc, argv);
	open_endpoint(&pp, IBV_QPT_RC);
	create_srq(&pp);
	create_qps(&pp);
	meet_peer(&pp, MAX_LANES, connect_qp);
	bounce(&pp);
	return finish(&pp);
}
