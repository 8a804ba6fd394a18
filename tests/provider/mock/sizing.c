/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The rings that capacities lead to, the capacities reported back, and their limits. */
#include <unistd.h>

#include "tests/provider/mock/fixture.h"

struct send_sizing {
	enum ibv_qp_type type;
	uint32_t asked[3]; /* max_send_wr, max_send_sge, max_inline_data */
	uint32_t count;
	uint32_t stride;
	uint32_t granted[3];
};

static void assert_send_caps(const struct ibv_qp_cap *cap, const uint32_t expected[3])
{
	assert_int_equal(cap->max_send_wr, expected[0]);
	assert_int_equal(cap->max_send_sge, expected[1]);
	assert_int_equal(cap->max_inline_data, expected[2]);
}

static void assert_send_sizing(const struct send_sizing *row)
{
	const struct ibv_qp_cap cap = { .max_send_wr = row->asked[0],
					.max_send_sge = row->asked[1],
					.max_inline_data = row->asked[2] };
	struct qp *qp = create_qp(qp_attributes(row->type, cap));
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;

	assert_int_equal(qp->sq.count, row->count);
	assert_int_equal(qp->sq.stride, row->stride);
	assert_int_equal(mock.qp.sq_no_prefetch, 0);
	assert_int_equal(mock.qp.buf_addr % sysconf(_SC_PAGESIZE), 0);
	assert_send_caps(&qp->cap, row->granted);
	assert_int_equal(provider.query_qp(qp->ibv, &attr, IBV_QP_CAP, &init_attr), 0);
	assert_send_caps(&attr.cap, row->granted);
	assert_send_caps(&init_attr.cap, row->granted);
	destroy_qp(qp);
}

