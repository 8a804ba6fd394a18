/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The extended dialect: queues that the driver allocates, and shared PDs. */
#include "tests/provider/mock/fixture.h"
#include "tests/provider/mock/supply.h"

static const struct ibv_qp_cap some = { 8, 8, 3, 2, 0 };

static void reopen_extended(void)
{
	mock.extended = true;
	reopen();
}

static void assert_receives(struct qp *qp, uint64_t wr_id)
{
	assert_int_equal(try_receive(qp, wr_id), 0);
	produce((struct cqe){ .qpn = qp->ibv->qp_num, .opcode = CQE_RECEIVED });
	assert_int_equal(poll_one().wr_id, wr_id);
}

static void commands_carry_no_driver_request(void **state)
{
	reopen_extended();
	assert_int_equal(mock.request_size, 0);
	create_srq(4, 1);
	assert_int_equal(mock.request_size, 0);
	ready_qp(IBV_QPT_RC, some);
	assert_int_equal(mock.request_size, 0);
}

static void reply_counts_for_more_than_the_providers_arithmetic(void **state)
{
	struct ibv_cq *cq;
	struct qp *qp;

	reopen_extended();
	mock.generosity = 1;
	qp = ready_qp(IBV_QPT_RC, some);
	assert_int_equal(qp->cap.max_send_wr, 32 - 10);
	assert_int_equal(qp->cap.max_send_sge, 14);
	assert_int_equal(qp->cap.max_inline_data, 208);
	assert_int_equal(qp->cap.max_recv_wr, 16);
	for (int i = 0; i < 22; i++)
		post_send(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	assert_int_equal(try_send(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }), ENOMEM);
	assert_words(u64_to_ptr(mock.qp.buf_addr + 16 * 32 + 21 * 256), 0x0a, 1);
	assert_receives(qp, 9);
	assert_words(u64_to_ptr(mock.qp.buf_addr), 64, 7, 0, 9);
	assert_int_equal(create_srq(3, 1)->ring.count, 8);
	cq = provider.create_cq(card.context, 3, NULL, 0);
	assert_int_equal(cq->cqe, 7);
	assert_int_equal(provider.destroy_cq(cq), 0);
}

static void part_the_records(void *reply)
{
	((struct extended_create_cq_resp *)reply)->arm.offset += 1024;
}

static void records_of_a_cq_need_not_be_adjacent(void **state)
{
	struct ibv_cq *cq;

	reopen_extended();
	mock.tamper = part_the_records;
	cq = provider.create_cq(card.context, 1, NULL, 0);
	assert_int_equal(provider.req_notify_cq(cq, 0), 0);
	assert_words(u64_to_ptr(mock.cq.db_addr), 0, 0);
	assert_words(u64_to_ptr(mock.cq.db_addr + 4 + 1024), 0x12000000);
	assert_int_equal(provider.destroy_cq(cq), 0);
}

static void record_page_is_mapped_once_and_goes_with_its_last_record(void **state)
{
	struct qp *first, *second;
	struct supply before;

	reopen_extended();
	mock.next_record = 0;
	before = supply;
	first = ready_qp(IBV_QPT_RC, some);
	assert_int_equal(supply.mmaps, before.mmaps + 2);
	second = ready_qp(IBV_QPT_RC, some);
	assert_int_equal(supply.mmaps, before.mmaps + 3);
	destroy_qp(first);
	assert_receives(second, 1);
	assert_words(second->rq.record, 1);
	destroy_qp(second);
	assert_int_equal(supply.mapped_bytes, before.mapped_bytes);
}

static void spare_slot_of_an_srq_is_asked_for_and_hidden(void **state)
{
	struct ibv_device_attr device;
	struct ibv_srq_attr attr;
	struct qp *qp;

	reopen_extended();
	assert_int_equal(ibv_query_device(card.context, &device), 0);
	assert_int_equal(device.max_srq_wr, 16383);
	create_srq(7, 1);
	assert_int_equal(mock.srq_asked.max_wr, 8);
	assert_int_equal(provider.query_srq(card.srq.ibv, &attr), 0);
	assert_int_equal(attr.max_wr, 7);
	qp = srq_qp();
	for (int i = 0; i < 7; i++)
		assert_int_equal(try_receive(qp, i), 0);
	assert_int_equal(try_receive(qp, 7), ENOMEM);
}

