/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The ibv_wr_* calls that tests/verbs leaves out: XRC, windows, and what is refused. */
#include "tests/features/features.h"

static struct ibv_qp_ex *start(struct pair *p)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);

	assert_non_null(qp);
	ibv_wr_start(qp);
	return qp;
}

static struct ibv_qp_ex *next(struct pair *p, struct ibv_qp_ex *qp)
{
	qp->wr_id = send_id(p->a.sends_posted++);
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

static void each_request_of_a_batch_names_its_own_srq(struct pair *p)
{
	struct end *other = add_target(p, p->spares[0]);
	struct work send = work_to(p, other, IBV_WR_SEND, 100);
	struct work write = work_to(p, &p->b, IBV_WR_RDMA_WRITE, 100);
	struct ibv_qp_ex *qp;

	post_receive(other, 0, 100);
	qp = start(p);
	ibv_wr_send(next(p, qp));
	ibv_wr_set_xrc_srqn(qp, other->srqn);
	ibv_wr_set_inline_data(qp, p->a.bytes, 100);
	/* The setters may come in either order. */
	ibv_wr_rdma_write(next(p, qp), p->b.region.rkey, p->b.addr);
	ibv_wr_set_sge_list(qp, 1, write.sge);
	ibv_wr_set_xrc_srqn(qp, p->b.srqn);
	assert_int_equal(ibv_wr_complete(qp), 0);

	p->a.peer = other;
	assert_done(&p->a, &send, 0);
	p->a.peer = &p->b;
	assert_done(&p->a, &write, 0);
}

static uint32_t bind_by_builder(struct pair *p)
{
	struct ibv_mw *mw = add_window(p->a.host, IBV_MW_TYPE_2);
	struct ibv_mw_bind_info info = {
		add_region(&p->a, 0, KIB, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND).mr,
		p->a.addr, 100, IBV_ACCESS_REMOTE_WRITE
	};
	uint32_t rkey = ibv_inc_rkey(mw->rkey);
	struct ibv_qp_ex *qp = start(p);

	ibv_wr_bind_mw(next(p, qp), mw, rkey, &info);
	assert_int_equal(ibv_wr_complete(qp), 0);
	assert_int_equal(assert_completion(&p->a, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
	assert_reaches(&p->b, IBV_WR_RDMA_WRITE, p->a.addr, rkey, 100);
	return rkey;
}

static void built_requests_bind_and_invalidate(struct pair *p)
{
	uint32_t rkey = bind_by_builder(p);
	struct ibv_qp_ex *qp = start(p);

	ibv_wr_local_inv(next(p, qp), rkey);
	assert_int_equal(ibv_wr_complete(qp), 0);
	assert_int_equal(assert_completion(&p->a, IBV_WC_SUCCESS).opcode, IBV_WC_LOCAL_INV);
	assert_barred(&p->b, IBV_WR_RDMA_WRITE, p->a.addr, rkey, 100);
}

static void built_send_invalidates_the_peers_window(struct pair *p)
{
	struct ibv_mw_bind_info info = { add_region(&p->b, 0, KIB, IBV_ACCESS_MW_BIND).mr,
					 p->b.addr, 100, IBV_ACCESS_REMOTE_READ };
	uint32_t rkey =
		bind_window(&p->b, add_window(p->b.host, IBV_MW_TYPE_2), info, IBV_WC_SUCCESS);
	struct ibv_qp_ex *qp;

	assert_reaches(&p->a, IBV_WR_RDMA_READ, p->b.addr, rkey, 100);
	post_receive(&p->b, 0, 0);
	qp = start(p);
	ibv_wr_send_inv(next(p, qp), rkey);
	ibv_wr_set_sge_list(qp, 0, NULL);
	assert_int_equal(ibv_wr_complete(qp), 0);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_int_equal(assert_receive(&p->b, IBV_WC_SUCCESS).invalidated_rkey, rkey);
	assert_barred(&p->a, IBV_WR_RDMA_READ, p->b.addr, rkey, 100);
}

/* A good write, and the beginning of a second. */
static struct ibv_qp_ex *start_two_writes(struct pair *p)
{
	struct ibv_qp_ex *qp = start(p);

	ibv_wr_rdma_write(next(p, qp), p->b.region.rkey, p->b.addr);
	ibv_wr_set_inline_data(qp, p->a.bytes, 8);
	ibv_wr_rdma_write(next(p, qp), p->b.region.rkey, p->b.addr);
	return qp;
}

static void assert_batch_refused(struct pair *p, struct ibv_qp_ex *qp, const char *words)
{
	assert_int_equal(ibv_wr_complete(qp), ENOMEM);
	assert_reason(p->a.host, PROVIDER, words);
	assert_idle(&p->a);
	assert_untouched(&p->b);
	p->a.sends_done = p->a.sends_posted;
	transfer(&p->a, IBV_WR_RDMA_WRITE, 100);
}

static void request_past_a_limit_fails_its_whole_batch(struct pair *p)
{
	struct ibv_sge list[MAX_SGE];
	struct ibv_qp_ex *qp = start_two_writes(p);

	ibv_wr_set_inline_data(qp, p->a.bytes, p->a.cap.max_inline_data + 1);
	assert_batch_refused(p, qp, "inline");

	for (size_t i = 0; i < ARRAY_SIZE(list); i++)
		list[i] = sge_at(&p->a, i, 1);
	qp = start_two_writes(p);
	ibv_wr_set_sge_list(qp, p->a.cap.max_send_sge + 1, list);
	assert_batch_refused(p, qp, "sge");
}

static void only_signalled_requests_complete(struct pair *p)
{
	struct ibv_qp_ex *qp = start(p);

	for (size_t i = 0; i < 5; i++) {
		next(p, qp)->wr_flags = i == 4 ? IBV_SEND_SIGNALED : 0;
		ibv_wr_rdma_write(qp, p->b.region.rkey, p->b.addr + 100 * i);
		ibv_wr_set_sge(qp, p->a.region.lkey, p->a.addr + 100 * i, 100);
	}
	assert_int_equal(ibv_wr_complete(qp), 0);
	p->a.sends_done += 4;
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_copied(&p->b, 0, &p->a, 0, 500);
}

static void operation_that_the_qp_cannot_do_is_refused_at_creation(struct pair *p)
{
	struct ibv_qp_init_attr_ex init = {
		.send_cq = p->a.send_cq,
		.recv_cq = p->a.recv_cq,
		.cap = { 1, 1, 1, 1, 0 },
		.qp_type = p->type,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = p->a.host->pd,
		.send_ops_flags =
			p->type == IBV_QPT_RC ? IBV_QP_EX_WITH_TSO : IBV_QP_EX_WITH_RDMA_READ,
	};

	assert_not_made(p->a.host, ibv_create_qp_ex(p->a.host->context, &init), EOPNOTSUPP,
			PROVIDER, "send_ops");
}

#define BUILDS .inline_size = 100, .send_ops = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE

static const struct test tests[] = {
	TEST(each_request_of_a_batch_names_its_own_srq, XRC | PROCESSES, .spares = 1, BUILDS),
	TEST(built_requests_bind_and_invalidate, RC | PROCESSES,
	     BUILDS | IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV),
	TEST(built_send_invalidates_the_peers_window, RC | CONTEXTS,
	     BUILDS | IBV_QP_EX_WITH_SEND_WITH_INV),
	TEST(request_past_a_limit_fails_its_whole_batch, ONCE, BUILDS),
	TEST(only_signalled_requests_complete, RC | PROCESSES, BUILDS),
	TEST(operation_that_the_qp_cannot_do_is_refused_at_creation, ANY_QP | LOOPBACK),
};

const struct group builder_group = GROUP("builders", tests);
