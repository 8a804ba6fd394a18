/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keys, bounds, domains and access rights: the status on each side, and no byte changed. */
#include "tests/verbs/fixture/fixture.h"

enum {
	LENGTH = 64,
	START = 4096,
	SPAN = 8192
};

static uint32_t stale_key(struct end *end)
{
	struct region region = add_region(end, 0, end->size, FULL_ACCESS);

	assert_int_equal(destroy(end->host, region.mr), 0);
	return region.rkey;
}

static struct region foreign_region(struct end *end)
{
	return add_region_at(end, add_pd(end->host), 0, end->size, end->addr, FULL_ACCESS);
}

static int right_for(enum ibv_wr_opcode opcode)
{
	if (is_one_of(opcode, ATOMICS))
		return IBV_ACCESS_REMOTE_ATOMIC;
	return opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
}

/* A reliable connection breaks. An unreliable one drops the request and goes on. */
static void assert_responder_refuses(struct pair *p, struct work *work, enum ibv_wc_status status,
				     const char *words)
{
	struct work next = work_for(&p->a, IBV_WR_SEND, 0);

	displace_reason(p->a.host);
	if (is_reliable(p->type)) {
		ignore_events(p->b.host);
		post(&p->a, work);
		assert_completion(&p->a, status);
		assert_reason(p->a.host, DEVICE, words);
		assert_state(&p->a, IBV_QPS_ERR);
		assert_receiver_state(&p->b, IBV_QPS_ERR);
		reconnect(p);
	} else {
		post_receive(&p->b, 0, 0);
		post(&p->a, work);
		assert_completion(&p->a, IBV_WC_SUCCESS);
		post(&p->a, &next);
		assert_done(&p->a, &next, 0);
	}
	assert_untouched(&p->a);
	assert_untouched(&p->b);
}

static void assert_no_access(struct pair *p, uint64_t addr, uint32_t length, uint32_t rkey,
			     const char *words)
{
	struct work work = work_for(&p->a, p->opcode, length);

	aim_at(&work, addr, rkey);
	assert_responder_refuses(p, &work, IBV_WC_REM_ACCESS_ERR, words);
}

static void unknown_rkey_gives_no_access(struct pair *p)
{
	assert_no_access(p, p->b.addr, LENGTH, p->b.region.rkey ^ 0x5a5a5a00, "key");
	assert_no_access(p, p->b.addr, LENGTH, 0, "key");
	assert_no_access(p, p->b.addr, LENGTH, UINT32_MAX, "key");
	transfer(&p->a, p->opcode, LENGTH);
}

static void rkey_that_is_one_bit_off_gives_no_access(struct pair *p)
{
	for (int bit = 0; bit < 32; bit += 7)
		if ((p->b.region.rkey ^ 1U << bit) != p->a.region.rkey)
			assert_no_access(p, p->b.addr, LENGTH, p->b.region.rkey ^ 1U << bit, "key");
}

static void rkey_dies_with_its_region(struct pair *p)
{
	struct region region = add_region(&p->b, 0, p->b.size, FULL_ACCESS);
	struct work work = work_for(&p->a, p->opcode, p->a.size);

	/* Use it first, in case anything remembers. */
	aim_at(&work, p->b.addr, region.rkey);
	carry_out(&p->a, &work);
	assert_int_equal(destroy(p->b.host, region.mr), 0);
	scramble(&p->a, 0, p->a.size);
	assert_no_access(p, p->b.addr, p->a.size, region.rkey, "key");
}

static void rkey_of_another_pd_gives_no_access(struct pair *p)
{
	assert_no_access(p, p->b.addr, LENGTH, foreign_region(&p->b).rkey, "pd|domain");
}

static void rkey_gives_only_the_rights_of_its_region(struct pair *p)
{
	int right = right_for(p->opcode);
	struct work work = work_for(&p->a, p->opcode, LENGTH);

	assert_no_access(p, p->b.addr, LENGTH,
			 add_region(&p->b, 0, SPAN, FULL_ACCESS & ~right).rkey,
			 "access|allow|permi|right");
	aim_at(&work, p->b.addr, add_region(&p->b, 0, SPAN, IBV_ACCESS_LOCAL_WRITE | right).rkey);
	carry_out(&p->a, &work);
}

static void rkey_gives_only_the_range_of_its_region(struct pair *p)
{
	static const char words[] = "range|bound|outside|past|beyond|region";
	uint32_t rkey = add_region(&p->b, START, SPAN, FULL_ACCESS).rkey;
	uint64_t start = p->b.addr + START;
	struct work work = work_for(&p->a, p->opcode, SPAN);

	assert_no_access(p, start - 8, LENGTH, rkey, words);
	assert_no_access(p, start + SPAN, LENGTH, rkey, words);
	assert_no_access(p, UINT64_MAX - 7, LENGTH, rkey, words);
	assert_no_access(p, start + (UINT64_C(1) << 32), LENGTH, rkey, words);
	if (!is_one_of(p->opcode, ATOMICS)) {
		assert_no_access(p, start - 1, LENGTH, rkey, words);
		assert_no_access(p, start + SPAN - LENGTH + 1, LENGTH, rkey, words);
	}
	aim_at(&work, start, rkey);
	carry_out(&p->a, &work);
}

