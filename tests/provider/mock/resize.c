/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Resizing a CQ keeps every completion, in order, whatever happens on the way. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "tests/provider/mock/fixture.h"
#include "tests/provider/mock/supply.h"

static struct qp *qp;
static uint32_t made, taken;

static void start(void)
{
	qp = ready_qp(IBV_QPT_RC, (struct ibv_qp_cap){ .max_recv_wr = 256 });
	made = taken = 0;
}

static void arrive(uint32_t count)
{
	for (; count; count--, made++) {
		assert_int_equal(try_receive(qp, made), 0);
		produce((struct cqe){
			.qpn = qp->ibv->qp_num, .length = made, .opcode = CQE_RECEIVED });
	}
}

static void take(uint32_t count)
{
	for (; count; count--, taken++) {
		struct ibv_wc wc = poll_one();

		assert_int_equal(wc.wr_id, taken);
		assert_int_equal(wc.byte_len, taken);
	}
}

static void assert_drains(void)
{
	take(made - taken);
	assert_cq_empty();
	assert_words(card.cq.ring.record, card.cq.produced);
}

static void resize(int cqe)
{
	assert_int_equal(provider.resize_cq(card.cq.ibv, cqe), 0);
	assert_int_equal(card.cq.ibv->cqe, pow2_up(cqe + 1) - 1);
}

/* Leaves 20 unpolled entries across the end of the ring of 64. */
static void start_wrapped(void)
{
	start();
	arrive(54);
	take(54);
	arrive(20);
}

static void wrapped_completions_survive_growing_and_shrinking(void **state)
{
	static const int sizes[] = { 200, 31, 127, 40, 31, 63 };

	for (uint32_t size = 32; size <= 64; size *= 2) {
		mock.context_reply.cqe_size = size;
		reopen();
		start();
		/* The lengths are prime to the rings', so that every kind of wrap occurs. */
		for (uint32_t round = 0; round < 150; round++) {
			arrive(round % 29);
			resize(sizes[round % ARRAY_SIZE(sizes)]);
			arrive(round % 3);
			assert_drains();
		}
	}
}

static void size_below_what_is_unpolled_is_refused(void **state)
{
	start_wrapped();
	assert_int_equal(provider.resize_cq(card.cq.ibv, 15), EINVAL);
	assert_reason("20 unpolled");
	assert_int_equal(provider.resize_cq(card.cq.ibv, 0x400000), EINVAL);
	take(5);
	resize(15);
	assert_drains();
}

static void same_size_sends_no_command(void **state)
{
	start_wrapped();
	mock.fail_next = EIO;
	resize(40);
	mock.fail_next = 0;
	assert_drains();
}

static void refused_command_changes_nothing(void **state)
{
	start_wrapped();
	mock.fail_next = EIO;
	assert_int_equal(provider.resize_cq(card.cq.ibv, 100), EIO);
	assert_int_equal(card.cq.ibv->cqe, 63);
	arrive(30);
	assert_drains();
}

static void moderation_reaches_the_driver(void **state)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { 16, 50 } };

	assert_int_equal(provider.modify_cq(card.cq.ibv, &attr), 0);
	assert_memory_equal(&mock.moderation, &attr.moderate, sizeof(attr.moderate));
}

static void new_ring_may_have_the_old_ones_map_offset(void **state)
{
	mock.extended = true;
	reopen();
	mock.reused_offset = card.cq.ring.base - mock.file;
	start_wrapped();
	resize(100);
	arrive(70);
	take(50);
	resize(63);
	arrive(9);
	assert_drains();
}

static void no_failed_allocation_or_mapping_loses_a_completion(void **state)
{
	bool reached = true;

	for (unsigned int step = 1; reached; step++) {
		int error;

		reopen();
		start_wrapped();
		supply.until_failure = step;
		error = provider.resize_cq(card.cq.ibv, 100);
		reached = !supply.until_failure;
		supply.until_failure = 0;
		assert_true(!error || error == ENOMEM);
		arrive(30);
		assert_drains();
	}
}

static void start_between_rings(void)
{
	mock.extended = true;
	reopen();
	start_wrapped();
	supply.no_mappings = true;
	assert_int_equal(provider.resize_cq(card.cq.ibv, 100), ENOMEM);
}

static void ring_that_will_not_map_is_tried_again_by_each_poll(void **state)
{
	struct ibv_wc wc[32];

	start_between_rings();
	arrive(30);
	take(5);
	assert_int_equal(provider.poll_cq(card.cq.ibv, ARRAY_SIZE(wc), wc), 15);
	taken += 15;
	assert_int_equal(provider.poll_cq(card.cq.ibv, 1, wc), -ENOMEM);
	assert_reason("cannot map");
	assert_int_equal(provider.resize_cq(card.cq.ibv, 300), ENOMEM);
	supply.no_mappings = false;
	assert_drains();
}

