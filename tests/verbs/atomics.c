/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Compare-and-swap and fetch-and-add: values, alignment and contention. */
#include "tests/verbs/fixture/fixture.h"

static const uint64_t values[] = {
	0, 1, 0xff, UINT32_MAX, UINT64_C(1) << 32, 0x0102030405060708, INT64_MAX, UINT64_MAX,
};

static void run_atomic(struct pair *p, uint64_t compare_add, uint64_t swap)
{
	struct work work = work_for(&p->a, p->opcode, 8);

	work.wr.wr.atomic.compare_add = compare_add;
	work.wr.wr.atomic.swap = swap;
	carry_out(&p->a, &work);
}

static void add_returns_the_old_value_and_carries_through_64_bits(struct pair *p)
{
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(values); j++) {
			store_word(&p->b, 0, values[i]);
			run_atomic(p, values[j], 0x5555);
			assert_word(&p->a, 0, values[i]);
			assert_word(&p->b, 0, values[i] + values[j]);
		}
	}
}

static void swap_happens_when_the_word_is_equal(struct pair *p)
{
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		store_word(&p->b, 0, values[i]);
		run_atomic(p, values[i], 0x1122334455667788);
		assert_word(&p->a, 0, values[i]);
		assert_word(&p->b, 0, 0x1122334455667788);
	}
}

static void swap_does_not_happen_when_any_bit_differs(struct pair *p)
{
	uint64_t word = load_word(&p->b, 0);

	for (int bit = 0; bit < 64; bit++) {
		run_atomic(p, word ^ (UINT64_C(1) << bit), 0);
		assert_word(&p->a, 0, word);
		assert_word(&p->b, 0, word);
	}
}

static void result_may_go_to_any_address(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 8);

	work.sge[0].addr += 4 * KIB - 3;
	aim_at(&work, p->b.addr + p->b.size - 8, p->b.region.rkey);
	carry_out(&p->a, &work);
}

static void misaligned_word_is_an_invalid_request(struct pair *p)
{
	ignore_events(p->b.host);
	for (int offset = 1; offset < 8; offset *= 2) {
		struct work work = work_for(&p->a, p->opcode, 8);

		work.wr.wr.atomic.remote_addr += offset;
		post(&p->a, &work);
		assert_completion(&p->a, IBV_WC_REM_INV_REQ_ERR);
		assert_reason(p->a.host, DEVICE, "align|multiple of 8");
		assert_state(&p->a, IBV_QPS_ERR);
		assert_receiver_state(&p->b, IBV_QPS_ERR);
		reconnect(p);
	}
}

static void word_that_straddles_the_end_of_its_region_is_refused(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 8);

	ignore_events(p->b.host);
	aim_at(&work, p->b.addr + 8, add_region(&p->b, 0, 12, FULL_ACCESS).rkey);
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_REM_ACCESS_ERR);
}

static void result_buffer_of_under_8_bytes_is_a_length_error(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 8);

	/* The responder may have acted by the time the requester finds out. */
	work.wr.wr.atomic.compare_add = 0;
	work.sge[0].length = 4;
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_LOC_LEN_ERR);
	accept_bytes(&p->a, 0, 4);
}

enum {
	CONTENDERS = 4,
	ROUNDS = 12,
	BURST = 32
};

/* One in the test's process, one in the target's, and the others in processes of their own. */
static void add_contenders(struct pair *p, struct end **contenders)
{
	contenders[0] = &p->a;
	for (int i = 1; i < CONTENDERS; i++) {
		contenders[i] = add_end(p, i == 1 ? p->b.host : add_host(p, true, NULL));
		connect_ends(contenders[i], add_end(p, p->b.host));
	}
}

static void post_burst(struct pair *p, struct end **contenders, uint64_t base)
{
	for (int i = 0; i < BURST * CONTENDERS; i++) {
		struct end *from = contenders[i % CONTENDERS];
		struct work work = work_for(from, p->opcode, 8);
		int slot = i / CONTENDERS;

		work.sge[0].addr += slot * 8;
		aim_at(&work, p->b.addr, p->b.region.rkey);
		work.wr.wr.atomic.compare_add = is_one_of(p->opcode, ADD) ? 1 : base + slot;
		work.wr.wr.atomic.swap = base + slot + 1;
		post(from, &work);
	}
	for (int i = 0; i < CONTENDERS; i++) {
		assert_completions(contenders[i], BURST, IBV_WC_SUCCESS);
		accept_bytes(contenders[i], 0, BURST * 8);
	}
}

static void contending_adds_each_get_a_value_of_their_own(struct pair *p)
{
	enum {
		EACH_ROUND = BURST * CONTENDERS
	};
	struct end *contenders[CONTENDERS];

	add_contenders(p, contenders);
	store_word(&p->b, 0, 0);
	for (uint64_t base = 0; base < affordable(p->a.host, ROUNDS) * EACH_ROUND;
	     base += EACH_ROUND) {
		bool seen[EACH_ROUND] = { false };

		post_burst(p, contenders, base);
		for (int i = 0; i < EACH_ROUND; i++) {
			uint64_t value = load_word(contenders[i % CONTENDERS], i / CONTENDERS * 8);

			assert_in_range(value, base, base + EACH_ROUND - 1);
			assert_false(seen[value - base]);
			seen[value - base] = true;
		}
		assert_word(&p->b, 0, base + EACH_ROUND);
	}
}

/* Everyone tries to take the word from n to n + 1, for each n in turn. */
static void contending_swaps_have_one_winner(struct pair *p)
{
	struct end *contenders[CONTENDERS];

	add_contenders(p, contenders);
	store_word(&p->b, 0, 0);
	for (uint64_t base = 0; base < affordable(p->a.host, ROUNDS) * BURST; base += BURST) {
		post_burst(p, contenders, base);
		for (int slot = 0; slot < BURST; slot++) {
			int winners = 0;

			for (int i = 0; i < CONTENDERS; i++)
				winners += load_word(contenders[i], slot * 8) == base + slot;
			assert_int_equal(winners, 1);
		}
		assert_word(&p->b, 0, base + BURST);
	}
}

static const struct test tests[] = {
	TEST(add_returns_the_old_value_and_carries_through_64_bits, RC, .opcodes = ADD),
	TEST(swap_happens_when_the_word_is_equal, RC, .opcodes = SWAP),
	TEST(swap_does_not_happen_when_any_bit_differs, RC, .opcodes = SWAP),
	TEST(result_may_go_to_any_address, RC, .opcodes = ATOMICS),
	TEST(misaligned_word_is_an_invalid_request, RC, .opcodes = ATOMICS),
	TEST(word_that_straddles_the_end_of_its_region_is_refused, RC, .opcodes = ATOMICS),
	TEST(result_buffer_of_under_8_bytes_is_a_length_error, RC, .opcodes = ADD),
	TEST(contending_adds_each_get_a_value_of_their_own, RC | PROCESSES, .opcodes = ADD,
	     .depth = BURST),
	TEST(contending_swaps_have_one_winner, RC | PROCESSES, .opcodes = SWAP, .depth = BURST),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
