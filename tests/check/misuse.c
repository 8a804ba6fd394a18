/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The lines for mistakes that no call reports, and the silence for correct use. */
#include <fcntl.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/check/lines.h"

static void small_cq_has_both_sizes(struct pair *p)
{
	struct ibv_cq *cq =
		own(p->a.host, KIND_CQ, ibv_create_cq(p->a.host->context, 15, NULL, NULL, 0));
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 4, 3, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
	};

	for (int i = 0; i < 3; i++) {
		struct ibv_qp_init_attr copy = attr;

		expect_no_line();
		own(p->a.host, KIND_QP, ibv_create_qp(p->a.host->pd, &copy));
	}
	expect_line("^CQ 0x%x is smaller than the queues that feed it: it has 15 entries, and they "
		    "hold 21 .*at least 21$",
		    cq->handle);
}

static struct end add_qp_on_a_cq_of_one(struct pair *p, uint32_t sends)
{
	struct host *host = p->a.host;
	struct ibv_cq *cq = own(host, KIND_CQ, ibv_create_cq(host->context, 1, NULL, NULL, 0));
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { sends, 1, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
	};
	struct end end = p->a;

	end.qp = own(host, KIND_QP, ibv_create_qp(host->pd, &attr));
	return end;
}

static void queues_that_are_not_used_need_no_room(struct pair *p)
{
	struct end sender = add_qp_on_a_cq_of_one(p, 1), probe = add_qp_on_a_cq_of_one(p, 64);

	bring_to(&sender, IBV_QPS_INIT);
	expect_no_line();
	bring_to(&probe, IBV_QPS_INIT);
	expect_line("^CQ 0x%x is smaller than the queues that feed it", probe.qp->send_cq->handle);
}

static void overfill(struct pair *p)
{
	allow_lines("is smaller than the queues");
	for (int i = 0; i < 32; i++)
		post_op(&p->a, IBV_WR_RDMA_WRITE, 8);
	expect_line("^CQ 0x%x can overrun now: it has 7 entries, and QP %#x has more signalled",
		    p->a.send_cq->handle, p->a.qpn);
	assert_true(is_readable(p->a.host->context->async_fd, PATIENCE_MS));
}

static void expect_overrun(struct pair *p)
{
	expect_line("^CQ 0x%x overran: .* its 7 entries .* queues of 32 requests",
		    p->a.send_cq->handle);
}

/* It has the name of the verbs test that hangs the same kernels. */
static void overflow_raises_an_event(struct pair *p)
{
	overfill(p);
	assert_event(p->a.host, IBV_EVENT_CQ_ERR, p->a.send_cq);
	expect_overrun(p);
}

static void overrun_is_found_by_polling_alone(struct pair *p)
{
	struct ibv_wc wc;

	need_software_device(p);
	overfill(p);
	assert_state(&p->a, IBV_QPS_ERR);
	while (ibv_poll_cq(p->a.send_cq, 1, &wc) > 0)
		continue;
	expect_overrun(p);
}

static struct region post_receive_in_new_region(struct end *end)
{
	struct region region = add_region(end, 0, 64, FULL_ACCESS);

	post_scatter(end, &(struct ibv_sge){ end->addr, 48, region.lkey }, 1);
	return region;
}

static void region_of_a_posted_receive_is_in_use(struct pair *p)
{
	struct region region = post_receive_in_new_region(&p->b);

	assert_int_equal(destroy(p->b.host, region.mr), 0);
	expect_line(
		"^ibv_dereg_mr on MR %#x .* still uses: the receive of 48 bytes \\(wr_id %#lx\\) on %s ",
		region.lkey, receive_id(0), p->b.srq ? "SRQ" : "QP");
}

static void region_of_an_srqs_receive_is_in_use(struct pair *p)
{
	region_of_a_posted_receive_is_in_use(p);
}

static void region_of_a_posted_send_is_in_use(struct pair *p)
{
	struct region region = add_region(&p->a, 0, 64, FULL_ACCESS);
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);

	work.sge[0].lkey = region.lkey;
	post(&p->a, &work);
	assert_int_equal(destroy(p->a.host, region.mr), 0);
	expect_line("still uses: the send of 8 bytes \\(wr_id %#lx\\) on QP %#x", send_id(0),
		    p->a.qpn);
	allow_lines(" is waiting: ");
}

static void region_is_free_once_polled_or_flushed(struct pair *p)
{
	struct region sent = add_region(&p->a, 0, 64, FULL_ACCESS);
	struct region polled = post_receive_in_new_region(&p->b);
	struct region flushed = post_receive_in_new_region(&p->b);
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);

	work.sge[0].lkey = sent.lkey;
	work.wr.send_flags = 0;
	post(&p->a, &work);
	post_op(&p->a, IBV_WR_RDMA_WRITE, 8);
	p->a.sends_done++;
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_receive(&p->b, IBV_WC_SUCCESS);
	assert_int_equal(destroy(p->a.host, sent.mr), 0);
	assert_int_equal(destroy(p->b.host, polled.mr), 0);
	bring_to(&p->b, IBV_QPS_ERR);
	assert_int_equal(destroy(p->b.host, flushed.mr), 0);
	assert_receive(&p->b, IBV_WC_WR_FLUSH_ERR);
}

static void doomed_receive_is_reported_when_posted(struct pair *p)
{
	struct ibv_sge past = sge_at(&p->b, p->b.size - 50, 64), tiny = sge_at(&p->b, 0, 32);

	post_scatter(&p->b, &past, 1);
	expect_line("^the receive of 64 bytes .* is going to fail: .* 14 bytes past the end");
	post_scatter(&p->b, &tiny, 1);
	expect_line("^the receive of 32 bytes .* is going to fail: .* 40 bytes for the GRH");
}

