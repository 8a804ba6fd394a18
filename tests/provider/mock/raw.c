/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Raw packet QPs, work queues, RSS and flows, none of which the software device has. */
#include "tests/provider/mock/fixture.h"

static uint8_t frame[64] = { 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88 };

#define AT(offset) \
	(uint32_t)(ptr_to_u64(frame + (offset)) >> 32), (uint32_t)ptr_to_u64(frame + (offset))

static struct qp *raw_qp(uint8_t link_layer, uint32_t device_cap_flags)
{
	mock.link_layer = link_layer;
	mock.device_cap_flags = device_cap_flags;
	mock.context_reply.bf_reg_size = 0;
	reopen();
	return ready_qp(IBV_QPT_RAW_PACKET, (struct ibv_qp_cap){ 8, 8, 2, 1, 0 });
}

static int send_frame(struct qp *qp, uint32_t first, uint32_t second, unsigned int flags)
{
	struct ibv_sge sges[] = { { ptr_to_u64(frame), first, 0xa1 },
				  { ptr_to_u64(frame + first), second, 0xa2 } };

	return try_send(qp, (struct ibv_send_wr){ .sg_list = sges,
						  .num_sge = second ? 2 : 1,
						  .opcode = IBV_WR_SEND,
						  .send_flags = flags });
}

