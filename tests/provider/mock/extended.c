/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The extended forms of creation, and what an extended CQ's readers make of a CQE. */
#include <endian.h>

#include "tests/provider/mock/fixture.h"

static struct ibv_poll_cq_attr plain_poll;

static struct ibv_cq_ex *use_extended_cq(uint64_t fields, uint32_t flags)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 40,
		.wc_flags = fields,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = flags,
	};
	struct ibv_cq_ex *cq;

	assert_int_equal(provider.destroy_cq(card.cq.ibv), 0);
	cq = provider.create_cq_ex(card.context, &attr);
	adopt_cq(ibv_cq_ex_to_cq(cq));
	assert_int_equal(cq->cqe, 63);
	assert_int_equal(attr.cqe, 40);
	return cq;
}

static struct qp *datagram_qp(void)
{
	return ready_qp(IBV_QPT_UD, (struct ibv_qp_cap){ .max_recv_wr = 8 });
}

static void arrive(struct qp *qp, uint64_t wr_id, struct cqe cqe)
{
	assert_int_equal(try_receive(qp, wr_id), 0);
	cqe.qpn = qp->ibv->qp_num;
	produce(cqe);
}

static void readers_give_each_field(void **state)
{
	struct ibv_cq_ex *cq = use_extended_cq(IBV_WC_STANDARD_FLAGS, 0);

	arrive(datagram_qp(), 7,
	       (struct cqe){ .immediate = 0x01020304,
			     .source = 0xd5abcdef,
			     .sl_lid = 0xbfff1234,
			     .length = 140,
			     .opcode = 2 });
	assert_int_equal(ibv_start_poll(cq, &plain_poll), 0);
	assert_int_equal(cq->wr_id, 7);
	assert_int_equal(cq->status, IBV_WC_SUCCESS);
	assert_int_equal(ibv_wc_read_opcode(cq), IBV_WC_RECV);
	assert_int_equal(ibv_wc_read_wc_flags(cq), IBV_WC_GRH | IBV_WC_WITH_IMM);
	assert_int_equal(ibv_wc_read_byte_len(cq), 140);
	assert_int_equal(ibv_wc_read_imm_data(cq), htobe32(0x01020304));
	assert_int_equal(ibv_wc_read_qp_num(cq), MOCK_FIRST_QPN);
	assert_int_equal(ibv_wc_read_src_qp(cq), 0xabcdef);
	assert_int_equal(ibv_wc_read_slid(cq), 0x1234);
	assert_int_equal(ibv_wc_read_sl(cq), 0xb);
	assert_int_equal(ibv_wc_read_dlid_path_bits(cq), 0x55);
	ibv_end_poll(cq);
}

static void timestamp_is_put_together_from_its_two_places(void **state)
{
	struct ibv_cq_ex *cq = use_extended_cq(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP, 0);
	uint64_t timestamp;

	assert_int_equal(mock.wc_flags, IBV_WC_EX_WITH_COMPLETION_TIMESTAMP);
	arrive(datagram_qp(), 7,
	       (struct cqe){ .sl_lid = 0xf1e2d3c4, .clock_low = 0xb5a6, .opcode = CQE_RECEIVED });
	assert_int_equal(ibv_start_poll(cq, &plain_poll), 0);
	timestamp = ibv_wc_read_completion_ts(cq);
	ibv_end_poll(cq);
	assert_int_equal(timestamp, 0xf1e2d3c4b5a6);
}

