/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The ibv_wr_*() calls write what ibv_post_send() does, and post all of a batch or none of it. */
#include <stdlib.h>

#include "tests/provider/mock/fixture.h"

enum {
	MAX_LIST = 24,
	MAX_SGE = 4,
};

static const uint8_t zeros[512];
static uint8_t payload[1024];
static unsigned short seed[3];

static uint32_t below(uint32_t limit)
{
	return nrand48(seed) % limit;
}

static struct qp *batch_qp(enum ibv_qp_type type, uint32_t max_inline_data)
{
	struct ibv_qp_init_attr_ex attr =
		qp_attributes_ex(type, (struct ibv_qp_cap){ MAX_LIST, 1, 1, 1, max_inline_data });
	struct qp *qp;

	attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	attr.send_ops_flags = IBV_QP_EX_WITH_SEND;
	qp = create_qp_ex(attr);
	move_qp(qp, IBV_QPS_INIT);
	return qp;
}

static void begin(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	const uint64_t address = wr->wr.rdma.remote_addr;

	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags & ~IBV_SEND_INLINE;
	switch (wr->opcode) {
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, address);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, address, wr->imm_data);
		break;
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, wr->imm_data);
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, address);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, address, wr->wr.atomic.compare_add,
				      wr->wr.atomic.swap);
		break;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, address, wr->wr.atomic.compare_add);
		break;
	case IBV_WR_LOCAL_INV:
		ibv_wr_local_inv(qp, wr->invalidate_rkey);
		break;
	case IBV_WR_BIND_MW:
		ibv_wr_bind_mw(qp, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
		break;
	default:
		ibv_wr_send_inv(qp, wr->invalidate_rkey);
	}
}

