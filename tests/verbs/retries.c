/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Peers that are unready or mismatched. RC retries and gives up; UC drops. */
#include "tests/verbs/fixture/fixture.h"

/* Only lower bounds are checked: a busy machine can make anything take longer. */
enum {
	RNR_CODE = 19,
	RNR_US = 7680,
	TIMEOUT_CODE = 10,
	TIMEOUT_US = (4096 << TIMEOUT_CODE) / 1000,
};

static uint64_t time_to_fail(struct pair *p, enum ibv_wc_status status, const char *words)
{
	uint64_t start = now_us(), taken;

	displace_reason(p->a.host);
	post_op(&p->a, p->opcode, 64);
	assert_completion(&p->a, status);
	taken = now_us() - start;
	assert_reason(p->a.host, DEVICE, words);
	assert_state(&p->a, IBV_QPS_ERR);
	return taken;
}

static void request_waits_for_its_receive(struct pair *p)
{
	for (uint32_t length = 8; length <= p->a.size; length *= 200) {
		struct work work = work_for(&p->a, p->opcode, length);

		post(&p->a, &work);
		assert_idle(&p->a);
		post_receive(&p->b, 0, length);
		assert_done(&p->a, &work, 0);
	}
}

static void waiting_sends_are_delivered_once_each_and_in_order(struct pair *p)
{
	struct work works[8];

	for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
		works[i] = work_for(&p->a, IBV_WR_SEND_WITH_IMM, i % 2 ? 3000 : 30);
		post(&p->a, &works[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
		post_receive(&p->b, i * 4000, 4000);
		assert_done(&p->a, &works[i], i * 4000);
	}
	post_receive(&p->b, 0, 4000);
	assert_idle(&p->b);
}

static void no_receive_and_no_retries_fails_the_requester_alone(struct pair *p)
{
	p->a.attr.rnr_retry = 0;
	connect_pair(p);
	time_to_fail(p, IBV_WC_RNR_RETRY_EXC_ERR, "receive|rnr");
	assert_state(&p->b, IBV_QPS_RTS);
	/* A write's immediate comes last, so its bytes may have been placed. */
	if (p->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		accept_bytes(&p->b, 0, 64);
}

static void rnr_retries_take_the_responders_time(struct pair *p)
{
	p->a.attr.rnr_retry = 3;
	p->a.attr.min_rnr_timer = 1;
	p->b.attr.min_rnr_timer = RNR_CODE;
	connect_pair(p);
	assert_true(time_to_fail(p, IBV_WC_RNR_RETRY_EXC_ERR, "receive|rnr") >= 3 * RNR_US);
}

static void rnr_retry_of_7_is_endless(struct pair *p)
{
	p->a.attr.retry_cnt = 0;
	p->b.attr.min_rnr_timer = 1;
	connect_pair(p);
	request_waits_for_its_receive(p);
}

static void rnr_timer_of_0_is_the_longest(struct pair *p)
{
	struct ibv_wc wc;

	p->a.attr.rnr_retry = 6;
	p->b.attr.min_rnr_timer = 0;
	connect_pair(p);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_int_equal(poll_for(p->a.host, p->a.send_cq, &wc, 1, 50), 0);
}

static void assert_times_out(struct pair *p)
{
	p->a.attr.timeout = TIMEOUT_CODE;
	p->a.attr.retry_cnt = 2;
	bring_to(&p->a, IBV_QPS_RTS);
	assert_true(time_to_fail(p, IBV_WC_RETRY_EXC_ERR, ".") >= 3 * TIMEOUT_US);
}

static void peer_that_is_not_ready_times_out(struct pair *p)
{
	bring_to(&p->b, IBV_QPS_INIT);
	post_receive(&p->b, 0, 64);
	assert_times_out(p);
}

static void peer_in_the_error_state_times_out(struct pair *p)
{
	bring_to(&p->b, IBV_QPS_RTS);
	bring_to(&p->b, IBV_QPS_ERR);
	assert_times_out(p);
}

static void peer_that_was_reset_times_out(struct pair *p)
{
	bring_to(&p->b, IBV_QPS_RTS);
	bring_to(&p->b, IBV_QPS_RESET);
	assert_times_out(p);
}

static void peer_that_was_destroyed_times_out(struct pair *p)
{
	bring_to(&p->b, IBV_QPS_RTS);
	assert_int_equal(destroy(p->b.host, p->b.qp), 0);
	assert_times_out(p);
}

static void assert_never_arrives(struct pair *p)
{
	bring_to(&p->b, IBV_QPS_RTS);
	post_receive(&p->b, 0, 64);
	assert_times_out(p);
	assert_state(&p->b, IBV_QPS_RTS);
}

static void wrong_qp_number_times_out(struct pair *p)
{
	p->a.attr.dest_qp_num = 0x7ffff0;
	assert_never_arrives(p);
}

static void wrong_lid_times_out(struct pair *p)
{
	if (p->a.host->port.link_layer == IBV_LINK_LAYER_ETHERNET)
		skip_because("the port is not InfiniBand");
	p->a.attr.ah_attr.dlid = 0xbffe;
	assert_never_arrives(p);
}

static void sequence_number_ahead_of_the_peers_exhausts_the_retries(struct pair *p)
{
	p->a.attr.sq_psn = (p->b.attr.rq_psn + 100) & 0xffffff;
	p->a.attr.timeout = TIMEOUT_CODE;
	p->a.attr.retry_cnt = 2;
	connect_pair(p);
	post_receive(&p->b, 0, 64);
	time_to_fail(p, IBV_WC_RETRY_EXC_ERR, "psn");
	assert_state(&p->b, IBV_QPS_RTS);
}

static void peer_of_another_transport_times_out(struct pair *p)
{
	struct end *other;

	p->type = IBV_QPT_UC;
	other = add_end(p, p->b.host);
	introduce(&p->a, other);
	bring_to(other, IBV_QPS_RTS);
	post_receive(other, 0, 64);
	assert_times_out(p);
}

static void peer_that_gets_ready_in_time_is_reached(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 3000);

	/* 134 ms each time. The first packet may find the peer in RTR, which raises an event. */
	p->a.attr.timeout = 15;
	ignore_events(p->b.host);
	bring_to(&p->a, IBV_QPS_RTS);
	bring_to(&p->b, IBV_QPS_INIT);
	post_receive(&p->b, 0, 3000);
	post(&p->a, &work);
	assert_idle(&p->a);
	bring_to(&p->b, IBV_QPS_RTS);
	assert_done(&p->a, &work, 0);
}

static void timeout_of_0_is_endless(struct pair *p)
{
	p->a.attr.timeout = 0;
	p->a.attr.retry_cnt = 0;
	bring_to(&p->a, IBV_QPS_RTS);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_idle(&p->a);
	bring_to(&p->a, IBV_QPS_ERR);
	assert_completion(&p->a, IBV_WC_WR_FLUSH_ERR);
}

/* What fits the smaller MTU in one packet gets through. */
static void assert_mtus_clash(struct pair *p, enum ibv_mtu requester, enum ibv_mtu responder)
{
	p->a.attr.path_mtu = requester;
	p->b.attr.path_mtu = responder;
	connect_pair(p);
	ignore_events(p->b.host);
	transfer(&p->a, IBV_WR_RDMA_WRITE, 256);
	scramble(&p->a, 0, 257);
	displace_reason(p->a.host);
	post_op(&p->a, IBV_WR_RDMA_WRITE, 257);
	assert_completion(&p->a, IBV_WC_REM_INV_REQ_ERR);
	assert_reason(p->a.host, DEVICE, "mtu");
}

static void packet_over_the_responders_mtu_is_an_invalid_request(struct pair *p)
{
	assert_mtus_clash(p, IBV_MTU_1024, IBV_MTU_256);
}

static void first_packet_under_the_responders_mtu_is_an_invalid_request(struct pair *p)
{
	assert_mtus_clash(p, IBV_MTU_256, IBV_MTU_1024);
}

static void unreliable_send_with_no_receive_is_dropped(struct pair *p)
{
	struct work marker = work_for(&p->a, IBV_WR_RDMA_WRITE, 8);

	for (uint32_t length = 8; length <= p->a.size; length *= 200) {
		post_op(&p->a, IBV_WR_SEND, length);
		assert_completion(&p->a, IBV_WC_SUCCESS);
		/* Once a later write has landed, the send has met its fate. */
		carry_out(&p->a, &marker);
		assert_untouched(&p->b);
		transfer(&p->a, IBV_WR_SEND, length + 1);
	}
}

static void unreliable_request_to_nobody_succeeds(struct pair *p)
{
	assert_int_equal(destroy(p->b.host, p->b.qp), 0);
	post_op(&p->a, p->opcode, p->a.size);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_state(&p->a, IBV_QPS_RTS);
}

static void unreliable_responder_follows_any_sequence_number(struct pair *p)
{
	p->a.attr.sq_psn = (p->b.attr.rq_psn + 100) & 0xffffff;
	connect_pair(p);
	transfer(&p->a, IBV_WR_SEND, 64);
	transfer(&p->a, IBV_WR_SEND, 10000);
}

#define EACH_KIND (SEND | WRITE | READ | ADD)

static const struct test tests[] = {
	TEST(request_waits_for_its_receive, RC, .opcodes = SEND | WRITE_IMM, .size = 400 * KIB),
	TEST(waiting_sends_are_delivered_once_each_and_in_order, RC),
	TEST(no_receive_and_no_retries_fails_the_requester_alone, RC, .opcodes = TAKES_RECEIVE,
	     .unconnected = true),
	TEST(rnr_retries_take_the_responders_time, RC, .unconnected = true),
	TEST(rnr_retry_of_7_is_endless, RC, .unconnected = true),
	TEST(rnr_timer_of_0_is_the_longest, RC | CONTEXTS, .unconnected = true),
	TEST(peer_that_is_not_ready_times_out, RC, .opcodes = EACH_KIND, .unconnected = true),
	TEST(peer_in_the_error_state_times_out, RC, .opcodes = EACH_KIND, .unconnected = true),
	TEST(peer_that_was_reset_times_out, RC, .opcodes = WRITE, .unconnected = true),
	TEST(peer_that_was_destroyed_times_out, RC, .opcodes = SEND | WRITE, .unconnected = true),
	TEST(wrong_qp_number_times_out, RC, .unconnected = true),
	TEST(wrong_lid_times_out, RC, .opcodes = SEND | WRITE, .unconnected = true),
	TEST(sequence_number_ahead_of_the_peers_exhausts_the_retries, RC, .opcodes = EACH_KIND,
	     .unconnected = true),
	TEST(peer_of_another_transport_times_out, RC, .opcodes = SEND | WRITE, .unconnected = true),
	TEST(peer_that_gets_ready_in_time_is_reached, RC, .opcodes = SEND | READ,
	     .unconnected = true),
	TEST(timeout_of_0_is_endless, RC, .unconnected = true),
	TEST(packet_over_the_responders_mtu_is_an_invalid_request, RC, .unconnected = true),
	TEST(first_packet_under_the_responders_mtu_is_an_invalid_request, RC, .unconnected = true),
	TEST(unreliable_send_with_no_receive_is_dropped, UC, .size = 400 * KIB),
	TEST(unreliable_request_to_nobody_succeeds, UC, .opcodes = SEND | WRITE),
	TEST(unreliable_responder_follows_any_sequence_number, UC, .unconnected = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
