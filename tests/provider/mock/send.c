/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The bytes of send WQEs, and the requests that are refused. BlueFlame is off throughout. */
#include <endian.h>

#include "tests/provider/mock/fixture.h"

static struct ibv_sge sges[] = {
	{ 0x1111111122222222, 0x30, 0xa1 },
	{ 0x3333333344444444, 0, 0xa2 },
	{ 0x5555555566666666, 0x50, 0xa3 },
};

#define FIRST_SGE 0x30, 0xa1, 0x11111111, 0x22222222
#define REMOTE 0x77777777, 0x88888888, 0xb1, 0

static struct qp *plain_qp(enum ibv_qp_type type, uint32_t max_inline_data)
{
	mock.context_reply.bf_reg_size = 0;
	reopen();
	return ready_qp(type, (struct ibv_qp_cap){ .max_send_wr = 8,
						   .max_send_sge = 1,
						   .max_inline_data = max_inline_data });
}

static struct ibv_send_wr request(enum ibv_wr_opcode opcode, unsigned int flags)
{
	return (struct ibv_send_wr){ .sg_list = sges,
				     .num_sge = 1,
				     .opcode = opcode,
				     .send_flags = flags,
				     .imm_data = htobe32(0xc0ffee01),
				     .wr.rdma = { 0x7777777788888888, 0xb1 } };
}

static struct ibv_send_wr atomic(enum ibv_wr_opcode opcode)
{
	struct ibv_send_wr wr = request(opcode, 0);

	wr.wr.atomic.rkey = 0xb1;
	wr.wr.atomic.compare_add = 0x100000002;
	wr.wr.atomic.swap = 0x300000004;
	return wr;
}

static void each_opcode_has_its_segments(void **state)
{
	struct qp *qp = plain_qp(IBV_QPT_RC, 0);

	post_send(qp, request(IBV_WR_SEND, 0));
	post_send(qp, request(IBV_WR_SEND_WITH_IMM, 0));
	post_send(qp, request(IBV_WR_RDMA_WRITE, 0));
	post_send(qp, request(IBV_WR_RDMA_WRITE_WITH_IMM, 0));
	post_send(qp, request(IBV_WR_RDMA_READ, 0));
	post_send(qp, atomic(IBV_WR_ATOMIC_CMP_AND_SWP));
	post_send(qp, atomic(IBV_WR_ATOMIC_FETCH_AND_ADD));
	assert_words(slot(&qp->sq, 0), 0x0a, 2, 0, 0, FIRST_SGE);
	assert_words(slot(&qp->sq, 1), 0x0b, 2, 0, 0xc0ffee01, FIRST_SGE);
	assert_words(slot(&qp->sq, 2), 0x08, 3, 0, 0, REMOTE, FIRST_SGE);
	assert_words(slot(&qp->sq, 3), 0x09, 3, 0, 0xc0ffee01, REMOTE, FIRST_SGE);
	assert_words(slot(&qp->sq, 4), 0x10, 3, 0, 0, REMOTE, FIRST_SGE);
	assert_words(slot(&qp->sq, 5), 0x11, 4, 0, 0, REMOTE, 3, 4, 1, 2, FIRST_SGE);
	assert_words(slot(&qp->sq, 6), 0x12, 4, 0, 0, REMOTE, 1, 2, 0, 0, FIRST_SGE);
}

static void flags_reach_the_control_segment(void **state)
{
	struct qp *qp = plain_qp(IBV_QPT_RC, 0);
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC, qp->cap);

	post_send(qp, request(IBV_WR_SEND, IBV_SEND_SIGNALED));
	post_send(qp, request(IBV_WR_SEND, IBV_SEND_SOLICITED));
	post_send(qp,
		  request(IBV_WR_SEND, IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED));
	assert_words(slot(&qp->sq, 0), 0x0a, 0x02, 0x0c);
	assert_words(slot(&qp->sq, 1), 0x0a, 0x02, 0x02);
	assert_words(slot(&qp->sq, 2), 0x0a, 0x42, 0x0e);

	attr.sq_sig_all = 1;
	qp = create_qp(attr);
	move_qp(qp, IBV_QPS_INIT);
	post_send(qp, request(IBV_WR_SEND, 0));
	assert_words(slot(&qp->sq, 0), 0x0a, 0x02, 0x0c);
}

