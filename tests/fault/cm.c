/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* usage: cm [GLOB]. Tests of the fault layer under librdmacm. ibv_query_pkey() is the cue. */
#include <fcntl.h>
#include <pthread.h>

#include "tests/cm/fixture.h"
#include "tests/fault/alone.h"

#define INJECTED "injected by fault rule"

static void give_cue(struct rdma_cm_id *id)
{
	__be16 pkey;

	ibv_query_pkey(id->verbs, id->port_num, 0, &pkey);
}

static void failed_calls_can_be_tried_again(void **state)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);
	struct rdma_cm_event *event;

	assert_refused(rdma_connect(pair.client, NULL), ENETUNREACH, INJECTED);
	request(&pair, NULL);
	assert_refused(rdma_create_qp(pair.server, NULL, &(struct ibv_qp_init_attr){ 0 }), ENOMEM,
		       INJECTED);
	add_qp(pair.server);
	assert_refused(rdma_accept(pair.server, NULL), EIO, INJECTED);
	accept_request(&pair, NULL);
	assert_carries_a_message(pair.client, pair.server);

	must(rdma_disconnect(pair.client));
	assert_true(has_event(server_channel, TIMEOUT_MS));
	assert_refused(rdma_get_cm_event(server_channel, &event), EINTR, INJECTED);
	expect(server_channel, DISCONNECTED);
}

static void failed_verb_fails_the_call_that_needs_it(void **state)
{
	struct rdma_cm_id *id = new_bound_id(RDMA_PS_TCP);
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC);

	assert_refused(rdma_create_qp(id, NULL, &attr), ENOSPC, INJECTED);
	assert_null(id->qp);
	add_qp(id);
}

static void lookups_and_rarer_calls_fail_too(void **state)
{
	struct rdma_cm_id *id = new_bound_id(RDMA_PS_TCP);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };
	struct rdma_addrinfo *info = NULL;
	struct ibv_ece ece = { 0 };
	int count = 1;

	assert_refused(rdma_get_devices(&count) ? 0 : -1, ENOMEM, INJECTED);
	assert_int_equal(count, 0);
	assert_refused(rdma_getaddrinfo("127.0.0.1", "7", NULL, &info), EIO, INJECTED);
	assert_refused(rdma_resolve_addrinfo(id, "127.0.0.1", "7", NULL), EIO, INJECTED);
	assert_refused(rdma_query_addrinfo(id, &info), EIO, INJECTED);
	assert_null(info);
	assert_refused(rdma_notify(id, IBV_EVENT_COMM_EST), EIO, INJECTED);
	assert_refused(rdma_init_qp_attr(id, &attr, &count), EIO, INJECTED);
	assert_refused(rdma_set_local_ece(id, &ece), EIO, INJECTED);
	assert_refused(rdma_get_remote_ece(id, &ece), EIO, INJECTED);
	assert_refused(rdma_write_cm_event(id, RDMA_CM_EVENT_USER, 0, 0), EIO, INJECTED);
}

static void connections_work_until_the_rule_acts(void **state)
{
	struct pair pair = connected_pair();
	struct rdma_cm_event *event;

	assert_carries_a_message(pair.server, pair.client);
	must(rdma_migrate_id(pair.client, server_channel));
	must(rdma_disconnect(pair.client));
	expect(server_channel, DISCONNECTED);
	must(fcntl(client_channel->fd, F_SETFL, O_NONBLOCK));
	assert_refused(rdma_get_cm_event(client_channel, &event), EAGAIN, "");
}

static void every_id_of_a_dead_device_is_told(void **state)
{
	struct rdma_cm_id *unbound = new_id(client_channel, RDMA_PS_TCP);
	struct pair pair = connected_pair();
	struct rdma_cm_id *first, *second;
	union address here = address_here(rdma_get_src_port(pair.listener));

	give_cue(pair.client);
	assert_ptr_equal(expect(client_channel, DEVICE_REMOVAL).event.id, pair.client);
	assert_non_null(strstr(verbena_why(), INJECTED));
	first = expect(server_channel, DEVICE_REMOVAL).event.id;
	second = expect(server_channel, DEVICE_REMOVAL).event.id;
	assert_ptr_equal(first, pair.listener);
	assert_ptr_equal(second, pair.server);
	assert_refused(rdma_listen(pair.listener, 0), ENXIO, INJECTED);

	must(rdma_resolve_addr(unbound, NULL, &here.any, TIMEOUT_MS));
	assert_true(expect(client_channel, ADDR_ERROR).event.status < 0);
}

static void unread_removal_goes_with_its_id(void **state)
{
	struct rdma_cm_id *moved = new_bound_id(RDMA_PS_TCP), *gone = new_bound_id(RDMA_PS_UDP);

	must(rdma_migrate_id(moved, client_channel));
	give_cue(moved);
	assert_true(has_event(server_channel, 0));
	destroy(gone);
	assert_false(has_event(server_channel, 0));
	assert_ptr_equal(expect(client_channel, DEVICE_REMOVAL).event.id, moved);
	assert_false(has_event(client_channel, 0));
}

