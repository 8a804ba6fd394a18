/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An RC pingpong server that spoils one reply, as FAULT says: flip, stale or short. */
#include "examples/pingpong/pingpong.h"

#define SPOILED_REPLY 5

static struct pingpong pp;
static int (*real_post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);

static void spoil(const char *fault, struct ibv_sge *sge)
{
	uint8_t *message = u64_to_ptr(sge->addr);

	if (!strcmp(fault, "flip"))
		message[sge->length - 1] ^= 1;
	else if (!strcmp(fault, "stale"))
		write_message(&pp, SPOILED_REPLY - 1);
	else if (!strcmp(fault, "short"))
		sge->length--;
}

static int faulty_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **refused)
{
	const char *fault = getenv("FAULT");

	if (fault && pp.sends_posted == SPOILED_REPLY)
		spoil(fault, wr->sg_list);
	return real_post_send(qp, wr, refused);
}

int main(int argc, char **argv)
{
	pp.opt = default_options;
	parse_options(&pp.opt, COMMON_OPTIONS, argc, argv);
	open_endpoint(&pp, IBV_QPT_RC);
	real_post_send = pp.context->ops.post_send;
	pp.context->ops.post_send = faulty_send;
	create_qps(&pp);
	meet_peer(&pp, 1, connect_qp);
	bounce(&pp);
	return finish(&pp);
}