static void empty_sge_becomes_an_empty_inline_segment(void **state)
{
	struct qp *qp = plain_qp(IBV_QPT_UC, 64);
	struct ibv_send_wr wr = request(IBV_WR_SEND, 0);

	wr.num_sge = 3;
	post_send(qp, wr);
	assert_words(slot(&qp->sq, 0), 0x0a, 4, 0, 0, FIRST_SGE, 0x80000000, 0xa2, 0x33333333,
		     0x44444444, 0x50, 0xa3, 0x55555555, 0x66666666);
	wr.sg_list = &sges[1];
	wr.num_sge = 1;
	post_send(qp, wr);
	assert_words(slot(&qp->sq, 1), 0x0a, 2, 0, 0, 0x80000000);
}

/* Reads inline data as the card does. */
static void assert_inline(const uint8_t *wqe, uint32_t offset, const uint8_t *data, uint32_t length)
{
	while (length) {
		uint32_t room = 60 - offset % 64, part = min(length, room);

		assert_words(wqe + offset, 0x80000000 | part);
		assert_memory_equal(wqe + offset + 4, data, part);
		offset += align_up(4 + part, 16);
		data += part;
		length -= part;
	}
	assert_int_equal(wqe[7], offset / 16);
}

static void post_every_inline_length(struct qp *qp, struct ibv_send_wr wr, uint32_t offset)
{
	uint8_t data[1024];
	uint32_t index = 0;

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = i * 7 + i / 256;
	for (uint32_t length = 0; length <= qp->cap.max_inline_data; length++) {
		uint32_t cut = length / 3;
		struct ibv_sge whole = { ptr_to_u64(data), length, 0 };
		struct ibv_sge parts[] = { { whole.addr, cut, 0 },
					   { 0, 0, 0 },
					   { whole.addr + cut, length - cut, 0 } };

		for (wr.num_sge = 1; wr.num_sge <= 3; wr.num_sge += 2, index++) {
			wr.sg_list = wr.num_sge == 1 ? &whole : parts;
			post_send(qp, wr);
			assert_inline(slot(&qp->sq, index), offset, data, length);
			produce((struct cqe){
				.qpn = qp->ibv->qp_num, .index = index, .opcode = CQE_SENT });
			poll_one();
		}
	}
}

static void inline_data_never_crosses_a_block(void **state)
{
	post_every_inline_length(plain_qp(IBV_QPT_RC, 448), request(IBV_WR_SEND, IBV_SEND_INLINE),
				 16);
	post_every_inline_length(plain_qp(IBV_QPT_RC, 448),
				 request(IBV_WR_RDMA_WRITE, IBV_SEND_INLINE), 32);
}

static void largest_wqe_fits_the_size_field(void **state)
{
	struct qp *qp = plain_qp(IBV_QPT_RC, 912);

	assert_words(slot(&qp->sq, 0), 0x80000000, 63);
	assert_words(slot(&qp->sq, 0) + 960, 0xffffffff);
	post_every_inline_length(qp, request(IBV_WR_RDMA_WRITE, IBV_SEND_INLINE), 32);
}

static void assert_send_refused(struct qp *qp, struct ibv_send_wr wr, int error, const char *reason)
{
	static uint8_t before[8192];
	size_t size = (size_t)qp->sq.count * qp->sq.stride;

	assert_in_range(size, 1, sizeof(before));
	memcpy(before, qp->sq.base, size);
	memset(card.uar, 0, 64);
	assert_int_equal(try_send(qp, wr), error);
	assert_reason(reason);
	assert_words(card.uar + 0x14, 0);
	if (provider_is_ours)
		assert_memory_equal(qp->sq.base, before, size);
}

