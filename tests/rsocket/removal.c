/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What is left of each kind of socket when its device has been removed.
 *
 * It runs under the preload library, with a fault rule that ibv_query_pkey() sets off.
 */
#include "tests/rsocket/fixture.h"

static struct pair streams, datagrams;
static int listener, bound, preloaded_listeners[2];
static pthread_t acceptor;
static int acceptors_error;

static void *wait_in_accept(void *unused)
{
	acceptors_error = raccept(listener, NULL, NULL) < 0 && reason_has("mlx4_0") ? errno : 0;
	return NULL;
}

static int open_preloaded_listener(void)
{
	union ip_address address = test_address();
	int fd = socket(AF_INET, SOCK_STREAM, 0), size;

	assert_return_code(bind(fd, &address.any, ip_length(&address)), errno);
	assert_return_code(listen(fd, 1), errno);
	/* Only an rsocket has this option. */
	assert_return_code(
		getsockopt(fd, SOL_RDMA, RDMA_SQSIZE, &size, &(socklen_t){ sizeof(size) }), errno);
	return fd;
}

static void open_datagrams(void)
{
	datagrams.server = open_bound(SOCK_DGRAM, test_address());
	datagrams.client = open_bound(SOCK_DGRAM, test_address());
	assert_int_equal(connect_to(datagrams.client, name_of(datagrams.server)), 0);
	for (int i = 0; i < 3; i++) {
		send_text(datagrams.client, "before");
		expect_text(datagrams.server, "before");
	}
}

static int open_sockets_and_remove_the_device(void **state)
{
	struct ibv_context **devices = rdma_get_devices(NULL);

	for (size_t i = 0; i < ARRAY_SIZE(preloaded_listeners); i++)
		preloaded_listeners[i] = open_preloaded_listener();
	streams = connect_pair(NULL);
	open_datagrams();
	listener = open_listener();
	bound = open_bound(SOCK_STREAM, test_address());
	assert_int_equal(pthread_create(&acceptor, NULL, wait_in_accept, NULL), 0);
	usleep(20000);
	ibv_query_pkey(devices[0], 1, 0, &(__be16){ 0 });
	rdma_free_devices(devices);
	return 0;
}

static void a_listener_says_so_once_and_listens_no_more(void **state)
{
	assert_true(await_events(listener, POLLIN) & POLLHUP);
	assert_int_equal(pthread_join(acceptor, NULL), 0);
	assert_int_equal(acceptors_error, ENETDOWN);
	assert_refused(raccept(listener, NULL, NULL), EINVAL, "not listening");
	assert_false(get_int(listener, SOL_SOCKET, SO_ACCEPTCONN));
	assert_int_equal(rclose(listener), 0);
}

/* It is the last id to have been made, so the others have had their events too. */
static void a_bound_socket_cannot_listen(void **state)
{
	for (int tries = 0; !(await_events(bound, 0) & POLLERR); usleep(1000))
		assert_in_range(tries++, 0, PATIENCE_MS);
	assert_refused(rlisten(bound, 1), ENETDOWN, "removed");
	assert_int_equal(rclose(bound), 0);
}

static void a_connection_is_reset(void **state)
{
	assert_refused(rread(streams.client, &(char){ 0 }, 1), ECONNRESET, "");
	assert_refused(rread(streams.server, &(char){ 0 }, 1), ECONNRESET, "");
	close_pair(streams);
}

static void datagrams_go_on_by_udp(void **state)
{
	int tries = 0;

	do {
		assert_in_range(tries++, 0, PATIENCE_MS / 10);
		send_text(datagrams.client, "after");
	} while (!rpoll(&(struct pollfd){ datagrams.server, POLLIN, 0 }, 1, 10));
	expect_text(datagrams.server, "after");
	close_pair(datagrams);
}

static void assert_accepts_by_tcp(int fd)
{
	int client = socket(AF_INET, SOCK_STREAM, 0), server;
	union ip_address address;

	assert_return_code(getsockname(fd, &address.any, &(socklen_t){ sizeof(address) }), errno);
	assert_return_code(connect(client, &address.any, sizeof(address.v4)), errno);
	server = accept(fd, NULL, NULL);
	assert_return_code(server, errno);
	assert_int_equal(close(server) | close(client) | close(fd), 0);
}

static void a_preloaded_listener_goes_on_with_tcp(void **state)
{
	int polled = preloaded_listeners[0], unpolled = preloaded_listeners[1];

	assert_int_equal(poll(&(struct pollfd){ polled, POLLIN, 0 }, 1, 0), 0);
	assert_accepts_by_tcp(polled);
	assert_int_equal(fcntl(unpolled, F_SETFL, O_NONBLOCK), 0);
	assert_true(accept(unpolled, NULL, NULL) == -1 && errno == EAGAIN);
	assert_int_equal(fcntl(unpolled, F_SETFL, 0), 0);
	assert_accepts_by_tcp(unpolled);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_listener_says_so_once_and_listens_no_more),
		cmocka_unit_test(a_bound_socket_cannot_listen),
		cmocka_unit_test(a_connection_is_reset),
		cmocka_unit_test(datagrams_go_on_by_udp),
		cmocka_unit_test(a_preloaded_listener_goes_on_with_tcp),
	};

	return cmocka_run_group_tests(tests, open_sockets_and_remove_the_device, NULL);
}
