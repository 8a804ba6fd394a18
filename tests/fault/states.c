/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Ports that go down and devices that die. Only the cue calls ibv_query_pkey(). */
#include <fcntl.h>
#include <pthread.h>

#include "tests/fault/scenario.h"

static void give_cue(struct end *end)
{
	__be16 pkey;

	ibv_query_pkey(end->host->context, PORT, 0, &pkey);
}

static void assert_both_see(struct pair *p, enum ibv_event_type type, int port)
{
	for (struct host *host = p->hosts; host; host = host->next) {
		struct ibv_async_event event;

		assert_true(next_event(host, PATIENCE_MS, &event));
		assert_int_equal(event.event_type, type);
		assert_int_equal(event.element.port_num, port);
	}
}

static enum ibv_port_state port_state(struct end *end)
{
	struct ibv_port_attr attr;

	assert_int_equal(ibv_query_port(end->host->context, PORT, &attr), 0);
	assert_int_equal(attr.phys_state, attr.state == IBV_PORT_DOWN ? 2 : 5);
	return attr.state;
}

static void port_goes_down_and_comes_back(struct pair *p)
{
	transfer(&p->a, IBV_WR_SEND, 8);
	give_cue(&p->a);
	assert_both_see(p, IBV_EVENT_PORT_ERR, PORT);
	assert_int_equal(port_state(&p->a), IBV_PORT_DOWN);

	scramble(&p->a, 0, 8);
	post_receive(&p->b, 0, 8);
	post_op(&p->a, IBV_WR_SEND, 8);
	post_op(&p->a, IBV_WR_SEND, 8);
	if (p->type == IBV_QPT_RC) {
		assert_completion(&p->a, IBV_WC_RETRY_EXC_ERR);
		assert_injected(&p->a, "the port is down");
		assert_completion(&p->a, IBV_WC_WR_FLUSH_ERR);
		assert_state(&p->a, IBV_QPS_ERR);
	} else {
		assert_completions(&p->a, 2, IBV_WC_SUCCESS);
	}
	assert_idle(&p->b);
	assert_untouched(&p->b);

	give_cue(&p->a);
	assert_both_see(p, IBV_EVENT_PORT_ACTIVE, PORT);
	assert_int_equal(port_state(&p->a), IBV_PORT_ACTIVE);
	reconnect(p);
	transfer(&p->a, IBV_WR_SEND, 8);
}

/* The QP tries for four seconds. */
static void connection_outlasts_a_short_outage(struct pair *p)
{
	uint64_t start = now_us();

	transfer(&p->a, IBV_WR_SEND, 8);
	assert_true(now_us() - start >= 50000);
	assert_both_see(p, IBV_EVENT_PORT_ERR, PORT);
	assert_both_see(p, IBV_EVENT_PORT_ACTIVE, PORT);
}

static void connection_does_not_outlast_a_long_one(struct pair *p)
{
	post_op(&p->a, IBV_WR_RDMA_WRITE, 8);
	assert_completion(&p->a, IBV_WC_RETRY_EXC_ERR);
	assert_both_see(p, IBV_EVENT_PORT_ERR, PORT);
}

static void timer_wakes_a_program_that_only_waits(struct pair *p)
{
	struct ibv_async_event event;

	ignore_events(p->b.host);
	give_cue(&p->a);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(ibv_get_async_event(p->a.host->context, &event), 0);
		assert_int_equal(event.event_type, i ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
		ibv_ack_async_event(&event);
	}
	assert_int_equal(fcntl(p->a.host->context->async_fd, F_SETFL, O_NONBLOCK), 0);
	assert_minus_one(p->a.host, ibv_get_async_event(p->a.host->context, &event), EAGAIN,
			 LIBRARY, "no event");
}

static void port_that_starts_down_gives_no_event(struct pair *p)
{
	assert_int_equal(port_state(&p->a), IBV_PORT_DOWN);
}

static void other_port_leaves_this_one_up(struct pair *p)
{
	assert_int_equal(port_state(&p->a), IBV_PORT_ACTIVE);
	transfer(&p->a, IBV_WR_SEND, 8);
}

static void real_events_still_arrive(struct pair *p)
{
	struct ibv_srq_attr attr = { .srq_limit = 2 };

	post_receives(&p->b, 2, 8);
	assert_int_equal(ibv_modify_srq(p->b.srq, &attr, IBV_SRQ_LIMIT), 0);
	post_op(&p->a, IBV_WR_SEND, 0);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_receive(&p->b, IBV_WC_SUCCESS);
	assert_event(p->b.host, IBV_EVENT_SRQ_LIMIT_REACHED, p->b.srq);
}

static bool is_listed(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	bool found = false;

	assert_non_null(list);
	for (struct ibv_device **device = list; *device; device++)
		found |= !strcmp((*device)->name, name);
	ibv_free_device_list(list);
	return found;
}