static void set_data(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	const bool lone = wr->num_sge == 1 && below(4);
	struct ibv_data_buf buffers[MAX_SGE];

	for (int i = 0; i < wr->num_sge; i++)
		buffers[i] = (struct ibv_data_buf){ u64_to_ptr(wr->sg_list[i].addr),
						    wr->sg_list[i].length };
	if (!wr->num_sge && below(2))
		return;
	if (wr->send_flags & IBV_SEND_INLINE && lone)
		ibv_wr_set_inline_data(qp, buffers->addr, buffers->length);
	else if (wr->send_flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data_list(qp, wr->num_sge, buffers);
	else if (lone)
		ibv_wr_set_sge(qp, wr->sg_list->lkey, wr->sg_list->addr, wr->sg_list->length);
	else
		ibv_wr_set_sge_list(qp, wr->num_sge, wr->sg_list);
}

static void add(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	const bool data_first = below(2);

	begin(qp, wr);
	if (data_first)
		set_data(qp, wr);
	if (qp->qp_base.qp_type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
	if (qp->qp_base.qp_type == IBV_QPT_XRC_SEND)
		ibv_wr_set_xrc_srqn(qp, wr->qp_type.xrc.remote_srqn);
	if (!data_first)
		set_data(qp, wr);
}

static enum ibv_wr_opcode random_opcode(enum ibv_qp_type type)
{
	if (type == IBV_QPT_RAW_PACKET)
		return IBV_WR_SEND;
	return type == IBV_QPT_UD ? IBV_WR_SEND + below(2) : below(IBV_WR_SEND_WITH_INV + 1);
}

static struct ibv_send_wr random_request(const struct qp *qp, struct ibv_sge *sges,
					 struct ibv_ah *ah)
{
	static struct ibv_mw window = { .type = IBV_MW_TYPE_2 };
	static struct ibv_mr region = { .lkey = 0xa1 };
	const enum ibv_qp_type type = qp->ibv->qp_type;
	const uint32_t least = type == IBV_QPT_RAW_PACKET;
	struct ibv_send_wr wr = {
		.wr_id = below(1000),
		.sg_list = sges,
		.opcode = random_opcode(type),
		.send_flags = below(least ? 32 : 16),
		.imm_data = below(1 << 30),
		.wr.atomic = { below(1 << 30), below(1 << 30), below(1 << 30), below(1 << 30) },
		.bind_mw = { &window,
			     below(1 << 30),
			     { &region, below(99), below(99), below(64) } },
	};
	const bool atomic =
		wr.opcode == IBV_WR_ATOMIC_CMP_AND_SWP || wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
	const uint32_t bytes = qp->cap.max_inline_data - 16 * atomic;

	if (type == IBV_QPT_UD)
		wr.wr.ud.ah = ah;
	if (wr.opcode != IBV_WR_BIND_MW && wr.opcode != IBV_WR_LOCAL_INV)
		wr.qp_type.xrc.remote_srqn = below(1 << 24);
	wr.num_sge = below(2) ? 1 :
				(int)(least + below(min(qp->cap.max_send_sge - atomic, MAX_SGE) +
						    1 - least));
	for (int i = 0; i < wr.num_sge; i++)
		sges[i] = (struct ibv_sge){ ptr_to_u64(payload + below(64)),
					    6 * least + below(bytes / wr.num_sge + 1 - 6 * least),
					    below(99) };
	/* A write of no inline bytes goes by BlueFlame in a batch, but not in a list. */
	if (wr.send_flags & IBV_SEND_INLINE && wr.num_sge > 0 && !sges->length)
		sges->length = 1;
	return wr;
}

/* Whether the card was told by BlueFlame. Clears the registers. */
static bool went_by_blueflame(const struct qp *qp)
{
	bool pushed = memcmp(card.blueflame, zeros, sizeof(zeros));

	assert_words(card.uar + 0x14, pushed ? 0 : qp->ibv->qp_num << 8);
	memset(card.uar, 0, 64);
	memset(card.blueflame, 0, sizeof(zeros));
	return pushed;
}

/* But for the QP's number, which BlueFlame puts into the control segment. */
static void assert_equal_rings(const struct qp *one, const struct qp *other)
{
	for (uint32_t i = 0; i < one->sq.count; i++) {
		assert_memory_equal(slot(&one->sq, i), slot(&other->sq, i), 4);
		assert_memory_equal(slot(&one->sq, i) + 7, slot(&other->sq, i) + 7,
				    one->sq.stride - 7);
	}
}

static void assert_retires(const struct qp *qp, uint16_t index, uint64_t wr_id)
{
	produce((struct cqe){ .qpn = qp->ibv->qp_num, .index = index, .opcode = CQE_SENT });
	assert_int_equal(poll_one().wr_id, wr_id);
}

static void compare_interfaces(struct qp *listed, struct qp *batched, struct ibv_ah *ah)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(batched->ibv);
	struct ibv_sge sges[MAX_LIST][MAX_SGE];
	struct ibv_send_wr list[MAX_LIST];

	for (uint32_t posted = 0; posted < 1000;) {
		const uint32_t count = below(4) ? 1 : 1 + below(MAX_LIST);
		bool pushed;

		for (uint32_t i = 0; i < count; i++) {
			list[i] = random_request(listed, sges[i], ah);
			list[i].next = i + 1 < count ? &list[i + 1] : NULL;
		}
		post_send(listed, list[0]);
		pushed = went_by_blueflame(listed);
		ibv_wr_start(qp);
		for (uint32_t i = 0; i < count; i++)
			add(qp, &list[i]);
		assert_int_equal(ibv_wr_complete(qp), 0);
		assert_int_equal(went_by_blueflame(batched), pushed);
		assert_equal_rings(listed, batched);
		posted += count;
		assert_retires(listed, posted - 1, list[count - 1].wr_id);
		assert_retires(batched, posted - 1, list[count - 1].wr_id);
	}
}

static void random_batches_fill_the_ring_as_lists_do(void **state)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_XRC_SEND, IBV_QPT_UD,
						  IBV_QPT_RAW_PACKET };

	for (size_t i = 0; i < sizeof(payload); i++)
		payload[i] = below(256);
	mock.device_cap_flags = IBV_DEVICE_RAW_IP_CSUM;
	for (size_t i = 0; i < 2 * ARRAY_SIZE(types); i++) {
		const enum ibv_qp_type type = types[i / 2];
		const uint32_t bytes = i % 2 ? 400 : 0;
		struct ibv_ah *ah;

		mock.link_layer = type == IBV_QPT_RAW_PACKET ? IBV_LINK_LAYER_ETHERNET :
							       IBV_LINK_LAYER_INFINIBAND;
		reopen();
		ah = provider.create_ah(card.pd, &(struct ibv_ah_attr){ .dlid = 9, .port_num = 1 });
		compare_interfaces(batch_qp(type, bytes), batch_qp(type, bytes), ah);
		if (ah)
			assert_int_equal(provider.destroy_ah(ah), 0);
	}
}