static void send_queue_is_sized_with_no_address_segment(void **state)
{
	/* SGEs and inline bytes asked for; the stride; SGEs and inline bytes granted */
	static const uint32_t rows[][5] = {
		{ 1, 0, 64, 3, 44 },	 { 3, 0, 64, 3, 44 },	   { 4, 0, 128, 7, 104 },
		{ 1, 28, 64, 3, 44 },	 { 1, 40, 64, 3, 44 },	   { 1, 41, 128, 7, 104 },
		{ 1, 100, 128, 7, 104 }, { 1, 101, 256, 15, 224 }, { 16, 0, 512, 31, 464 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct ibv_qp_cap cap = { .max_send_sge = rows[i][0],
					  .max_inline_data = rows[i][1] };
		struct qp *qp = ready_qp(IBV_QPT_RAW_PACKET, cap);

		assert_int_equal(qp->sq.stride, rows[i][2]);
		assert_int_equal(qp->cap.max_send_sge, rows[i][3]);
		assert_int_equal(qp->cap.max_inline_data, rows[i][4]);
		destroy_qp(qp);
	}
}

static void frame_lends_its_destination_to_the_control_segment(void **state)
{
	struct qp *qp = raw_qp(IBV_LINK_LAYER_ETHERNET, 0);

	assert_int_equal(send_frame(qp, 60, 0, IBV_SEND_SIGNALED), 0);
	assert_int_equal(send_frame(qp, 14, 46, 0), 0);
	assert_int_equal(send_frame(qp, 8, 0, IBV_SEND_INLINE), 0);
	assert_words(slot(&qp->sq, 0), 0x0a, 2, 0x1122000e, 0x33445566, 60, 0xa1, AT(0));
	assert_words(slot(&qp->sq, 1), 0x0a, 3, 0x11220002, 0x33445566, 14, 0xa1, AT(0), 46, 0xa2,
		     AT(14));
	assert_words(slot(&qp->sq, 2), 0x0a, 2, 0x11220002, 0x33445566, 0x80000008, 0x11223344,
		     0x55667788);
}

static void infiniband_packet_lends_nothing(void **state)
{
	struct qp *qp = raw_qp(IBV_LINK_LAYER_INFINIBAND, 0);

	assert_int_equal(send_frame(qp, 60, 0, 0), 0);
	assert_words(slot(&qp->sq, 0), 0x0a, 2, 0x02, 0, 60, 0xa1, AT(0));
}

static unsigned int flags_of_good_packet(uint32_t qpn)
{
	produce((struct cqe){ .qpn = qpn, .status = 0x10400004, .opcode = CQE_RECEIVED });
	return poll_one().wc_flags;
}

static void checksums_need_the_raw_capability(void **state)
{
	struct qp *qp = raw_qp(IBV_LINK_LAYER_ETHERNET, IBV_DEVICE_UD_IP_CSUM);

	assert_int_equal(send_frame(qp, 60, 0, IBV_SEND_IP_CSUM), EINVAL);
	assert_int_equal(try_receive(qp, 1), 0);
	assert_int_equal(flags_of_good_packet(qp->ibv->qp_num), 0);
	qp = raw_qp(IBV_LINK_LAYER_ETHERNET, IBV_DEVICE_RAW_IP_CSUM);
	assert_int_equal(send_frame(qp, 60, 0, IBV_SEND_IP_CSUM), 0);
	assert_words(slot(&qp->sq, 0), 0x0a, 2, 0x11220032);
	assert_int_equal(try_receive(qp, 1), 0);
	assert_int_equal(flags_of_good_packet(qp->ibv->qp_num), IBV_WC_IP_CSUM_OK);
}

static struct ibv_wq *work_queue(uint32_t max_wr, uint32_t max_sge)
{
	struct ibv_wq_init_attr attr = { .max_wr = max_wr,
					 .max_sge = max_sge,
					 .pd = card.pd,
					 .cq = card.cq.ibv,
					 .comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
					 .create_flags = IBV_WQ_FLAGS_SCATTER_FCS };
	struct ibv_wq *wq = provider.create_wq(card.context, &attr);

	assert_non_null(wq);
	assert_int_equal(attr.max_wr, pow2_up(max_wr));
	assert_int_equal(attr.max_sge, pow2_up(max_sge));
	assert_int_equal(mock.create_flags, IBV_WQ_FLAGS_SCATTER_FCS);
	assert_int_equal(mock.request_size, sizeof(mock.wq));
	assert_int_equal(mock.answer_size, 0);
	return wq;
}

static int offer(struct ibv_wq *wq, uint64_t wr_id)
{
	struct ibv_sge sge = { wr_id, 64, 7 };
	struct ibv_recv_wr wr = { .wr_id = wr_id, .sg_list = &sge, .num_sge = 1 }, *bad;

	return ibv_post_wq_recv(wq, &wr, &bad);
}

static void work_queue_follows_a_dummy_slot_unless_its_stride_is_larger(void **state)
{
	static const uint32_t rows[][2] = { { 1, 64 }, { 3, 64 }, { 5, 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct ibv_wq *wq = work_queue(3, rows[i][0]);

		for (int id = 1; id <= 4; id++)
			assert_int_equal(offer(wq, id), 0);
		assert_int_equal(offer(wq, 5), ENOMEM);
		assert_words(u64_to_ptr(mock.wq.buf_addr + rows[i][1]), 64, 7, 0, 1);
		assert_words(u64_to_ptr(mock.wq.db_addr), 4);
		assert_words(&mock.wq.log_range_size, 0, 0);
		assert_int_equal(provider.destroy_wq(wq), 0);
	}
}

static void work_queue_completes_and_is_cleaned_like_a_qp(void **state)
{
	struct ibv_wq_attr reset = { .attr_mask = IBV_WQ_ATTR_STATE, .wq_state = IBV_WQS_RESET };
	struct ibv_wq *wq = work_queue(4, 1);
	const struct cqe arrival = { .qpn = wq->wq_num, .length = 60, .opcode = CQE_RECEIVED };
	struct ibv_wc wc;

	for (int id = 1; id <= 2; id++) {
		assert_int_equal(offer(wq, id), 0);
		produce(arrival);
	}
	wc = poll_one();
	assert_int_equal(wc.wr_id, 1);
	assert_int_equal(wc.byte_len, 60);
	assert_int_equal(wc.qp_num, wq->wq_num);
	assert_int_equal(provider.modify_wq(wq, &reset), 0);
	assert_cq_empty();
	assert_words(u64_to_ptr(mock.wq.db_addr), 0);
	assert_int_equal(offer(wq, 3), 0);
	assert_words(u64_to_ptr(mock.wq.buf_addr + 64), 64, 7, 0, 3);
	produce(arrival);
	assert_int_equal(provider.destroy_wq(wq), 0);
	assert_cq_empty();
}

static void rss_qp_sends_its_hash_and_has_no_queues(void **state)
{
	struct ibv_wq *wqs[] = { work_queue(4, 1) };
	struct ibv_rwq_ind_table_init_attr entries = { .ind_tbl = wqs };
	struct ibv_rwq_ind_table *table = provider.create_rwq_ind_table(card.context, &entries);
	struct ibv_qp_init_attr_ex attr = rss_attributes(table);
	struct mlx4_ib_create_qp_rss expected = { .rx_hash_fields_mask = 3, .rx_hash_function = 1 };
	struct qp qp;

	assert_ptr_equal(mock.object, wqs);
	assert_int_equal(mock.answer_size, 0);
	qp.ibv = provider.create_qp_ex(card.context, &attr);
	memcpy(expected.rx_hash_key, attr.rx_hash_conf.rx_hash_key, 40);
	assert_int_equal(mock.request_size, sizeof(expected));
	assert_int_equal(mock.answer_size, 0);
	assert_memory_equal(&mock.rss, &expected, sizeof(expected));
	move_qp(&qp, IBV_QPS_INIT);
	move_qp(&qp, IBV_QPS_RESET);
	destroy_qp(&qp);
	attr.rx_hash_conf.rx_hash_key_len = 16;
	assert_refused(provider.create_qp_ex(card.context, &attr), EOPNOTSUPP, "has 16 bytes");
	assert_int_equal(provider.destroy_rwq_ind_table(table), 0);
	assert_int_equal(provider.destroy_wq(wqs[0]), 0);
}

static void flow_has_no_driver_data(void **state)
{
	struct qp *qp = raw_qp(IBV_LINK_LAYER_ETHERNET, 0);
	struct ibv_flow_attr attr = { .size = sizeof(attr), .port = 1 };
	struct ibv_flow *flow = provider.create_flow(qp->ibv, &attr);

	assert_ptr_equal(mock.object, &attr);
	assert_int_equal(mock.request_size, 0);
	mock.fail_next = EBUSY;
	assert_int_equal(provider.destroy_flow(flow), EBUSY);
	assert_int_equal(provider.destroy_flow(flow), 0);
}

static void destination_may_span_sges_but_must_be_there(void **state)
{
	struct qp *qp = raw_qp(IBV_LINK_LAYER_ETHERNET, 0);
	struct ibv_sge sges[] = { { ptr_to_u64(frame + 7), 1, 0 }, { ptr_to_u64(frame), 59, 0 } };

	assert_int_equal(send_frame(qp, 2, 3, 0), EINVAL);
	assert_reason("has 5 bytes");
	assert_int_equal(try_send(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }), EINVAL);
	post_send(qp, (struct ibv_send_wr){ .sg_list = sges, .num_sge = 2, .opcode = IBV_WR_SEND });
	assert_words(slot(&qp->sq, 0), 0x0a, 3, 0x88110002, 0x22334455);
}

static void work_queue_reports_checksums(void **state)
{
	struct ibv_wq *wq;

	raw_qp(IBV_LINK_LAYER_ETHERNET, IBV_DEVICE_RAW_IP_CSUM);
	wq = work_queue(4, 1);
	assert_int_equal(offer(wq, 1), 0);
	assert_int_equal(flags_of_good_packet(wq->wq_num), IBV_WC_IP_CSUM_OK);
	assert_int_equal(provider.destroy_wq(wq), 0);
}

static void work_queue_over_a_limit_is_refused_by_its_own_field(void **state)
{
	struct ibv_wq_init_attr attr = { .max_wr = 1 << 20, .pd = card.pd, .cq = card.cq.ibv };

	assert_refused(provider.create_wq(card.context, &attr), EINVAL, "max_wr is 1048576");
	attr.max_wr = 1;
	attr.max_sge = 99;
	assert_refused(provider.create_wq(card.context, &attr), EINVAL, "max_sge is 99");
}

static const struct CMUnitTest common[] = {
	TEST(send_queue_is_sized_with_no_address_segment),
	TEST(frame_lends_its_destination_to_the_control_segment),
	TEST(infiniband_packet_lends_nothing),
	TEST(checksums_need_the_raw_capability),
	TEST(work_queue_follows_a_dummy_slot_unless_its_stride_is_larger),
	TEST(work_queue_completes_and_is_cleaned_like_a_qp),
	TEST(rss_qp_sends_its_hash_and_has_no_queues),
	TEST(flow_has_no_driver_data),
};

static const struct CMUnitTest own[] = {
	TEST(destination_may_span_sges_but_must_be_there),
	TEST(work_queue_reports_checksums),
	TEST(work_queue_over_a_limit_is_refused_by_its_own_field),
};

SUITE(raw_suite, common, own);
