/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Children that start afresh, and peers that die. */
#include <signal.h>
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
	assert_true(has_event(server_channel, target.software ? 1000 : TIMEOUT_MS));
	assert_ptr_equal(expect(server_channel, DISCONNECTED).event.id, id);
	must(rdma_bind_addr(heir, &childs.any));
	childs = address_here(rdma_get_dst_port(id));
	must(rdma_bind_addr(new_id(client_channel, RDMA_PS_TCP), &childs.any));
}

int test_processes(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_child_starts_afresh_and_leaves_its_parent_connected),
		TEST(a_killed_peer_is_disconnected_and_its_ports_come_free),
	};

	return RUN_TESTS(tests);
}