/* The fixture then destroys everything, and checks that it can. */
static void assert_device_dies(struct pair *p, const char *words)
{
	struct host *host = p->a.host;
	struct ibv_port_attr port;

	transfer(&p->a, IBV_WR_SEND, 8);
	post_receives(&p->a, 2, 8);
	give_cue(&p->a);
	assert_both_see(p, IBV_EVENT_DEVICE_FATAL, 0);
	assert_receives(&p->a, 2, IBV_WC_WR_FLUSH_ERR);
	assert_injected(&p->a, "flushed the request: the device");
	post_op(&p->a, IBV_WR_RDMA_WRITE, 8);
	assert_completion(&p->a, IBV_WC_WR_FLUSH_ERR);

	assert_null(ibv_alloc_pd(host->context));
	assert_int_equal(errno, EIO);
	assert_reason(host, LIBRARY, words);
	assert_int_equal(ibv_query_port(host->context, PORT, &port), EIO);
	assert_int_equal(
		modify_qp(&p->a, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RESET }, IBV_QP_STATE),
		EIO);
	assert_null(ibv_open_device(host->context->device));
}

static void fatal_device_stays_listed_and_useless(struct pair *p)
{
	assert_device_dies(p, "^injected .* fatal error");
	assert_int_equal(errno, EIO);
	assert_true(is_listed(p->a.host->name));
}

static void removed_device_is_gone(struct pair *p)
{
	struct ibv_async_event event;

	assert_device_dies(p, "^injected .* removed");
	assert_int_equal(errno, ENODEV);
	assert_false(is_listed(p->a.host->name));
	assert_int_equal(ibv_get_async_event(p->a.host->context, &event), -1);
	assert_int_equal(errno, EIO);
}

static void *await_completion_event(void *channel)
{
	struct ibv_cq *cq;
	void *context;

	return u64_to_ptr(ibv_get_cq_event(channel, &cq, &context) ? errno : 0);
}

static void removal_ends_a_wait_for_completions(struct pair *p)
{
	pthread_t thread;
	void *error;

	assert_int_equal(pthread_create(&thread, NULL, await_completion_event, p->a.channel), 0);
	settle();
	give_cue(&p->a);
	assert_int_equal(pthread_join(thread, &error), 0);
	assert_int_equal(ptr_to_u64(error), EIO);
	assert_both_see(p, IBV_EVENT_DEVICE_FATAL, 0);
}

/* End b is in a child, which gets no cue. */
static void peer_still_reaches_a_port_that_is_down(struct pair *p)
{
	give_cue(&p->a);
	ignore_events(p->a.host);
	assert_int_equal(port_state(&p->a), IBV_PORT_DOWN);
	transfer(&p->b, p->opcode, 8);
}

static void peer_gets_no_answer_from_a_dead_device(struct pair *p)
{
	introduce(&p->a, &p->b);
	p->b.attr.timeout = 8;
	p->b.attr.retry_cnt = 1;
	bring_to(&p->a, IBV_QPS_RTS);
	bring_to(&p->b, IBV_QPS_RTS);
	give_cue(&p->a);
	ignore_events(p->a.host);
	post_op(&p->b, IBV_WR_RDMA_WRITE, 8);
	assert_completion(&p->b, IBV_WC_RETRY_EXC_ERR);
}

#define DOWN_AND_UP "port 1 down at query_pkey 1; port up at query_pkey 2"

const struct scenario state_scenarios[] = {
	UNDER(DOWN_AND_UP, port_goes_down_and_comes_back, RC),
	UNDER(DOWN_AND_UP, port_goes_down_and_comes_back, UC),
	UNDER(DOWN_AND_UP, port_goes_down_and_comes_back, UD),
	UNDER("port 1 down for 50ms at post_send", connection_outlasts_a_short_outage, RC),
	UNDER("port 1 down for 10min at post_send", connection_does_not_outlast_a_long_one, RC),
	UNDER("port 1 down for 30ms at query_pkey", timer_wakes_a_program_that_only_waits, RC),
	UNDER("port down", port_that_starts_down_gives_no_event, RC),
	UNDER("port 200 down", other_port_leaves_this_one_up, RC),
	UNDER("device removed after 10min", real_events_still_arrive, RC, .srq = true),
	UNDER("device fatal at query_pkey", fatal_device_stays_listed_and_useless, RC),
	UNDER("device removed at query_pkey", removed_device_is_gone, RC),
	UNDER("device removed at query_pkey", removal_ends_a_wait_for_completions, RC,
	      .channel = true),
	APART("port down at query_pkey", peer_still_reaches_a_port_that_is_down, RC,
	      .opcodes = SEND),
	APART("port down at query_pkey", peer_still_reaches_a_port_that_is_down, RC,
	      .opcodes = WRITE),
	APART("device fatal at query_pkey", peer_gets_no_answer_from_a_dead_device, RC,
	      .unconnected = true),
	{ 0 },
};
