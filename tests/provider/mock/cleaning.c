/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What becomes of a QP's unpolled completions and its indices when it is reset or destroyed. */
#include "tests/provider/mock/fixture.h"

static struct qp *any_qp(void)
{
	return ready_qp(IBV_QPT_RC, (struct ibv_qp_cap){ .max_recv_wr = 64 });
}

static void deliver(struct qp *qp, uint64_t wr_id, uint16_t index)
{
	assert_int_equal(try_receive(qp, wr_id), 0);
	produce((struct cqe){
		.qpn = qp->ibv->qp_num, .length = wr_id, .index = index, .opcode = CQE_RECEIVED });
}

/* Bit i of @pattern says that the i'th of @count completions belongs to the QP that is reset. */
static void assert_cleaned(struct qp *kept, struct qp *reset, uint64_t pattern, int count)
{
	uint32_t start = card.cq.produced;

	pattern &= UINT64_MAX >> (64 - count);
	for (int i = 0; i < count; i++)
		deliver(pattern >> i & 1 ? reset : kept, i, 0);
	move_qp(reset, IBV_QPS_RESET);
	assert_words(card.cq.ring.record, start + __builtin_popcountll(pattern));
	for (int i = 0; i < count; i++) {
		struct ibv_wc wc;

		if (pattern >> i & 1)
			continue;
		wc = poll_one();
		assert_int_equal(wc.wr_id, i);
		assert_int_equal(wc.byte_len, i);
	}
	assert_cq_empty();
	move_qp(reset, IBV_QPS_INIT);
}

static void reset_removes_its_cqes_and_keeps_the_rest_in_order(void **state)
{
	for (uint32_t size = 32; size <= 64; size *= 2) {
		struct qp *kept, *reset;

		mock.context_reply.cqe_size = size;
		reopen();
		kept = any_qp();
		reset = any_qp();
		/* Seven at a time, the patterns meet the end of the ring at every position. */
		for (uint64_t pattern = 0; pattern < 1024; pattern++)
			assert_cleaned(kept, reset, pattern + pattern / 128, 7);
		assert_cleaned(kept, reset, 0x5a5a0ff0c3c31234, 63);
	}
}

static void completely_full_cq_is_cleaned(void **state)
{
	struct qp *kept = any_qp(), *reset = any_qp();

	assert_cleaned(kept, reset, 1, 5);
	assert_cleaned(kept, reset, 0xda5a0ff0c3c31235, 64);
}

static void reset_rewinds_both_queues(void **state)
{
	struct qp *qp = any_qp();

	deliver(qp, 1, 0);
	poll_one();
	deliver(qp, 2, 0);
	post_send(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	move_qp(qp, IBV_QPS_RESET);
	assert_words(qp->rq.record, 0);
	move_qp(qp, IBV_QPS_INIT);
	assert_words(slot(&qp->sq, 0), 0x80000000, 4);
	post_send(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND_WITH_IMM });
	assert_words(slot(&qp->sq, 0), 0x0b);
	deliver(qp, 3, 0);
	assert_words(slot(&qp->rq, 0), 64, 7, 0, 3);
	assert_int_equal(poll_one().wr_id, 3);
}

static void failed_reset_changes_nothing(void **state)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };
	struct qp *qp = any_qp();

	deliver(qp, 1, 0);
	mock.fail_next = EINVAL;
	assert_int_equal(provider.modify_qp(qp->ibv, &attr, IBV_QP_STATE), EINVAL);
	assert_words(qp->rq.record, 1);
	assert_int_equal(poll_one().wr_id, 1);
}

static void destroy_returns_srq_wqes_but_not_for_sends(void **state)
{
	struct qp *gone = (create_srq(3, 1), srq_qp()), *kept = srq_qp();

	deliver(gone, 1, 0);
	deliver(kept, 2, 1);
	deliver(gone, 3, 2);
	produce((struct cqe){ .qpn = gone->ibv->qp_num, .index = 1, .opcode = CQE_SENT });
	destroy_qp(gone);
	assert_int_equal(try_receive(kept, 4), 0);
	assert_int_equal(try_receive(kept, 5), 0);
	assert_int_not_equal(try_receive(kept, 6), 0);
	assert_int_equal(poll_one().wr_id, 2);
	assert_cq_empty();
}

static void destroy_cleans_a_separate_send_cq(void **state)
{
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC, (struct ibv_qp_cap){ 0 });
	struct qp *qp;

	attr.recv_cq = provider.create_cq(card.context, 1, NULL, 0);
	qp = create_qp(attr);
	produce((struct cqe){ .qpn = qp->ibv->qp_num, .opcode = CQE_SENT });
	destroy_qp(qp);
	assert_cq_empty();
	assert_int_equal(provider.destroy_cq(attr.recv_cq), 0);
}

static void reissued_number_finds_the_new_qp(void **state)
{
	struct qp *qp = any_qp();

	deliver(qp, 1, 0);
	poll_one();
	destroy_qp(qp);
	any_qp(); /* likely to get the old one's memory */
	mock.next_qpn = MOCK_FIRST_QPN;
	deliver(any_qp(), 2, 0);
	assert_int_equal(poll_one().wr_id, 2);
}

static void replace_the_first_qp(void)
{
	mock.next_qpn = MOCK_FIRST_QPN;
	deliver(any_qp(), 2, 0);
}

/* As a thread does that reconnects on a QP's event, and only then acknowledges it. */
static void qp_can_be_replaced_while_its_destroy_waits(void **state)
{
	struct qp *qp = any_qp();

	deliver(qp, 1, 0);
	mock.while_destroying = replace_the_first_qp;
	destroy_qp(qp);
	assert_int_equal(poll_one().wr_id, 2);
	assert_cq_empty();
}

static const struct CMUnitTest common[] = {
	TEST(reset_removes_its_cqes_and_keeps_the_rest_in_order),
	TEST(reset_rewinds_both_queues),
	TEST(failed_reset_changes_nothing),
	TEST(destroy_returns_srq_wqes_but_not_for_sends),
	TEST(destroy_cleans_a_separate_send_cq),
	TEST(reissued_number_finds_the_new_qp),
};

static const struct CMUnitTest own[] = {
	TEST(completely_full_cq_is_cleaned), /* one entry more than cq->cqe promises */
	TEST(qp_can_be_replaced_while_its_destroy_waits),
};

SUITE(cleaning_suite, common, own);
