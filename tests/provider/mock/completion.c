/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What polling makes of each CQE, and what arming tells the card. */
#include <endian.h>

#include "tests/provider/mock/fixture.h"

static struct qp *any_qp(enum ibv_qp_type type)
{
	return ready_qp(type, (struct ibv_qp_cap){ .max_send_wr = 64, .max_recv_wr = 64 });
}

static struct ibv_wc receive(struct qp *qp, struct cqe cqe)
{
	assert_int_equal(try_receive(qp, 0x77), 0);
	cqe.qpn |= qp->ibv->qp_num;
	produce(cqe);
	return poll_one();
}

static void send_completions_follow_their_opcode(void **state)
{
	static const struct {
		uint8_t cqe;
		enum ibv_wc_opcode opcode;
		unsigned int flags;
		uint32_t length;
	} rows[] = {
		{ 0x48, IBV_WC_RDMA_WRITE, 0, 0 },  { 0x49, IBV_WC_RDMA_WRITE, IBV_WC_WITH_IMM, 0 },
		{ 0x4a, IBV_WC_SEND, 0, 0 },	    { 0x4b, IBV_WC_SEND, IBV_WC_WITH_IMM, 0 },
		{ 0x50, IBV_WC_RDMA_READ, 0, 777 }, { 0x51, IBV_WC_COMP_SWAP, 0, 8 },
		{ 0x52, IBV_WC_FETCH_ADD, 0, 8 },
	};
	struct qp *qp = any_qp(IBV_QPT_RC);

	for (uint32_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct ibv_wc wc;

		post_send(qp, (struct ibv_send_wr){ .wr_id = 100 + i });
		produce((struct cqe){
			.qpn = qp->ibv->qp_num, .length = 777, .index = i, .opcode = rows[i].cqe });
		wc = poll_one();
		assert_int_equal(wc.wr_id, 100 + i);
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_int_equal(wc.qp_num, qp->ibv->qp_num);
		assert_int_equal(wc.opcode, rows[i].opcode);
		assert_int_equal(wc.wc_flags, rows[i].flags);
		assert_int_equal(wc.byte_len, rows[i].length);
	}
}

static void receive_completion_names_the_source(void **state)
{
	struct ibv_wc wc = receive(any_qp(IBV_QPT_UD), (struct cqe){ .qpn = 1 << 29,
								     .immediate = 0xffffff85,
								     .source = 0xd5abcdef,
								     .sl_lid = 0xbfff1234,
								     .length = 140,
								     .opcode = CQE_RECEIVED });

	assert_int_equal(wc.wr_id, 0x77);
	assert_int_equal(wc.opcode, IBV_WC_RECV);
	assert_int_equal(wc.qp_num, MOCK_FIRST_QPN);
	assert_int_equal(wc.byte_len, 140);
	assert_int_equal(wc.wc_flags, IBV_WC_GRH);
	assert_int_equal(wc.src_qp, 0xabcdef);
	assert_int_equal(wc.dlid_path_bits, 0x55);
	assert_int_equal(wc.pkey_index, 5);
	assert_int_equal(wc.sl, 0xb);
	assert_int_equal(wc.slid, 0x1234);
}

static void service_level_has_three_bits_on_ethernet(void **state)
{
	const struct cqe cqe = { .sl_lid = 0xbfff0000, .opcode = CQE_RECEIVED };

	mock.link_layer = IBV_LINK_LAYER_ETHERNET;
	reopen();
	assert_int_equal(receive(any_qp(IBV_QPT_UD), cqe).sl, 5);
}

