/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The order in which one QP's requests take effect and complete. */
#include "tests/verbs/fixture/fixture.h"

#define LARGE (300 * KIB)

static struct work work_between(struct pair *p, enum ibv_wr_opcode opcode, size_t here,
				size_t there, uint32_t length)
{
	struct work work = work_for(&p->a, opcode, length);

	work.sge[0].addr += here;
	aim_at(&work, p->b.addr + there, p->b.region.rkey);
	return work;
}

static void post_between(struct pair *p, enum ibv_wr_opcode opcode, size_t here, size_t there,
			 uint32_t length)
{
	struct work work = work_between(p, opcode, here, there, length);

	post(&p->a, &work);
}

static void write_has_landed_when_a_later_send_arrives(struct pair *p)
{
	for (uint32_t length = 9; length <= LARGE; length *= 8) {
		scramble(&p->a, 0, length);
		post_receive(&p->b, 0, 0);
		post_op(&p->a, IBV_WR_RDMA_WRITE, length);
		post_op(&p->a, IBV_WR_SEND, 0);
		assert_receive(&p->b, IBV_WC_SUCCESS);
		assert_copied(&p->b, 0, &p->a, 0, length);
		assert_completions(&p->a, 2, IBV_WC_SUCCESS);
	}
}

static void small_write_does_not_overtake_a_large_request(struct pair *p)
{
	post_receive(&p->b, 0, LARGE);
	post_op(&p->a, p->opcode, LARGE);
	post_between(p, IBV_WR_RDMA_WRITE, LARGE, LARGE - 8, 8);
	assert_completions(&p->a, 2, IBV_WC_SUCCESS);
	if (p->opcode == IBV_WR_SEND)
		assert_receive(&p->b, IBV_WC_SUCCESS);
	assert_copied(&p->b, 0, &p->a, 0, LARGE - 8);
	assert_copied(&p->b, LARGE - 8, &p->a, LARGE, 8);
}

static void large_write_does_not_overtake_a_small_request(struct pair *p)
{
	post_receive(&p->b, 0, 8);
	post_between(p, p->opcode, LARGE, 0, 8);
	post_op(&p->a, IBV_WR_RDMA_WRITE, LARGE);
	assert_completions(&p->a, 2, IBV_WC_SUCCESS);
	if (is_one_of(p->opcode, TAKES_RECEIVE))
		assert_receive(&p->b, IBV_WC_SUCCESS);
	assert_copied(&p->b, 0, &p->a, 0, LARGE);
}

static void request_waits_behind_a_send_that_has_no_receive(struct pair *p)
{
	struct work send = work_for(&p->a, IBV_WR_SEND, 0);
	struct work later = work_for(&p->a, p->opcode, LARGE);

	post(&p->a, &send);
	post(&p->a, &later);
	assert_idle(&p->a);
	assert_untouched(&p->a);
	assert_untouched(&p->b);
	post_receive(&p->b, 0, 0);
	assert_done(&p->a, &send, 0);
	assert_done(&p->a, &later, 0);
}

static void read_sees_an_earlier_request(struct pair *p)
{
	for (uint32_t length = 9; length <= LARGE; length *= 8) {
		scramble(&p->a, 0, length);
		if (is_one_of(p->opcode, TAKES_RECEIVE))
			post_receive(&p->b, 0, length);
		post_op(&p->a, p->opcode, length);
		post_between(p, IBV_WR_RDMA_READ, LARGE, 0, length);
		assert_completions(&p->a, 2, IBV_WC_SUCCESS);
		if (is_one_of(p->opcode, TAKES_RECEIVE))
			assert_receive(&p->b, IBV_WC_SUCCESS);
		assert_copied(&p->b, 0, &p->a, 0, length);
		assert_copied(&p->a, LARGE, &p->a, 0, length);
	}
}

static void atomic_sees_an_earlier_write_and_is_seen_by_a_later_read(struct pair *p)
{
	struct work add = work_between(p, IBV_WR_ATOMIC_FETCH_AND_ADD, LARGE, LARGE - 8, 8);
	struct work read = work_between(p, IBV_WR_RDMA_READ, LARGE + 8, LARGE - 8, 8);

	store_word(&p->a, LARGE - 8, 1000);
	add.wr.wr.atomic.compare_add = 1;
	post_op(&p->a, IBV_WR_RDMA_WRITE, LARGE);
	post(&p->a, &add);
	post(&p->a, &read);
	assert_completions(&p->a, 3, IBV_WC_SUCCESS);
	assert_copied(&p->b, 0, &p->a, 0, LARGE - 8);
	assert_word(&p->b, LARGE - 8, 1001);
	assert_word(&p->a, LARGE, 1000);
	assert_word(&p->a, LARGE + 8, 1001);
}

static void fenced_request_carries_what_an_earlier_read_fetched(struct pair *p)
{
	struct work works[] = {
		work_for(&p->a, IBV_WR_RDMA_READ, LARGE),
		work_between(p, p->opcode, LARGE - 64, LARGE, 64),
	};
	struct ibv_send_wr *bad;

	works[1].wr.send_flags |= IBV_SEND_FENCE;
	post_receive(&p->b, LARGE, 64);
	assert_int_equal(ibv_post_send(p->a.qp, chain(&p->a, works, 2), &bad), 0);
	assert_done(&p->a, &works[0], 0);
	assert_done(&p->a, &works[1], LARGE);
}

