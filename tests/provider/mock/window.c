/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory windows, invalidation and re-registration. */
#include "tests/provider/mock/fixture.h"

static struct ibv_mr region = { .lkey = 0xa1 };
static const struct ibv_mw_bind_info range = { &region, 0x100000002, 0x300000004, 0 };

static struct qp *connected_qp(void)
{
	return ready_qp(IBV_QPT_RC, (struct ibv_qp_cap){ .max_send_wr = 8 });
}

static void type_1_bind_takes_the_next_key(void **state)
{
	struct ibv_mw *mw = provider.alloc_mw(card.pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = { 5, IBV_SEND_SIGNALED | IBV_SEND_FENCE, range };
	struct qp *qp = connected_qp();

	bind.bind_info.mw_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
	assert_int_equal(provider.bind_mw(qp->ibv, mw, &bind), 0);
	assert_int_equal(mw->rkey, 0x123400);
	assert_words(slot(&qp->sq, 0), 0x18, 0x43, 0x8c, 0, 0xa0000000, 0, 0x123400, 0xa1, 1, 2, 3,
		     4);
	assert_words(card.uar + 0x14, qp->ibv->qp_num << 8);
	produce((struct cqe){ .qpn = qp->ibv->qp_num, .opcode = 0x58 });
	assert_int_equal(poll_one().wr_id, 5);
	assert_int_equal(provider.dealloc_mw(mw), 0);
}

static void refused_bind_keeps_the_key(void **state)
{
	struct ibv_mw mw = { .rkey = MOCK_RKEY, .type = IBV_MW_TYPE_1 };
	struct ibv_mw_bind bind = { .bind_info = range };
	struct qp *qp = connected_qp();

	for (uint32_t i = 0; i < qp->cap.max_send_wr; i++)
		post_send(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	assert_int_equal(provider.bind_mw(qp->ibv, &mw, &bind), ENOMEM);
	assert_int_equal(mw.rkey, MOCK_RKEY);
}

static void type_2_bind_and_invalidations_have_their_segments(void **state)
{
	struct ibv_mw mw = { .type = IBV_MW_TYPE_2 };
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW,
				  .invalidate_rkey = 0xb1b2b3b4,
				  .bind_mw = { &mw, 0x7701, range } };
	struct qp *qp = connected_qp();

	wr.bind_mw.bind_info.mw_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_ZERO_BASED;
	post_send(qp, wr);
	wr.opcode = IBV_WR_LOCAL_INV;
	post_send(qp, wr);
	wr.opcode = IBV_WR_SEND_WITH_INV;
	wr.sg_list = &(struct ibv_sge){ 0x10, 8, 0xa2 };
	wr.num_sge = 1;
	post_send(qp, wr);
	assert_words(slot(&qp->sq, 0), 0x18, 3, 0x80, 0, 0x40000000, 0xc0000000, 0x7701, 0xa1, 1, 2,
		     3, 4);
	assert_words(slot(&qp->sq, 1), 0x1b, 3, 0x80, 0, 0, 0, 0xb1b2b3b4, 0, 0, 0, 0, 0);
	assert_words(slot(&qp->sq, 2), 0x01, 2, 0, 0xb1b2b3b4, 8, 0xa2, 0, 0x10);
}

static void their_completions_have_their_opcodes(void **state)
{
	static const uint8_t rows[][2] = { { 0x58, IBV_WC_BIND_MW },
					   { 0x5b, IBV_WC_LOCAL_INV },
					   { 0x41, IBV_WC_SEND } };
	struct qp *qp = connected_qp();

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		post_send(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
		produce((struct cqe){ .qpn = qp->ibv->qp_num, .index = i, .opcode = rows[i][0] });
		assert_int_equal(poll_one().opcode, rows[i][1]);
	}
}

static void reregistration_reaches_the_driver(void **state)
{
	const int flags = IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_PD;
	struct verbs_mr *mr = verbs_mr_of(provider.reg_mr(card.pd, &card, 8, 0, 0));
	const struct mock_rereg expected = { .flags = flags,
					     .start = ptr_to_u64(&mock),
					     .length = 16,
					     .hca_va = ptr_to_u64(&mock),
					     .access_flags = IBV_ACCESS_LOCAL_WRITE };

	mock.object = NULL;
	assert_int_equal(provider.rereg_mr(mr, flags, card.pd, &mock, 16, IBV_ACCESS_LOCAL_WRITE),
			 0);
	assert_memory_equal(&mock.rereg, &expected, sizeof(expected));
	assert_ptr_equal(mock.object, card.pd);
	assert_int_equal(provider.dereg_mr(mr), 0);
}

static void unbind_needs_no_region(void **state)
{
	struct ibv_mw mw = { .rkey = 0x7701, .type = IBV_MW_TYPE_1 };
	struct qp *qp = connected_qp();

	assert_int_equal(provider.bind_mw(qp->ibv, &mw, &(struct ibv_mw_bind){ 0 }), 0);
	assert_words(slot(&qp->sq, 0), 0x18, 3, 0x80, 0, 0, 0, 0x7702, 0, 0, 0, 0, 0);
}

static void incomplete_binds_are_refused(void **state)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW, .bind_mw.bind_info.length = 8 };
	struct qp *qp = connected_qp(), *datagram = ready_qp(IBV_QPT_UD, qp->cap);
	struct ibv_mw mw = { .type = IBV_MW_TYPE_1 };

	assert_int_equal(try_send(qp, wr), EINVAL);
	assert_reason("mw is NULL");
	wr.bind_mw.mw = &mw;
	assert_int_equal(try_send(qp, wr), EINVAL);
	assert_reason("mr is NULL and length is 8");
	assert_int_equal(provider.bind_mw(datagram->ibv, &mw, &(struct ibv_mw_bind){ 0 }), EINVAL);
	assert_reason("only a connected QP");
	assert_words(slot(&qp->sq, 0), 0x80000000, 4, 0);
}

/* Its segment leaves no room for the data that a reused request may still name. */
static void invalidation_ignores_the_gather_list(void **state)
{
	struct qp *qp = connected_qp();

	post_send(qp, (struct ibv_send_wr){ .opcode = IBV_WR_LOCAL_INV, .num_sge = 2 });
	assert_words(slot(&qp->sq, 0), 0x1b, 3);
}

static const struct CMUnitTest common[] = {
	TEST(type_1_bind_takes_the_next_key),
	TEST(refused_bind_keeps_the_key),
	TEST(type_2_bind_and_invalidations_have_their_segments),
	TEST(their_completions_have_their_opcodes),
	TEST(reregistration_reaches_the_driver),
};

static const struct CMUnitTest own[] = {
	TEST(unbind_needs_no_region),
	TEST(incomplete_binds_are_refused),
	TEST(invalidation_ignores_the_gather_list),
};

SUITE(window_suite, common, own);
