/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loop: each message that comes in makes it our turn to send. */
#include "examples/pingpong/pingpong.h"

/* Every receive names the same memory: a lane has one message under way at a time. */
void post_receive(struct pingpong *pp)
{
	struct ibv_sge sge = buffer_sge(&pp->buffer, 0, pp->buffer.in_offset + pp->opt.size);
	/* Some devices take a length of 0 to mean 2 GiB. */
	struct ibv_recv_wr wr = { .wr_id = RECEIVE_ID, .sg_list = &sge, .num_sge = sge.length > 0 };
	struct ibv_recv_wr *refused;
	int error = pp->srq ? ibv_post_srq_recv(pp->srq, &wr, &refused) :
			      ibv_post_recv(pp->lanes[0].qp, &wr, &refused);

	if (error)
		die_why(error, "Couldn't post receive");
}

static int send_by_request(struct pingpong *pp, struct lane *lane, struct ibv_sge *sge)
{
	struct ibv_send_wr wr = {
		.wr_id = SEND_ID,
		.sg_list = sge,
		.num_sge = sge->length > 0,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED | (lane->send_inline ? IBV_SEND_INLINE : 0),
		/* Only XRC looks at the first of these, and only UD at the second. */
		.qp_type.xrc.remote_srqn = lane->remote.srqn,
		.wr.ud = { .ah = pp->ah, .remote_qpn = lane->remote.qpn, .remote_qkey = QKEY },
	};
	struct ibv_send_wr *refused;

	return ibv_post_send(lane->qp, &wr, &refused);
}

static int send_by_calls(struct lane *lane, struct ibv_sge *sge)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(lane->qp);

	ibv_wr_start(qp);
	qp->wr_id = SEND_ID;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	if (lane->send_inline)
		ibv_wr_set_inline_data(qp, u64_to_ptr(sge->addr), sge->length);
	else
		ibv_wr_set_sge_list(qp, sge->length > 0, sge);
	return ibv_wr_complete(qp);
}

void post_send(struct pingpong *pp, struct lane *lane)
{
	struct ibv_sge sge = buffer_sge(&pp->buffer, pp->buffer.out_offset, pp->opt.size);
	int error = pp->opt.new_send ? send_by_calls(lane, &sge) : send_by_request(pp, lane, &sge);

	if (error)
		die_why(error, "Couldn't post send");
}

/* The peer's message can complete before our last send does, and then we wait for both. */
static void send_when_due(struct pingpong *pp, struct lane *lane)
{
	if (!lane->our_turn || lane->sending || pp->sends_posted == pp->opt.iters)
		return;
	/* Several lanes overwrite each other in the server's buffer, so theirs stay all alike. */
	if (pp->opt.server && pp->opt.check && pp->opt.num_qp == 1)
		write_message(pp, pp->sends_posted);
	post_send(pp, lane);
	lane->our_turn = false;
	lane->sending = true;
	pp->sends_posted++;
}

static struct lane *lane_of(struct pingpong *pp, uint32_t qp_num)
{
	for (unsigned int i = 0; i < pp->opt.num_qp; i++)
		if (pp->lanes[i].local.qpn == qp_num)
			return &pp->lanes[i];
	die("Couldn't find QPN %06x", qp_num);
}

static void handle_completion(struct pingpong *pp, const struct ibv_wc *wc)
{
	struct lane *lane = lane_of(pp, wc->qp_num);

	if (wc->wr_id == SEND_ID) {
		lane->sending = false;
		pp->sends_done++;
	} else {
		if (pp->opt.check)
			check_message(pp, wc->byte_len);
		/* Before we answer: UC and UD drop a message that finds no receive. */
		post_receive(pp);
		lane->our_turn = true;
		pp->received++;
	}
	send_when_due(pp, lane);
}

/*
 * We send exactly opt.iters messages and wait until each has completed. More may come in than go
 * out: rdma-core's SRQ client sends up to one more on each lane, and does not wait for the answer.
 */
void bounce(struct pingpong *pp)
{
	struct ibv_wc wc;
	double start;

	if (pp->opt.server)
		write_message(pp, 0);
	start = seconds_now();
	for (unsigned int i = 0; pp->opt.server && i < pp->opt.num_qp; i++) {
		pp->lanes[i].our_turn = true;
		send_when_due(pp, &pp->lanes[i]);
	}
	while (pp->received < pp->opt.iters || pp->sends_done < pp->opt.iters) {
		next_completion(pp, &wc);
		handle_completion(pp, &wc);
	}
	pp->seconds = seconds_now() - start;
}
