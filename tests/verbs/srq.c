/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Shared receive queues: sharing, the limit, and QPs that leave. */
#include "tests/verbs/fixture/fixture.h"

/* The SRQ under test is end a's, so that it can be called directly. End b sends. */

static struct end *add_sharer(struct pair *p, int share)
{
	struct end *sharer = add_sibling(p, &p->a, SHARE_SRQ | share);

	connect_ends(sharer, add_end(p, p->b.host));
	return sharer;
}

static void send_empty(struct end *from, int count)
{
	for (int i = 0; i < count; i++) {
		post_op(from, IBV_WR_SEND, 0);
		assert_completion(from, IBV_WC_SUCCESS);
	}
}

static void post_empty_receives(struct end *end, int count)
{
	for (int i = 0; i < count; i++)
		post_receive(end, 0, 0);
}

static void consume(struct pair *p, int count)
{
	send_empty(&p->b, count);
	assert_receives(&p->a, count, IBV_WC_SUCCESS);
}

static struct ibv_srq_attr query(struct pair *p)
{
	struct ibv_srq_attr attr;

	assert_int_equal(ibv_query_srq(p->a.srq, &attr), 0);
	return attr;
}

static int set_limit(struct pair *p, uint32_t limit)
{
	struct ibv_srq_attr attr = { .srq_limit = limit };

	return ibv_modify_srq(p->a.srq, &attr, IBV_SRQ_LIMIT);
}

static void srq_serves_every_request_that_takes_a_receive(struct pair *p)
{
	for (uint32_t length = 0; length < 1000; length += 20)
		transfer(&p->a, p->opcode, length);
}

static void qps_take_receives_in_the_order_of_arrival(struct pair *p)
{
	struct end *ends[] = { &p->a, add_sharer(p, 0), add_sharer(p, SHARE_CQS) };

	for (size_t round = 0; round < 8; round++) {
		for (size_t i = 0; i < 7; i++)
			post_receive(ends[(round + i * i) % 3], i * KIB, 200);
		for (size_t i = 0; i < 7; i++) {
			struct end *from = ends[(round + i * i) % 3]->peer;
			struct work work = work_for(from, IBV_WR_SEND, 100 + round);

			post(from, &work);
			assert_done(from, &work, i * KIB);
		}
	}
}

static void long_messages_at_once_each_get_a_receive_of_their_own(struct pair *p)
{
	struct end *senders[] = { &p->b, add_sharer(p, SHARE_CQS)->peer };
	size_t half = p->a.size / 2;
	struct ibv_wc wc[2];

	post_receives(&p->a, 2, half);
	post_op(senders[0], IBV_WR_SEND, half);
	post_op(senders[1], IBV_WR_SEND, half);
	assert_int_equal(poll_for(p->a.host, p->a.recv_cq, wc, 2, PATIENCE_MS), 2);
	assert_int_not_equal(wc[0].wr_id, wc[1].wr_id);
	for (int i = 0; i < 2; i++) {
		struct end *from = senders[wc[i].qp_num != p->a.qpn];

		assert_int_equal(wc[i].status, IBV_WC_SUCCESS);
		assert_copied(&p->a, (wc[i].wr_id - receive_id(0)) * half, from, 0, half);
		assert_completion(from, IBV_WC_SUCCESS);
	}
}

static void slots_may_come_back_out_of_order(struct pair *p)
{
	struct end *slow = add_sharer(p, 0);

	for (int round = 0; round < 10; round++) {
		uint64_t held = p->a.receives_posted;

		post_empty_receives(&p->a, 1);
		send_empty(slow->peer, 1);
		p->a.receives_done++;
		for (int i = 0; i < 5 + round; i++)
			transfer(&p->b, IBV_WR_SEND, 10);
		p->a.receives_done = held;
		assert_receive(slow, IBV_WC_SUCCESS);
		p->a.receives_done = p->a.receives_posted;
	}
}

static void send_waits_for_an_empty_srq(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 100);

	post(&p->a, &work);
	assert_idle(&p->a);
	post_receive(&p->b, 0, 100);
	assert_done(&p->a, &work, 0);
}

