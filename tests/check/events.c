/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The lines about events and their acknowledgement, and the checker among threads. */
#include <arpa/inet.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/check/lines.h"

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

static void lack_of_descriptors_is_not_blamed_on_the_address(struct pair *p)
{
	struct sockaddr_in address = own_address();
	struct rdma_cm_id *id;
	struct rlimit usual;
	int result;

	need_software_device(p);
	assert_int_equal(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP), 0);
	assert_int_equal(rdma_bind_addr(id, &(struct sockaddr){ .sa_family = AF_INET }), 0);
	assert_return_code(getrlimit(RLIMIT_NOFILE, &usual), errno);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ STDERR_FILENO + 1, usual.rlim_max });
	result = rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, PATIENCE_MS);
	assert_return_code(setrlimit(RLIMIT_NOFILE, &usual), errno);
	assert_int_equal(result, -1);
	expect_line("ADDR_ERROR with status -%d: there was no free file descriptor;", EMFILE);
	assert_int_equal(rdma_destroy_id(id), 0);
}

static struct rdma_cm_id *await_event(struct rdma_event_channel *channel,
				      enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	assert_int_equal(rdma_get_cm_event(channel, &event), 0);
	assert_int_equal(event->event, type);
	id = event->id;
	assert_int_equal(rdma_ack_cm_event(event), 0);
	return id;
}

static void add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC };

	assert_int_equal(rdma_create_qp(id, NULL, &attr), 0);
}

/* A program passes on each IBV_EVENT_COMM_EST, and cannot know whether the RTU came first. */
static void late_notice_of_a_connection_is_no_failure(struct pair *p)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *listener, *client, *server;
	struct sockaddr_in address = own_address();

	address.sin_port = 0;
	assert_int_equal(rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP), 0);
	assert_int_equal(rdma_bind_addr(listener, (struct sockaddr *)&address), 0);
	assert_int_equal(rdma_listen(listener, 1), 0);
	assert_int_equal(rdma_create_id(channel, &client, NULL, RDMA_PS_TCP), 0);
	assert_int_equal(
		rdma_resolve_addr(client, NULL, rdma_get_local_addr(listener), PATIENCE_MS), 0);
	await_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_int_equal(rdma_resolve_route(client, PATIENCE_MS), 0);
	add_qp(await_event(channel, RDMA_CM_EVENT_ROUTE_RESOLVED));
	assert_int_equal(rdma_connect(client, NULL), 0);
	server = await_event(channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	add_qp(server);
	assert_int_equal(rdma_accept(server, NULL), 0);
	await_event(channel, RDMA_CM_EVENT_ESTABLISHED);
	await_event(channel, RDMA_CM_EVENT_ESTABLISHED);

	assert_int_equal(rdma_notify(server, IBV_EVENT_COMM_EST), -1);
	assert_int_equal(errno, EISCONN);
	rdma_destroy_ep(server);
	rdma_destroy_ep(client);
	assert_int_equal(rdma_destroy_id(listener), 0);
	rdma_destroy_event_channel(channel);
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
	TEST(wait_for_cq_events_has_their_count, ONCE, .channel = true),
	TEST(surplus_acknowledgement_is_reported, ONCE, .channel = true),
	TEST(wait_for_asynchronous_events_has_their_count, ONCE, .unconnected = true),
	TEST(wait_for_cm_events_has_their_count, ONCE),
	TEST(refused_connection_gets_one_line, ONCE),
	TEST(lack_of_descriptors_is_not_blamed_on_the_address, ONCE),
	TEST(late_notice_of_a_connection_is_no_failure, ONCE),
	TEST(threads_that_share_a_qp_draw_no_line, ONCE),
};

int main(int argc, char **argv)
{
	return run_checked(tests, ARRAY_SIZE(tests), argc, argv);
}