static void reset_between_rings_cleans_both(void **state)
{
	start_between_rings();
	arrive(30);
	supply.no_mappings = false;
	move_qp(qp, IBV_QPS_RESET);
	assert_cq_empty();
}

static void queue_stays_while_its_completions_are_out_of_reach(void **state)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };

	start_between_rings();
	arrive(30);
	assert_int_equal(provider.modify_qp(qp->ibv, &attr, IBV_QP_STATE), ENOMEM);
	assert_int_equal(provider.destroy_qp(qp->ibv), ENOMEM);
	assert_reason("cannot map");
	supply.no_mappings = false;
	assert_drains();
}

static void spoil_revision(void *reply)
{
	((struct extended_resize_cq_resp *)reply)->buffer.revision = 9;
}

static void inconsistent_reply_leaves_the_old_completions(void **state)
{
	struct ibv_wc wc;

	mock.extended = true;
	reopen();
	start_wrapped();
	mock.tamper = spoil_revision;
	assert_int_equal(provider.resize_cq(card.cq.ibv, 100), EPROTO);
	take(20);
	assert_int_equal(provider.poll_cq(card.cq.ibv, 1, &wc), -EPROTO);
	assert_reason("revision 9");
}

static void arrive_and_switch(uint8_t *base, uint32_t count)
{
	arrive(30);
	switch_ring(base, count);
}

static void late_arrivals_beyond_the_new_size_stay_in_the_old_ring(void **state)
{
	start_wrapped();
	mock.switch_ring = arrive_and_switch;
	resize(31);
	assert_int_equal(provider.resize_cq(card.cq.ibv, 100), EBUSY);
	take(30);
	arrive(5);
	assert_drains();
}

static void extended_poll_goes_from_ring_to_ring(void **state)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 63 };
	struct ibv_cq_ex *cq;

	assert_int_equal(provider.destroy_cq(card.cq.ibv), 0);
	cq = provider.create_cq_ex(card.context, &attr);
	adopt_cq(ibv_cq_ex_to_cq(cq));
	start_wrapped();
	mock.switch_ring = arrive_and_switch;
	resize(31);
	assert_int_equal(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }), 0);
	do
		assert_int_equal(cq->wr_id, taken++);
	while (!ibv_next_poll(cq));
	ibv_end_poll(cq);
	assert_int_equal(taken, made);
}

static void old_addresses_are_used_again(void **state)
{
	long mapped = 0;

	for (int round = 0; round < 20; round++) {
		resize(1000);
		resize(3);
		resize(63);
		mapped = mapped ?: supply.mapped_bytes;
		assert_int_equal(supply.mapped_bytes, mapped);
	}
}

static atomic_bool stop;
static atomic_uint polled, out_of_order;

static void *keep_polling(void *unused)
{
	for (unsigned int turn = 1; !stop; turn++) {
		struct ibv_wc wc;
		int count = provider.poll_cq(card.cq.ibv, 1, &wc);

		if (count)
			out_of_order += count < 0 || wc.wr_id != polled++;
		else if (!(turn % 4096))
			sched_yield();
	}
	return NULL;
}

/* The poller mostly finds the CQ empty, and so reads the ring without the lock. */
static void another_thread_may_poll_meanwhile(void **state)
{
	pthread_t poller;

	start();
	stop = false;
	polled = out_of_order = 0;
	assert_int_equal(pthread_create(&poller, NULL, keep_polling, NULL), 0);
	for (int round = 0; round < 250; round++) {
		arrive(1);
		resize(round % 2 ? 255 : 2000);
	}
	while (polled < made)
		sched_yield();
	stop = true;
	pthread_join(poller, NULL);
	assert_int_equal(out_of_order, 0);
}

static const struct CMUnitTest common[] = {
	TEST(wrapped_completions_survive_growing_and_shrinking),
	TEST(size_below_what_is_unpolled_is_refused),
	TEST(same_size_sends_no_command),
	TEST(refused_command_changes_nothing),
	TEST(moderation_reaches_the_driver),
};

static const struct CMUnitTest own[] = {
	TEST(new_ring_may_have_the_old_ones_map_offset),
	TEST(no_failed_allocation_or_mapping_loses_a_completion),
	TEST(ring_that_will_not_map_is_tried_again_by_each_poll),
	TEST(reset_between_rings_cleans_both),
	TEST(queue_stays_while_its_completions_are_out_of_reach),
	TEST(inconsistent_reply_leaves_the_old_completions),
	TEST(late_arrivals_beyond_the_new_size_stay_in_the_old_ring),
	TEST(extended_poll_goes_from_ring_to_ring),
	TEST(old_addresses_are_used_again),
	TEST(another_thread_may_poll_meanwhile),
};

SUITE(resize_suite, common, own);
