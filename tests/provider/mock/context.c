/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which devices the provider claims, and what it makes of each driver's replies. */
#include <endian.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include "tests/provider/mock/fixture.h"

static bool claims_pci(uint16_t vendor, uint16_t device)
{
	for (const struct verbs_match_ent *row = driver->match_table; row->kind; row++)
		if (row->kind == VERBS_MATCH_PCI && row->vendor == vendor && row->device == device)
			return true;
	return false;
}

static void claims_the_connectx_family(void **state)
{
	static const uint16_t older[] = { 0x6340, 0x634a, 0x6354, 0x6732, 0x673c, 0x6368,
					  0x6750, 0x6372, 0x675a, 0x6764, 0x6746, 0x676e };
	bool by_driver = false, by_alias = false;

	for (size_t i = 0; i < ARRAY_SIZE(older); i++)
		assert_true(claims_pci(0x15b3, older[i]));
	for (uint16_t id = 0x1000; id < 0x1020; id++)
		assert_int_equal(claims_pci(0x15b3, id), id >= 0x1002 && id <= 0x1010);
	for (const struct verbs_match_ent *row = driver->match_table; row->kind; row++) {
		if (row->kind == VERBS_MATCH_DRIVER_ID)
			by_driver = row->u.driver_id == RDMA_DRIVER_MLX4;
		if (row->kind == VERBS_MATCH_MODALIAS)
			by_alias =
				!strcmp(row->u.modalias, "vmbus:3daf2e8ca732094bab99bd1f1c86b501");
	}
	assert_true(by_driver && by_alias);
	assert_int_equal(driver->match_min_abi_version, 2);
	assert_int_equal(driver->match_max_abi_version, 4);
}

static void assert_cqes_are_read(uint32_t size)
{
	struct qp *qp = ready_qp(IBV_QPT_RC, (struct ibv_qp_cap){ .max_recv_wr = 4 });

	assert_int_equal(card.cq.ring.stride, size);
	for (uint64_t id = 0; id < 3; id++) {
		assert_int_equal(try_receive(qp, id), 0);
		produce((struct cqe){ .qpn = qp->ibv->qp_num, .opcode = CQE_RECEIVED });
		assert_int_equal(poll_one().wr_id, id);
		assert_cq_empty();
	}
}

static void old_drivers_have_the_short_reply_and_small_cqes(void **state)
{
	for (mock.abi_version = 2; mock.abi_version <= 3; mock.abi_version++) {
		reopen();
		assert_int_equal(mock.context_reply_size, 8);
		assert_cqes_are_read(32);
	}
}

static void cqe_size_counts_only_with_its_capability(void **state)
{
	assert_int_equal(mock.context_reply_size, 16);
	assert_cqes_are_read(64);
	mock.context_reply.dev_caps = 0;
	reopen();
	assert_cqes_are_read(32);
}

static void device_query_has_the_firmware_version_and_driver_data(void **state)
{
	struct ibv_device_attr_ex attr;

	assert_int_equal(provider.query_device_ex(card.context, NULL, &attr, sizeof(attr)), 0);
	assert_string_equal(attr.orig_attr.fw_ver, "2.42.007");
	assert_int_equal(attr.tso_caps.max_tso, 0x20000);
}

static void short_device_query_stays_within_its_size(void **state)
{
	struct ibv_device_attr_ex attr = { .tso_caps.max_tso = 5 };

	assert_int_equal(
		provider.query_device_ex(card.context, NULL, &attr, sizeof(attr.orig_attr)), 0);
	assert_int_equal(attr.tso_caps.max_tso, 5);
}

static void clock_is_read_from_its_page(void **state)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };
	const uint64_t ticks = htobe64(0x123456789abc);

	assert_int_equal(provider.query_rt_values(card.context, &values), EOPNOTSUPP);
	assert_reason("clock");
	mock.has_clock = true;
	reopen();
	memcpy(card.clock, &ticks, sizeof(ticks));
	values.comp_mask = IBV_VALUES_MASK_RAW_CLOCK;
	assert_int_equal(provider.query_rt_values(card.context, &values), 0);
	assert_int_equal(values.raw_clock.tv_nsec, 0x123456789abc);
}