static void receives_are_checked_against_the_srqs_pd(struct pair *p)
{
	struct ibv_pd *pd = p->a.host->pd;
	struct work work;
	struct end *other;

	p->a.host->pd = add_pd(p->a.host);
	other = add_sharer(p, 0);
	p->a.host->pd = pd;
	other->region = add_region(other, 0, other->size, FULL_ACCESS);
	work = work_for(other->peer, IBV_WR_SEND, 100);
	carry_out(other->peer, &work);
}

static void query_gives_what_was_granted(struct pair *p)
{
	assert_true(p->a.cap.max_recv_wr >= p->options.depth);
	assert_true(p->a.cap.max_recv_sge >= p->options.sge);
	assert_int_equal(query(p).max_wr, p->a.cap.max_recv_wr);
	assert_int_equal(query(p).max_sge, p->a.cap.max_recv_sge);
	assert_int_equal(query(p).srq_limit, 0);
}

static void limit_fires_once_when_fewer_receives_remain(struct pair *p)
{
	for (int round = 0; round < 2; round++) {
		post_empty_receives(&p->a, 8);
		assert_int_equal(set_limit(p, 4), 0);
		assert_int_equal(query(p).srq_limit, 4);
		consume(p, 4);
		assert_no_event(p->a.host);
		consume(p, 1);
		assert_event(p->a.host, IBV_EVENT_SRQ_LIMIT_REACHED, p->a.srq);
		assert_int_equal(query(p).srq_limit, 0);
		consume(p, 3);
		assert_no_event(p->a.host);
	}
}

static void limit_of_0_disarms(struct pair *p)
{
	post_empty_receives(&p->a, 8);
	assert_int_equal(set_limit(p, 4), 0);
	assert_int_equal(set_limit(p, 0), 0);
	consume(p, 8);
}

static void limit_over_the_size_is_refused(struct pair *p)
{
	post_empty_receives(&p->a, 8);
	assert_int_equal(set_limit(p, 3), 0);
	assert_refused(p->a.host, set_limit(p, p->a.cap.max_recv_wr + 1), EINVAL, DEVICE, "limit");
	assert_int_equal(query(p).srq_limit, 3);
}

static void srq_is_resized_only_where_the_device_says_so(struct pair *p)
{
	struct ibv_srq_attr attr = { .max_wr = 200 };

	post_empty_receives(&p->a, 3);
	if (p->a.host->device.device_cap_flags & IBV_DEVICE_SRQ_RESIZE) {
		assert_int_equal(ibv_modify_srq(p->a.srq, &attr, IBV_SRQ_MAX_WR), 0);
		assert_true(query(p).max_wr >= 200);
	} else {
		assert_refused(p->a.host, ibv_modify_srq(p->a.srq, &attr, IBV_SRQ_MAX_WR), EINVAL,
			       DEVICE, "resiz|max_wr");
		assert_int_equal(query(p).max_wr, p->a.cap.max_recv_wr);
	}
	consume(p, 3);
}

static void qp_in_error_leaves_the_receives_to_the_others(struct pair *p)
{
	struct end *other = add_sharer(p, 0);

	ignore_events(p->a.host);
	post_empty_receives(&p->a, 3);
	bring_to(other, IBV_QPS_ERR);
	assert_idle(other);
	consume(p, 3);
}

static void qp_in_error_reports_its_last_receive(struct pair *p)
{
	post_empty_receives(&p->a, 3);
	bring_to(&p->a, IBV_QPS_ERR);
	assert_event(p->a.host, IBV_EVENT_QP_LAST_WQE_REACHED, p->a.qp);
}

static void failed_receive_breaks_only_its_own_qp(struct pair *p)
{
	struct end *other = add_sharer(p, 0);

	post_empty_receives(&p->a, 3);
	post_op(other->peer, IBV_WR_SEND, 1);
	assert_receive(other, IBV_WC_LOC_LEN_ERR);
	assert_completion(other->peer, IBV_WC_REM_INV_REQ_ERR);
	assert_event(p->a.host, IBV_EVENT_QP_LAST_WQE_REACHED, other->qp);
	assert_event(p->b.host, IBV_EVENT_QP_LAST_WQE_REACHED, other->peer->qp);
	consume(p, 2);
}