static void immediates_are_copied_as_they_are(void **state)
{
	struct qp *qp = any_qp(IBV_QPT_RC);

	for (uint8_t opcode = 0; opcode <= 2; opcode += 2) {
		struct ibv_wc wc =
			receive(qp, (struct cqe){ .immediate = 0x01020304, .opcode = opcode });

		assert_int_equal(wc.opcode, opcode ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
		assert_int_equal(wc.wc_flags, IBV_WC_WITH_IMM);
		assert_int_equal(wc.imm_data, htobe32(0x01020304));
	}
}

static void invalidated_key_is_in_host_order(void **state)
{
	struct ibv_wc wc =
		receive(any_qp(IBV_QPT_RC), (struct cqe){ .immediate = 0x01020304, .opcode = 3 });

	assert_int_equal(wc.opcode, IBV_WC_RECV);
	assert_int_equal(wc.wc_flags, IBV_WC_WITH_INV);
	assert_int_equal(wc.invalidated_rkey, 0x01020304);
}

static void checksum_is_reported_only_where_the_device_has_it(void **state)
{
	const struct cqe good = { .status = 0x10400004, .opcode = CQE_RECEIVED };
	const struct cqe bad = { .status = 0x10400000, .opcode = CQE_RECEIVED };

	assert_int_equal(receive(any_qp(IBV_QPT_UD), good).wc_flags, 0);
	mock.device_cap_flags = IBV_DEVICE_UD_IP_CSUM;
	reopen();
	assert_int_equal(receive(any_qp(IBV_QPT_UD), good).wc_flags, IBV_WC_IP_CSUM_OK);
	assert_int_equal(receive(any_qp(IBV_QPT_UD), bad).wc_flags, 0);
	assert_int_equal(receive(any_qp(IBV_QPT_RC), good).wc_flags, 0);
}

static void assert_status(struct qp *qp, uint16_t index, uint8_t syndrome,
			  enum ibv_wc_status status)
{
	struct cqe cqe = { .index = index, .vendor_error = 0x9c, .syndrome = syndrome };
	struct ibv_wc wc[2];

	cqe.opcode = CQE_RECEIVE_FAILED;
	wc[0] = receive(qp, cqe);
	post_send(qp, (struct ibv_send_wr){ .wr_id = 0x78 });
	cqe.qpn = qp->ibv->qp_num;
	cqe.opcode = CQE_SEND_FAILED;
	produce(cqe);
	wc[1] = poll_one();
	for (int i = 0; i < 2; i++) {
		assert_int_equal(wc[i].wr_id, 0x77 + i);
		assert_int_equal(wc[i].status, status);
		assert_int_equal(wc[i].vendor_err, 0x9c);
		assert_int_equal(wc[i].qp_num, qp->ibv->qp_num);
	}
}

static void every_syndrome_has_its_status(void **state)
{
	static const enum ibv_wc_status known[256] = {
		[0x01] = IBV_WC_LOC_LEN_ERR,	[0x02] = IBV_WC_LOC_QP_OP_ERR,
		[0x04] = IBV_WC_LOC_PROT_ERR,	[0x05] = IBV_WC_WR_FLUSH_ERR,
		[0x06] = IBV_WC_MW_BIND_ERR,	[0x10] = IBV_WC_BAD_RESP_ERR,
		[0x11] = IBV_WC_LOC_ACCESS_ERR, [0x12] = IBV_WC_REM_INV_REQ_ERR,
		[0x13] = IBV_WC_REM_ACCESS_ERR, [0x14] = IBV_WC_REM_OP_ERR,
		[0x15] = IBV_WC_RETRY_EXC_ERR,	[0x16] = IBV_WC_RNR_RETRY_EXC_ERR,
		[0x22] = IBV_WC_REM_ABORT_ERR,
	};
	struct qp *qp = any_qp(IBV_QPT_RC);

	for (int syndrome = 0; syndrome < 256; syndrome++)
		assert_status(qp, syndrome, syndrome, known[syndrome] ?: IBV_WC_GENERAL_ERR);
}

static void batches_of_any_size_cross_the_end_of_the_ring(void **state)
{
	struct qp *qps[] = { any_qp(IBV_QPT_RC), any_qp(IBV_QPT_UD) };
	struct ibv_wc wc[65];
	uint32_t polled = 0;

	for (int batch = 1; batch <= 64; batch++) {
		int first = (batch + 1) / 2;

		for (uint32_t id = polled; id < polled + batch; id++) {
			struct qp *qp = qps[id / 3 % 2];

			assert_int_equal(try_receive(qp, id), 0);
			produce((struct cqe){ .qpn = qp->ibv->qp_num, .opcode = CQE_RECEIVED });
		}
		assert_int_equal(provider.poll_cq(card.cq.ibv, 0, NULL), 0);
		assert_int_equal(provider.poll_cq(card.cq.ibv, first, wc), first);
		assert_words(card.cq.ring.record, polled + first);
		assert_int_equal(provider.poll_cq(card.cq.ibv, 65 - first, wc + first),
				 batch - first);
		for (int i = 0; i < batch; i++, polled++) {
			assert_int_equal(wc[i].wr_id, polled);
			assert_int_equal(wc[i].qp_num, qps[polled / 3 % 2]->ibv->qp_num);
		}
		assert_words(card.cq.ring.record, polled);
	}
}

static void assert_armed(int solicited_only, uint32_t command, uint32_t index)
{
	assert_int_equal(provider.req_notify_cq(card.cq.ibv, solicited_only), 0);
	assert_words(card.cq.ring.record, index, command | index);
	assert_words(card.uar + 0x20, command | MOCK_CQN, index);
}

static void arming_carries_the_sequence_number_and_index(void **state)
{
	assert_armed(0, 0x12000000, 0);
	assert_armed(1, 0x11000000, 0);
	receive(any_qp(IBV_QPT_RC), (struct cqe){ .opcode = CQE_RECEIVED });
	for (uint32_t sequence = 2; sequence < 7; sequence++) {
		provider.cq_event(card.cq.ibv);
		assert_armed(0, sequence % 4 << 28 | 0x02000000, 1);
	}
}

static void consumer_index_has_24_bits(void **state)
{
	struct qp *qp = any_qp(IBV_QPT_RC);
	struct ibv_wc wc[64];

	skip_when_sanitized("16 million completions take too long under a sanitizer");
	for (int i = 0; i < 64; i++)
		produce((struct cqe){ .qpn = qp->ibv->qp_num, .opcode = CQE_SENT });
	for (uint32_t lap = 0; lap <= (1 << 24) / 64; lap++) {
		assert_int_equal(provider.poll_cq(card.cq.ibv, 64, wc), 64);
		for (int i = 0; i < 64; i++)
			card.cq.ring.base[i * 64 + 63] ^= 0x80;
	}
	assert_armed(0, 0x12000000, 64);
}

static void bit_between_direction_and_opcode_means_nothing(void **state)
{
	struct qp *qp = any_qp(IBV_QPT_RC);
	struct ibv_wc wc = receive(qp, (struct cqe){ .opcode = CQE_RECEIVED | 0x20 });

	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.opcode, IBV_WC_RECV);
	post_send(qp, (struct ibv_send_wr){ .wr_id = 1 });
	produce((struct cqe){
		.qpn = qp->ibv->qp_num, .syndrome = 0x15, .opcode = CQE_SEND_FAILED | 0x20 });
	assert_int_equal(poll_one().status, IBV_WC_RETRY_EXC_ERR);
}

