/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Resizing CQs whose rings have wrapped, moderating their events, and their timestamps. */
#include "tests/features/features.h"

/*
 * Leaves @count more receive completions in end a's CQ. A responder answers a moment before it
 * completes, so a write follows, whose answer comes after them all.
 */
static void fill(struct pair *p, int count)
{
	post_receives(&p->a, count, 0);
	for (int i = 0; i < count; i++)
		post_op(&p->b, IBV_WR_SEND, 0);
	post_op(&p->b, IBV_WR_RDMA_WRITE, 0);
	assert_completions(&p->b, count + 1, IBV_WC_SUCCESS);
}

static void resize(struct ibv_cq *cq, int size)
{
	assert_int_equal(ibv_resize_cq(cq, size), 0);
	assert_in_range(cq->cqe, size, 2 * size);
}

/* A ring of 16 holds 12 at each place, on even and odd laps. It grows, and shrinks back. */
static void wrapped_completions_survive_wherever_they_lie(struct pair *p)
{
	static const int sizes[] = { 31, 63, 1023 };

	for (size_t round = 0; round < 64; round++) {
		fill(p, 12);
		resize(p->a.recv_cq, sizes[round % ARRAY_SIZE(sizes)]);
		fill(p, 2);
		assert_receives(&p->a, 5, IBV_WC_SUCCESS);
		resize(p->a.recv_cq, 15);
		fill(p, 3);
		assert_receives(&p->a, 12, IBV_WC_SUCCESS);
		assert_cqs_empty(&p->a);
	}
}

static void full_ring_grows(struct pair *p)
{
	for (int round = 0; round < 17; round++) {
		resize(p->a.recv_cq, 15);
		fill(p, 15);
		resize(p->a.recv_cq, 31);
		fill(p, 16);
		assert_receives(&p->a, 31, IBV_WC_SUCCESS);
	}
}

static void ring_shrinks_to_just_what_is_unpolled_and_no_further(struct pair *p)
{
	resize(p->a.recv_cq, 63);
	fill(p, 16);
	assert_refused(p->a.host, ibv_resize_cq(p->a.recv_cq, 15), EINVAL, PROVIDER, "16 unpolled");
	assert_int_equal(p->a.recv_cq->cqe, 63);
	assert_receive(&p->a, IBV_WC_SUCCESS);
	resize(p->a.recv_cq, 15);
	assert_receives(&p->a, 15, IBV_WC_SUCCESS);
	transfer(&p->b, IBV_WR_SEND, 100);
}

static void resizing_under_traffic_loses_nothing(struct pair *p)
{
	for (int round = 0; round < 40; round++) {
		for (int i = 0; i < 20; i++)
			post_op(&p->b, IBV_WR_SEND, 0);
		for (int i = 0; i < 4; i++) {
			post_receives(&p->a, 5, 0);
			resize(p->a.recv_cq, i % 2 ? 31 : 255);
		}
		assert_receives(&p->a, 20, IBV_WC_SUCCESS);
		assert_completions(&p->b, 20, IBV_WC_SUCCESS);
	}
}

static void take_event(struct end *end)
{
	struct ibv_cq *cq;
	void *context;

	assert_true(is_readable(end->channel->fd, PATIENCE_MS));
	assert_int_equal(ibv_get_cq_event(end->channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
	assert_ptr_equal(cq, end->recv_cq);
}

static void resizing_neither_fires_nor_disarms_a_cq(struct pair *p)
{
	for (int round = 0; round < 5; round++) {
		assert_int_equal(ibv_req_notify_cq(p->a.recv_cq, 0), 0);
		resize(p->a.recv_cq, round % 2 ? 15 : 100);
		assert_false(is_readable(p->a.channel->fd, SETTLE_MS));
		fill(p, 1);
		take_event(&p->a);
		assert_receive(&p->a, IBV_WC_SUCCESS);
	}
}

static void resized_cq_overflows_at_its_new_size(struct pair *p)
{
	resize(p->a.send_cq, 3);
	for (int i = 0; i < 8; i++)
		post_op(&p->a, IBV_WR_RDMA_WRITE, 0);
	assert_event(p->a.host, IBV_EVENT_CQ_ERR, p->a.send_cq);
	ignore_events(p->a.host);
	p->a.send_cq = NULL;
}

static int moderate(struct ibv_cq *cq, uint16_t count, uint16_t period_us)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { count, period_us } };

	return ibv_modify_cq(cq, &attr);
}

/* The microseconds from before the first of @count messages until after the CQ's event. */
static uint64_t time_event(struct pair *p, int count)
{
	uint64_t start = now_us(), waited;

	assert_int_equal(ibv_req_notify_cq(p->a.recv_cq, 0), 0);
	fill(p, count);
	take_event(&p->a);
	waited = now_us() - start;
	assert_receives(&p->a, count, IBV_WC_SUCCESS);
	return waited;
}

static void moderated_event_waits_for_its_period(struct pair *p)
{
	struct ibv_cq_moderation_caps caps = query_ex(p->a.host).cq_mod_caps;

	assert_true(caps.max_cq_count >= 8 && caps.max_cq_period >= 20000);
	assert_int_equal(moderate(p->a.recv_cq, 8, 20000), 0);
	assert_true(time_event(p, 1) >= 20000);
	assert_true(time_event(p, 7) >= 20000);
}

/* However slow the machine, one try of many sees the event before the longest period is over. */
static void assert_event_is_not_held(struct pair *p, int count)
{
	uint64_t start = now_us();

	while (time_event(p, count) >= UINT16_MAX)
		assert_true(keep_waiting(start, PATIENCE_MS));
}

