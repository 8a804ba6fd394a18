/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What follows an error: flushes, asynchronous events, SQE and recovery. */
#include "tests/verbs/fixture/fixture.h"

static void post_with_bad_lkey(struct end *end, unsigned int flags)
{
	struct work work = work_for(end, IBV_WR_SEND, 8);

	work.sge[0].lkey ^= 0x5a5a5a00;
	work.wr.send_flags = flags;
	post(end, &work);
}

static struct work with_bad_rkey(struct end *end, enum ibv_wr_opcode opcode)
{
	struct work work = work_for(end, opcode, 8);

	aim_at(&work, end->peer->addr, end->peer->region.rkey ^ 0x5a5a5a00);
	return work;
}

static void error_state_flushes_receives_in_order(struct pair *p)
{
	post_receives(&p->b, (int)p->b.cap.max_recv_wr, 8);
	bring_to(&p->b, IBV_QPS_ERR);
	assert_receives(&p->b, (int)p->b.cap.max_recv_wr, IBV_WC_WR_FLUSH_ERR);
}

static void error_state_flushes_receives_that_were_posted_in_init(struct pair *p)
{
	bring_to(&p->a, IBV_QPS_INIT);
	post_receives(&p->a, 3, 8);
	bring_to(&p->a, IBV_QPS_ERR);
	assert_receives(&p->a, 3, IBV_WC_WR_FLUSH_ERR);
}

static void error_state_flushes_sends_signalled_or_not(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);

	for (int i = 0; i < 6; i++) {
		work.wr.send_flags = i % 2 ? IBV_SEND_SIGNALED : 0;
		post(&p->a, &work);
	}
	bring_to(&p->a, IBV_QPS_ERR);
	assert_completions(&p->a, 6, IBV_WC_WR_FLUSH_ERR);
}

static void requests_posted_in_the_error_state_are_flushed(struct pair *p)
{
	bring_to(&p->a, IBV_QPS_ERR);
	post_receive(&p->b, 0, 8);
	for (int i = 0; i < 80; i++) {
		post_op(&p->a, IBV_WR_SEND, 8);
		assert_completion(&p->a, IBV_WC_WR_FLUSH_ERR);
		post_receive(&p->a, 0, 8);
		assert_receive(&p->a, IBV_WC_WR_FLUSH_ERR);
	}
}

static void unsignalled_request_that_fails_completes(struct pair *p)
{
	post_with_bad_lkey(&p->a, 0);
	assert_completion(&p->a, IBV_WC_LOC_PROT_ERR);
}

static void requests_before_a_local_error_succeed_and_the_rest_flush(struct pair *p)
{
	struct work works[5];
	struct ibv_send_wr *bad;

	for (size_t i = 0; i < ARRAY_SIZE(works); i++)
		works[i] = work_for(&p->a, IBV_WR_SEND, 8);
	works[2].sge[0].lkey ^= 0x5a5a5a00;
	post_receives(&p->b, 5, 8);
	assert_int_equal(ibv_post_send(p->a.qp, chain(&p->a, works, 5), &bad), 0);
	assert_done(&p->a, &works[0], 0);
	assert_done(&p->a, &works[1], header_size(&p->b) + 8);
	assert_completion(&p->a, IBV_WC_LOC_PROT_ERR);
	assert_completions(&p->a, 2, IBV_WC_WR_FLUSH_ERR);
	assert_idle(&p->b);
}

static void requests_before_a_remote_error_succeed_and_the_rest_flush(struct pair *p)
{
	struct work works[] = {
		work_for(&p->a, IBV_WR_RDMA_WRITE, 100),
		with_bad_rkey(&p->a, p->opcode),
		work_for(&p->a, IBV_WR_RDMA_WRITE, p->a.size),
		work_for(&p->a, IBV_WR_RDMA_READ, p->a.size),
	};
	struct ibv_send_wr *bad;

	ignore_events(p->b.host);
	post_receives(&p->a, 2, 8);
	assert_int_equal(ibv_post_send(p->a.qp, chain(&p->a, works, 4), &bad), 0);
	assert_done(&p->a, &works[0], 0);
	assert_completion(&p->a, IBV_WC_REM_ACCESS_ERR);
	assert_completions(&p->a, 2, IBV_WC_WR_FLUSH_ERR);
	assert_receives(&p->a, 2, IBV_WC_WR_FLUSH_ERR);
}

static void access_violation_raises_an_event_at_the_responder(struct pair *p)
{
	struct work work = with_bad_rkey(&p->a, p->opcode);

	post_receives(&p->b, 3, 8);
	post(&p->a, &work);
	assert_event(p->b.host, IBV_EVENT_QP_ACCESS_ERR, p->b.qp);
	assert_receives(&p->b, 3, IBV_WC_WR_FLUSH_ERR);
	assert_completion(&p->a, IBV_WC_REM_ACCESS_ERR);
}

static void invalid_request_raises_an_event_at_the_responder(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 8);

	work.wr.wr.atomic.remote_addr += 4;
	post_receives(&p->b, 3, 8);
	post(&p->a, &work);
	assert_event(p->b.host, IBV_EVENT_QP_REQ_ERR, p->b.qp);
	assert_receives(&p->b, 3, IBV_WC_WR_FLUSH_ERR);
	assert_completion(&p->a, IBV_WC_REM_INV_REQ_ERR);
}

