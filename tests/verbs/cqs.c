/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completion queues: polling, overflow, cleaning and resizing. */
#include "tests/verbs/fixture/fixture.h"

/*
 * @count requests and a send, which have all arrived on return. Their completions stay unpolled.
 * On RC the send is fenced behind a read, so all but those two have completed too.
 */
static void complete_writes(struct end *end, int count)
{
	struct work send = work_for(end, IBV_WR_SEND, 0);
	bool reliable = end->type == IBV_QPT_RC;

	for (int i = 1; i <= count; i++)
		post_op(end, reliable && i == count ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, 0);
	post_receive(end->peer, 0, 0);
	send.wr.send_flags |= reliable ? IBV_SEND_FENCE : 0;
	post(end, &send);
	assert_receive(end->peer, IBV_WC_SUCCESS);
}

static void poll_gives_no_more_than_was_asked(struct pair *p)
{
	struct ibv_wc wc[4];

	assert_int_equal(ibv_poll_cq(p->a.send_cq, 4, wc), 0);
	complete_writes(&p->a, 5);
	wc[2].wr_id = 42;
	assert_int_equal(ibv_poll_cq(p->a.send_cq, 0, wc), 0);
	assert_int_equal(ibv_poll_cq(p->a.send_cq, 2, wc), 2);
	assert_int_equal(wc[1].wr_id, send_id(1));
	assert_int_equal(wc[2].wr_id, 42);
	p->a.sends_done += 2;
	assert_completions(&p->a, 4, IBV_WC_SUCCESS);
}

static void one_cq_serves_both_queues(struct pair *p)
{
	for (int i = 0; i < 40; i++) {
		transfer(&p->a, IBV_WR_SEND, 10);
		transfer(&p->b, IBV_WR_SEND, 20);
	}
}

static void one_cq_serves_many_qps(struct pair *p)
{
	struct end *ends[300];
	size_t count = affordable(p->a.host, ARRAY_SIZE(ends));

	for (size_t i = 0; i < count; i++) {
		ends[i] = add_sibling(p, &p->a, SHARE_CQS);
		connect_ends(ends[i], add_sibling(p, &p->b, SHARE_CQS));
	}
	for (size_t i = 0; i < 2 * count; i++)
		transfer(ends[i * 7 % count], IBV_WR_SEND, 100);
}

static void cq_holds_as_many_completions_as_it_says(struct pair *p)
{
	int size = p->a.send_cq->cqe;

	assert_true(size >= p->options.cqe);
	for (int lap = 0; lap < 3; lap++) {
		complete_writes(&p->a, size - 1);
		settle();
		assert_completions(&p->a, size, IBV_WC_SUCCESS);
	}
}

static void overflow(struct pair *p)
{
	for (int i = 0; i < p->a.send_cq->cqe + 3; i++)
		post_op(&p->a, IBV_WR_RDMA_WRITE, 0);
	assert_event(p->a.host, IBV_EVENT_CQ_ERR, p->a.send_cq);
	/* It may not be polled again. */
	p->a.send_cq = NULL;
}

static void overflow_raises_an_event(struct pair *p)
{
	ignore_events(p->a.host);
	overflow(p);
}

static void overflow_is_fatal_to_the_qp_and_to_no_other_cq(struct pair *p)
{
	struct end *other = add_end(p, p->a.host);

	connect_ends(other, add_end(p, p->b.host));
	overflow(p);
	assert_event(p->a.host, IBV_EVENT_QP_FATAL, p->a.qp);
	assert_state(&p->a, IBV_QPS_ERR);
	transfer(other, IBV_WR_SEND, 100);
}

static void receives_can_overflow_a_cq_that_nobody_polls(struct pair *p)
{
	int count = p->a.recv_cq->cqe + 3;

	ignore_events(p->a.host);
	for (int i = 0; i < count; i++)
		post_receive(&p->a, 0, 0);
	for (int i = 0; i < count; i++) {
		post_op(&p->b, IBV_WR_SEND, 0);
		assert_completion(&p->b, IBV_WC_SUCCESS);
	}
	assert_event(p->a.host, IBV_EVENT_CQ_ERR, p->a.recv_cq);
	p->a.recv_cq = NULL;
}