static void moderated_event_comes_when_its_count_is_reached(struct pair *p)
{
	assert_int_equal(moderate(p->a.recv_cq, 8, UINT16_MAX), 0);
	assert_event_is_not_held(p, 8);
	assert_int_equal(moderate(p->a.recv_cq, 0, 0), 0);
	assert_event_is_not_held(p, 1);
}

static void unknown_cq_attribute_is_refused(struct pair *p)
{
	struct ibv_modify_cq_attr attr = { .attr_mask = IBV_CQ_ATTR_RESERVED };

	assert_refused(p->a.host, ibv_modify_cq(p->a.recv_cq, &attr), EINVAL, LIBRARY, "mask");
}

static uint64_t read_clock(const struct host *host)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	assert_int_equal(ibv_query_rt_values_ex(host->context, &values), 0);
	assert_int_equal(values.comp_mask, IBV_VALUES_MASK_RAW_CLOCK);
	return values.raw_clock.tv_sec * UINT64_C(1000000000) + values.raw_clock.tv_nsec;
}

static void clock_runs_at_the_rate_that_the_device_reports(struct pair *p)
{
	uint64_t khz = query_ex(p->a.host).hca_core_clock, times[4], first, ticks;

	times[0] = now_us();
	first = read_clock(p->a.host);
	times[1] = now_us();
	settle();
	times[2] = now_us();
	ticks = read_clock(p->a.host) - first;
	times[3] = now_us();
	if (!khz)
		fail_because("hca_core_clock is 0");
	assert_in_range(ticks * 1000 / khz, (times[2] - times[1]) * 99 / 100,
			(times[3] - times[0]) * 101 / 100);
}

static uint64_t next_timestamp(struct ibv_cq_ex *cq)
{
	struct ibv_poll_cq_attr attr = { 0 };
	uint64_t start = now_us(), stamp;
	enum ibv_wc_status status;

	while (ibv_start_poll(cq, &attr))
		assert_true(keep_waiting(start, PATIENCE_MS));
	status = cq->status;
	stamp = ibv_wc_read_completion_ts(cq);
	ibv_end_poll(cq);
	assert_int_equal(status, IBV_WC_SUCCESS);
	return stamp;
}

static void timestamp_lies_between_two_readings_of_the_clock(struct pair *p)
{
	struct host *host = p->a.host;
	uint64_t mask = query_ex(host).completion_timestamp_mask;
	struct ibv_cq_init_attr_ex init = { .cqe = 15,
					    .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP };
	struct ibv_cq_ex *cq = own(host, KIND_CQ, ibv_create_cq_ex(host->context, &init));
	struct end like = { .host = host,
			    .send_cq = ibv_cq_ex_to_cq(cq),
			    .recv_cq = ibv_cq_ex_to_cq(cq) };
	struct end *end = add_sibling(p, &like, SHARE_CQS);

	assert_int_equal(mask, (UINT64_C(1) << 48) - 1);
	connect_ends(end, &p->b);
	for (int i = 0; i < 40; i++) {
		struct end *from = i % 2 ? end : &p->b;
		uint64_t before = read_clock(host), stamp;

		if (i == 20)
			resize(like.send_cq, 100);
		post_receive(from->peer, 0, 0);
		post_op(from, IBV_WR_SEND, 0);
		stamp = next_timestamp(cq);
		assert_true(((stamp - before) & mask) <= ((read_clock(host) - before) & mask));
		(i % 2 ? assert_receive : assert_completion)(&p->b, IBV_WC_SUCCESS);
	}
	accept_bytes(end, 0, header_size(end));
	accept_bytes(&p->b, 0, header_size(end));
}

static void timestamps_exclude_the_fields_that_they_lie_over(struct pair *p)
{
	static const uint64_t fields[] = { IBV_WC_EX_WITH_SLID, IBV_WC_EX_WITH_SL };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		struct ibv_cq_init_attr_ex init = {
			.cqe = 15,
			.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | fields[i],
		};

		assert_not_made(p->a.host, ibv_create_cq_ex(p->a.host->context, &init), ENOTSUP,
				PROVIDER, "timestamp");
	}
}

static const struct test tests[] = {
	TEST(wrapped_completions_survive_wherever_they_lie, RELIABLE | LOOPBACK, .depth = 32,
	     .cqe = 15),
	TEST(wrapped_completions_survive_wherever_they_lie, RC | CONTEXTS, .depth = 32, .cqe = 15,
	     .srq = true),
	TEST(full_ring_grows, ONCE, .depth = 32),
	TEST(ring_shrinks_to_just_what_is_unpolled_and_no_further, ONCE, .depth = 32),
	TEST(resizing_under_traffic_loses_nothing, RC | PROCESSES, .depth = 32),
	TEST(resizing_neither_fires_nor_disarms_a_cq, RC | PROCESSES, .channel = true),
	TEST(resized_cq_overflows_at_its_new_size, ONCE),
	TEST(moderated_event_waits_for_its_period, RC | LOOPBACK | PROCESSES, .channel = true),
	TEST(moderated_event_comes_when_its_count_is_reached, RC | PROCESSES, .channel = true),
	TEST(unknown_cq_attribute_is_refused, ONCE),
	TEST(clock_runs_at_the_rate_that_the_device_reports, ONCE),
	TEST(timestamp_lies_between_two_readings_of_the_clock, RC | UD | XRC | PROCESSES,
	     .unconnected = true),
	TEST(timestamps_exclude_the_fields_that_they_lie_over, ONCE),
};

const struct group cq_group = GROUP("cqs", tests);