static void failed_receive_flushes_both_of_the_responders_queues(struct pair *p)
{
	post_op(&p->b, IBV_WR_SEND, 8);
	post_receives(&p->b, 3, 8);
	post_op(&p->a, IBV_WR_SEND, 9);
	assert_receive(&p->b, IBV_WC_LOC_LEN_ERR);
	accept_bytes(&p->b, 0, 8);
	assert_receives(&p->b, 2, IBV_WC_WR_FLUSH_ERR);
	assert_completion(&p->b, IBV_WC_WR_FLUSH_ERR);
	assert_completion(&p->a, IBV_WC_REM_INV_REQ_ERR);
}

static void send_error_on_an_unreliable_qp_spares_its_receives(struct pair *p)
{
	struct work work = work_for(&p->b, IBV_WR_SEND, 50);

	post_receive(&p->a, 0, 50);
	post_with_bad_lkey(&p->a, IBV_SEND_SIGNALED);
	assert_completion(&p->a, IBV_WC_LOC_PROT_ERR);
	assert_state(&p->a, IBV_QPS_SQE);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_completion(&p->a, IBV_WC_WR_FLUSH_ERR);
	post(&p->b, &work);
	assert_done(&p->b, &work, 0);
}

static void qp_sends_again_after_sqe(struct pair *p)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .cur_qp_state = IBV_QPS_SQE };

	for (int i = 0; i < 3; i++) {
		post_with_bad_lkey(&p->a, IBV_SEND_SIGNALED);
		assert_completion(&p->a, IBV_WC_LOC_PROT_ERR);
		assert_state(&p->a, IBV_QPS_SQE);
		assert_int_equal(modify_qp(&p->a, &attr, IBV_QP_STATE | IBV_QP_CUR_STATE), 0);
		assert_state(&p->a, IBV_QPS_RTS);
		transfer(&p->a, IBV_WR_SEND, 100);
	}
}

static void error_leaves_other_qps_of_the_cq_alone(struct pair *p)
{
	struct end *other = add_sibling(p, &p->a, SHARE_CQS);
	struct work work = with_bad_rkey(&p->a, IBV_WR_RDMA_WRITE);

	ignore_events(p->b.host);
	connect_ends(other, add_sibling(p, &p->b, SHARE_CQS));
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_REM_ACCESS_ERR);
	transfer(other, IBV_WR_SEND, 100);
	transfer(other->peer, IBV_WR_RDMA_READ, 100);
}

static void reset_discards_requests_without_completions(struct pair *p)
{
	post_receives(&p->a, 3, 8);
	post_op(&p->a, IBV_WR_SEND, 8);
	reconnect(p);
	assert_idle(&p->a);
	transfer(&p->b, IBV_WR_SEND, 100);
	transfer(&p->a, IBV_WR_SEND, 100);
}

static void qp_works_after_each_of_many_resets(struct pair *p)
{
	for (uint32_t round = 0; round < affordable(p->a.host, 12); round++) {
		for (uint32_t i = 0; i < round * 7; i++)
			transfer(&p->a, IBV_WR_SEND, 1 + i);
		bring_to(&p->a, IBV_QPS_ERR);
		reconnect(p);
	}
}

static void qp_may_be_destroyed_with_requests_outstanding(struct pair *p)
{
	struct end *other = add_end(p, p->a.host);

	connect_ends(other, add_end(p, p->b.host));
	post_receives(&p->a, 3, 8);
	post_op(&p->a, IBV_WR_SEND, p->a.size);
	assert_int_equal(destroy(p->a.host, p->a.qp), 0);
	transfer(other, IBV_WR_SEND, other->size);
}

static const struct test tests[] = {
	TEST(error_state_flushes_receives_in_order, ANY_QP | CONTEXTS | PROCESSES),
	TEST(error_state_flushes_receives_that_were_posted_in_init, ANY_QP | LOOPBACK,
	     .unconnected = true),
	TEST(error_state_flushes_sends_signalled_or_not, RC),
	TEST(requests_posted_in_the_error_state_are_flushed, ANY_QP | CONTEXTS),
	TEST(unsignalled_request_that_fails_completes, ANY_QP | CONTEXTS),
	TEST(requests_before_a_local_error_succeed_and_the_rest_flush, ANY_QP),
	TEST(requests_before_a_remote_error_succeed_and_the_rest_flush, RC,
	     .opcodes = WRITE | READ | ADD, .size = 128 * KIB),
	TEST(access_violation_raises_an_event_at_the_responder, RC, .opcodes = WRITE | READ | ADD),
	TEST(invalid_request_raises_an_event_at_the_responder, RC, .opcodes = ADD),
	TEST(failed_receive_flushes_both_of_the_responders_queues, RC),
	TEST(send_error_on_an_unreliable_qp_spares_its_receives, UC | UD),
	TEST(qp_sends_again_after_sqe, UC | UD),
	TEST(error_leaves_other_qps_of_the_cq_alone, RC),
	TEST(reset_discards_requests_without_completions, RC),
	TEST(qp_works_after_each_of_many_resets, ANY_QP),
	TEST(qp_may_be_destroyed_with_requests_outstanding, RC, .size = 512 * KIB),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
