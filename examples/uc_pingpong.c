/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* ibv_uc_pingpong: bounces a message between two unreliable connected QPs. */
#include "examples/pingpong/pingpong.h"

int main(int argc, char **argv)
{
	struct pingpong pp = { .opt = default_options };

	parse_options(&pp.opt, COMMON_OPTIONS "m", argc, argv);
	open_endpoint(&pp, IBV_QPT_UC);
	create_qps(&pp);
	meet_peer(&pp, 1, connect_qp);
	bounce(&pp);
	return finish(&pp);
}