static void table_size_is_rounded_up(void **state)
{
	struct qp *low, *high;

	mock.context_reply.qp_tab_size = 600;
	reopen_extended();
	mock.next_qpn = 10;
	low = ready_qp(IBV_QPT_RC, some);
	mock.next_qpn = 522;
	high = ready_qp(IBV_QPT_RC, some);
	assert_receives(low, 1);
	assert_receives(high, 2);
}

/* One member of a reply, and a value that does not agree with the rest. */
static const struct flaw {
	size_t offset;
	size_t size;
	uint64_t value;
	const char *reason;
} * flaw;

#define FLAW(type, member, value, reason)                                                      \
	{                                                                                      \
		offsetof(struct extended_create_##type##_resp, member),                        \
			sizeof((struct extended_create_##type##_resp){}.member), value, reason \
	}
#define BUFFER_FLAWS(type)                                                  \
	FLAW(type, buffer.revision, 2, "revision 2"),                       \
		FLAW(type, buffer.map_offset, 0x4010, "map_offset 0x4010"), \
		FLAW(type, buffer.map_length, 64, "map_length 64"),         \
		FLAW(type, buffer.map_length, UINT64_MAX, "end by")
#define RECORD_FLAWS(type, record)                                                 \
	FLAW(type, record.map_length, 0, "record has map_length 0"),               \
		FLAW(type, record.map_offset, 1, "map_offset 0x1 "),               \
		FLAW(type, record.offset, UINT32_MAX - 3, "must hold 4294967296"), \
		FLAW(type, record.offset, 2, "unaligned offset 2")

static void spoil(void *reply)
{
	const uint32_t narrow = flaw->value;

	memcpy((char *)reply + flaw->offset,
	       flaw->size == sizeof(narrow) ? (const void *)&narrow : &flaw->value, flaw->size);
}

static void assert_each_refused(void *(*create)(void), const struct flaw *flaws, size_t count)
{
	reopen_extended();
	mock.tamper = spoil;
	for (flaw = flaws; flaw < flaws + count; flaw++) {
		const unsigned int objects = mock.live_objects;
		const long mapped = supply.mapped_bytes;

		mock.next_record = 0;
		assert_refused(create(), EPROTO, flaw->reason);
		assert_int_equal(mock.live_objects, objects);
		assert_int_equal(supply.mapped_bytes, mapped);
	}
}

static void *try_cq(void)
{
	return provider.create_cq(card.context, 15, NULL, 0);
}

static void inconsistent_cq_is_destroyed(void **state)
{
	static const struct flaw flaws[] = {
		BUFFER_FLAWS(cq),
		RECORD_FLAWS(cq, consumer_index),
		RECORD_FLAWS(cq, arm),
		FLAW(cq, arm.offset, 0, "both have offset 0"),
		FLAW(cq, count, 8, "count is 8"),
		FLAW(cq, count, 17, "count is 17"),
		FLAW(cq, count, 1 << 23, "count is 8388608"),
		FLAW(cq, count, 1 << 20, "must hold 67108864"),
	};

	assert_each_refused(try_cq, flaws, ARRAY_SIZE(flaws));
}

static void *try_srq(void)
{
	return provider.create_srq(card.pd, &(struct ibv_srq_init_attr){ .attr = { 8, 2, 0 } });
}

static void inconsistent_srq_is_destroyed(void **state)
{
	static const struct flaw flaws[] = {
		BUFFER_FLAWS(srq),
		RECORD_FLAWS(srq, record),
		FLAW(srq, count, 8, "count is 8"),
		FLAW(srq, count, 65536, "count is 65536"),
		FLAW(srq, stride, 32, "stride is 32"),
		FLAW(srq, stride, 80, "stride is 80"),
	};

	assert_each_refused(try_srq, flaws, ARRAY_SIZE(flaws));
}

static void *try_qp(void)
{
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC, some);

	return provider.create_qp(card.pd, &attr);
}

static void *try_xrc_qp(void)
{
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_XRC_SEND, some);

	return provider.create_qp(card.pd, &attr);
}

static void inconsistent_qp_is_destroyed(void **state)
{
	static const struct flaw flaws[] = {
		BUFFER_FLAWS(qp),
		RECORD_FLAWS(qp, rq_record),
		FLAW(qp, sq.stride, 64, "SQ stride is 64"),
		FLAW(qp, sq.stride, 2048, "SQ stride is 2048"),
		FLAW(qp, sq.count, 0, "SQ count is 0"),
		FLAW(qp, sq.count, 31, "SQ count is 31"),
		FLAW(qp, sq.offset, 16, "SQ offset is 16"),
		FLAW(qp, sq.offset, 64, "overlaps"),
		FLAW(qp, sq_headroom, 0, "headroom is 0"),
		FLAW(qp, sq_headroom, 25, "headroom is 25"),
		FLAW(qp, rq.count, 4, "RQ count is 4"),
		FLAW(qp, rq.stride, 16, "RQ stride is 16"),
		FLAW(qp, rq.offset, 4100, "RQ offset is 4100"),
		FLAW(qp, rq.offset, 0xfffffff0, "must hold 4294967536"),
	};
	static const struct flaw unwanted = FLAW(qp, rq.count, 4, "has no RQ");

	assert_each_refused(try_qp, flaws, ARRAY_SIZE(flaws));
	mock.tamper = NULL;
	assert_each_refused(try_xrc_qp, &unwanted, 1);
}

static void shared_pd_has_the_number_in_the_reply(void **state)
{
	struct ibv_pd *pd = extensions.share_pd(card.context, 0x4321, 77);
	struct ibv_ah *ah = provider.create_ah(pd, &(struct ibv_ah_attr){ .port_num = 1 });
	struct qp *qp = ready_qp(IBV_QPT_UD, some);

	assert_ptr_equal(mock.object, pd);
	assert_int_equal(mock.share_key, 77);
	post_send(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND, .wr.ud.ah = ah });
	assert_words(slot(&qp->sq, 0) + 16, 0x01004321);
	assert_int_equal(provider.destroy_ah(ah), 0);
	assert_int_equal(provider.dealloc_pd(pd), 0);
}

