/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Extended CQs and the ibv_wr_* interface. */
#include "tests/verbs/fixture/fixture.h"

static struct ibv_cq_ex *add_extended_cq(struct host *host, uint64_t fields)
{
	struct ibv_cq_init_attr_ex init = { .cqe = 15, .wc_flags = fields };
	struct ibv_cq_ex *cq;

	displace_reason(host);
	cq = ibv_create_cq_ex(host->context, &init);
	skip_if_unsupported(host, cq ? 0 : errno, ".");
	own(host, KIND_CQ, ibv_cq_ex_to_cq(cq));
	return cq;
}

/* Gives end a a new QP, with @cq for both queues if it is not NULL, and ibv_wr_* if @ops. */
static void replace_qp(struct pair *p, struct ibv_cq_ex *cq, uint64_t ops)
{
	struct ibv_qp_init_attr_ex init = {
		.send_cq = cq ? ibv_cq_ex_to_cq(cq) : p->a.send_cq,
		.recv_cq = cq ? ibv_cq_ex_to_cq(cq) : p->a.recv_cq,
		.cap = { EXACT_DEPTH, 16, 3, 1, 128 },
		.qp_type = p->type,
		.comp_mask = IBV_QP_INIT_ATTR_PD | (ops ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = p->a.host->pd,
		.send_ops_flags = ops,
	};
	struct ibv_qp *qp;

	displace_reason(p->a.host);
	qp = ibv_create_qp_ex(p->a.host->context, &init);
	/* The distribution's libmlx4 has no ibv_wr_* interface. */
	if (ops && !has_our_provider(p->a.host))
		skip_if_lacking(p->a.host, qp ? 0 : errno, ".");
	skip_if_unsupported(p->a.host, qp ? 0 : errno, ".");
	p->a.qp = own(p->a.host, KIND_QP, qp);
	p->a.qpn = p->a.qp->qp_num;
	p->a.cap = init.cap;
	connect_ends(&p->a, &p->b);
}

static struct ibv_cq_ex *use_extended_cq(struct pair *p, uint64_t fields)
{
	struct ibv_cq_ex *cq = add_extended_cq(p->a.host, fields);

	replace_qp(p, cq, 0);
	return cq;
}

static int start_poll(struct ibv_cq_ex *cq)
{
	struct ibv_poll_cq_attr attr = { 0 };

	return ibv_start_poll(cq, &attr);
}

/* Copies the next completion out, so that no assertion fails with the CQ locked. */
static struct ibv_wc read_next(struct ibv_cq_ex *cq)
{
	uint64_t start = now_us();
	struct ibv_wc wc;
	int error;

	while ((error = start_poll(cq)) == ENOENT && keep_waiting(start, PATIENCE_MS))
		;
	assert_int_equal(error, 0);
	wc = (struct ibv_wc){ .wr_id = cq->wr_id, .status = cq->status };
	wc.qp_num = ibv_wc_read_qp_num(cq);
	if (!wc.status) {
		wc.opcode = ibv_wc_read_opcode(cq);
		wc.byte_len = ibv_wc_read_byte_len(cq);
		wc.wc_flags = ibv_wc_read_wc_flags(cq);
		wc.imm_data = ibv_wc_read_imm_data(cq);
		wc.src_qp = ibv_wc_read_src_qp(cq);
		wc.slid = ibv_wc_read_slid(cq);
	}
	ibv_end_poll(cq);
	return wc;
}

static void extended_cq_describes_a_receive(struct pair *p)
{
	struct ibv_cq_ex *cq = use_extended_cq(p, IBV_WC_STANDARD_FLAGS);
	struct work work = work_for(&p->b, p->opcode, 77);
	bool is_send = is_one_of(p->opcode, SENDS);
	struct ibv_wc wc;

	assert_int_equal(start_poll(cq), ENOENT);
	post_receive(&p->a, 0, 77);
	post(&p->b, &work);
	assert_completion(&p->b, IBV_WC_SUCCESS);
	wc = read_next(cq);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.wr_id, receive_id(0));
	assert_int_equal(wc.qp_num, p->a.qpn);
	assert_int_equal(wc.opcode, is_send ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	assert_int_equal(wc.byte_len, header_size(&p->a) + 77);
	assert_int_equal(!(wc.wc_flags & IBV_WC_WITH_IMM), p->opcode == IBV_WR_SEND);
	if (p->opcode != IBV_WR_SEND)
		assert_int_equal(wc.imm_data, work.wr.imm_data);
	if (p->type == IBV_QPT_UD) {
		assert_int_equal(wc.src_qp, p->b.qpn);
		assert_int_equal(wc.slid, p->b.host->port.lid);
	}
	accept_bytes(&p->a, 0, header_size(&p->a));
	assert_copied(&p->a, header_size(&p->a), &p->b, 0, 77);
	assert_int_equal(start_poll(cq), ENOENT);
}

static void extended_cq_describes_a_read_and_then_a_flush(struct pair *p)
{
	struct ibv_cq_ex *cq = use_extended_cq(p, IBV_WC_STANDARD_FLAGS);
	struct ibv_wc wc;

	post_op(&p->a, IBV_WR_RDMA_READ, 500);
	wc = read_next(cq);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.wr_id, send_id(0));
	assert_int_equal(wc.opcode, IBV_WC_RDMA_READ);
	assert_int_equal(wc.byte_len, 500);
	assert_copied(&p->a, 0, &p->b, 0, 500);

	post_receive(&p->a, 0, 8);
	bring_to(&p->a, IBV_QPS_ERR);
	wc = read_next(cq);
	assert_int_equal(wc.status, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(wc.wr_id, receive_id(0));
	assert_int_equal(wc.qp_num, p->a.qpn);
}

/* Takes at most four at a time. Returns false if one was not the next that was due. */
static bool take_batch(struct end *end, struct ibv_cq_ex *cq)
{
	bool good = true;
	int taken = 0;

	if (start_poll(cq))
		return true;
	do
		good &= !cq->status && cq->wr_id == send_id(end->sends_done++);
	while (++taken < 4 && !ibv_next_poll(cq));
	ibv_end_poll(cq);
	return good;
}

static void extended_cq_is_read_in_batches_round_its_ring(struct pair *p)
{
	struct ibv_cq_ex *cq = use_extended_cq(p, 0);

	for (int round = 0; round < 20; round++) {
		uint64_t start = now_us();

		for (int i = 0; i < 11; i++)
			post_op(&p->a, IBV_WR_RDMA_WRITE, 0);
		while (p->a.sends_done < p->a.sends_posted) {
			assert_true(take_batch(&p->a, cq));
			assert_true(keep_waiting(start, PATIENCE_MS));
		}
	}
	assert_int_equal(start_poll(cq), ENOENT);
}

static void extended_cq_can_be_polled_the_old_way(struct pair *p)
{
	p->a.send_cq = p->a.recv_cq = ibv_cq_ex_to_cq(use_extended_cq(p, IBV_WC_STANDARD_FLAGS));
	transfer(&p->a, IBV_WR_SEND, 100);
	transfer(&p->b, IBV_WR_SEND_WITH_IMM, 100);
}

static uint64_t timestamp_of_a_write(struct pair *p, struct ibv_cq_ex *cq)
{
	uint64_t start = now_us(), stamp;

	post_op(&p->a, IBV_WR_RDMA_WRITE, 0);
	while (start_poll(cq))
		assert_true(keep_waiting(start, PATIENCE_MS));
	stamp = ibv_wc_read_completion_ts(cq);
	ibv_end_poll(cq);
	return stamp;
}

static void timestamps_advance(struct pair *p)
{
	struct ibv_cq_ex *cq = use_extended_cq(p, IBV_WC_EX_WITH_COMPLETION_TIMESTAMP);
	uint64_t first = timestamp_of_a_write(p, cq);

	settle();
	assert_true(timestamp_of_a_write(p, cq) > first);
}

static struct ibv_qp_ex *use_builders(struct pair *p)
{
	uint64_t ops = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
	struct ibv_qp_ex *qp;

	if (p->type != IBV_QPT_UD)
		ops |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
	if (p->type == IBV_QPT_RC)
		ops |= IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
		       IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	replace_qp(p, NULL, ops);
	qp = ibv_qp_to_qp_ex(p->a.qp);
	assert_non_null(qp);
	return qp;
}

static void build_operation(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	switch (wr->opcode) {
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, wr->imm_data);
		break;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->imm_data);
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
				      wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	default:
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
					wr->wr.atomic.compare_add);
		break;
	}
}