static void failed_creation_leaves_nothing_behind(void **state)
{
	struct ibv_qp_init_attr qp = qp_attributes(IBV_QPT_RC, (struct ibv_qp_cap){ 0 });
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 4, .max_sge = 1 } };
	long before = mock.unforked_bytes;

	mock.fail_next = EIO;
	assert_refused(provider.create_qp(card.pd, &qp), EIO, "");
	mock.fail_next = EIO;
	assert_refused(provider.create_srq(card.pd, &srq), EIO, "");
	mock.fail_next = EIO;
	assert_refused(provider.create_cq(card.context, 4, NULL, 0), EIO, "");
	mock.fail_next = EIO;
	assert_refused(provider.alloc_pd(card.context), EIO, "");
	assert_int_equal(mock.unforked_bytes, before);
}

static void failed_destruction_leaves_the_objects_working(void **state)
{
	struct qp *qp = (create_srq(4, 1), srq_qp());

	assert_int_equal(try_receive(qp, 9), 0);
	produce((struct cqe){ .qpn = qp->ibv->qp_num, .opcode = CQE_RECEIVED });
	mock.fail_next = EBUSY;
	assert_int_equal(provider.destroy_qp(qp->ibv), EBUSY);
	mock.fail_next = EBUSY;
	assert_int_equal(provider.destroy_srq(card.srq.ibv), EBUSY);
	mock.fail_next = EBUSY;
	assert_int_equal(provider.destroy_cq(card.cq.ibv), EBUSY);
	assert_int_equal(poll_one().wr_id, 9);
}

static void doorbell_records_are_distinct_and_zeroed_on_reuse(void **state)
{
	enum {
		COUNT = 1200
	}; /* more than a page of them */
	static struct ibv_cq *cqs[COUNT];

	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < COUNT; i += 1 + round) {
			cqs[i] = provider.create_cq(card.context, 1, NULL, 0);
			assert_non_null(cqs[i]);
			assert_int_equal(mock.cq.db_addr % 8, 0);
			assert_words(u64_to_ptr(mock.cq.db_addr), 0, 0);
			memset(u64_to_ptr(mock.cq.db_addr), 0xff, 8);
		}
		for (int i = 0; i < COUNT; i += 2 - round)
			assert_int_equal(provider.destroy_cq(cqs[i]), 0);
	}
}

static void unusable_context_replies_are_refused(void **state)
{
	close_card();
	mock.context_reply.cqe_size = 48;
	assert_false(try_open());
	assert_reason("cqe_size is 48");
	close_card();
	mock_reset();
	mock.context_reply.qp_tab_size = 0;
	assert_false(try_open());
	assert_reason("qp_tab_size is 0");
}

static void colliding_qp_number_is_refused(void **state)
{
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC, (struct ibv_qp_cap){ 0 });

	create_qp(attr);
	mock.next_qpn = MOCK_FIRST_QPN + mock.context_reply.qp_tab_size;
	assert_refused(provider.create_qp(card.pd, &attr), EEXIST, "0x1040a");
}

static const struct CMUnitTest common[] = {
	TEST(claims_the_connectx_family),
	TEST(old_drivers_have_the_short_reply_and_small_cqes),
	TEST(cqe_size_counts_only_with_its_capability),
	TEST(device_query_has_the_firmware_version_and_driver_data),
	TEST(short_device_query_stays_within_its_size),
	TEST(clock_is_read_from_its_page),
	TEST(failed_creation_leaves_nothing_behind),
	TEST(failed_destruction_leaves_the_objects_working),
	TEST(doorbell_records_are_distinct_and_zeroed_on_reuse),
};

static const struct CMUnitTest own[] = {
	TEST(unusable_context_replies_are_refused),
	TEST(colliding_qp_number_is_refused),
};

SUITE(context_suite, common, own);