/* Its address is its user_handle. */
static void deferred_pd_is_allocated_once_and_as_itself(void **state)
{
	const unsigned int objects = mock.live_objects;
	struct ibv_pd *pd = extensions.defer_pd(card.context);

	assert_int_equal(mock.live_objects, objects);
	assert_int_equal(extensions.use_pd(pd), 0);
	assert_int_equal(extensions.use_pd(pd), 0);
	assert_int_equal(mock.live_objects, objects + 1);
	assert_ptr_equal(mock.object, pd);
	assert_int_equal(provider.dealloc_pd(pd), 0);
}

static const struct CMUnitTest own[] = {
	TEST(commands_carry_no_driver_request),
	TEST(reply_counts_for_more_than_the_providers_arithmetic),
	TEST(records_of_a_cq_need_not_be_adjacent),
	TEST(record_page_is_mapped_once_and_goes_with_its_last_record),
	TEST(spare_slot_of_an_srq_is_asked_for_and_hidden),
	TEST(table_size_is_rounded_up),
	TEST(inconsistent_cq_is_destroyed),
	TEST(inconsistent_srq_is_destroyed),
	TEST(inconsistent_qp_is_destroyed),
	TEST(shared_pd_has_the_number_in_the_reply),
	TEST(deferred_pd_is_allocated_once_and_as_itself),
};

const struct suite dialect_suite = { own, 0, own, ARRAY_SIZE(own) };
