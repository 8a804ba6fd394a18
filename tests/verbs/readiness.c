/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a QP does in the states around RTS: INIT, RTR and SQD. */
#include "tests/verbs/fixture/fixture.h"

static void receive_posted_in_init_is_kept(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 100);

	bring_to(&p->b, IBV_QPS_INIT);
	post_receive(&p->b, 0, 100);
	connect_pair(p);
	post(&p->a, &work);
	assert_done(&p->a, &work, 0);
}

static void qp_responds_in_rtr(struct pair *p)
{
	ignore_events(p->b.host);
	bring_to(&p->a, IBV_QPS_RTS);
	bring_to(&p->b, IBV_QPS_RTR);
	transfer(&p->a, p->opcode, 100);
	assert_state(&p->b, IBV_QPS_RTR);
}

static void first_request_in_rtr_establishes_communication(struct pair *p)
{
	bring_to(&p->a, IBV_QPS_RTS);
	bring_to(&p->b, IBV_QPS_RTR);
	transfer(&p->a, p->opcode, 100);
	assert_event(p->b.host, IBV_EVENT_COMM_EST, p->b.qp);
	transfer(&p->a, p->opcode, 100);
}

static void idle_send_queue_drains_at_once(struct pair *p)
{
	start_draining(&p->a);
	assert_event(p->a.host, IBV_EVENT_SQ_DRAINED, p->a.qp);
	assert_state(&p->a, IBV_QPS_SQD);
	assert_false(query_qp(&p->a).sq_draining);
}

static void draining_raises_no_event_unless_asked(struct pair *p)
{
	bring_to(&p->a, IBV_QPS_SQD);
	settle();
	assert_no_event(p->a.host);
}

static void draining_waits_for_a_request_that_has_begun(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 100);

	post(&p->a, &work);
	assert_idle(&p->a);
	start_draining(&p->a);
	assert_idle(&p->a);
	assert_no_event(p->a.host);
	assert_true(query_qp(&p->a).sq_draining);
	post_receive(&p->b, 0, 100);
	assert_event(p->a.host, IBV_EVENT_SQ_DRAINED, p->a.qp);
	assert_done(&p->a, &work, 0);
}

static void request_posted_in_sqd_waits_for_rts(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 100);

	ignore_events(p->a.host);
	post_receive(&p->b, 0, 100);
	bring_to(&p->a, IBV_QPS_SQD);
	await_drained(&p->a);
	post(&p->a, &work);
	assert_idle(&p->a);
	assert_untouched(&p->b);
	bring_to(&p->a, IBV_QPS_RTS);
	assert_done(&p->a, &work, 0);
}

static void qp_responds_in_sqd(struct pair *p)
{
	ignore_events(p->b.host);
	bring_to(&p->b, IBV_QPS_SQD);
	transfer(&p->a, p->opcode, 100);
}

static void request_posted_in_sqd_is_flushed_by_an_error(struct pair *p)
{
	ignore_events(p->a.host);
	bring_to(&p->a, IBV_QPS_SQD);
	post_op(&p->a, IBV_WR_SEND, 8);
	bring_to(&p->a, IBV_QPS_ERR);
	assert_completion(&p->a, IBV_WC_WR_FLUSH_ERR);
}

static void retry_count_may_be_changed_in_sqd(struct pair *p)
{
	ignore_events(p->a.host);
	bring_to(&p->a, IBV_QPS_SQD);
	await_drained(&p->a);
	p->a.attr.rnr_retry = 1;
	assert_int_equal(modify_qp(&p->a, &p->a.attr, IBV_QP_STATE | IBV_QP_RNR_RETRY), 0);
	await_drained(&p->a);
	bring_to(&p->a, IBV_QPS_RTS);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_completion(&p->a, IBV_WC_RNR_RETRY_EXC_ERR);
}

static const struct test tests[] = {
	TEST(receive_posted_in_init_is_kept, ANY_QP, .unconnected = true),
	TEST(qp_responds_in_rtr, ANY_QP, .opcodes = SEND | WRITE | READ | ADD, .unconnected = true),
	TEST(first_request_in_rtr_establishes_communication, CONNECTED, .opcodes = SEND | WRITE,
	     .unconnected = true),
	TEST(idle_send_queue_drains_at_once, ANY_QP | LOOPBACK),
	TEST(draining_raises_no_event_unless_asked, ONCE),
	TEST(draining_waits_for_a_request_that_has_begun, RC),
	TEST(request_posted_in_sqd_waits_for_rts, ANY_QP | CONTEXTS, .opcodes = SEND | WRITE),
	TEST(qp_responds_in_sqd, ANY_QP | PROCESSES, .opcodes = SEND | WRITE | READ),
	TEST(request_posted_in_sqd_is_flushed_by_an_error, ANY_QP | LOOPBACK),
	TEST(retry_count_may_be_changed_in_sqd, RC | CONTEXTS),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
