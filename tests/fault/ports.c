/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Ports that go down, for the process that has the rule and for its peers. */
#include <fcntl.h>

#include "tests/fault/scenario.h"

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

/* End b is in a child, which gets no cue. The first transfers open the device's fast paths. */
static void warm_up(struct pair *p)
{
	if (!is_software_device(p->a.host))
		skip_because("only the software device can cut a port off");
	ignore_events(p->a.host);
	for (int i = 0; i < 2; i++)
		transfer(&p->b, p->opcode, 8);
	scramble(&p->a, 0, 8);
	scramble(&p->b, 0, 8);
}

static void offer_request(struct pair *p, struct work *work)
{
	*work = work_for(&p->b, p->opcode, 8);
	if (is_one_of(p->opcode, TAKES_RECEIVE))
		post_receive(&p->a, 0, 8);
	post(&p->b, work);
}

static void peer_gets_nothing_through(struct pair *p)
{
	struct work work;

	connect_with_short_retries(p, &p->b);
	warm_up(p);
	give_cue(&p->a);
	offer_request(p, &work);
	if (is_reliable(p->type)) {
		assert_completion(&p->b, IBV_WC_RETRY_EXC_ERR);
		assert_reason(p->b.host, DEVICE, "injected fault has taken its port down");
	} else {
		assert_completion(&p->b, IBV_WC_SUCCESS);
	}
	give_cue(&p->a);
	assert_idle(&p->a);
	assert_untouched(&p->a);
	assert_untouched(&p->b);

	reconnect(p);
	transfer(&p->b, p->opcode, 8);
}

/* The QP tries for four seconds. */
static void peer_retries_until_the_port_is_back(struct pair *p)
{
	struct work work;

	warm_up(p);
	give_cue(&p->a);
	offer_request(p, &work);
	assert_idle(&p->b);
	assert_untouched(&p->a);
	give_cue(&p->a);
	assert_done(&p->b, &work, 0);
}

static void earlier_request_stays_behind(struct pair *p)
{
	connect_with_short_retries(p, &p->a);
	warm_up(p);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_idle(&p->a);
	give_cue(&p->a);
	assert_completion(&p->a, IBV_WC_RETRY_EXC_ERR);
	assert_reason(p->a.host, DEVICE, "injected fault has taken its own port down");
}

#define DOWN_AND_UP "port 1 down at query_pkey 1; port up at query_pkey 2"

const struct scenario port_scenarios[] = {
	UNDER(DOWN_AND_UP, port_goes_down_and_comes_back, RC),
	UNDER(DOWN_AND_UP, port_goes_down_and_comes_back, UC),
	UNDER(DOWN_AND_UP, port_goes_down_and_comes_back, UD),
	UNDER("port 1 down for 50ms at post_send", connection_outlasts_a_short_outage, RC),
	UNDER("port 1 down for 10min at post_send", connection_does_not_outlast_a_long_one, RC),
	UNDER("port 1 down for 30ms at query_pkey", timer_wakes_a_program_that_only_waits, RC),
	UNDER("port down", port_that_starts_down_gives_no_event, RC),
	UNDER("port 200 down", other_port_leaves_this_one_up, RC),
	APART(DOWN_AND_UP, peer_gets_nothing_through, RC, .opcodes = SEND, .unconnected = true),
	APART(DOWN_AND_UP, peer_gets_nothing_through, RC, .opcodes = WRITE, .unconnected = true),
	APART(DOWN_AND_UP, peer_gets_nothing_through, RC, .opcodes = READ, .unconnected = true),
	APART(DOWN_AND_UP, peer_gets_nothing_through, RC, .opcodes = ADD, .unconnected = true),
	APART(DOWN_AND_UP, peer_gets_nothing_through, XRC, .opcodes = SEND, .unconnected = true),
	APART(DOWN_AND_UP, peer_gets_nothing_through, UC, .opcodes = WRITE, .unconnected = true),
	APART(DOWN_AND_UP, peer_gets_nothing_through, UD, .opcodes = SEND, .unconnected = true),
	APART(DOWN_AND_UP, peer_retries_until_the_port_is_back, RC, .opcodes = SEND),
	APART(DOWN_AND_UP, peer_retries_until_the_port_is_back, RC, .opcodes = WRITE),
	APART(DOWN_AND_UP, earlier_request_stays_behind, RC, .unconnected = true),
	{ 0 },
};