static void build_data(struct ibv_qp_ex *qp, const struct work *work)
{
	bool is_inline = work->wr.send_flags & IBV_SEND_INLINE;
	struct ibv_data_buf buffers[MAX_SGE] = { 0 };
	const struct ibv_sge *sge = work->sge;
	int count = work->wr.num_sge;

	for (int i = 0; i < count; i++)
		buffers[i] = (struct ibv_data_buf){ u64_to_ptr(sge[i].addr), sge[i].length };
	if (is_inline && count == 1)
		ibv_wr_set_inline_data(qp, buffers->addr, buffers->length);
	else if (is_inline)
		ibv_wr_set_inline_data_list(qp, count, buffers);
	else if (count == 1)
		ibv_wr_set_sge(qp, sge->lkey, sge->addr, sge->length);
	else
		ibv_wr_set_sge_list(qp, count, sge);
}

static void build(struct end *end, struct ibv_qp_ex *qp, const struct work *work)
{
	qp->wr_id = send_id(end->sends_posted++);
	/* Some providers go by IBV_SEND_INLINE here, and others by the setter that follows. */
	qp->wr_flags = work->wr.send_flags;
	build_operation(qp, &work->wr);
	if (end->type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(qp, end->ah, end->peer->qpn, QKEY);
	build_data(qp, work);
}

enum shape {
	SINGLE,
	EVEN,
	UNEVEN
};

static void build_and_check(struct pair *p, struct ibv_qp_ex *qp, enum shape shape,
			    unsigned int flags)
{
	struct work work = work_for(&p->a, p->opcode, 30);

	work.wr.num_sge = shape == SINGLE ? 1 : 3;
	work.wr.send_flags |= flags;
	work.sge[1] = sge_at(&p->a, 500, shape == EVEN ? 30 : 1);
	work.sge[2] = sge_at(&p->a, 100, shape == EVEN ? 30 : 70);
	scramble(&p->a, 0, KIB);
	if (is_one_of(p->opcode, TAKES_RECEIVE))
		post_receive(&p->b, 0, 200);
	ibv_wr_start(qp);
	build(&p->a, qp, &work);
	assert_int_equal(ibv_wr_complete(qp), 0);
	assert_done(&p->a, &work, 0);
}

static void built_request_does_what_a_posted_one_does(struct pair *p)
{
	struct ibv_qp_ex *qp = use_builders(p);

	build_and_check(p, qp, SINGLE, 0);
	transfer(&p->a, p->opcode, 40);
	build_and_check(p, qp, SINGLE, 0);
}

static void built_request_may_have_a_list(struct pair *p)
{
	build_and_check(p, use_builders(p), EVEN, 0);
}

static void built_request_may_have_an_uneven_list(struct pair *p)
{
	build_and_check(p, use_builders(p), UNEVEN, 0);
}

static void built_request_may_be_inline(struct pair *p)
{
	build_and_check(p, use_builders(p), SINGLE, IBV_SEND_INLINE);
}

static void built_request_may_gather_its_inline_data(struct pair *p)
{
	build_and_check(p, use_builders(p), UNEVEN, IBV_SEND_INLINE);
}

static void build_writes(struct pair *p, struct ibv_qp_ex *qp, uint32_t count)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 100);

	ibv_wr_start(qp);
	for (uint32_t i = 0; i < count; i++)
		build(&p->a, qp, &work);
}

