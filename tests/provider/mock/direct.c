/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* <infiniband/mlx4dv.h>: what it says of each queue, and the settings that it makes. */
#include <dlfcn.h>
#include <infiniband/mlx4dv.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/provider/mock/fixture.h"

#define DV(name) \
	((__typeof__(mlx4dv_##name) *)dlvsym(provider_library, "mlx4dv_" #name, "MLX4_1.0"))

static const struct ibv_qp_cap some = { 8, 8, 1, 8, 0 };

/* The provider may have a mapping of its own, so the addresses need not be equal. */
static void assert_same_memory(void *theirs, const void *ours)
{
	uint32_t *word = theirs, saved = *word;

	*word = htobe32(0x5eed5eed);
	assert_words(ours, 0x5eed5eed);
	*word = saved;
}

static struct mlx4dv_qp describe_qp(struct ibv_qp *qp, uint64_t comp_mask)
{
	struct mlx4dv_qp out = { .comp_mask = comp_mask, .uar_mmap_offset = -1 };

	assert_int_equal(DV(init_obj)(&(struct mlx4dv_obj){ .qp = { qp, &out } }, MLX4DV_OBJ_QP),
			 0);
	return out;
}

static void qp_is_described(void **state)
{
	struct qp *qp = ready_qp(IBV_QPT_RC, some);
	struct mlx4dv_qp out = describe_qp(qp->ibv, UINT64_MAX);

	assert_same_memory(out.rdb, qp->rq.record);
	assert_same_memory(out.sdb, card.uar + 0x14);
	assert_words(&out.doorbell_qpn, qp->ibv->qp_num << 8);
	assert_int_equal(out.sq.wqe_cnt, 64);
	assert_int_equal(out.sq.wqe_shift, 6);
	assert_same_memory((char *)out.buf.buf + out.sq.offset, qp->sq.base);
	assert_int_equal(out.rq.wqe_cnt, 8);
	assert_int_equal(out.rq.wqe_shift, 7);
	assert_same_memory((char *)out.buf.buf + out.rq.offset, qp->rq.base);
	assert_int_equal(out.buf.length, align_up(5120, sysconf(_SC_PAGESIZE)));
	assert_int_equal(out.comp_mask, MLX4DV_QP_MASK_UAR_MMAP_OFFSET);
	assert_int_equal(out.uar_mmap_offset, 0);
	assert_int_equal(describe_qp(qp->ibv, 0).uar_mmap_offset, -1);
}

static void cq_is_described_and_then_left_alone(void **state)
{
	struct mlx4dv_cq out = { .comp_mask = UINT64_MAX };
	struct mlx4dv_obj obj = { .cq = { card.cq.ibv, &out } };
	struct qp *qp = ready_qp(IBV_QPT_RC, some);

	provider.cq_event(card.cq.ibv);
	assert_int_equal(DV(init_obj)(&obj, MLX4DV_OBJ_CQ), 0);
	assert_same_memory(out.buf.buf, card.cq.ring.base);
	assert_same_memory(out.set_ci_db, card.cq.ring.record);
	assert_same_memory(out.arm_db, card.cq.ring.record + 4);
	assert_same_memory(out.cq_uar, card.uar);
	assert_int_equal(out.cqe_cnt, 64);
	assert_int_equal(out.cqe_size, 64);
	assert_int_equal(out.cqn, MOCK_CQN);
	assert_int_equal(out.arm_sn, 2);
	assert_int_equal(out.comp_mask, MLX4DV_CQ_MASK_UAR);
	produce((struct cqe){ .qpn = qp->ibv->qp_num, .opcode = CQE_SENT });
	destroy_qp(qp);
	assert_words(card.cq.ring.record, 0);
}

static void srq_and_work_queue_are_described_in_one_call(void **state)
{
	struct ibv_wq_init_attr attr = {
		.max_wr = 8, .max_sge = 2, .pd = card.pd, .cq = card.cq.ibv
	};
	struct mlx4dv_srq srq = { .comp_mask = UINT64_MAX };
	struct mlx4dv_rwq rwq = { .comp_mask = UINT64_MAX };
	struct mlx4dv_obj obj = { .srq = { create_srq(7, 2)->ibv, &srq }, .rwq.out = &rwq };

	assert_int_equal(DV(set_context_attr)(card.context, MLX4DV_SET_CTX_ATTR_LOG_WQS_RANGE_SZ,
					      &(uint8_t){ 3 }),
			 0);
	obj.rwq.in = provider.create_wq(card.context, &attr);
	assert_int_equal(mock.wq.log_range_size, 3);
	assert_int_equal(try_receive(srq_qp(), 1), 0);
	assert_int_equal(DV(init_obj)(&obj, MLX4DV_OBJ_SRQ | MLX4DV_OBJ_RWQ), 0);
	assert_same_memory(srq.buf.buf, card.srq.ring.base);
	assert_same_memory(srq.db, card.srq.ring.record);
	assert_int_equal(srq.wqe_shift, 6);
	assert_int_equal(srq.head, 1);
	assert_int_equal(srq.tail, 7);
	assert_int_equal(ptr_to_u64(rwq.buf.buf), mock.wq.buf_addr);
	assert_int_equal(ptr_to_u64(rwq.rdb), mock.wq.db_addr);
	assert_int_equal(rwq.rq.wqe_cnt, 8);
	assert_int_equal(rwq.rq.wqe_shift, 5);
	assert_int_equal(rwq.rq.offset, 64);
	assert_int_equal(srq.comp_mask | rwq.comp_mask, 0);
	assert_int_equal(provider.destroy_wq(obj.rwq.in), 0);
}

static void inline_receive_widens_the_stride(void **state)
{
	/* SGEs and inline bytes asked for; the stride */
	static const uint32_t rows[][3] = {
		{ 1, 64, 64 }, { 1, 100, 128 }, { 8, 32, 128 }, { 1, 256, 256 }, { 2, 1, 32 }
	};
	struct mlx4dv_context device = { .comp_mask = UINT64_MAX };

	assert_int_equal(DV(query_device)(card.context, &device), 0);
	assert_int_equal(device.max_inl_recv_sz, 512);
	assert_int_equal(device.version | device.comp_mask, 0);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct ibv_qp_cap cap = { .max_recv_wr = 4, .max_recv_sge = rows[i][0] };
		struct ibv_qp_init_attr_ex attr = qp_attributes_ex(IBV_QPT_RAW_PACKET, cap);
		struct mlx4dv_qp_init_attr own = { MLX4DV_QP_INIT_ATTR_MASK_INL_RECV, rows[i][1] };
		struct ibv_qp *qp = DV(create_qp)(card.context, &attr, &own);

		assert_int_equal(mock.qp.inl_recv_sz, rows[i][2]);
		assert_int_equal(own.inl_recv_sz, rows[i][2]);
		assert_int_equal(1 << describe_qp(qp, 0).rq.wqe_shift, rows[i][2]);
		assert_int_equal(attr.cap.max_recv_sge, rows[i][0]);
		assert_int_equal(provider.destroy_qp(qp), 0);
	}
}

static struct lender {
	unsigned int blocks;
	size_t misalignment;
	void *newest[2];
} lender;

static void *lend(size_t size, void *data)
{
	char *block = aligned_alloc(sysconf(_SC_PAGESIZE), 2 * size);

	assert_ptr_equal(data, &lender);
	lender.blocks++;
	lender.newest[1] = lender.newest[0];
	lender.newest[0] = memset(block, 0xee, 2 * size);
	return block + lender.misalignment;
}

static void take_back(void *pointer, void *data)
{
	lender.blocks--;
	free((char *)pointer - lender.misalignment);
}

static void start_lending(size_t misalignment)
{
	struct mlx4dv_ctx_allocators allocators = { lend, take_back, &lender };

	lender = (struct lender){ .misalignment = misalignment };
	assert_int_equal(
		DV(set_context_attr)(card.context, MLX4DV_SET_CTX_ATTR_BUF_ALLOCATORS, &allocators),
		0);
}

static void queues_and_records_come_from_the_applications_allocator(void **state)
{
	uint64_t page;

	assert_int_equal(provider.destroy_cq(card.cq.ibv), 0);
	start_lending(0);
	adopt_cq(provider.create_cq(card.context, 63, NULL, 0));
	page = mock.cq.db_addr & -sysconf(_SC_PAGESIZE);
	assert_int_equal(lender.blocks, 2);
	assert_int_equal(ptr_to_u64(lender.newest[0]) ^ ptr_to_u64(lender.newest[1]),
			 mock.cq.buf_addr ^ page);
	assert_words(create_qp(qp_attributes(IBV_QPT_RC, some))->sq.base, 0, 0);
	assert_int_equal(provider.resize_cq(card.cq.ibv, 500), 0);
	assert_ptr_equal(card.cq.ring.base, lender.newest[0]);
	reopen();
	assert_int_equal(lender.blocks, 0);
}

static void misaligned_loan_is_given_back(void **state)
{
	start_lending(64);
	assert_refused(provider.create_cq(card.context, 1, NULL, 0), EINVAL, "starts a page");
	assert_int_equal(lender.blocks, 0);
}

static void bad_arguments_are_refused(void **state)
{
	struct ibv_qp_init_attr_ex attr = qp_attributes_ex(IBV_QPT_RC, some);
	struct mlx4dv_qp_init_attr own = { MLX4DV_QP_INIT_ATTR_MASK_INL_RECV, 513 };
	struct mlx4dv_ctx_allocators half = { .alloc = lend };
	struct mlx4dv_obj obj = { 0 };

	assert_refused(DV(create_qp)(card.context, &attr, &own), EINVAL, "inl_recv_sz is 513");
	create_qp(qp_attributes(IBV_QPT_RC, some));
	assert_int_equal(mock.qp.inl_recv_sz, 0);
	own.comp_mask = MLX4DV_QP_INIT_ATTR_MASK_RESERVED;
	assert_refused(DV(create_qp)(card.context, &attr, &own), EINVAL, "comp_mask is 0x2");
	assert_int_equal(DV(init_obj)(&obj, MLX4DV_OBJ_SRQ), EINVAL);
	assert_int_equal(DV(init_obj)(&obj, 16), EINVAL);
	assert_int_equal(DV(set_context_attr)(card.context, 2, &half), EOPNOTSUPP);
	assert_int_equal(
		DV(set_context_attr)(card.context, MLX4DV_SET_CTX_ATTR_BUF_ALLOCATORS, &half),
		EINVAL);
	card.device->ops = NULL;
	assert_int_equal(DV(query_device)(card.context, &(struct mlx4dv_context){ 0 }), EOPNOTSUPP);
	assert_reason("not driven by");
}

static void inline_helpers_write_what_the_provider_does(void **state)
{
	struct ibv_ah_attr path = {
		.grh = { .dgid.raw = { 1, 2 }, .sgid_index = 3, .hop_limit = 4 },
		.dlid = 0x506,
		.static_rate = 2,
		.is_global = 1,
		.sl = 7,
		.port_num = 1
	};
	struct ibv_send_wr wr = { .sg_list = &(struct ibv_sge){ 0x100000002, 8, 9 },
				  .num_sge = 1,
				  .opcode = IBV_WR_SEND_WITH_IMM,
				  .send_flags = IBV_SEND_SIGNALED,
				  .imm_data = 0x11223344,
				  .wr.ud = { provider.create_ah(card.pd, &path), 10, 11 } };
	struct qp *qp = ready_qp(IBV_QPT_UD, some);
	struct {
		struct mlx4_wqe_ctrl_seg control;
		struct mlx4_wqe_datagram_seg datagram;
		struct mlx4_wqe_data_seg data;
	} wqe = { 0 };
	struct mlx4_cqe cqe = { .owner_sr_opcode = 0x4a };

	post_send(qp, wr);
	mlx4dv_set_ctrl_seg(&wqe.control, MLX4_OPCODE_SEND_IMM, 5, MLX4_WQE_CTRL_CQ_UPDATE,
			    wr.imm_data);
	mlx4dv_set_dgram_seg(&wqe.datagram, 1 << 24 | MOCK_PDN, 0x80, 0x506, 3, 7, 4, 7 << 28,
			     path.grh.dgid.raw, 10, 11, 0, (uint8_t[6]){ 0 });
	mlx4dv_set_data_seg(&wqe.data, 8, 9, 0x100000002);
	assert_memory_equal(slot(&qp->sq, 0), &wqe, sizeof(wqe));
	assert_int_equal(provider.destroy_ah(wr.wr.ud.ah), 0);
	mlx4dv_set_cqe_owner(&cqe, 0xff);
	assert_int_equal(cqe.owner_sr_opcode, 0xca);
	assert_int_equal(mlx4dv_get_cqe_owner(&cqe), 0x80);
	assert_int_equal(mlx4dv_get_cqe_opcode(&cqe), 0x0a);
}

static const struct CMUnitTest common[] = {
	TEST(qp_is_described),
	TEST(cq_is_described_and_then_left_alone),
	TEST(srq_and_work_queue_are_described_in_one_call),
	TEST(inline_receive_widens_the_stride),
	TEST(queues_and_records_come_from_the_applications_allocator),
};

static const struct CMUnitTest own[] = {
	TEST(misaligned_loan_is_given_back),
	TEST(bad_arguments_are_refused),
	TEST(inline_helpers_write_what_the_provider_does),
};

SUITE(direct_suite, common, own);