static void bad_requests_are_refused_each_with_its_reason(void **state)
{
	struct qp *qp = plain_qp(IBV_QPT_RC, 0);
	struct ibv_send_wr wr = request(IBV_WR_SEND, 0);
	uint8_t data[29] = { 0 };
	struct ibv_sge sge = { ptr_to_u64(data), sizeof(data), 0 };

	wr.num_sge = 3;
	assert_send_refused(qp, wr, ENOMEM, "num_sge is 3; the QP's max_send_sge is 2");
	wr = request(IBV_WR_SEND, IBV_SEND_INLINE);
	wr.sg_list = &sge;
	assert_send_refused(qp, wr, ENOMEM, "29 bytes; the QP's max_inline_data is 28");
	assert_send_refused(qp, request(IBV_WR_TSO, 0), EINVAL, "opcode is 10");
	assert_send_refused(qp, request(-1, 0), EINVAL, "opcode is -1");
	post_send(qp, request(IBV_WR_SEND, 0));
	assert_words(slot(&qp->sq, 0), 0x0a);
}

static void full_queue_says_whether_polling_can_help(void **state)
{
	struct qp *qp = plain_qp(IBV_QPT_RC, 0);

	for (uint32_t i = 0; i < 31; i++)
		post_send(qp, request(IBV_WR_SEND, i ? 0 : IBV_SEND_SIGNALED));
	assert_send_refused(qp, request(IBV_WR_SEND, 0), ENOMEM, "max_send_wr is 31");
	assert_send_refused(qp, request(IBV_WR_SEND, 0), ENOMEM, "is polled");
	produce((struct cqe){ .qpn = qp->ibv->qp_num, .opcode = CQE_SENT });
	poll_one();
	post_send(qp, request(IBV_WR_SEND, 0));
	assert_send_refused(qp, request(IBV_WR_SEND, 0), ENOMEM, "no request in it was signalled");
}

static void requests_that_would_corrupt_the_ring_are_refused(void **state)
{
	struct qp *qp = plain_qp(IBV_QPT_RC, 0);
	struct ibv_send_wr wr = atomic(IBV_WR_ATOMIC_FETCH_AND_ADD);
	struct ibv_sge odd[] = { { 0, 13, 0 }, { 0, UINT32_MAX, 0 }, { 0, 2, 0 } };

	wr.num_sge = 2;
	assert_send_refused(qp, wr, ENOMEM, "less one for an atomic");
	wr.sg_list = odd;
	wr.num_sge = 1;
	wr.send_flags = IBV_SEND_INLINE;
	assert_send_refused(qp, wr, ENOMEM, "less 16 for an atomic");
	wr.opcode = IBV_WR_SEND;
	wr.sg_list = &odd[1];
	wr.num_sge = 2;
	assert_send_refused(qp, wr, ENOMEM, "4294967297 bytes");
	wr.send_flags = 0;
	wr.num_sge = 1;
	assert_send_refused(qp, wr, EINVAL, "sg_list[0].length is 4294967295");
	wr.num_sge = -1;
	assert_send_refused(qp, wr, EINVAL, "num_sge is -1");
	move_qp(qp, IBV_QPS_RESET);
	assert_send_refused(qp, request(IBV_WR_SEND, 0), EINVAL, "in RESET");
}

static void datagram_needs_an_address_handle(void **state)
{
	struct ibv_send_wr wr = request(IBV_WR_SEND, 0);

	wr.wr.ud.ah = NULL;
	assert_send_refused(plain_qp(IBV_QPT_UD, 0), wr, EINVAL, "wr.ud.ah is NULL");
}

static const struct CMUnitTest common[] = {
	TEST(each_opcode_has_its_segments),
	TEST(flags_reach_the_control_segment),
	TEST(empty_sge_becomes_an_empty_inline_segment),
	TEST(inline_data_never_crosses_a_block),
	TEST(bad_requests_are_refused_each_with_its_reason),
	TEST(full_queue_says_whether_polling_can_help),
};

static const struct CMUnitTest own[] = {
	TEST(largest_wqe_fits_the_size_field),
	TEST(requests_that_would_corrupt_the_ring_are_refused),
	TEST(datagram_needs_an_address_handle),
};

SUITE(send_suite, common, own);
