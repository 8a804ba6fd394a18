/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A process that receives for an XRC QP has a stand-in for it, which lacks most of a QP. */
#include "tests/softhca/support.h"

static void posts_to_a_receive_qp_that_is_in_use_are_refused(struct pair *p)
{
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND }, *bad_send;
	struct ibv_recv_wr receive = { 0 }, *bad_receive;

	ignore_events(p->b.host);
	transfer(&p->a, IBV_WR_SEND, 8);
	assert_int_equal(ibv_post_send(p->b.receive_qp, &send, &bad_send), EINVAL);
	transfer(&p->a, IBV_WR_SEND, 8);

	/* With no SRQ left to it, and in the error state. */
	assert_int_equal(destroy(p->b.host, p->b.srq), 0);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_completion(&p->a, IBV_WC_REM_INV_REQ_ERR);
	assert_int_equal(ibv_post_recv(p->b.receive_qp, &receive, &bad_receive), ENOMEM);
}

static void srq_whose_cq_has_overrun_takes_no_more(struct pair *p)
{
	const int entries = p->b.recv_cq->cqe + 1;

	ignore_events(p->b.host);
	post_receives(&p->b, entries + 2, 8);
	/* The one that overruns has been acknowledged by then. */
	for (int i = 0; i <= entries; i++) {
		post_op(&p->a, IBV_WR_SEND, 0);
		assert_completion(&p->a, IBV_WC_SUCCESS);
	}
	post_op(&p->a, IBV_WR_SEND, 0);
	assert_completion(&p->a, IBV_WC_REM_INV_REQ_ERR);
	assert_reason(p->a.host, DEVICE, "CQ has overrun");
	assert_receiver_state(&p->b, IBV_QPS_ERR);
	assert_receives(&p->b, entries, IBV_WC_SUCCESS);
}

static const struct test tests[] = {
	TEST(posts_to_a_receive_qp_that_is_in_use_are_refused, XRC | LOOPBACK),
	TEST(srq_whose_cq_has_overrun_takes_no_more, XRC | LOOPBACK, .cqe = 3),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