static void assert_whole_srq_is_free(struct pair *p)
{
	p->a.receives_done = p->a.receives_posted;
	post_empty_receives(&p->a, (int)p->a.cap.max_recv_wr);
	consume(p, (int)p->a.cap.max_recv_wr);
}

static struct end *sharer_with_unpolled_receives(struct pair *p)
{
	struct end *other = add_sharer(p, SHARE_CQS);

	post_empty_receives(&p->a, 5);
	send_empty(other->peer, 5);
	settle();
	return other;
}

static void destroying_a_qp_frees_the_slots_of_its_unpolled_receives(struct pair *p)
{
	assert_int_equal(destroy(p->a.host, sharer_with_unpolled_receives(p)->qp), 0);
	assert_whole_srq_is_free(p);
}

static void resetting_a_qp_frees_the_slots_of_its_unpolled_receives(struct pair *p)
{
	bring_to(sharer_with_unpolled_receives(p), IBV_QPS_RESET);
	assert_whole_srq_is_free(p);
}

static void qp_with_an_srq_takes_no_receives_of_its_own(struct pair *p)
{
	struct ibv_recv_wr wr = { 0 }, *bad = NULL;

	displace_reason(p->a.host);
	assert_int_not_equal(ibv_post_recv(p->a.qp, &wr, &bad), 0);
	assert_reason(p->a.host, PROVIDER, "srq");
	assert_ptr_equal(bad, &wr);
	transfer(&p->b, IBV_WR_SEND, 8);
}

static void unread_limit_event_goes_with_its_srq(struct pair *p)
{
	post_empty_receives(&p->a, 2);
	assert_int_equal(set_limit(p, 2), 0);
	consume(p, 1);
	assert_true(is_readable(p->a.host->context->async_fd, PATIENCE_MS));
	assert_int_equal(destroy(p->a.host, p->a.qp), 0);
	assert_int_equal(destroy(p->a.host, p->a.srq), 0);
	assert_false(is_readable(p->a.host->context->async_fd, 0));
}

static const struct test tests[] = {
	TEST(srq_serves_every_request_that_takes_a_receive, ANY_QP, .opcodes = TAKES_RECEIVE,
	     .srq = true),
	TEST(qps_take_receives_in_the_order_of_arrival, ANY_QP, .srq = true),
	TEST(long_messages_at_once_each_get_a_receive_of_their_own, RC, .srq = true,
	     .size = 2 * MIB),
	TEST(slots_may_come_back_out_of_order, RC, .srq = true, .depth = 7),
	TEST(send_waits_for_an_empty_srq, RC, .srq = true),
	TEST(receives_are_checked_against_the_srqs_pd, RC | CONTEXTS, .srq = true),
	TEST(query_gives_what_was_granted, ONCE, .srq = true, .depth = 20, .sge = 3),
	TEST(limit_fires_once_when_fewer_receives_remain, RC, .srq = true),
	TEST(limit_of_0_disarms, ONCE, .srq = true),
	TEST(limit_over_the_size_is_refused, ONCE, .srq = true, .depth = EXACT_DEPTH),
	TEST(srq_is_resized_only_where_the_device_says_so, ONCE, .srq = true),
	TEST(qp_in_error_leaves_the_receives_to_the_others, RC, .srq = true),
	TEST(qp_in_error_reports_its_last_receive, ANY_QP | LOOPBACK, .srq = true),
	TEST(failed_receive_breaks_only_its_own_qp, RC | CONTEXTS | PROCESSES, .srq = true),
	TEST(destroying_a_qp_frees_the_slots_of_its_unpolled_receives, RC, .srq = true),
	TEST(resetting_a_qp_frees_the_slots_of_its_unpolled_receives, RC, .srq = true),
	TEST(qp_with_an_srq_takes_no_receives_of_its_own, ONCE, .srq = true),
	TEST(unread_limit_event_goes_with_its_srq, ONCE, .srq = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