static void stray_cqe_is_reported_alone_and_loses_nothing(void **state)
{
	struct qp *qp = any_qp(IBV_QPT_RC);
	const uint32_t qpn = qp->ibv->qp_num;
	const uint32_t strays[] = { qpn + 1, qpn + 0x1000, qpn + mock.context_reply.qp_tab_size };
	struct ibv_wc wc[4];

	for (size_t i = 0; i < ARRAY_SIZE(strays); i++) {
		assert_int_equal(try_receive(qp, i), 0);
		produce((struct cqe){ .qpn = qpn, .opcode = CQE_RECEIVED });
		produce((struct cqe){ .qpn = strays[i], .opcode = CQE_RECEIVED });
	}
	for (size_t i = 0; i < ARRAY_SIZE(strays); i++) {
		assert_int_equal(provider.poll_cq(card.cq.ibv, 4, wc), 1);
		assert_int_equal(wc[0].wr_id, i);
		assert_true(provider.poll_cq(card.cq.ibv, 4, wc) < 0);
		assert_reason("not in this context");
	}
	assert_cq_empty();
}

static const struct CMUnitTest common[] = {
	TEST(send_completions_follow_their_opcode),
	TEST(receive_completion_names_the_source),
	TEST(service_level_has_three_bits_on_ethernet),
	TEST(immediates_are_copied_as_they_are),
	TEST(invalidated_key_is_in_host_order),
	TEST(checksum_is_reported_only_where_the_device_has_it),
	TEST(every_syndrome_has_its_status),
	TEST(bit_between_direction_and_opcode_means_nothing),
	TEST(batches_of_any_size_cross_the_end_of_the_ring),
	TEST(arming_carries_the_sequence_number_and_index),
	TEST(consumer_index_has_24_bits),
};

static const struct CMUnitTest own[] = {
	TEST(stray_cqe_is_reported_alone_and_loses_nothing),
};

SUITE(completion_suite, common, own);