static void batches_go_round_the_ring(struct pair *p)
{
	struct ibv_qp_ex *qp = use_builders(p);

	for (int round = 0; round < 20; round++) {
		build_writes(p, qp, 13);
		assert_int_equal(ibv_wr_complete(qp), 0);
		assert_completions(&p->a, 13, IBV_WC_SUCCESS);
	}
	assert_copied(&p->b, 0, &p->a, 0, 100);
}

static void assert_batch_is_gone(struct pair *p, struct ibv_qp_ex *qp)
{
	assert_idle(&p->a);
	assert_untouched(&p->b);
	p->a.sends_done = p->a.sends_posted;
	build_and_check(p, qp, SINGLE, 0);
}

static void aborted_batch_does_nothing(struct pair *p)
{
	struct ibv_qp_ex *qp = use_builders(p);

	build_writes(p, qp, 3);
	settle();
	ibv_wr_abort(qp);
	assert_batch_is_gone(p, qp);
}

static void batch_past_the_queue_fails_as_a_whole(struct pair *p)
{
	struct ibv_qp_ex *qp = use_builders(p);

	build_writes(p, qp, p->a.cap.max_send_wr + 1);
	assert_int_not_equal(ibv_wr_complete(qp), 0);
	assert_batch_is_gone(p, qp);
}

static void plain_qp_has_no_builders(struct pair *p)
{
	assert_not_made(p->a.host, ibv_qp_to_qp_ex(p->a.qp), EOPNOTSUPP, LIBRARY, "send_ops");
}

static const struct test tests[] = {
	TEST(extended_cq_describes_a_receive, ANY_QP | PROCESSES, .opcodes = TAKES_RECEIVE,
	     .unconnected = true),
	TEST(extended_cq_describes_a_read_and_then_a_flush, RC, .unconnected = true),
	TEST(extended_cq_is_read_in_batches_round_its_ring, RC, .unconnected = true),
	TEST(extended_cq_can_be_polled_the_old_way, RC | CONTEXTS, .unconnected = true),
	TEST(timestamps_advance, ONCE, .unconnected = true),
	TEST(built_request_does_what_a_posted_one_does, ANY_QP | CONTEXTS,
	     .opcodes = TRANSFERS | ATOMICS, .unconnected = true),
	TEST(built_request_may_have_a_list, ANY_QP | CONTEXTS, .opcodes = SEND | WRITE | READ,
	     .unconnected = true),
	TEST(built_request_may_have_an_uneven_list, ANY_QP | CONTEXTS,
	     .opcodes = SEND | WRITE | READ, .unconnected = true),
	TEST(built_request_may_be_inline, ANY_QP | CONTEXTS, .opcodes = SEND | WRITE,
	     .unconnected = true),
	TEST(built_request_may_gather_its_inline_data, ANY_QP | CONTEXTS, .opcodes = SEND | WRITE,
	     .unconnected = true),
	TEST(batches_go_round_the_ring, RC | PROCESSES, .unconnected = true),
	TEST(aborted_batch_does_nothing, ONCE, .unconnected = true),
	TEST(batch_past_the_queue_fails_as_a_whole, ONCE, .unconnected = true),
	TEST(plain_qp_has_no_builders, ONCE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