static void send_queue_follows_its_largest_wqe(void **state)
{
	static const struct send_sizing rows[] = {
		{ IBV_QPT_RC, { 0, 0, 0 }, 64, 64, { 31, 2, 28 } },
		{ IBV_QPT_RC, { 31, 2, 28 }, 64, 64, { 31, 2, 28 } },
		{ IBV_QPT_RC, { 32, 2, 28 }, 128, 64, { 95, 2, 28 } },
		{ IBV_QPT_RC, { 1, 3, 0 }, 32, 128, { 15, 6, 88 } },
		{ IBV_QPT_RC, { 1, 1, 29 }, 32, 128, { 15, 6, 88 } },
		{ IBV_QPT_RC, { 16, 1, 88 }, 64, 128, { 47, 6, 88 } },
		{ IBV_QPT_RC, { 1, 1, 89 }, 16, 256, { 7, 14, 208 } },
		{ IBV_QPT_RC, { 1, 30, 448 }, 8, 512, { 3, 30, 448 } },
		{ IBV_QPT_RC, { 16351, 1, 0 }, 16384, 64, { 16351, 2, 28 } },
		{ IBV_QPT_UC, { 1, 1, 0 }, 64, 64, { 31, 2, 28 } },
		{ IBV_QPT_UD, { 1, 0, 0 }, 64, 64, { 31, 0, 0 } },
		{ IBV_QPT_UD, { 1, 1, 0 }, 32, 128, { 15, 4, 60 } },
		{ IBV_QPT_UD, { 1, 1, 60 }, 32, 128, { 15, 4, 60 } },
		{ IBV_QPT_UD, { 1, 1, 61 }, 16, 256, { 7, 12, 180 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_send_sizing(&rows[i]);
}

static void largest_stride_holds_only_what_the_size_field_can_count(void **state)
{
	static const struct send_sizing rows[] = {
		{ IBV_QPT_RC, { 1, 32, 0 }, 4, 1024, { 1, 61, 912 } },
		{ IBV_QPT_RC, { 2, 1, 912 }, 8, 1024, { 5, 61, 912 } },
		{ IBV_QPT_UD, { 1, 1, 884 }, 4, 1024, { 1, 59, 884 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_send_sizing(&rows[i]);
}

static void receive_queue_is_rounded_to_powers_of_two(void **state)
{
	static const uint32_t rows[][4] = {
		{ 0, 0, 1, 1 }, { 1, 1, 1, 1 }, { 5, 3, 8, 4 }, { 512, 17, 512, 32 }
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct ibv_qp_cap cap = { .max_recv_wr = rows[i][0], .max_recv_sge = rows[i][1] };
		struct qp *qp = create_qp(qp_attributes(IBV_QPT_RC, cap));

		assert_int_equal(qp->cap.max_recv_wr, rows[i][2]);
		assert_int_equal(qp->cap.max_recv_sge, rows[i][3]);
		destroy_qp(qp);
	}
}

static void receive_ring_comes_first_only_with_the_larger_stride(void **state)
{
	for (uint32_t sge = 4; sge <= 8; sge *= 2) {
		struct qp *qp = ready_qp(IBV_QPT_RC, (struct ibv_qp_cap){ .max_recv_sge = sge });
		const uint8_t *buffer = u64_to_ptr(mock.qp.buf_addr);

		assert_int_equal(try_receive(qp, 0x55), 0);
		assert_words(buffer + (sge == 8 ? 0 : 64 * 64), 64, 7, 0, 0x55);
		assert_words(buffer + (sge == 8 ? 128 : 0), 0x80000000, 4);
	}
}

static void qp_on_an_srq_has_no_receive_ring_or_record(void **state)
{
	struct qp *qp = (create_srq(4, 1), srq_qp());

	assert_int_equal(qp->cap.max_recv_wr, 0);
	assert_int_equal(mock.qp.db_addr, 0);
}

static void assert_caps_refused(enum ibv_qp_type type, struct ibv_qp_cap cap, const char *reason)
{
	struct ibv_qp_init_attr attr = qp_attributes(type, cap);

	assert_refused(provider.create_qp(card.pd, &attr), EINVAL, reason);
	assert_memory_equal(&attr.cap, &cap, sizeof(cap));
}

static void capacities_beyond_the_device_are_refused(void **state)
{
	assert_caps_refused(IBV_QPT_RC, (struct ibv_qp_cap){ .max_send_wr = 16352 },
			    "max_send_wr is 16352; this device allows 16351");
	assert_caps_refused(IBV_QPT_RC, (struct ibv_qp_cap){ .max_recv_wr = UINT32_MAX },
			    "max_recv_wr is 4294967295");
	assert_caps_refused(IBV_QPT_RC, (struct ibv_qp_cap){ .max_send_sge = 33 },
			    "max_send_sge is 33; this device allows 32");
	assert_caps_refused(IBV_QPT_RC, (struct ibv_qp_cap){ .max_recv_sge = 33 },
			    "max_recv_sge is 33");
	assert_caps_refused(IBV_QPT_RC, (struct ibv_qp_cap){ .max_inline_data = 1025 },
			    "max_inline_data is 1025");
}

static void inline_data_that_no_wqe_can_hold_is_refused(void **state)
{
	assert_caps_refused(IBV_QPT_RC, (struct ibv_qp_cap){ .max_inline_data = 913 },
			    "allows 912");
	assert_caps_refused(IBV_QPT_UD, (struct ibv_qp_cap){ .max_inline_data = 885 },
			    "allows 884");
}

static void cq_has_a_power_of_two_entries_less_one(void **state)
{
	static const int rows[][2] = { { 1, 1 }, { 2, 3 }, { 255, 255 }, { 256, 511 } };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct ibv_cq *cq = provider.create_cq(card.context, rows[i][0], NULL, 0);

		assert_non_null(cq);
		assert_int_equal(mock.cqe, rows[i][1]);
		assert_int_equal(provider.destroy_cq(cq), 0);
	}
	assert_refused(provider.create_cq(card.context, 0x400000, NULL, 0), EINVAL, "4194303");
}

static void cq_of_no_entries_is_refused(void **state)
{
	assert_refused(provider.create_cq(card.context, 0, NULL, 0), EINVAL, "cqe is 0");
	assert_refused(provider.create_cq(card.context, -1, NULL, 0), EINVAL, "cqe is -1");
}

static void srq_limits_are_enforced_with_reasons(void **state)
{
	struct ibv_srq_init_attr deep = { .attr = { .max_wr = 16384 } };
	struct ibv_srq_init_attr wide = { .attr = { .max_wr = 1, .max_sge = 32 } };
	struct ibv_srq *srq = create_srq(5, 1)->ibv;
	struct ibv_srq_attr attr = { .max_wr = 100, .srq_limit = 8 };

	assert_refused(provider.create_srq(card.pd, &deep), EINVAL, "allows 16383");
	assert_refused(provider.create_srq(card.pd, &wide), EINVAL, "allows 31");
	assert_int_equal(provider.modify_srq(srq, &attr, IBV_SRQ_MAX_WR), EINVAL);
	assert_reason("cannot resize");
	assert_int_equal(provider.modify_srq(srq, &attr, IBV_SRQ_LIMIT), EINVAL);
	assert_reason("srq_limit is 8; this SRQ holds 7");
	attr.srq_limit = 7;
	assert_int_equal(provider.modify_srq(srq, &attr, IBV_SRQ_LIMIT), 0);
}

static struct ibv_qp_init_attr_ex extended_attributes(uint32_t comp_mask)
{
	return (struct ibv_qp_init_attr_ex){ .send_cq = card.cq.ibv,
					     .recv_cq = card.cq.ibv,
					     .qp_type = IBV_QPT_UD,
					     .comp_mask = comp_mask,
					     .pd = card.pd };
}

static void extended_creation_passes_flags_and_returns_capacities(void **state)
{
	struct ibv_qp_init_attr_ex attr =
		extended_attributes(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS);
	struct ibv_srq_init_attr_ex shared = { .attr = { .max_wr = 4, .max_sge = 1 },
					       .comp_mask = IBV_SRQ_INIT_ATTR_PD,
					       .pd = card.pd };
	struct ibv_qp *qp;

	attr.create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
	qp = provider.create_qp_ex(card.context, &attr);
	assert_non_null(qp);
	assert_int_equal(mock.create_flags, IBV_QP_CREATE_BLOCK_SELF_MCAST_LB);
	assert_int_equal(attr.cap.max_send_wr, 31);
	assert_int_equal(provider.destroy_qp(qp), 0);
	card.srq.ibv = provider.create_srq_ex(card.context, &shared);
	assert_non_null(card.srq.ibv);
	assert_int_equal(shared.attr.max_wr, 7);
}

static void incomplete_or_unknown_qp_attributes_are_refused(void **state)
{
	struct ibv_qp_init_attr_ex attr = extended_attributes(0);

	assert_refused(provider.create_qp_ex(card.context, &attr), EINVAL, "no PD");
	attr = extended_attributes(IBV_QP_INIT_ATTR_PD | 1 << 7);
	assert_refused(provider.create_qp_ex(card.context, &attr), EOPNOTSUPP, "comp_mask is 0x81");
	attr = extended_attributes(IBV_QP_INIT_ATTR_PD);
	attr.recv_cq = NULL;
	assert_refused(provider.create_qp_ex(card.context, &attr), EINVAL, "recv_cq is NULL");
	attr.qp_type = 77;
	assert_refused(provider.create_qp_ex(card.context, &attr), EINVAL, "qp_type is 77");
}

static const struct CMUnitTest common[] = {
	TEST(send_queue_follows_its_largest_wqe),
	TEST(receive_queue_is_rounded_to_powers_of_two),
	TEST(receive_ring_comes_first_only_with_the_larger_stride),
	TEST(qp_on_an_srq_has_no_receive_ring_or_record),
	TEST(capacities_beyond_the_device_are_refused),
	TEST(cq_has_a_power_of_two_entries_less_one),
	TEST(extended_creation_passes_flags_and_returns_capacities),
};

static const struct CMUnitTest own[] = {
	TEST(largest_stride_holds_only_what_the_size_field_can_count),
	TEST(inline_data_that_no_wqe_can_hold_is_refused),
	TEST(cq_of_no_entries_is_refused),
	TEST(srq_limits_are_enforced_with_reasons),
	TEST(incomplete_or_unknown_qp_attributes_are_refused),
};

SUITE(sizing_suite, common, own);
