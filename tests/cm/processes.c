/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Children that start afresh, peers that die, and rivals for a port. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/cm/fixture.h"

static void connect_to_itself(void *parents_context)
{
	struct pair pair = connected_pair();

	assert_ptr_not_equal(pair.client->verbs, parents_context);
	assert_carries_a_message(pair.client, pair.server);
}

static void a_child_starts_afresh_and_leaves_its_parent_connected(void **state)
{
	struct pair pair = connected_pair();

	assert_child_succeeds(in_child(connect_to_itself, pair.client->verbs));
	assert_false(has_event(server_channel, 0));
	assert_carries_a_message(pair.client, pair.server);
}

/* Connects to the parent, and tells it the port of a listener in the request. */
static void connect_and_linger(void *parents_port)
{
	__be16 port = rdma_get_src_port(new_listener(RDMA_PS_TCP));
	struct rdma_conn_param param = { .private_data = &port, .private_data_len = sizeof(port) };
	struct rdma_cm_id *id = new_client(RDMA_PS_TCP, *(__be16 *)parents_port);

	add_qp(id);
	must(rdma_connect(id, &param));
	expect(client_channel, ESTABLISHED);
	pause();
}

static void a_killed_peer_is_disconnected_and_its_ports_come_free(void **state)
{
	__be16 port = rdma_get_src_port(new_listener(RDMA_PS_TCP));
	pid_t child = in_child(connect_and_linger, &port);
	struct seen seen = expect(server_channel, CONNECT_REQUEST);
	struct rdma_cm_id *id = seen.event.id, *heir = new_id(client_channel, RDMA_PS_TCP);
	union address childs;

	memcpy(&port, seen.data, sizeof(port));
	childs = address_here(port);
	add_qp(id);
	must(rdma_accept(id, NULL));
	expect(server_channel, ESTABLISHED);
	assert_refused(rdma_bind_addr(heir, &childs.any), EADDRINUSE, "port");

	must(kill(child, SIGKILL));
	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_ptr_equal(expect(server_channel, DISCONNECTED).event.id, id);
	must(rdma_bind_addr(heir, &childs.any));
	childs = address_here(rdma_get_dst_port(id));
	must(rdma_bind_addr(new_id(client_channel, RDMA_PS_TCP), &childs.any));
}

enum {
	RACERS = 3,
	FIRST_RACED_PORT = 10000,
	RACED_PORTS = 600
};

struct race {
	pthread_barrier_t line;
	atomic_int winners[RACED_PORTS];
};

/* What it wins stays bound until the others have finished too. */
static void bind_each_port(void *argument)
{
	struct race *race = argument;

	for (int i = 0; i < RACED_PORTS; i++) {
		struct rdma_cm_id *id = new_id(server_channel, RDMA_PS_TCP);
		union address here = address_here(htobe16(FIRST_RACED_PORT + i));

		if (i % 50 == 0)
			pthread_barrier_wait(&race->line);
		race->winners[i] += !rdma_bind_addr(id, &here.any);
	}
	pthread_barrier_wait(&race->line);
}

static void no_two_processes_get_the_same_port(void **state)
{
	pthread_barrierattr_t shared;
	pid_t children[RACERS];
	struct race *race;
	int bound = 0;

	skip_unless(target.software, "the kernel's ports are not the test's own");
	race = mmap(NULL, sizeof(*race), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(race == MAP_FAILED || pthread_barrierattr_init(&shared) ||
	     pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED) ||
	     pthread_barrier_init(&race->line, &shared, RACERS));
	for (int i = 0; i < RACERS; i++)
		children[i] = in_child(bind_each_port, race);
	for (int i = 0; i < RACERS; i++)
		assert_child_succeeds(children[i]);
	/* Rivals may all back off, if one of them loses its processor in the middle of a claim. */
	for (int i = 0; i < RACED_PORTS; i++) {
		assert_in_range(race->winners[i], 0, 1);
		bound += race->winners[i];
	}
	assert_int_not_equal(bound, 0);
	must(munmap(race, sizeof(*race)));
}

int test_processes(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_child_starts_afresh_and_leaves_its_parent_connected),
		TEST(a_killed_peer_is_disconnected_and_its_ports_come_free),
		TEST(no_two_processes_get_the_same_port),
	};

	return RUN_TESTS(tests);
}