static void long_request_that_ends_past_its_region_changes_nothing(struct pair *p)
{
	assert_no_access(p, p->b.addr + 1, p->b.size, p->b.region.rkey, ".");
}

static void qp_gives_only_the_rights_in_its_access_flags(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, LENGTH);
	struct end responder = receiving_side(&p->b);

	p->b.attr.qp_access_flags &= ~right_for(p->opcode);
	connect_pair(p);
	assert_responder_refuses(p, &work, IBV_WC_REM_INV_REQ_ERR, "access|allow|permi|enable");

	p->b.attr.qp_access_flags = right_for(p->opcode);
	assert_int_equal(modify_qp(&responder, &p->b.attr, IBV_QP_ACCESS_FLAGS), 0);
	transfer(&p->a, p->opcode, LENGTH);
}

static void qp_with_no_responder_resources_serves_no_reads_or_atomics(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, LENGTH);

	p->b.attr.max_dest_rd_atomic = 0;
	connect_pair(p);
	assert_responder_refuses(p, &work, IBV_WC_REM_INV_REQ_ERR, ".");
	transfer(&p->a, IBV_WR_RDMA_WRITE, LENGTH);
}

static void write_with_immediate_and_a_bad_rkey_fails_its_receive(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE_WITH_IMM, LENGTH);

	aim_at(&work, p->b.addr, stale_key(&p->b));
	post_receives(&p->b, 2, LENGTH);
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_REM_ACCESS_ERR);
	assert_receive(&p->b, IBV_WC_LOC_ACCESS_ERR);
	/* An SRQ keeps the rest. */
	if (!p->b.srq)
		assert_receive(&p->b, IBV_WC_WR_FLUSH_ERR);
}

/* The responder never hears of it. Only a reliable QP loses its receive queue too. */
static void assert_requester_refuses(struct pair *p, struct work *work, const char *words)
{
	/* A read or an atomic fails only when the answer comes, so it must be one that does
	 * nothing. */
	if (is_one_of(p->opcode, ATOMICS))
		work->wr.wr.atomic.compare_add = work->wr.wr.atomic.swap = 0;
	post_receive(&p->b, 0, 2 * SPAN);
	displace_reason(p->a.host);
	post(&p->a, work);
	assert_completion(&p->a, IBV_WC_LOC_PROT_ERR);
	assert_reason(p->a.host, DEVICE, words);
	assert_state(&p->a, is_reliable(p->type) ? IBV_QPS_ERR : IBV_QPS_SQE);
	assert_state(&p->b, IBV_QPS_RTS);
	assert_cqs_empty(&p->b);
	assert_untouched(&p->a);
	assert_untouched(&p->b);
	reconnect(p);
}

static void assert_no_local_access(struct pair *p, uint64_t addr, uint32_t lkey, const char *words)
{
	struct work work = work_for(&p->a, p->opcode, LENGTH);

	work.sge[0].addr = addr;
	work.sge[0].lkey = lkey;
	assert_requester_refuses(p, &work, words);
}

static void unknown_lkey_is_a_protection_error(struct pair *p)
{
	assert_no_local_access(p, p->a.addr, p->a.region.lkey ^ 0x5a5a5a00, "key");
	assert_no_local_access(p, p->a.addr, stale_key(&p->a), "key");
	transfer(&p->a, p->opcode, LENGTH);
}

static void lkey_of_another_pd_is_a_protection_error(struct pair *p)
{
	assert_no_local_access(p, p->a.addr, foreign_region(&p->a).lkey, "pd|domain");
}

static void entry_outside_its_region_is_a_protection_error(struct pair *p)
{
	uint32_t lkey = add_region(&p->a, START, SPAN, FULL_ACCESS).lkey;

	assert_no_local_access(p, p->a.addr + START - 1, lkey, ".");
	assert_no_local_access(p, p->a.addr + START + SPAN - 7, lkey, ".");
	assert_no_local_access(p, UINT64_MAX - 3, lkey, ".");
}

static void bad_last_entry_keeps_the_whole_packet_back(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, LENGTH);

	work.wr.num_sge = 2;
	work.sge[1] = sge_at(&p->a, START, LENGTH);
	work.sge[1].lkey = stale_key(&p->a);
	assert_requester_refuses(p, &work, "key");
}

static void result_needs_a_writable_region(struct pair *p)
{
	assert_no_local_access(p, p->a.addr, add_region(&p->a, 0, SPAN, 0).lkey, "writ");
}

static void source_needs_no_rights(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, LENGTH);

	work.sge[0].lkey = add_region(&p->a, 0, SPAN, 0).lkey;
	carry_out(&p->a, &work);
}