/* Each round starts further along the ring, so that the entries come to straddle its end. */
static void clean_repeatedly(struct pair *p, bool by_reset)
{
	for (int round = 0; round < 5; round++) {
		struct end *leaver = add_sibling(p, &p->a, SHARE_CQS);

		connect_ends(leaver, add_end(p, p->b.host));
		for (int i = 0; i < 2; i++) {
			complete_writes(leaver, 1);
			complete_writes(&p->a, 2);
		}
		post_receive(leaver, 0, 0);
		post_op(leaver->peer, IBV_WR_SEND, 0);
		assert_completion(leaver->peer, IBV_WC_SUCCESS);
		if (by_reset)
			bring_to(leaver, IBV_QPS_RESET);
		else
			assert_int_equal(destroy(leaver->host, leaver->qp), 0);
		assert_completions(&p->a, 6, IBV_WC_SUCCESS);
		assert_cqs_empty(&p->a);
	}
}

static void destroying_a_qp_removes_its_completions_and_keeps_the_rest(struct pair *p)
{
	clean_repeatedly(p, false);
}

static void resetting_a_qp_removes_its_completions_and_keeps_the_rest(struct pair *p)
{
	clean_repeatedly(p, true);
}

static void cleaning_makes_room(struct pair *p)
{
	for (int round = 0; round < 4; round++) {
		complete_writes(&p->a, p->a.send_cq->cqe - 1);
		reconnect(p);
	}
	transfer(&p->a, IBV_WR_SEND, 8);
}

static void resize(struct pair *p, int size)
{
	int error;

	displace_reason(p->a.host);
	error = ibv_resize_cq(p->a.send_cq, size);
	skip_if_unsupported(p->a.host, error, "resiz");
	assert_true(p->a.send_cq->cqe >= size);
}

static void resizing_keeps_unpolled_completions(struct pair *p)
{
	static const int sizes[] = { 100, 12, 1000, 31, 12 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		resize(p, sizes[i]);
		complete_writes(&p->a, 5);
		resize(p, sizes[ARRAY_SIZE(sizes) - 1 - i] + 20);
		complete_writes(&p->a, 19);
		assert_completions(&p->a, 26, IBV_WC_SUCCESS);
	}
}

static void resizing_below_what_is_unpolled_is_refused(struct pair *p)
{
	resize(p, 100);
	complete_writes(&p->a, 20);
	assert_refused(p->a.host, ibv_resize_cq(p->a.send_cq, 3), EINVAL, PROVIDER,
		       "cqe is 3.*unpolled");
	assert_refused(p->a.host, ibv_resize_cq(p->a.send_cq, p->a.host->device.max_cqe + 1),
		       EINVAL, PROVIDER, "cqe");
	assert_completions(&p->a, 21, IBV_WC_SUCCESS);
}

static void refused_resize_loses_nothing(struct pair *p)
{
	int size = p->a.send_cq->cqe;

	complete_writes(&p->a, 5);
	assert_int_not_equal(ibv_resize_cq(p->a.send_cq, p->a.host->device.max_cqe + 1), 0);
	if (ibv_resize_cq(p->a.send_cq, 2 * size))
		assert_int_equal(p->a.send_cq->cqe, size);
	complete_writes(&p->a, 5);
	assert_completions(&p->a, 12, IBV_WC_SUCCESS);
}

static const struct test tests[] = {
	TEST(poll_gives_no_more_than_was_asked, ONCE),
	TEST(one_cq_serves_both_queues, ANY_QP, .one_cq = true, .cqe = 3),
	TEST(one_cq_serves_many_qps, RC | LOOPBACK | PROCESSES, .size = 4 * KIB, .depth = 1),
	TEST(cq_holds_as_many_completions_as_it_says, RC, .depth = 64, .cqe = 20),
	TEST(overflow_raises_an_event, CONNECTED, .depth = 64, .cqe = 7),
	TEST(overflow_is_fatal_to_the_qp_and_to_no_other_cq, RC, .depth = 64, .cqe = 7),
	TEST(receives_can_overflow_a_cq_that_nobody_polls, UC, .depth = 64, .cqe = 7),
	TEST(destroying_a_qp_removes_its_completions_and_keeps_the_rest, RC, .cqe = 15),
	TEST(destroying_a_qp_removes_its_completions_and_keeps_the_rest, UC, .cqe = 15,
	     .one_cq = true),
	TEST(resetting_a_qp_removes_its_completions_and_keeps_the_rest, RC, .cqe = 15),
	TEST(cleaning_makes_room, RC, .cqe = 15),
	TEST(resizing_keeps_unpolled_completions, ONCE, .depth = 32, .cqe = 7),
	TEST(resizing_below_what_is_unpolled_is_refused, ONCE, .depth = 32),
	TEST(refused_resize_loses_nothing, ONCE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
