/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Channels: waiting, acknowledging, migrating and cancelling. */
#include <fcntl.h>
#include <stdatomic.h>

#include "tests/cm/fixture.h"

static struct rdma_cm_id *id_with_an_event(struct rdma_event_channel *channel)
{
	union address here = address_here(htobe16(20001));
	struct rdma_cm_id *id;

	must(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	must(rdma_resolve_addr(id, NULL, &here.any, TIMEOUT_MS));
	assert_true(has_event(channel, TIMEOUT_MS));
	return id;
}

static void an_empty_nonblocking_channel_gives_eagain(void **state)
{
	struct rdma_cm_event *event;

	must(fcntl(client_channel->fd, F_SETFL, O_NONBLOCK));
	assert_refused(rdma_get_cm_event(client_channel, &event), EAGAIN, "O_NONBLOCK");
	keep(id_with_an_event(client_channel));
	expect(client_channel, ADDR_RESOLVED);
	assert_false(has_event(client_channel, 0));
}

static void destroying_an_id_withdraws_its_unread_events(void **state)
{
	must(rdma_destroy_id(id_with_an_event(client_channel)));
	assert_false(has_event(client_channel, 0));
}

static atomic_bool acknowledging;

static void *acknowledge_late(void *event)
{
	usleep(50000);
	acknowledging = true;
	rdma_ack_cm_event(event);
	return NULL;
}

static pthread_t hold_next_event(struct rdma_event_channel *channel, struct rdma_cm_id **id)
{
	struct rdma_cm_event *event;
	pthread_t thread;

	acknowledging = false;
	must(rdma_get_cm_event(channel, &event));
	*id = event->id;
	must(pthread_create(&thread, NULL, acknowledge_late, event));
	return thread;
}

static void destroying_and_migrating_wait_for_acknowledgements(void **state)
{
	struct rdma_cm_id *id = id_with_an_event(client_channel);
	pthread_t thread = hold_next_event(client_channel, &id);

	must(rdma_migrate_id(id, server_channel));
	assert_true(acknowledging);
	must(pthread_join(thread, NULL));

	must(rdma_resolve_route(id, TIMEOUT_MS));
	thread = hold_next_event(server_channel, &id);
	must(rdma_destroy_id(id));
	assert_true(acknowledging);
	must(pthread_join(thread, NULL));
}

static void a_request_counts_against_its_listener(void **state)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);
	pthread_t thread;

	must(rdma_connect(pair.client, NULL));
	thread = hold_next_event(server_channel, &pair.server);
	keep(pair.server);
	destroy(pair.listener);
	assert_true(acknowledging);
	must(pthread_join(thread, NULL));
}

static void unread_events_migrate_with_their_id(void **state)
{
	struct rdma_cm_id *id = keep(id_with_an_event(client_channel));

	must(rdma_migrate_id(id, server_channel));
	assert_ptr_equal(id->channel, server_channel);
	assert_false(has_event(client_channel, 0));
	assert_ptr_equal(expect(server_channel, ADDR_RESOLVED).event.id, id);

	must(rdma_migrate_id(id, NULL));
	assert_refused(rdma_migrate_id(id, NULL), EINVAL, "synchronous already");
	must(rdma_resolve_route(id, TIMEOUT_MS));
	assert_int_equal(id->event->event, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static void a_connection_survives_migration(void **state)
{
	struct pair pair = connected_pair();

	must(rdma_migrate_id(pair.server, client_channel));
	assert_carries_a_message(pair.client, pair.server);
	destroy(pair.client);
	assert_ptr_equal(expect(client_channel, DISCONNECTED).event.id, pair.server);
}

static void an_id_can_be_destroyed_after_its_channel(void **state)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id = id_with_an_event(channel);

	rdma_destroy_event_channel(channel);
	assert_refused(rdma_resolve_route(id, TIMEOUT_MS), EBADF, "destroyed");
	must(rdma_destroy_id(id));
}

static void *wait_for_an_event(void *channel)
{
	struct rdma_cm_event *event;

	rdma_get_cm_event(channel, &event);
	return NULL;
}

static void a_waiting_thread_can_be_cancelled(void **state)
{
	for (int delay = 0; delay <= 20000; delay += 10000) {
		pthread_t thread;
		void *result;

		must(pthread_create(&thread, NULL, wait_for_an_event, client_channel));
		usleep(delay);
		must(pthread_cancel(thread));
		must(pthread_join(thread, &result));
		assert_ptr_equal(result, PTHREAD_CANCELED);
	}
	connected_pair();
}

/* Debian's rping ends in this race, and exits with an error if the call returns. */
static void a_thread_that_returns_to_a_destroyed_channel_waits(void **state)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	pthread_t thread;
	void *result;

	rdma_destroy_event_channel(channel);
	must(pthread_create(&thread, NULL, wait_for_an_event, channel));
	usleep(20000);
	must(pthread_cancel(thread));
	must(pthread_join(thread, &result));
	assert_ptr_equal(result, PTHREAD_CANCELED);
}

static void a_program_can_write_its_own_event(void **state)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP);
	int failed = rdma_write_cm_event(id, RDMA_CM_EVENT_USER, -3, 0x1122334455667788);
	struct seen seen;

	skip_unless(target.software || !failed || errno != EOPNOTSUPP, verbena_why());
	must(failed);
	seen = expect(client_channel, USER);
	assert_ptr_equal(seen.event.id, id);
	assert_int_equal(seen.event.status, -3);
	assert_int_equal(seen.event.param.arg, 0x1122334455667788);
	assert_refused(rdma_write_cm_event(id, RDMA_CM_EVENT_ESTABLISHED, 0, 0), EINVAL, "is 9");
}

static void events_have_names(void **state)
{
	assert_string_equal(rdma_event_str(0), "RDMA_CM_EVENT_ADDR_RESOLVED");
	assert_string_equal(rdma_event_str(15), "RDMA_CM_EVENT_TIMEWAIT_EXIT");
	assert_string_equal(rdma_event_str(20), "UNKNOWN EVENT");
	assert_string_equal(rdma_event_str(-1), "UNKNOWN EVENT");
}

int test_events(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_empty_nonblocking_channel_gives_eagain),
		TEST(destroying_an_id_withdraws_its_unread_events),
		TEST(destroying_and_migrating_wait_for_acknowledgements),
		TEST(a_request_counts_against_its_listener),
		TEST(unread_events_migrate_with_their_id),
		TEST(a_connection_survives_migration),
		TEST(an_id_can_be_destroyed_after_its_channel),
		TEST(a_waiting_thread_can_be_cancelled),
		TEST(a_thread_that_returns_to_a_destroyed_channel_waits),
		TEST(a_program_can_write_its_own_event),
		TEST(events_have_names),
	};

	return RUN_TESTS(tests);
}
