/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* mlx4dv: a program that writes WQEs, rings doorbells and reads CQEs by itself. */
#include <endian.h>
#include <infiniband/mlx4dv.h>

#include "tests/verbs/fixture/fixture.h"

/* End a's queues, and the indices that the provider would keep. */
struct raw {
	struct mlx4dv_qp qp;
	struct mlx4dv_cq cq;
	uint32_t posted, polled;
};

struct write_wqe {
	struct mlx4_wqe_ctrl_seg control;
	struct mlx4_wqe_raddr_seg remote;
	struct mlx4_wqe_data_seg data;
};

static struct raw take_over(struct pair *p)
{
	struct raw raw = { .cq.comp_mask = MLX4DV_CQ_MASK_UAR };
	struct mlx4dv_obj object = { .qp = { p->a.qp, &raw.qp }, .cq = { p->a.send_cq, &raw.cq } };

	assert_int_equal(mlx4dv_init_obj(&object, MLX4DV_OBJ_QP | MLX4DV_OBJ_CQ), 0);
	return raw;
}

static void *slot(void *ring, uint32_t index, uint32_t count, size_t stride)
{
	return (char *)ring + index % count * stride;
}

static void write_by_hand(struct pair *p, struct raw *raw, uint32_t offset, uint32_t length)
{
	const struct mlx4dv_qp *qp = &raw->qp;
	struct write_wqe *wqe = slot((char *)qp->buf.buf + qp->sq.offset, raw->posted,
				     qp->sq.wqe_cnt, (size_t)1 << qp->sq.wqe_shift);
	uint32_t owner = raw->posted++ & qp->sq.wqe_cnt ? 1U << 31 : 0;

	wqe->remote = (struct mlx4_wqe_raddr_seg){ .raddr = htobe64(p->b.addr + offset),
						   .rkey = htobe32(p->b.region.rkey) };
	mlx4dv_set_data_seg(&wqe->data, length, p->a.region.lkey, p->a.addr + offset);
	wqe->control.fence_size = sizeof(*wqe) / 16;
	wqe->control.srcrb_flags = htobe32(MLX4_WQE_CTRL_CQ_UPDATE);
	wqe->control.imm = 0;
	/* Both pair with the device's reading of the WQE. */
	__atomic_store_n(&wqe->control.owner_opcode, htobe32(owner | MLX4_OPCODE_RDMA_WRITE),
			 __ATOMIC_RELEASE);
	__atomic_store_n(qp->sdb, qp->doorbell_qpn, __ATOMIC_SEQ_CST);
}

/* Makes no call to the library. */
static struct mlx4_cqe poll_by_hand(struct raw *raw)
{
	const struct mlx4dv_cq *cq = &raw->cq;
	struct mlx4_cqe *cqe = slot((char *)cq->buf.buf + cq->cqe_size - sizeof(*cqe), raw->polled,
				    cq->cqe_cnt, cq->cqe_size);
	uint8_t owner = raw->polled & cq->cqe_cnt ? MLX4_CQE_OWNER_MASK : 0;
	uint64_t start = now_us();
	struct mlx4_cqe copy;

	/* Pairs with the device's store of this byte, which is its last. */
	while ((__atomic_load_n(&cqe->owner_sr_opcode, __ATOMIC_ACQUIRE) & MLX4_CQE_OWNER_MASK) !=
	       owner)
		assert_true(keep_waiting(start, PATIENCE_MS));
	copy = *cqe;
	__atomic_store_n(cq->set_ci_db, htobe32(++raw->polled & 0xffffff), __ATOMIC_RELEASE);
	return copy;
}

/* The provider's own indices are stale, so the fixture must not poll this CQ. */
static void keep_from_fixture(struct pair *p)
{
	p->a.send_cq = p->a.recv_cq = NULL;
}

static void layout_is_what_the_queues_were_made_with(struct pair *p)
{
	struct raw raw = take_over(p);

	assert_int_equal(be32toh(raw.qp.doorbell_qpn), p->a.qpn << 8);
	assert_int_equal(raw.qp.sq.wqe_cnt - (2048 >> raw.qp.sq.wqe_shift) - 1,
			 p->a.cap.max_send_wr);
	assert_int_equal(raw.qp.rq.wqe_cnt, p->a.cap.max_recv_wr);
	assert_true(raw.qp.buf.length >= (raw.qp.sq.wqe_cnt << raw.qp.sq.wqe_shift) +
						 (raw.qp.rq.wqe_cnt << raw.qp.rq.wqe_shift));
	assert_int_equal(raw.cq.cqe_cnt, p->a.send_cq->cqe + 1);
	assert_true(raw.cq.buf.length >= (size_t)raw.cq.cqe_cnt * raw.cq.cqe_size);
	assert_int_equal(raw.cq.comp_mask, MLX4DV_CQ_MASK_UAR);
	assert_ptr_equal((char *)raw.cq.cq_uar + MLX4_SEND_DOORBELL, raw.qp.sdb);

	post_receives(&p->a, 3, 8);
	assert_int_equal(be32toh(*raw.qp.rdb), 3);
	transfer(&p->a, IBV_WR_SEND, 100);
	assert_int_equal(be32toh(*raw.cq.set_ci_db), 1);
}