static void fenced_write_does_not_change_what_an_earlier_read_fetches(struct pair *p)
{
	struct work works[] = {
		work_for(&p->a, IBV_WR_RDMA_READ, LARGE),
		work_between(p, IBV_WR_RDMA_WRITE, LARGE, LARGE - 64, 64),
	};
	struct ibv_send_wr *bad;

	works[1].wr.send_flags |= IBV_SEND_FENCE;
	assert_int_equal(ibv_post_send(p->a.qp, chain(&p->a, works, 2), &bad), 0);
	assert_done(&p->a, &works[0], 0);
	assert_done(&p->a, &works[1], 0);
}

static void more_reads_than_may_be_outstanding_complete_in_order(struct pair *p)
{
	p->a.attr.max_rd_atomic = p->b.attr.max_dest_rd_atomic = 1;
	connect_pair(p);
	for (size_t i = 0; i < 16; i++)
		post_between(p, IBV_WR_RDMA_READ, i * 2000, i * 2000, 2000);
	assert_completions(&p->a, 16, IBV_WC_SUCCESS);
	assert_copied(&p->a, 0, &p->b, 0, 16 * 2000);
}

static void mixed_requests_complete_in_order(struct pair *p)
{
	enum {
		COUNT = 42,
		STRIDE = 40 * KIB
	};
	static const uint32_t lengths[] = { 8, STRIDE, 81, 1, 5000 };
	struct work works[COUNT];
	struct ibv_send_wr *bad;

	for (size_t i = 0; i < COUNT; i++) {
		enum ibv_wr_opcode opcode = (i * 3) % (IBV_WR_ATOMIC_FETCH_AND_ADD + 1);

		works[i] = work_between(p, opcode, i * STRIDE, i * STRIDE,
					lengths[i % ARRAY_SIZE(lengths)]);
		if (is_one_of(opcode, TAKES_RECEIVE))
			post_receive(&p->b, i * STRIDE, STRIDE);
	}
	assert_int_equal(ibv_post_send(p->a.qp, chain(&p->a, works, COUNT), &bad), 0);
	for (size_t i = 0; i < COUNT; i++)
		assert_done(&p->a, &works[i], i * STRIDE);
}

static void both_sides_may_send_much_at_once(struct pair *p)
{
	size_t half = p->a.size / 2;
	struct work out = work_for(&p->a, p->opcode, half), back = work_for(&p->b, p->opcode, half);

	aim_at(&out, p->b.addr + half, p->b.region.rkey);
	aim_at(&back, p->a.addr + half, p->a.region.rkey);
	post_receive(&p->a, half, half);
	post_receive(&p->b, half, half);
	post(&p->b, &back);
	post(&p->a, &out);
	assert_done(&p->a, &out, half);
	assert_done(&p->b, &back, half);
}

/* MPI and ib_write_lat spin on the last byte, and then trust the rest. */
static void last_byte_of_a_write_lands_last(struct pair *p)
{
	for (uint32_t length = 2; length <= LARGE; length = length * 3 + 1) {
		uint8_t *last = &p->a.bytes[length - 1];
		uint64_t start = now_us();

		scramble(&p->b, 0, length);
		*last = ~p->b.bytes[length - 1];
		post_op(&p->b, IBV_WR_RDMA_WRITE, length);
		while (__atomic_load_n(last, __ATOMIC_ACQUIRE) != p->b.bytes[length - 1])
			assert_true(now_us() - start < PATIENCE_MS * 1000);
		assert_copied(&p->a, 0, &p->b, 0, length);
		assert_completion(&p->b, IBV_WC_SUCCESS);
	}
}

static void stalled_qp_does_not_hold_up_another(struct pair *p)
{
	struct work stalled = work_for(&p->a, IBV_WR_SEND, LARGE);
	struct end *other = add_end(p, p->a.host);

	connect_ends(other, add_end(p, p->b.host));
	post(&p->a, &stalled);
	transfer(other, IBV_WR_SEND, LARGE);
	transfer(other, IBV_WR_RDMA_READ, LARGE);
	post_receive(&p->b, 0, LARGE);
	assert_done(&p->a, &stalled, 0);
}

static const struct test tests[] = {
	TEST(write_has_landed_when_a_later_send_arrives, CONNECTED, .size = LARGE),
	TEST(small_write_does_not_overtake_a_large_request, RC, .opcodes = SEND | WRITE,
	     .size = LARGE + KIB),
	TEST(large_write_does_not_overtake_a_small_request, RC, .opcodes = SEND | WRITES,
	     .size = LARGE + KIB),
	TEST(request_waits_behind_a_send_that_has_no_receive, RC, .opcodes = WRITE | READ | ADD,
	     .size = LARGE),
	TEST(read_sees_an_earlier_request, RC, .opcodes = SEND | WRITES, .size = 2 * LARGE),
	TEST(atomic_sees_an_earlier_write_and_is_seen_by_a_later_read, RC, .opcodes = ADD,
	     .size = LARGE + KIB),
	TEST(fenced_request_carries_what_an_earlier_read_fetched, RC, .opcodes = SEND | WRITE,
	     .size = LARGE + KIB),
	TEST(fenced_write_does_not_change_what_an_earlier_read_fetches, RC, .size = LARGE + KIB),
	TEST(more_reads_than_may_be_outstanding_complete_in_order, RC, .unconnected = true),
	TEST(mixed_requests_complete_in_order, RC, .depth = 64, .size = 2 * MIB),
	TEST(both_sides_may_send_much_at_once, RC, .opcodes = SEND | WRITE | READ, .size = 4 * MIB),
	TEST(last_byte_of_a_write_lands_last, CONNECTED | PROCESSES, .size = LARGE),
	TEST(stalled_qp_does_not_hold_up_another, RC, .size = LARGE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
