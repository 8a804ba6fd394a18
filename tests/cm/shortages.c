/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Runs the connection manager out of memory and descriptors at each point of a connection's life.
 * Every attempt must end, in success or in an error with a reason, and the next must work.
 */
#include <fcntl.h>
#include <sys/resource.h>

#include "tests/cm/fixture.h"
#include "tests/descriptors.h"
#include "tests/driver/scarcity.h"
#include "util/reason.h"

/* What one attempt has made. Both ends share the channel. */
static struct attempt {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener, *client, *server;
	int established;
	bool finished;
} made;

static int expected_error;
static unsigned int reasons;

#define works(call) (reasons = verbena_why_count(), judge(call, #call))

static bool judge(bool failed, const char *call)
{
	int error = errno;

	if (failed && (error != expected_error || verbena_why_count() == reasons))
		fail_msg("%s: %s, and \"%s\"", call, strerror(error), verbena_why());
	return !failed;
}

static bool makes_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = qp_attributes(id->qp_type);

	return works(rdma_create_qp(id, NULL, &attr));
}

/* The server answers the disconnection by destroying its id, which cannot fail. */
static bool take_disconnection(struct rdma_cm_id *id)
{
	made.finished = id == made.client;
	if (id == made.server) {
		rdma_destroy_ep(id);
		made.server = NULL;
	}
	return true;
}

static bool act_on(const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return works(rdma_resolve_route(made.client, TIMEOUT_MS));
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return makes_qp(made.client) && works(rdma_connect(made.client, NULL));
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		made.server = event->id;
		return makes_qp(made.server) && works(rdma_accept(made.server, NULL));
	case RDMA_CM_EVENT_ESTABLISHED:
		return ++made.established < 2 || works(rdma_disconnect(made.client));
	case RDMA_CM_EVENT_DISCONNECTED:
		return take_disconnection(event->id);
	case RDMA_CM_EVENT_REJECTED:
		assert_int_equal(event->status, CONSUMER_DEFINED);
		return false;
	default:
		assert_int_equal(event->status, -expected_error);
		return false;
	}
}

/* A read that fails loses no event. One that had to reject a request leaves none. */
static bool takes_next_event(void)
{
	struct rdma_cm_event *event, copy;
	int failed;

	assert_true(has_event(made.channel, TIMEOUT_MS));
	reasons = verbena_why_count();
	failed = rdma_get_cm_event(made.channel, &event);
	if ((failed && errno == EAGAIN) || !judge(failed, "rdma_get_cm_event"))
		return true;
	copy = *event;
	must(rdma_ack_cm_event(event));
	return act_on(&copy);
}

static bool makes_channel(void)
{
	if (!works(!(made.channel = rdma_create_event_channel())))
		return false;
	must(fcntl(made.channel->fd, F_SETFL, O_NONBLOCK));
	return true;
}

static bool connects_and_disconnects(void)
{
	union address here = address_here(0);

	if (!makes_channel() ||
	    !works(rdma_create_id(made.channel, &made.listener, NULL, RDMA_PS_TCP)) ||
	    !works(rdma_bind_addr(made.listener, &here.any)) ||
	    !works(rdma_listen(made.listener, 1)) ||
	    !works(rdma_create_id(made.channel, &made.client, NULL, RDMA_PS_TCP)))
		return false;
	here = address_here(rdma_get_src_port(made.listener));
	if (!works(rdma_resolve_addr(made.client, NULL, &here.any, TIMEOUT_MS)))
		return false;
	while (!made.finished)
		if (!takes_next_event())
			return false;
	return true;
}

static bool makes_endpoint(struct rdma_cm_id **id, enum rdma_port_space ps, __be16 port)
{
	union address here = address_here(port);
	struct rdma_addrinfo info = { .ai_port_space = ps };
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC);

	info.ai_flags = port ? 0 : RAI_PASSIVE;
	*(port ? &info.ai_dst_addr : &info.ai_src_addr) = &here.any;
	return works(rdma_create_ep(id, &info, NULL, &attr));
}

static bool hands_out_a_request(void)
{
	if (!makes_channel() || !makes_endpoint(&made.listener, RDMA_PS_TCP, 0) ||
	    !makes_endpoint(&made.client, RDMA_PS_TCP, rdma_get_src_port(made.listener)) ||
	    !works(rdma_migrate_id(made.client, made.channel)) ||
	    !works(rdma_listen(made.listener, 1)) || !works(rdma_connect(made.client, NULL)))
		return false;
	while (!has_event(made.listener->channel, 1))
		if (has_event(made.channel, 0))
			return takes_next_event();
	return works(rdma_get_request(made.listener, &made.server));
}

static bool joins_a_group_and_writes_an_event(void)
{
	union address group = address_of("239.1.2.3", 0);
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };

	if (!makes_endpoint(&made.client, RDMA_PS_UDP, 0) ||
	    !works(rdma_create_srq(made.client, NULL, &srq)) || !makes_qp(made.client) ||
	    !works(rdma_join_multicast(made.client, &group.any, NULL)) ||
	    !works(rdma_write_cm_event(made.client, RDMA_CM_EVENT_USER, 0, 0)))
		return false;
	assert_true(has_event(made.client->channel, 0));
	return true;
}

typedef bool scenario(void);

static void clear_away(void)
{
	rdma_destroy_ep(made.server);
	rdma_destroy_ep(made.client);
	rdma_destroy_ep(made.listener);
	rdma_destroy_event_channel(made.channel);
	made = (struct attempt){ 0 };
}

static void assert_works_again(scenario *attempt)
{
	clear_away();
	assert_true(attempt());
	clear_away();
}

static void each_allocation_can_fail(void **state)
{
	scenario *attempt = *state;
	unsigned int refusals = 0, nth = 0;
	const char *failed;

	expected_error = ENOMEM;
	do {
		fail_nth_request(++nth);
		refusals += !attempt();
		failed = stop_failing();
		assert_works_again(attempt);
	} while (failed);
	assert_true(refusals > 10);
}

static void each_descriptor_can_be_the_last(void **state)
{
	scenario *attempt = *state;
	int lowest_free = count_descriptors().lowest_free, slack = 0;
	struct rlimit usual;
	bool worked;

	expected_error = EMFILE;
	must(getrlimit(RLIMIT_NOFILE, &usual));
	do {
		must(setrlimit(RLIMIT_NOFILE,
			       &(struct rlimit){ lowest_free + slack++, usual.rlim_max }));
		worked = attempt();
		must(setrlimit(RLIMIT_NOFILE, &usual));
		assert_works_again(attempt);
	} while (!worked);
	assert_true(slack > 1);
}

#define SHORT_OF(test, attempt)                                     \
	{                                                           \
#test ": " #attempt, test, .initial_state = attempt \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SHORT_OF(each_allocation_can_fail, connects_and_disconnects),
		SHORT_OF(each_allocation_can_fail, hands_out_a_request),
		SHORT_OF(each_allocation_can_fail, joins_a_group_and_writes_an_event),
		SHORT_OF(each_descriptor_can_be_the_last, connects_and_disconnects),
		SHORT_OF(each_descriptor_can_be_the_last, hands_out_a_request),
		SHORT_OF(each_descriptor_can_be_the_last, joins_a_group_and_writes_an_event),
	};

	return RUN_TESTS(tests);
}
