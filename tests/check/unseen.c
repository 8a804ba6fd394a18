/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The lines for failures that a program does not poll, and for messages that vanish. */
#include <stdlib.h>

#include "tests/check/lines.h"

#define FAILED "^QP %#x has failed, and no completion that says so has been polled: "

static void failure_is_noticed_while_the_program_does_not_poll(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 16);

	aim_at(&work, p->b.addr + p->b.size - 5, p->b.region.rkey);
	post(&p->a, &work);
	expect_line(FAILED ".* 11 bytes past .*; correct the address", p->a.qpn);
	if (is_software_device(p->a.host))
		expect_line(FAILED "a request from QP %#x failed: .* 11 bytes past", p->b.qpn,
			    p->a.qpn);
}

/* On a context of its own, a QP that is its own peer sends from no region. */
static struct ibv_qp *fail_a_qp(const struct pair *p)
{
	struct host host = *p->a.host;
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC };
	struct end end = p->a;

	host.context = ibv_open_device(host.context->device);
	attr.send_cq = attr.recv_cq = ibv_create_cq(host.context, 2, NULL, NULL, 0);
	end.host = &host;
	end.qp = ibv_create_qp(ibv_alloc_pd(host.context), &attr);
	end.qpn = end.qp->qp_num;
	introduce(&end, &end);
	bring_to(&end, IBV_QPS_RTS);
	post_op(&end, IBV_WR_RDMA_WRITE, 8);
	await_error_state(&end);
	return end.qp;
}

/* Reachable, so that a leak checker lets it be. */
static struct ibv_qp *volatile left;

static int fail_and_exit(struct pair *p)
{
	left = fail_a_qp(p);
	return 0;
}

static int fail_and_destroy(struct pair *p)
{
	struct ibv_qp *qp = fail_a_qp(p);
	struct ibv_context *context = qp->context;
	struct ibv_cq *cq = qp->send_cq;
	struct ibv_pd *pd = qp->pd;

	return ibv_destroy_qp(qp) || ibv_destroy_cq(cq) || ibv_dealloc_pd(pd) ||
	       ibv_close_device(context);
}

static void failure_is_reported_at_exit(struct pair *p)
{
	assert_child_succeeds(p, fail_and_exit, exit);
	expect_line("^QP 0x[0-9a-f]+ has failed, and no completion that says so");
	expect_line("^still alive at exit");
}

static void failure_is_reported_when_the_qp_is_destroyed(struct pair *p)
{
	assert_child_succeeds(p, fail_and_destroy, exit);
	expect_line("^QP 0x[0-9a-f]+ has failed, and no completion that says so");
}

static void failure_that_an_xrc_srq_told_of_is_not_unseen(struct pair *p)
{
	size_t lines;

	post_receive(&p->b, 0, 4);
	post_op(&p->a, IBV_WR_SEND, 8);
	await_failure(&p->a, false);
	await_failure(&p->b, true);
	allow_lines("the message needs 8");
	lines = count_lines();
	assert_int_equal(destroy(p->b.host, p->b.receive_qp), 0);
	p->b.receive_qp = NULL;
	assert_int_equal(count_lines(), lines);
}

static void send_and_forget(struct end *end, struct work *work)
{
	post(end, work);
	assert_completion(end, IBV_WC_SUCCESS);
}

static void send_to_nobody(struct end *end)
{
	struct work work = work_for(end, IBV_WR_SEND, 8);

	work.wr.wr.ud.remote_qpn = 0x7777;
	send_and_forget(end, &work);
}

/* The losses at ends a and b come first, so the checker has had time for those too. */
static void total_loss_is_a_mistake_and_some_loss_is_not(struct pair *p)
{
	struct work unawaited = work_for(&p->a, IBV_WR_SEND, 8);
	struct end *other = add_sibling(p, &p->a, 0);

	need_software_device(p);
	transfer(&p->a, IBV_WR_SEND, 8);
	send_and_forget(&p->a, &unawaited);
	send_to_nobody(&p->a);
	connect_ends(other, add_sibling(p, &p->b, 0));
	send_to_nobody(other);
	expect_line(
		"^every message from QP %#x has been lost: the last was for QP 0x7777 by address "
		"handle %p \\(LID %u\\), and no living process has that QP; correct",
		other->qpn, (void *)other->ah, p->b.host->port.lid);
}

static const struct test tests[] = {
	TEST(failure_is_noticed_while_the_program_does_not_poll, RC | CONTEXTS),
	TEST(failure_is_reported_at_exit, ONCE),
	TEST(failure_is_reported_when_the_qp_is_destroyed, ONCE),
	TEST(failure_that_an_xrc_srq_told_of_is_not_unseen, XRC | LOOPBACK),
	TEST(total_loss_is_a_mistake_and_some_loss_is_not, UD | LOOPBACK),
};

int main(int argc, char **argv)
{
	return run_checked(tests, ARRAY_SIZE(tests), argc, argv);
}