static void assert_nothing_posted(const struct qp *qp)
{
	for (uint32_t i = 0; i < qp->sq.count; i++)
		assert_true(word_at(slot(&qp->sq, i)) >> 31);
	assert_memory_equal(card.uar, zeros, 64);
	assert_memory_equal(card.blueflame, zeros, sizeof(zeros));
}

static void card_owns_nothing_before_the_end_or_after_an_abort(void **state)
{
	struct qp *qp = batch_qp(IBV_QPT_RC, 200);
	struct ibv_qp_ex *qp_ex = ibv_qp_to_qp_ex(qp->ibv);

	ibv_wr_start(qp_ex);
	for (uint32_t i = 0; i < qp->cap.max_send_wr; i++) {
		ibv_wr_send(qp_ex);
		ibv_wr_set_inline_data(qp_ex, payload, 200);
		assert_nothing_posted(qp);
	}
	ibv_wr_abort(qp_ex);
	assert_nothing_posted(qp);
	for (uint32_t block = 0; block < 4 * qp->sq.count; block++)
		assert_true(!(block % 4) ||
			    word_at(qp->sq.base + 64 * (size_t)block) == 0xffffffff);
	ibv_wr_start(qp_ex);
	assert_int_equal(ibv_wr_complete(qp_ex), 0);
	assert_nothing_posted(qp);
	post_send(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND_WITH_IMM });
	assert_words(slot(&qp->sq, 0), 0x0b);
}

/* Runs @calls in a batch, followed by more that must not hide the first refusal. */
#define assert_batch_fails(qp, error, reason, calls)              \
	do {                                                      \
		struct ibv_qp_ex *q = ibv_qp_to_qp_ex((qp)->ibv); \
                                                                  \
		ibv_wr_start(q);                                  \
		calls;                                            \
		ibv_wr_send(q);                                   \
		ibv_wr_set_sge_list(q, 99, NULL);                 \
		assert_int_equal(ibv_wr_complete(q), error);      \
		assert_reason(reason);                            \
		assert_nothing_posted(qp);                        \
	} while (0)

static void overfill(struct ibv_qp_ex *qp)
{
	for (int i = 0; i < 32; i++)
		ibv_wr_send(qp);
}