static void message_over_the_ports_limit_is_a_length_error(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 0);
	uint64_t each = p->a.host->port.max_msg_sz / p->options.sge + 1;

	if (each > p->a.size)
		skip_because("the port's largest message is over 1 GiB");
	for (; work.wr.num_sge <= (int)p->options.sge; work.wr.num_sge++)
		work.sge[work.wr.num_sge - 1] = sge_at(&p->a, 0, each);
	work.wr.num_sge--;
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_LOC_LEN_ERR);
}

static void assert_receive_fails(struct pair *p, const struct ibv_sge *sge, uint32_t length,
				 enum ibv_wc_status here, enum ibv_wc_status there)
{
	post_scatter(&p->b, sge, sge ? 1 : 0);
	displace_reason(p->b.host);
	post_op(&p->a, IBV_WR_SEND, length);
	assert_receive(&p->b, here);
	assert_reason(p->b.host, DEVICE, ".");
	assert_completion(&p->a, is_reliable(p->type) ? there : IBV_WC_SUCCESS);
	assert_state(&p->a, is_reliable(p->type) ? IBV_QPS_ERR : IBV_QPS_RTS);
	if (is_reliable(p->type))
		assert_receiver_state(&p->b, IBV_QPS_ERR);
	reconnect(p);
}

static void receive_into_a_bad_region_fails_on_both_sides(struct pair *p)
{
	uint32_t lkeys[] = {
		foreign_region(&p->b).lkey,
		add_region(&p->b, 0, SPAN, IBV_ACCESS_REMOTE_READ).lkey,
		add_region(&p->b, START, SPAN, FULL_ACCESS).lkey,
		0,
	};

	lkeys[3] = stale_key(&p->b);
	for (size_t i = 0; i < ARRAY_SIZE(lkeys); i++) {
		struct ibv_sge sge = { p->b.addr, 200, lkeys[i] };

		assert_receive_fails(p, &sge, LENGTH, IBV_WC_LOC_PROT_ERR, IBV_WC_REM_OP_ERR);
		assert_untouched(&p->b);
	}
}

static void receive_that_is_too_short_fails_on_both_sides(struct pair *p)
{
	assert_receive_fails(p, NULL, 1, IBV_WC_LOC_LEN_ERR, IBV_WC_REM_INV_REQ_ERR);
	for (uint32_t length = 2; length < p->a.size; length *= 20) {
		struct ibv_sge sge = sge_at(&p->b, 0, length - 1);

		assert_receive_fails(p, &sge, length, IBV_WC_LOC_LEN_ERR, IBV_WC_REM_INV_REQ_ERR);
		/* Packets that fit may have been placed. */
		accept_bytes(&p->b, 0, sge.length);
		assert_untouched(&p->b);
	}
}

#define REMOTE (WRITE | READ | ATOMICS)

static const struct test tests[] = {
	TEST(unknown_rkey_gives_no_access, CONNECTED, .opcodes = REMOTE),
	TEST(unknown_rkey_gives_no_access, UC, .opcodes = WRITE_IMM),
	TEST(rkey_that_is_one_bit_off_gives_no_access, RC, .opcodes = WRITE),
	TEST(rkey_dies_with_its_region, CONNECTED, .opcodes = REMOTE, .size = 128 * KIB),
	TEST(rkey_of_another_pd_gives_no_access, CONNECTED, .opcodes = REMOTE),
	TEST(rkey_gives_only_the_rights_of_its_region, CONNECTED, .opcodes = REMOTE),
	TEST(rkey_gives_only_the_range_of_its_region, CONNECTED, .opcodes = REMOTE),
	TEST(long_request_that_ends_past_its_region_changes_nothing, CONNECTED,
	     .opcodes = WRITE | READ, .size = 1200 * KIB),
	TEST(qp_gives_only_the_rights_in_its_access_flags, CONNECTED, .opcodes = REMOTE,
	     .unconnected = true),
	TEST(qp_with_no_responder_resources_serves_no_reads_or_atomics, RC, .opcodes = READ | ADD,
	     .unconnected = true),
	TEST(write_with_immediate_and_a_bad_rkey_fails_its_receive, RC),
	TEST(unknown_lkey_is_a_protection_error, ANY_QP, .opcodes = SEND | WRITE | READ | ADD),
	TEST(lkey_of_another_pd_is_a_protection_error, ANY_QP, .opcodes = SEND | WRITE | READ),
	TEST(entry_outside_its_region_is_a_protection_error, RC,
	     .opcodes = SEND | WRITE | READ | ADD),
	TEST(bad_last_entry_keeps_the_whole_packet_back, RC, .opcodes = SEND | WRITE, .sge = 2),
	TEST(result_needs_a_writable_region, RC, .opcodes = READ | ATOMICS),
	TEST(source_needs_no_rights, ANY_QP | CONTEXTS, .opcodes = SEND | WRITE),
	TEST(message_over_the_ports_limit_is_a_length_error, ONCE, .sge = 31, .size = 34 * MIB),
	TEST(receive_into_a_bad_region_fails_on_both_sides, ANY_QP),
	TEST(receive_that_is_too_short_fails_on_both_sides, CONNECTED, .size = 400 * KIB),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
