/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The same faults through extended CQs and QPs. */
#include "tests/fault/scenario.h"

/* Gives end a a new QP on one extended CQ, which has ibv_wr_*() too unless @ops is 0. */
static struct ibv_cq_ex *extend(struct pair *p, uint64_t ops)
{
	struct host *host = p->a.host;
	struct ibv_cq_init_attr_ex cq_attr = { .cqe = 15 };
	struct ibv_cq_ex *cq = ibv_create_cq_ex(host->context, &cq_attr);
	struct ibv_qp_init_attr_ex attr = {
		.cap = { 7, 7, 1, 1, 8 },
		.qp_type = p->type,
		.comp_mask = IBV_QP_INIT_ATTR_PD | (ops ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = host->pd,
		.send_ops_flags = ops,
	};
	struct ibv_qp *qp;

	skip_if_unsupported(host, cq ? 0 : errno, ".");
	attr.send_cq = own(host, KIND_CQ, ibv_cq_ex_to_cq(cq));
	attr.recv_cq = attr.send_cq;
	if (ops && is_connectx(host) && !has_our_provider(host))
		skip_because("the distribution's libmlx4 has no ibv_wr_* calls");
	qp = ibv_create_qp_ex(host->context, &attr);
	skip_if_unsupported(host, qp ? 0 : errno, ".");
	assert_int_equal(attr.send_ops_flags, ops);
	p->a.qp = own(host, KIND_QP, qp);
	p->a.qpn = p->a.qp->qp_num;
	connect_ends(&p->a, &p->b);
	return cq;
}

/* Gives the opcode of a success. */
static enum ibv_wc_opcode assert_next(struct ibv_cq_ex *cq, uint64_t wr_id,
				      enum ibv_wc_status status)
{
	struct ibv_poll_cq_attr attr = { 0 };
	struct ibv_wc wc = { 0 };

	for (uint64_t start = now_us(); ibv_start_poll(cq, &attr);)
		assert_true(keep_waiting(start, PATIENCE_MS));
	wc.wr_id = cq->wr_id;
	wc.status = cq->status;
	wc.opcode = wc.status ? 0 : ibv_wc_read_opcode(cq);
	ibv_end_poll(cq);
	assert_int_equal(wc.status, status);
	assert_int_equal(wc.wr_id, wr_id);
	return wc.opcode;
}

static void extended_cq_shows_a_failed_request(struct pair *p)
{
	struct ibv_cq_ex *cq = extend(p, 0);

	assert_int_equal(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }), EIO);
	for (int i = 0; i < 3; i++)
		post_op(&p->a, IBV_WR_RDMA_WRITE, i ? 8 : 0);
	assert_int_equal(assert_next(cq, send_id(0), IBV_WC_SUCCESS), IBV_WC_RDMA_WRITE);
	assert_next(cq, send_id(1), IBV_WC_REM_OP_ERR);
	assert_injected(&p->a, "failed");
	assert_next(cq, send_id(2), IBV_WC_WR_FLUSH_ERR);
}

static void extended_cq_shows_a_failed_receive(struct pair *p)
{
	struct ibv_cq_ex *cq = extend(p, 0);

	post_receives(&p->a, 2, 8);
	post_op(&p->b, IBV_WR_SEND, 0);
	assert_completion(&p->b, IBV_WC_SUCCESS);
	assert_next(cq, receive_id(0), IBV_WC_LOC_PROT_ERR);
	assert_next(cq, receive_id(1), IBV_WC_WR_FLUSH_ERR);
	assert_state(&p->a, IBV_QPS_ERR);
}

static void extended_cq_shows_a_dropped_send_as_a_send(struct pair *p)
{
	struct ibv_cq_ex *cq = extend(p, 0);

	post_receive(&p->b, 0, 8);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_int_equal(assert_next(cq, send_id(0), IBV_WC_SUCCESS), IBV_WC_SEND);
	assert_idle(&p->b);
}