static void one_refusal_fails_the_whole_batch(void **state)
{
	const struct ibv_data_buf endless[] = { { payload, SIZE_MAX }, { payload, 2 } };
	struct qp *qp = batch_qp(IBV_QPT_RC, 0);

	assert_batch_fails(qp, ENOMEM, "is full", overfill(q));
	assert_batch_fails(qp, ENOMEM, "num_sge is 3",
			   (ibv_wr_send(q), ibv_wr_set_sge_list(q, 3, NULL)));
	assert_batch_fails(qp, ENOMEM, "is 29 bytes",
			   (ibv_wr_send(q), ibv_wr_set_inline_data(q, payload, 29)));
	assert_batch_fails(qp, ENOMEM, "inline data",
			   (ibv_wr_send(q), ibv_wr_set_inline_data_list(q, 2, endless)));
	assert_batch_fails(
		qp, ENOMEM, "for an atomic",
		(ibv_wr_atomic_fetch_add(q, 0, 0, 0), ibv_wr_set_inline_data(q, payload, 13)));
	assert_batch_fails(qp, EINVAL, "an SGE holds",
			   (ibv_wr_send(q), ibv_wr_set_sge(q, 0, 0, 1U << 31)));
	assert_batch_fails(qp, EINVAL, "waiting for data", ibv_wr_set_sge(q, 0, 0, 8));
	assert_batch_fails(qp, EINVAL, "mw is NULL",
			   ibv_wr_bind_mw(q, NULL, 0, &(struct ibv_mw_bind_info){ 0 }));
	assert_batch_fails(qp, EOPNOTSUPP, "0x400", ibv_wr_send_tso(q, payload, 8, 8));
	post_send(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND_WITH_IMM });
	assert_words(slot(&qp->sq, 0), 0x0b);
}

static void each_type_needs_its_destination(void **state)
{
	struct qp *datagram = batch_qp(IBV_QPT_UD, 0), *xrc = batch_qp(IBV_QPT_XRC_SEND, 0);

	assert_batch_fails(datagram, EINVAL, "ibv_wr_set_ud_addr", ibv_wr_send(q));
	assert_batch_fails(datagram, EINVAL, "ah is NULL",
			   (ibv_wr_send(q), ibv_wr_set_ud_addr(q, NULL, 0, 0)));
	assert_batch_fails(datagram, EOPNOTSUPP, "0x10", ibv_wr_rdma_read(q, 0, 0));
	assert_batch_fails(xrc, EINVAL, "ibv_wr_set_xrc_srqn", ibv_wr_send(q));
	move_qp(xrc, IBV_QPS_RESET);
	assert_batch_fails(xrc, EINVAL, "in RESET", ibv_wr_send(q));
}

static void only_operations_of_the_type_can_be_asked_for(void **state)
{
	struct ibv_qp_init_attr_ex attr = qp_attributes_ex(IBV_QPT_UC, (struct ibv_qp_cap){ 0 });

	assert_null(ibv_qp_to_qp_ex(create_qp_ex(attr)->ibv));
	attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	attr.send_ops_flags = IBV_QP_EX_WITH_RDMA_READ;
	assert_refused(provider.create_qp_ex(card.context, &attr), EOPNOTSUPP,
		       "send_ops_flags is 0x10");
}

static void receives_of_such_a_qp_follow_the_strict_rules(void **state)
{
	struct ibv_recv_wr wr = { .num_sge = 2 }, *bad;
	struct qp *qp = batch_qp(IBV_QPT_RC, 0);

	assert_int_equal(qp->cap.max_recv_wr, 1);
	assert_int_equal(provider.post_recv(qp->ibv, &wr, &bad), EINVAL);
	move_qp(qp, IBV_QPS_RESET);
	assert_int_equal(try_receive(qp, 1), EINVAL);
	assert_reason("in RESET");
	move_qp(qp, IBV_QPS_INIT);
	assert_int_equal(try_receive(qp, 1), 0);
	assert_int_equal(try_receive(qp, 2), ENOMEM);
	assert_int_equal(try_receive(create_qp(qp_attributes(IBV_QPT_RC, qp->cap)), 1), 0);
}

static const struct CMUnitTest own[] = {
	TEST(random_batches_fill_the_ring_as_lists_do),
	TEST(card_owns_nothing_before_the_end_or_after_an_abort),
	TEST(one_refusal_fails_the_whole_batch),
	TEST(each_type_needs_its_destination),
	TEST(receives_of_such_a_qp_follow_the_strict_rules),
	TEST(only_operations_of_the_type_can_be_asked_for),
};

const struct suite batch_suite = { own, 0, own, ARRAY_SIZE(own) };