static void doorbell_rung_by_hand_moves_data_round_both_rings(struct pair *p)
{
	struct raw raw = take_over(p);

	keep_from_fixture(p);
	while (raw.posted < 2 * raw.qp.sq.wqe_cnt + 10) {
		scramble(&p->a, 0, 3000);
		for (uint32_t i = 0; i < 30; i++)
			write_by_hand(p, &raw, 100 * i, 100);
		while (raw.polled < raw.posted) {
			struct mlx4_cqe cqe = poll_by_hand(&raw);

			assert_int_equal(mlx4dv_get_cqe_opcode(&cqe), MLX4_OPCODE_RDMA_WRITE);
			assert_int_equal(be32toh(cqe.vlan_my_qpn) & MLX4_CQE_QPN_MASK, p->a.qpn);
			assert_int_equal(be16toh(cqe.wqe_index), raw.polled - 1);
		}
		assert_copied(&p->b, 0, &p->a, 0, 3000);
	}
}

static void receive_posted_and_cq_armed_by_hand_give_an_event(struct pair *p)
{
	struct raw raw = take_over(p);
	uint32_t command = (uint32_t)(raw.cq.arm_sn & 3) << 28 | MLX4_CQ_DB_REQ_NOT;
	struct mlx4_cqe cqe;
	struct ibv_cq *cq;
	void *context;

	keep_from_fixture(p);
	mlx4dv_set_data_seg((void *)((char *)raw.qp.buf.buf + raw.qp.rq.offset), 100,
			    p->a.region.lkey, p->a.addr);
	/* Each pairs with the device's reading of what was written before it. */
	__atomic_store_n(raw.qp.rdb, htobe32(1), __ATOMIC_RELEASE);
	__atomic_store_n(raw.cq.arm_db, htobe32(command), __ATOMIC_RELEASE);
	__atomic_store_n((uint64_t *)((char *)raw.cq.cq_uar + MLX4_CQ_DOORBELL),
			 htobe64((uint64_t)(command | raw.cq.cqn) << 32), __ATOMIC_SEQ_CST);

	post_op(&p->b, IBV_WR_SEND, 77);
	assert_true(is_readable(p->a.channel->fd, PATIENCE_MS));
	assert_int_equal(ibv_get_cq_event(p->a.channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
	cqe = poll_by_hand(&raw);
	assert_int_equal(mlx4dv_get_cqe_opcode(&cqe), MLX4_RECV_OPCODE_SEND);
	assert_int_equal(be32toh(cqe.byte_cnt), 77);
	assert_copied(&p->a, 0, &p->b, 0, 77);
	assert_completion(&p->b, IBV_WC_SUCCESS);
}

static void bad_wqe_written_by_hand_gives_an_error_cqe(struct pair *p)
{
	struct raw raw = take_over(p);
	struct mlx4_err_cqe error;
	struct mlx4_cqe cqe;

	keep_from_fixture(p);
	write_by_hand(p, &raw, p->a.size, 100);
	cqe = poll_by_hand(&raw);
	memcpy(&error, &cqe, sizeof(error));
	assert_int_equal(mlx4dv_get_cqe_opcode(&cqe), MLX4_CQE_OPCODE_ERROR);
	assert_int_equal(error.syndrome, MLX4_CQE_SYNDROME_LOCAL_PROT_ERR);
	assert_state(&p->a, IBV_QPS_ERR);
}

static void srq_shows_its_ring_and_its_record(struct pair *p)
{
	struct mlx4dv_srq srq = { 0 };
	struct mlx4dv_obj object = { .srq = { p->a.srq, &srq } };
	const struct mlx4_wqe_data_seg *data;

	assert_int_equal(mlx4dv_init_obj(&object, MLX4DV_OBJ_SRQ), 0);
	post_receive(&p->a, 24, 100);
	data = (const void *)((char *)srq.buf.buf + ((size_t)srq.head << srq.wqe_shift) +
			      sizeof(struct mlx4_wqe_srq_next_seg));
	assert_int_equal(be64toh(data->addr), p->a.addr + 24);
	assert_int_equal(be32toh(data->byte_count), 100);
	assert_int_equal(be32toh(*srq.db), 1);
}

static void qp_made_through_mlx4dv_is_an_ordinary_one(struct pair *p)
{
	struct mlx4dv_qp_init_attr own_attr = { 0 };
	struct mlx4dv_context device = { .version = 0xff };
	struct ibv_qp_init_attr_ex init = {
		.send_cq = p->a.send_cq,
		.recv_cq = p->a.recv_cq,
		.cap = { 4, 4, 1, 1, 0 },
		.qp_type = p->type,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = p->a.host->pd,
	};

	assert_int_equal(mlx4dv_query_device(p->a.host->context, &device), 0);
	assert_int_equal(device.version, 0);
	p->a.qp = own(p->a.host, KIND_QP, mlx4dv_create_qp(p->a.host->context, &init, &own_attr));
	p->a.qpn = p->a.qp->qp_num;
	connect_ends(&p->a, &p->b);
	transfer(&p->a, IBV_WR_SEND, 100);
	transfer(&p->b, IBV_WR_SEND, 100);
}

static const struct test tests[] = {
	TEST(layout_is_what_the_queues_were_made_with, ONCE),
	TEST(doorbell_rung_by_hand_moves_data_round_both_rings, RC | PROCESSES, .cqe = 31),
	TEST(receive_posted_and_cq_armed_by_hand_give_an_event, RC | PROCESSES, .one_cq = true,
	     .channel = true),
	TEST(bad_wqe_written_by_hand_gives_an_error_cqe, ONCE),
	TEST(srq_shows_its_ring_and_its_record, ONCE, .srq = true),
	TEST(qp_made_through_mlx4dv_is_an_ordinary_one, ONCE, .unconnected = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