static void build(struct end *end, uint64_t wr_id, bool is_send)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(end->qp);

	qp->wr_id = wr_id;
	qp->wr_flags = IBV_SEND_SIGNALED;
	if (is_send)
		ibv_wr_send(qp);
	else
		ibv_wr_rdma_write(qp, end->peer->region.rkey, end->peer->addr + 8 * wr_id);
	ibv_wr_set_sge(qp, end->region.lkey, end->addr + 8 * wr_id, 8);
	if (end->ah)
		ibv_wr_set_ud_addr(qp, end->ah, end->peer->qpn, QKEY);
}

static void built_request_fails_and_so_can_its_batch(struct pair *p)
{
	struct ibv_cq_ex *cq = extend(p, IBV_QP_EX_WITH_RDMA_WRITE);
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);

	ibv_wr_start(qp);
	build(&p->a, 9, false);
	displace_reason(p->a.host);
	assert_int_equal(ibv_wr_complete(qp), ENOMEM);
	assert_injected(&p->a, "post_send fails");

	ibv_wr_start(qp);
	for (int i = 0; i < 3; i++)
		build(&p->a, i, false);
	assert_int_equal(ibv_wr_complete(qp), 0);
	assert_next(cq, 0, IBV_WC_SUCCESS);
	assert_next(cq, 1, IBV_WC_RNR_RETRY_EXC_ERR);
	assert_next(cq, 2, IBV_WC_WR_FLUSH_ERR);
	assert_copied(&p->b, 0, &p->a, 0, 8);
}

/* The first two attempts must not use up the third request's fault. */
static void batch_that_is_tried_again_is_counted_once(struct pair *p)
{
	struct ibv_cq_ex *cq = extend(p, IBV_QP_EX_WITH_RDMA_WRITE);
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);

	for (int attempt = 0; attempt < 2; attempt++) {
		ibv_wr_start(qp);
		for (int i = 0; i < 5; i++)
			build(&p->a, i, false);
		ibv_wr_abort(qp);
	}
	for (int i = 0; i < 3; i++) {
		ibv_wr_start(qp);
		build(&p->a, i, false);
		assert_int_equal(ibv_wr_complete(qp), 0);
		assert_next(cq, i, i < 2 ? IBV_WC_SUCCESS : IBV_WC_GENERAL_ERR);
	}
	assert_copied(&p->b, 0, &p->a, 0, 16);
}

static void built_message_is_dropped(struct pair *p)
{
	struct ibv_cq_ex *cq = extend(p, IBV_QP_EX_WITH_SEND);
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);

	post_receives(&p->b, 2, 8);
	ibv_wr_start(qp);
	build(&p->a, 0, true);
	build(&p->a, 1, true);
	assert_int_equal(ibv_wr_complete(qp), 0);
	assert_int_equal(assert_next(cq, 0, IBV_WC_SUCCESS), IBV_WC_SEND);
	assert_int_equal(assert_next(cq, 1, IBV_WC_SUCCESS), IBV_WC_SEND);
	assert_receive(&p->b, IBV_WC_SUCCESS);
	accept_bytes(&p->b, 0, header_size(&p->b));
	assert_copied(&p->b, header_size(&p->b), &p->a, 8, 8);
	assert_idle(&p->b);
}

const struct scenario extended_scenarios[] = {
	UNDER("fail start_poll at 1; error write at 2 with rem_op_err",
	      extended_cq_shows_a_failed_request, RC, .unconnected = true),
	UNDER("error recv with loc_prot_err", extended_cq_shows_a_failed_receive, RC,
	      .unconnected = true),
	UNDER("drop uc", extended_cq_shows_a_dropped_send_as_a_send, UC, .unconnected = true),
	UNDER("fail wr_complete at 1; error send at 2 with rnr_retry_exc_err",
	      built_request_fails_and_so_can_its_batch, RC, .unconnected = true),
	UNDER("error write at 3", batch_that_is_tried_again_is_counted_once, RC,
	      .unconnected = true),
	UNDER("drop any at 1", built_message_is_dropped, UC, .unconnected = true),
	UNDER("drop any at 1", built_message_is_dropped, UD, .unconnected = true),
	{ 0 },
};
