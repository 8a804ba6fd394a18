/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The lines for mistakes that no call reports, and the silence for correct use. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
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

static void *destroy_cq(void *cq)
{
	return ibv_destroy_cq(cq) ? cq : NULL;
}

static void *destroy_srq(void *srq)
{
	return ibv_destroy_srq(srq) ? srq : NULL;
}

static void *destroy_id(void *id)
{
	return rdma_destroy_id(id) ? id : NULL;
}

static pthread_t in_thread(void *(*function)(void *), void *object)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, function, object), 0);
	return thread;
}

static void join(pthread_t thread)
{
	void *failure;

	assert_int_equal(pthread_join(thread, &failure), 0);
	assert_null(failure);
}

/* A new QP, which has given @cq a flushed receive. */
static struct ibv_qp *flush_into(struct pair *p, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 1, 1, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
	};
	struct end end = p->a;

	end.attr.qp_state = IBV_QPS_RESET;
	end.qp = ibv_create_qp(p->a.host->pd, &attr);
	assert_non_null(end.qp);
	bring_to(&end, IBV_QPS_RTS);
	post_receive(&end, 0, 8);
	bring_to(&end, IBV_QPS_ERR);
	return end.qp;
}

static void get_cq_event(struct pair *p, struct ibv_cq *cq)
{
	struct ibv_cq *found;
	struct ibv_qp *qp;
	void *context;

	assert_int_equal(ibv_req_notify_cq(cq, 0), 0);
	qp = flush_into(p, cq);
	assert_int_equal(ibv_get_cq_event(p->a.channel, &found, &context), 0);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void wait_for_cq_events_has_their_count(struct pair *p)
{
	struct ibv_cq *cq = ibv_create_cq(p->a.host->context, 8, NULL, p->a.channel, 0);
	uint32_t handle = cq->handle;
	uint64_t start;
	pthread_t thread;

	get_cq_event(p, cq);
	get_cq_event(p, cq);
	start = now_us();
	thread = in_thread(destroy_cq, cq);
	expect_line("^ibv_destroy_cq on CQ 0x%x .* 2 unacknowledged completion events; call "
		    "ibv_ack_cq_events",
		    handle);
	assert_true(now_us() - start >= 1000000);
	ibv_ack_cq_events(cq, 2);
	join(thread);
}

static void surplus_acknowledgement_is_reported(struct pair *p)
{
	get_cq_event(p, p->a.send_cq);
	ibv_ack_cq_events(p->a.send_cq, 1);
	expect_no_line();
	ibv_ack_cq_events(p->a.send_cq, 3);
	expect_line("^ibv_ack_cq_events on CQ .* too many: nevents is 3, and 0 await");
}

static void wait_for_asynchronous_events_has_their_count(struct pair *p)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct ibv_srq *srq = ibv_create_srq(p->b.host->pd, &init);
	struct ibv_qp_init_attr attr = {
		.send_cq = p->b.send_cq,
		.recv_cq = p->b.recv_cq,
		.srq = srq,
		.cap = { 1, 0, 1, 0, 0 },
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_async_event event;
	struct end end = p->b;
	pthread_t thread;

	end.srq = srq;
	end.qp = ibv_create_qp(p->b.host->pd, &attr);
	end.qpn = end.qp->qp_num;
	connect_ends(&p->a, &end);
	post_receives(&end, 2, 8);
	assert_int_equal(
		ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = 2 }, IBV_SRQ_LIMIT), 0);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_int_equal(ibv_get_async_event(p->b.host->context, &event), 0);
	assert_int_equal(ibv_destroy_qp(end.qp), 0);
	thread = in_thread(destroy_srq, srq);
	expect_line("^ibv_destroy_srq on SRQ .* 1 unacknowledged asynchronous event; call "
		    "ibv_ack_async_event");
	ibv_ack_async_event(&event);
	join(thread);
}

static struct sockaddr_in own_address(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(7999) };
	const char *text = getenv("VERBENA_TEST_ADDRESS");

	assert_int_equal(inet_pton(AF_INET, text ? text : "127.0.0.1", &address.sin_addr), 1);
	return address;
}

static void wait_for_cm_events_has_their_count(struct pair *p)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr_in address = own_address();
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	pthread_t thread;

	assert_int_equal(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP), 0);
	assert_int_equal(rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, 2000), 0);
	assert_int_equal(rdma_get_cm_event(channel, &event), 0);
	thread = in_thread(destroy_id, id);
	expect_line("^rdma_destroy_id on CM id %p .* 1 unacknowledged CM event; call "
		    "rdma_ack_cm_event",
		    (void *)id);
	assert_int_equal(rdma_ack_cm_event(event), 0);
	join(thread);
	rdma_destroy_event_channel(channel);
}

