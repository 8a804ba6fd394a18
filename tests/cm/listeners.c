/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Requests whose listener is missing, late, busy or gone. */
#include <time.h>

#include "tests/cm/fixture.h"

#define GRACE_MS 100
#define NO_GRACE "only the software device waits for a listener"

static void a_port_without_a_listener_rejects(void **state)
{
	struct rdma_cm_id *client =
		new_client(RDMA_PS_TCP, rdma_get_src_port(new_bound_id(RDMA_PS_TCP)));

	skip_unless(!target.iwarp, "siw reports this from the call or as an event, by version");
	add_qp(client);
	must(rdma_connect(client, NULL));
	assert_int_equal(expect(client_channel, REJECTED).event.status, INVALID_SERVICE_ID);
}

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static __be16 unbound_port(enum rdma_port_space ps)
{
	struct rdma_cm_id *id = new_bound_id(ps);
	__be16 port = rdma_get_src_port(id);

	destroy(id);
	return port;
}

/* Connects, and only then binds and listens. It starts again if that took longer than the grace. */
static struct pair connect_before_listening(enum rdma_port_space ps, bool withdraw)
{
	for (;;) {
		struct pair pair = { .listener = new_id(server_channel, ps),
				     .client = new_id(client_channel, ps) };
		union address here = address_here(0);
		uint64_t start;

		/* The client takes its own port first, so that it cannot get the listener's. */
		must(rdma_bind_addr(pair.client, &here.any));
		here = address_here(unbound_port(ps));
		resolve(pair.client, here.in.sin_port);
		add_qp(pair.client);
		start = now_ms();
		must(rdma_connect(pair.client, &(struct rdma_conn_param){ .private_data = "early",
									  .private_data_len = 6 }));
		usleep(GRACE_MS * 1000 / 10);
		if (withdraw)
			destroy(pair.client);
		must(rdma_bind_addr(pair.listener, &here.any) || rdma_listen(pair.listener, 1));
		if (withdraw || now_ms() - start < GRACE_MS - 1)
			return pair;
		destroy(pair.client);
		destroy(pair.listener);
	}
}

static struct pair accept_early_request(enum rdma_port_space ps)
{
	struct pair pair = connect_before_listening(ps, false);

	pair.request = expect(server_channel, CONNECT_REQUEST);
	pair.server = pair.request.event.id;
	assert_string_equal(pair.request.data, "early");
	accept_request(&pair, NULL);
	return pair;
}

/* The clients of uDAPL's dtestx and of perftest are told to connect before their server listens. */
static void a_request_reaches_a_listener_that_starts_just_after_it(void **state)
{
	struct pair pair;

	skip_unless(target.software, NO_GRACE);
	pair = accept_early_request(RDMA_PS_TCP);
	assert_carries_a_message(pair.client, pair.server);
	accept_early_request(RDMA_PS_UDP);
}

static void a_request_that_is_withdrawn_meanwhile_does_not(void **state)
{
	skip_unless(target.software, NO_GRACE);
	connect_before_listening(RDMA_PS_TCP, true);
	assert_false(has_event(server_channel, GRACE_MS / 5));
}

static void a_request_to_nobody_is_rejected_after_the_grace(void **state)
{
	struct rdma_cm_id *client;
	uint64_t start;

	skip_unless(target.software, NO_GRACE);
	client = new_client(RDMA_PS_TCP, unbound_port(RDMA_PS_TCP));
	start = now_ms();
	must(rdma_connect(client, NULL));
	assert_int_equal(expect(client_channel, REJECTED).event.status, INVALID_SERVICE_ID);
	assert_true(now_ms() - start >= GRACE_MS);
}

static void destroying_an_unanswered_request_rejects_it(void **state)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	request(&pair, NULL);
	destroy(pair.server);
	assert_int_equal(expect(client_channel, REJECTED).event.status,
			 target.iwarp ? -ECONNRESET : CONSUMER_DEFINED);
}

static void destroying_a_listener_rejects_its_unread_requests(void **state)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	must(rdma_connect(pair.client, NULL));
	assert_true(has_event(server_channel, TIMEOUT_MS));
	destroy(pair.listener);
	assert_false(has_event(server_channel, 0));
	expect(client_channel, REJECTED);
}

/* The kernel drops it, and the client repeats it some seconds later. */
static void a_request_beyond_the_backlog_comes_once_there_is_room(void **state)
{
	struct rdma_cm_id *listener = new_bound_id(RDMA_PS_TCP), *first, *second;

	skip_unless(!target.iwarp, "TCP has a backlog of its own");
	must(rdma_listen(listener, 1));
	add_qp(first = new_client(RDMA_PS_TCP, rdma_get_src_port(listener)));
	add_qp(second = new_client(RDMA_PS_TCP, rdma_get_src_port(listener)));
	must(rdma_connect(first, NULL));
	assert_true(has_event(server_channel, TIMEOUT_MS));
	must(rdma_connect(second, NULL));
	assert_false(has_event(client_channel, 50));

	/* Reading makes room; accepting is not needed. */
	assert_int_equal(rdma_get_dst_port(expect(server_channel, CONNECT_REQUEST).event.id),
			 rdma_get_src_port(first));
	assert_int_equal(rdma_get_dst_port(expect(server_channel, CONNECT_REQUEST).event.id),
			 rdma_get_src_port(second));
}

int test_listeners(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_port_without_a_listener_rejects),
		TEST(a_request_reaches_a_listener_that_starts_just_after_it),
		TEST(a_request_that_is_withdrawn_meanwhile_does_not),
		TEST(a_request_to_nobody_is_rejected_after_the_grace),
		TEST(destroying_an_unanswered_request_rejects_it),
		TEST(destroying_a_listener_rejects_its_unread_requests),
		TEST(a_request_beyond_the_backlog_comes_once_there_is_room),
	};

	return RUN_TESTS(tests);
}