static void batch_runs_to_the_last_cqe_and_gives_them_back(void **state)
{
	struct ibv_cq_ex *cq = use_extended_cq(0, 0);
	struct qp *qp = datagram_qp();

	assert_int_equal(ibv_start_poll(cq, &plain_poll), ENOENT);
	arrive(qp, 1, (struct cqe){ .opcode = CQE_RECEIVED });
	arrive(qp, 2,
	       (struct cqe){ .vendor_error = 0xf9, .syndrome = 5, .opcode = CQE_RECEIVE_FAILED });
	assert_int_equal(ibv_start_poll(cq, &plain_poll), 0);
	assert_int_equal(ibv_next_poll(cq), 0);
	assert_int_equal(cq->wr_id, 2);
	assert_int_equal(cq->status, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(ibv_wc_read_vendor_err(cq), 0xf9);
	assert_int_equal(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
	assert_words(card.cq.ring.record, 2);
	assert_cq_empty();
}

static void single_threaded_cq_lets_a_qp_go_within_a_batch(void **state)
{
	struct ibv_cq_ex *cq = use_extended_cq(0, IBV_CREATE_CQ_ATTR_SINGLE_THREADED);
	struct qp *qp = datagram_qp();

	arrive(qp, 1, (struct cqe){ .opcode = CQE_RECEIVED });
	arrive(qp, 2, (struct cqe){ .opcode = CQE_RECEIVED });
	assert_int_equal(ibv_start_poll(cq, &plain_poll), 0);
	destroy_qp(qp);
	assert_int_equal(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
}

static void failed_start_leaves_the_cq_unlocked(void **state)
{
	struct ibv_cq_ex *cq = use_extended_cq(0, 0);
	struct ibv_poll_cq_attr unknown = { .comp_mask = 1 };

	produce((struct cqe){ .qpn = 0x9999, .opcode = CQE_RECEIVED });
	arrive(datagram_qp(), 7, (struct cqe){ .opcode = CQE_RECEIVED });
	assert_int_equal(ibv_start_poll(cq, &unknown), EINVAL);
	assert_reason("comp_mask is 0x1");
	assert_int_equal(ibv_start_poll(cq, &plain_poll), EINVAL);
	assert_reason("not in this context");
	assert_int_equal(poll_one().wr_id, 7);
}

static void what_a_cqe_cannot_hold_is_refused(void **state)
{
	const uint64_t stamped = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
	struct {
		struct ibv_cq_init_attr_ex attr;
		int error;
		const char *reason;
	} rows[] = {
		{ { .cqe = 1, .wc_flags = stamped | IBV_WC_EX_WITH_SL }, EOPNOTSUPP, "timestamp" },
		{ { .cqe = 1, .wc_flags = stamped | IBV_WC_EX_WITH_SLID },
		  EOPNOTSUPP,
		  "timestamp" },
		{ { .cqe = 1, .wc_flags = IBV_WC_EX_WITH_CVLAN }, EOPNOTSUPP, "wc_flags is 0x100" },
		{ { .cqe = 1, .comp_mask = 1, .flags = 2 }, EOPNOTSUPP, "flags is 0x2" },
		{ { .cqe = 1, .comp_mask = 2 }, EINVAL, "comp_mask is 0x2" },
		{ { .cqe = 0 }, EINVAL, "cqe is 0" },
		{ { .cqe = UINT32_MAX }, EINVAL, "cqe is 4294967295" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_refused(provider.create_cq_ex(card.context, &rows[i].attr), rows[i].error,
			       rows[i].reason);
}

static void qp_ignores_the_attributes_of_other_types(void **state)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = card.cq.ibv,
		.recv_cq = card.cq.ibv,
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD |
			     IBV_QP_INIT_ATTR_MAX_TSO_HEADER,
		.pd = card.pd,
	};
	struct ibv_qp *qp = provider.create_qp_ex(card.context, &attr);

	assert_non_null(qp);
	assert_int_equal(provider.destroy_qp(qp), 0);
}

static const struct CMUnitTest common[] = {
	TEST(readers_give_each_field),
	TEST(timestamp_is_put_together_from_its_two_places),
	TEST(batch_runs_to_the_last_cqe_and_gives_them_back),
	TEST(single_threaded_cq_lets_a_qp_go_within_a_batch),
	TEST(qp_ignores_the_attributes_of_other_types),
};

static const struct CMUnitTest own[] = {
	TEST(failed_start_leaves_the_cq_unlocked),
	TEST(what_a_cqe_cannot_hold_is_refused),
};

SUITE(extended_suite, common, own);