static void *destroy_id(void *id)
{
	return u64_to_ptr(!rdma_destroy_id(id));
}

static void destroying_waits_until_the_removal_is_acknowledged(void **state)
{
	union address here = address_here(0);
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	pthread_t thread;
	void *destroyed;

	must(rdma_create_id(server_channel, &id, NULL, RDMA_PS_TCP));
	must(rdma_bind_addr(id, &here.any));
	give_cue(id);
	must(rdma_get_cm_event(server_channel, &event));
	must(pthread_create(&thread, NULL, destroy_id, id));
	usleep(20000);
	assert_int_equal(pthread_tryjoin_np(thread, NULL), EBUSY);
	must(rdma_ack_cm_event(event));
	must(pthread_join(thread, &destroyed));
	assert_non_null(destroyed);
}

static void *await_request(void *listener)
{
	struct rdma_cm_id *id;

	return u64_to_ptr(rdma_get_request(listener, &id) ? errno : 0);
}

static void removal_ends_a_synchronous_wait(void **state)
{
	struct rdma_cm_id *listener = new_id(NULL, RDMA_PS_TCP);
	union address here = address_here(0);
	pthread_t thread;
	void *error;

	must(rdma_bind_addr(listener, &here.any));
	must(rdma_listen(listener, 0));
	must(pthread_create(&thread, NULL, await_request, listener));
	usleep(20000);
	give_cue(listener);
	must(pthread_join(thread, &error));
	/* The second is for a thread that was too late to wait. */
	assert_true(ptr_to_u64(error) == ENODEV || ptr_to_u64(error) == ENXIO);
}

static void nothing_connects_while_the_port_is_down(void **state)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);
	struct rdma_cm_id *late = new_id(client_channel, RDMA_PS_TCP);
	union address there = address_here(rdma_get_src_port(pair.listener));

	give_cue(pair.client);
	must(rdma_connect(pair.client, NULL));
	must(rdma_migrate_id(pair.client, server_channel));
	assert_false(has_event(client_channel, 0));
	assert_int_equal(expect(server_channel, UNREACHABLE).event.status, -ETIMEDOUT);
	assert_non_null(strstr(verbena_why(), "the port is down"));
	assert_false(has_event(server_channel, 20));
	must(rdma_resolve_addr(late, NULL, &there.any, TIMEOUT_MS));
	expect(client_channel, ADDR_RESOLVED);
	must(rdma_resolve_route(late, TIMEOUT_MS));
	assert_int_equal(expect(client_channel, ROUTE_ERROR).event.status, -ETIMEDOUT);

	give_cue(pair.client);
	pair = connected_pair();
	assert_carries_a_message(pair.client, pair.server);
}

static void reply_is_lost_while_the_port_is_down(void **state)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	request(&pair, NULL);
	add_qp(pair.server);
	give_cue(pair.server);
	must(rdma_accept(pair.server, NULL));
	assert_int_equal(expect(server_channel, UNREACHABLE).event.status, -ETIMEDOUT);
	assert_non_null(strstr(verbena_why(), "the port is down"));
	assert_false(has_event(client_channel, 20));
}

static const struct scenario {
	const char *spec;
	struct CMUnitTest test;
} scenarios[] = {
	{ "fail rdma_connect at 1 with ENETUNREACH; fail rdma_create_qp at 2; fail rdma_accept at 1;"
	  "fail rdma_get_cm_event at 6 with EINTR",
	  TEST(failed_calls_can_be_tried_again) },
	{ "fail create_qp at 1 with ENOSPC", TEST(failed_verb_fails_the_call_that_needs_it) },
	{ "fail rdma_get_devices; fail rdma_getaddrinfo; fail rdma_resolve_addrinfo;"
	  "fail rdma_query_addrinfo; fail rdma_notify; fail rdma_init_qp_attr;"
	  "fail rdma_set_local_ece; fail rdma_get_remote_ece; fail rdma_write_cm_event",
	  TEST(lookups_and_rarer_calls_fail_too) },
	{ "device removed after 10min", TEST(connections_work_until_the_rule_acts) },
	{ "device removed at query_pkey", TEST(every_id_of_a_dead_device_is_told) },
	{ "device fatal at query_pkey", TEST(every_id_of_a_dead_device_is_told) },
	{ "device removed at query_pkey", TEST(unread_removal_goes_with_its_id) },
	{ "device removed at query_pkey",
	  TEST(destroying_waits_until_the_removal_is_acknowledged) },
	{ "device removed at query_pkey", TEST(removal_ends_a_synchronous_wait) },
	{ "port down at query_pkey 1; port up at query_pkey 2",
	  TEST(nothing_connects_while_the_port_is_down) },
	{ "port down at query_pkey", TEST(reply_is_lost_while_the_port_is_down) },
};

static int run_one(const void *test)
{
	return _cmocka_run_group_tests("fault-cm", test, 1, find_target, NULL);
}

int main(int argc, char **argv)
{
	bool passed = true;

	for (const struct scenario *each = scenarios; each < scenarios + ARRAY_SIZE(scenarios);
	     each++)
		passed &= passes_alone(argv, each->test.name, each->spec, run_one, &each->test);
	return !passed;
}