static void refused_connection_gets_one_line(struct pair *p)
{
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 } };
	struct sockaddr_in address = own_address();
	struct rdma_addrinfo target = {
		.ai_port_space = RDMA_PS_TCP,
		.ai_qp_type = IBV_QPT_RC,
		.ai_dst_addr = (struct sockaddr *)&address,
	};
	struct rdma_cm_id *id;

	assert_int_equal(rdma_create_ep(&id, &target, NULL, &attr), 0);
	assert_int_equal(rdma_connect(id, NULL), -1);
	assert_int_equal(errno, ECONNREFUSED);
	expect_line(
		"^CM id .* port 7999, got RDMA_CM_EVENT_REJECTED with status 8: nobody listens");
	assert_int_equal(rdma_listen(id, 1), -1);
	expect_line("^rdma_listen on CM id %p failed with E", (void *)id);
	rdma_destroy_ep(id);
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
	in_child(do_nothing, p);
	expect_no_line();
	in_child(use_parents_context, p);
	expect_line(
		"^ibv_query_port after fork: process [0-9]+ uses the context on %s that process %d "
		"opened.*; open the device again",
		p->a.host->name, getpid());
	allow_lines("^ibv_query_port on .* failed");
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
	in_child(leave_objects, p);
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
	in_child(close_too_soon, p);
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
	in_child(repeat_mistakes, p);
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

/* Each registers memory for each write, and polls until some thread has seen that one complete. */
static void *write_from_new_regions(void *argument)
{
	struct pair *p = argument;
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 0);
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	work.wr.sg_list = work.sge;
	for (size_t i = affordable(p->a.host, 300); i; i--) {
		struct ibv_mr *mr = ibv_reg_mr(p->a.host->pd, p->a.bytes, 8, 0);
		bool done = false;

		work.sge[0] = (struct ibv_sge){ p->a.addr, 8, mr->lkey };
		work.wr.wr_id = ptr_to_u64(&done);
		if (ibv_post_send(p->a.qp, &work.wr, &bad))
			return p;
		while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE)) {
			if (ibv_poll_cq(p->a.send_cq, 1, &wc) == 1)
				__atomic_store_n((bool *)u64_to_ptr(wc.wr_id), true,
						 __ATOMIC_RELEASE);
			else
				sched_yield();
		}
		ibv_dereg_mr(mr);
	}
	return NULL;
}

static void threads_that_share_a_qp_draw_no_line(struct pair *p)
{
	pthread_t threads[4];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = in_thread(write_from_new_regions, p);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		join(threads[i]);
}

static const struct test tests[] = {
	TEST(small_cq_has_both_sizes, ONCE),
	TEST(overflow_raises_an_event, ONCE, .depth = 32, .cqe = 7),
	TEST(overrun_is_found_by_polling_alone, ONCE, .depth = 32, .cqe = 7),
	TEST(wait_for_cq_events_has_their_count, ONCE, .channel = true),
	TEST(surplus_acknowledgement_is_reported, ONCE, .channel = true),
	TEST(wait_for_asynchronous_events_has_their_count, ONCE, .unconnected = true),
	TEST(wait_for_cm_events_has_their_count, ONCE),
	TEST(refused_connection_gets_one_line, ONCE),
	TEST(region_of_a_posted_receive_is_in_use, ONCE),
	TEST(region_of_an_srqs_receive_is_in_use, ONCE, .srq = true),
	TEST(region_of_a_posted_send_is_in_use, ONCE),
	TEST(region_is_free_once_polled_or_flushed, ONCE),
	TEST(doomed_receive_is_reported_when_posted, UD | LOOPBACK),
	TEST(send_before_rts_is_reported, ONCE, .unconnected = true),
	TEST(use_after_fork_names_the_fork, ONCE),
	TEST(objects_alive_at_exit_are_listed, ONCE),
	TEST(objects_alive_at_close_are_listed, ONCE),
	TEST(repeats_are_counted, ONCE),
	TEST(absence_of_an_event_is_no_failure, ONCE, .channel = true),
	TEST(threads_that_share_a_qp_draw_no_line, ONCE),
};

int main(int argc, char **argv)
{
	return run_checked(tests, ARRAY_SIZE(tests), argc, argv);
}