/* Some providers refuse it, and others leave it in the queue. */
static void send_before_rts_is_reported(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);

	bring_to(&p->a, IBV_QPS_RTR);
	try_post(&p->a, &work);
	expect_line("QP %#x.* the QP is in RTR, and sends only in RTS", p->a.qpn);
}

static int use_parents_context(struct pair *p)
{
	struct ibv_port_attr port;

	ibv_query_port(p->a.host->context, PORT, &port);
	return 0;
}

static int do_nothing(struct pair *p)
{
	return 0;
}

static void use_after_fork_names_the_fork(struct pair *p)
{
	assert_child_succeeds(p, do_nothing, exit);
	expect_no_line();
	assert_child_succeeds(p, use_parents_context, exit);
	expect_line(
		"^ibv_query_port after fork: process [0-9]+ uses the context on %s that process %d "
		"opened.*; open the device again",
		p->a.host->name, getpid());
	transfer(&p->a, IBV_WR_SEND, 8);
}

static int build_on_parents_qp(struct pair *p)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);

	ibv_wr_start(qp);
	ibv_wr_send(qp);
	ibv_wr_set_sge(qp, p->a.region.lkey, p->a.addr, 8);
	return ibv_wr_complete(qp) != EACCES;
}

static void batch_after_fork_names_the_fork(struct pair *p)
{
	need_software_device(p);
	assert_child_succeeds(p, build_on_parents_qp, exit);
	expect_line("^ibv_wr_start after fork: .*; open the device again");
	transfer(&p->a, IBV_WR_SEND, 8);
}

/* Reachable, so that a leak checker lets them be. */
static void *volatile left[4];

static int leave_objects(struct pair *p)
{
	struct ibv_context *context = left[0] = ibv_open_device(p->a.host->context->device);
	struct rdma_cm_id *id;

	left[1] = ibv_alloc_pd(context);
	left[2] = ibv_create_cq(context, 1, NULL, NULL, 0);
	if (rdma_create_id(rdma_create_event_channel(), &id, NULL, RDMA_PS_TCP))
		return 1;
	left[3] = id;
	return ibv_destroy_cq(ibv_create_cq(context, 1, NULL, NULL, 0));
}

static void objects_alive_at_exit_are_listed(struct pair *p)
{
	assert_child_succeeds(p, leave_objects, exit);
	expect_line("^still alive at exit on %s: CQ 0x[0-9a-f]+, PD 0x[0-9a-f]+; destroy",
		    p->a.host->name);
	expect_line("^still alive at exit: CM id 0x[0-9a-f]+, CM event channel \\(fd [0-9]+\\);");
}

static int close_too_soon(struct pair *p)
{
	struct ibv_context *context = ibv_open_device(p->a.host->context->device);

	left[0] = ibv_alloc_pd(context);
	return ibv_close_device(context);
}

static void objects_alive_at_close_are_listed(struct pair *p)
{
	assert_child_succeeds(p, close_too_soon, exit);
	expect_line("^still alive at ibv_close_device on %s: PD 0x[0-9a-f]+;", p->a.host->name);
}

static int repeat_mistakes(struct pair *p)
{
	struct ibv_context *context = ibv_open_device(p->a.host->context->device);

	for (int i = 0; i < 100; i++)
		if (ibv_create_cq(context, 0, NULL, NULL, 0) ||
		    ibv_create_cq(context, INT32_MAX - i, NULL, NULL, 0))
			return 1;
	return ibv_close_device(context);
}

static void repeats_are_counted(struct pair *p)
{
	assert_child_succeeds(p, repeat_mistakes, exit);
	expect_line("cqe is 0");
	expect_line("^repeated 99 more times: ibv_create_cq .* EINVAL$");
	for (int i = 0; i < 8; i++)
		expect_line("cqe is %d,", INT32_MAX - i);
	expect_line("^repeated 92 more times: ibv_create_cq");
}

static void absence_of_an_event_is_no_failure(struct pair *p)
{
	struct ibv_cq *cq;
	void *context;

	assert_return_code(fcntl(p->a.channel->fd, F_SETFL, O_NONBLOCK), errno);
	assert_int_equal(ibv_get_cq_event(p->a.channel, &cq, &context), -1);
	assert_int_equal(errno, EAGAIN);
}

static const struct test tests[] = {
	TEST(small_cq_has_both_sizes, ONCE),
	TEST(queues_that_are_not_used_need_no_room, ONCE, .unconnected = true),
	TEST(overflow_raises_an_event, ONCE, .depth = 32, .cqe = 7),
	TEST(overrun_is_found_by_polling_alone, ONCE, .depth = 32, .cqe = 7),
	TEST(region_of_a_posted_receive_is_in_use, ONCE),
	TEST(region_of_an_srqs_receive_is_in_use, ONCE, .srq = true),
	TEST(region_of_a_posted_send_is_in_use, ONCE),
	TEST(region_is_free_once_polled_or_flushed, ONCE),
	TEST(doomed_receive_is_reported_when_posted, UD | LOOPBACK),
	TEST(send_before_rts_is_reported, ONCE, .unconnected = true),
	TEST(use_after_fork_names_the_fork, ONCE),
	TEST(batch_after_fork_names_the_fork, ONCE, .send_ops = IBV_QP_EX_WITH_SEND),
	TEST(objects_alive_at_exit_are_listed, ONCE),
	TEST(objects_alive_at_close_are_listed, ONCE),
	TEST(repeats_are_counted, ONCE),
	TEST(absence_of_an_event_is_no_failure, ONCE, .channel = true),
};

int main(int argc, char **argv)
{
	return run_checked(tests, ARRAY_SIZE(tests), argc, argv);
}
