/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A stream behaves as a TCP socket does. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "tests/descriptors.h"
#include "tests/rsocket/fixture.h"

static char scratch[1 << 16];

static void vectors_are_gathered_and_scattered(void **state)
{
	struct pair *p = *state;
	char first[3] = "", second[5] = "";
	struct iovec out[] = { { "a", 1 }, { NULL, 0 }, { "bcde", 4 } };
	struct iovec in[] = { { first, 2 }, { NULL, 0 }, { second, 4 } };

	assert_int_equal(rwritev(p->client, out, 3), 5);
	assert_int_equal(rreadv(p->server, in, 3), 5);
	assert_string_equal(first, "ab");
	assert_string_equal(second, "cde");
}

static void peeking_consumes_nothing(void **state)
{
	struct pair *p = *state;

	send_text(p->client, "pe");
	send_text(p->client, "ek");
	assert_int_equal(rrecv(p->server, scratch, 4, MSG_PEEK | MSG_WAITALL), 4);
	assert_memory_equal(scratch, "peek", 4);
	expect_text(p->server, "peek");
	assert_refused(rrecv(p->server, scratch, 1, MSG_DONTWAIT), EAGAIN, "block");
}

static void a_full_stream_refuses_more_until_it_is_read(void **state)
{
	struct pair *p = *state;
	int room = get_int(p->server, SOL_SOCKET, SO_RCVBUF);

	assert_int_equal(rwrite(p->client, scratch, room), room);
	assert_refused(rsend(p->client, "x", 1, MSG_DONTWAIT), EAGAIN, "block");
	assert_int_equal(rpoll(&(struct pollfd){ p->client, POLLOUT, 0 }, 1, 0), 0);
	assert_int_equal(rrecv(p->server, scratch, room, MSG_WAITALL), room);
	assert_int_equal(await_events(p->client, POLLOUT), POLLOUT);
}

static void a_receive_times_out(void **state)
{
	struct pair *p = *state;
	struct timeval limit = { 0, 20000 };

	assert_int_equal(rsetsockopt(p->server, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)), 0);
	assert_refused(rread(p->server, scratch, 1), EAGAIN, "time-out");
}

static void shutdown_ends_one_direction(void **state)
{
	struct pair *p = *state;

	send_text(p->client, "last");
	assert_int_equal(rshutdown(p->client, SHUT_WR), 0);
	assert_refused(rwrite(p->client, "x", 1), EPIPE, "shut down");
	assert_int_equal(rrecv(p->server, scratch, 100, MSG_WAITALL), 4);
	assert_int_equal(rread(p->server, scratch, 1), 0);
	assert_int_equal(await_events(p->server, POLLIN | POLLRDHUP), POLLIN | POLLRDHUP);
	send_text(p->server, "reply");
	expect_text(p->client, "reply");
	assert_int_equal(rshutdown(p->server, SHUT_WR), 0);
	assert_int_equal(await_events(p->client, 0), POLLHUP);
}

static void close_delivers_the_data_then_eof(void **state)
{
	struct pair *p = *state;

	send_text(p->client, "bye");
	assert_int_equal(rclose(p->client), 0);
	assert_refused(rclose(p->client), EBADF, "not an rsocket");
	p->client = -1;
	expect_text(p->server, "bye");
	assert_int_equal(rread(p->server, scratch, 1), 0);
	assert_refused(rwrite(p->server, "x", 1), EPIPE, "ended");
}

static void closing_without_linger_resets(void **state)
{
	struct pair *p = *state;
	struct linger none = { 1, 0 };

	assert_int_equal(rsetsockopt(p->client, SOL_SOCKET, SO_LINGER, &none, sizeof(none)), 0);
	assert_int_equal(rclose(p->client), 0);
	p->client = -1;
	assert_int_equal(await_events(p->server, 0), POLLERR | POLLHUP);
	assert_refused(rrecv(p->server, scratch, 1, MSG_PEEK), ECONNRESET, "connection");
	assert_refused(rread(p->server, scratch, 1), ECONNRESET, "connection");
	assert_int_equal(rread(p->server, scratch, 1), 0);
}

/* The child sends "hello" and then, by @ending, blocks or sends more and exits without closing. */
static int accept_child(const char *ending, pid_t *child)
{
	int listener = open_listener(), fd;
	char port[8];

	snprintf(port, sizeof(port), "%u", name_of(listener).v4.sin_port);
	*child = fork();
	if (!*child)
		_exit(execl("/proc/self/exe", "stream", ending, port, NULL));
	await_events(listener, POLLIN);
	fd = raccept(listener, NULL, NULL);
	rclose(listener);
	expect_text(fd, "hello");
	return fd;
}

static int be_child(const char *ending, const char *port)
{
	union ip_address parent = test_address();
	int fd = rsocket(parent.any.sa_family, SOCK_STREAM, 0);

	parent.v4.sin_port = strtoul(port, NULL, 10);
	assert_int_equal(connect_to(fd, parent), 0);
	send_text(fd, "hello");
	if (!strcmp(ending, "stay"))
		return (int)rread(fd, scratch, 1);
	return rwrite(fd, scratch, sizeof(scratch)) != sizeof(scratch);
}

static void a_killed_peer_resets(void **state)
{
	pid_t child;
	int fd = accept_child("stay", &child);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	assert_refused(rread(fd, scratch, 1), ECONNRESET, "connection");
	assert_refused(rwrite(fd, "x", 1), EPIPE, "ended");
	assert_int_equal(rclose(fd), 0);
}

static void exit_delivers_what_was_sent(void **state)
{
	pid_t child;
	int fd = accept_child("exit", &child), status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_int_equal(rrecv(fd, scratch, sizeof(scratch), MSG_WAITALL), sizeof(scratch));
	assert_int_equal(rread(fd, scratch, 1), 0);
	assert_int_equal(rclose(fd), 0);
}

static void a_forked_child_cannot_disturb_the_connection(void **state)
{
	struct pair *p = *state;
	pid_t child = fork();
	int status;

	if (!child)
		_exit(rwrite(p->client, "x", 1) != -1 || !reason_has("parent") ||
		      rclose(p->client));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	send_text(p->client, "still");
	expect_text(p->server, "still");
}

static void a_refused_socket_can_try_again(void **state)
{
	int deaf = open_bound(SOCK_STREAM, test_address());
	int fd = rsocket(AF_INET, SOCK_STREAM, 0);

	assert_refused(connect_to(fd, name_of(deaf)), ECONNREFUSED,
		       on_software_device() ? "nobody listens" : "");
	rfcntl(fd, F_SETFL, O_NONBLOCK);
	assert_refused(connect_to(fd, name_of(deaf)), EINPROGRESS, "connecting");
	assert_true(await_events(fd, POLLOUT) & POLLERR);
	assert_int_equal(get_int(fd, SOL_SOCKET, SO_ERROR), ECONNREFUSED);
	assert_int_equal(get_int(fd, SOL_SOCKET, SO_ERROR), 0);
	rfcntl(fd, F_SETFL, 0);
	assert_int_equal(rlisten(deaf, 1), 0);
	assert_int_equal(connect_to(fd, name_of(deaf)), 0);
	close_pair((struct pair){ fd, deaf });
}

static void connect_and_accept_need_not_block(void **state)
{
	int listener = open_listener();
	struct pair p = { .client = rsocket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0) };
	union ip_address peer = { 0 }, client;

	rfcntl(listener, F_SETFL, O_NONBLOCK);
	assert_refused(raccept(listener, NULL, NULL), EAGAIN, "block");
	assert_refused(connect_to(p.client, name_of(listener)), EINPROGRESS, "connecting");
	assert_int_equal(await_events(p.client, POLLOUT), POLLOUT);
	assert_refused(connect_to(p.client, name_of(listener)), EISCONN, "connected");
	assert_int_equal(await_events(listener, POLLIN), POLLIN);
	p.server = raccept(listener, &peer.any, &(socklen_t){ sizeof(peer) });
	client = name_of(p.client);
	assert_memory_equal(&peer, &client, sizeof(peer));
	assert_false(rfcntl(p.server, F_GETFL) & O_NONBLOCK);
	rclose(listener);
	close_pair(p);
}

static void closing_a_listener_resets_the_unaccepted(void **state)
{
	int listener = open_listener(), fd = rsocket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(connect_to(fd, name_of(listener)), 0);
	await_events(listener, POLLIN);
	assert_int_equal(rclose(listener), 0);
	assert_refused(rread(fd, scratch, 1), ECONNRESET, "connection");
	rclose(fd);
}

static void expect_peer(int listener, const char *host, const char *seen_as)
{
	union ip_address to = parse_address(host), peer, expected = parse_address(seen_as);
	struct pair p = { .client = rsocket(to.any.sa_family, SOCK_STREAM, 0) };

	to.v4.sin_port = name_of(listener).v4.sin_port;
	assert_int_equal(connect_to(p.client, to), 0);
	p.server = raccept(listener, NULL, NULL);
	assert_int_equal(rgetpeername(p.server, &peer.any, &(socklen_t){ sizeof(peer) }), 0);
	expected.v4.sin_port = name_of(p.client).v4.sin_port;
	assert_memory_equal(&peer, &expected, sizeof(peer));
	send_text(p.client, host);
	expect_text(p.server, host);
	close_pair(p);
}

static void an_ipv6_listener_serves_both_families(void **state)
{
	union ip_address loopback = parse_address("::1");
	int listener = socket(AF_INET6, SOCK_DGRAM, 0);
	bool has_ipv6 = !bind(listener, &loopback.any, sizeof(loopback));

	close(listener);
	if (!has_ipv6 || !on_software_device()) {
		print_message("no RDMA device has the address ::1\n");
		skip();
	}
	listener = open_bound(SOCK_STREAM, parse_address("::"));
	assert_int_equal(rlisten(listener, 1), 0);
	expect_peer(listener, "::1", "::1");
	expect_peer(listener, "127.0.0.1", "::ffff:127.0.0.1");
	rclose(listener);
}

static void bad_calls_are_refused_with_a_reason(void **state)
{
	struct pair *p = *state;
	union ip_address address = test_address();
	int fd = rsocket(AF_INET, SOCK_STREAM, 0), one = 1;

	assert_refused(rsocket(AF_UNIX, SOCK_STREAM, 0), EAFNOSUPPORT, "family is 1");
	assert_refused(rbind(fd, &address.any, 8), EINVAL, "8 bytes");
	assert_refused(connect_to(fd, parse_address("::1")), EAFNOSUPPORT, "family 10");
	assert_refused(rread(fd, scratch, 1), ENOTCONN, "no peer");
	assert_refused(raccept(fd, NULL, NULL), EINVAL, "not listening");
	assert_refused(rsetsockopt(fd, SOL_RDMA, 99, &one, 4), ENOPROTOOPT, "99");
	assert_refused(rsetsockopt(fd, SOL_RDMA, RDMA_SQSIZE, &one, 2), EINVAL, "2 bytes");
	assert_refused(rsetsockopt(p->client, SOL_RDMA, RDMA_SQSIZE, &one, 4), EINVAL, "before");
	assert_refused(rsend(p->client, "x", 1, MSG_OOB), EOPNOTSUPP, "0x1");
	assert_refused(rwrite(p->client, NULL, 1), EFAULT, "NULL");
	assert_refused(rwritev(p->client, &(struct iovec){ 0 }, -1), EINVAL, "-1 parts");
	assert_refused(rshutdown(p->client, 7), EINVAL, "7");
	assert_refused(rread(STDERR_FILENO, scratch, 1), EBADF, "not an rsocket");
	assert_int_equal(get_int(p->server, SOL_RDMA, RDMA_RQSIZE), 16);
	assert_int_equal(get_int(p->server, SOL_SOCKET, SO_TYPE), SOCK_STREAM);
	assert_int_equal(rsend(p->client, "fine", 4, MSG_WAITALL | MSG_MORE), 4);
	expect_text(p->server, "fine");
	rclose(fd);
}

static void riowrite_fills_the_mapped_buffers(void **state)
{
	static char target[2][20000], source[30000];
	struct pair *p = *state;
	uint64_t seed = 1;

	fill_random(&seed, source, sizeof(source));
	assert_int_equal(riomap(p->server, target[0], 20000, PROT_WRITE, 0, 100), 100);
	assert_refused(riomap(p->server, target[1], 8, PROT_WRITE, 0, 200), EINVAL, "overlaps");
	assert_int_equal(riomap(p->server, target[1], 20000, PROT_WRITE, 0, 20100), 20100);
	assert_refused(riomap(p->server, source, 8, PROT_WRITE, 0, -1), ENOMEM, "is 2");
	send_text(p->server, "mapped");
	expect_text(p->client, "mapped");
	assert_refused(riowrite(p->client, source, 1, 99, 0), EINVAL, "offset 99");
	assert_int_equal(riowrite(p->client, source, sizeof(source), 105, 0), sizeof(source));
	send_text(p->client, "written");
	expect_text(p->server, "written");
	assert_memory_equal((char *)target + 5, source, sizeof(source));
	assert_int_equal(target[0][4] | target[1][10005], 0);

	assert_int_equal(riounmap(p->server, target[0], 20000), 0);
	assert_refused(riounmap(p->server, target[0], 20000), EINVAL, "no mapping");
	send_text(p->server, "unmapped");
	expect_text(p->client, "unmapped");
	assert_refused(riowrite(p->client, source, 1, 100, 0), EINVAL, "offset 100");
}

static void mappings_give_their_credits_back(void **state)
{
	struct pair *p = *state;

	for (int i = 0; i < 40; i++) {
		assert_int_equal(riomap(p->server, scratch, 64, PROT_WRITE, 0, 0), 0);
		assert_int_equal(riounmap(p->server, scratch, 64), 0);
		send_text(p->server, "x");
		expect_text(p->client, "x");
	}
}

static void connections_leave_no_descriptors(void **state)
{
	int before = count_descriptors().open;

	for (int i = 0; i < 10; i++)
		close_pair(connect_pair(make_small));
	assert_int_equal(count_descriptors().open, before);
}

/* A listener can only reject what it has no descriptors for. */
static void connecting_says_when_descriptors_are_short_and_works_afterwards(void **state)
{
	int listener, fd, slack = 0;

	if (!on_software_device()) {
		print_message("a kernel device needs other descriptors, at other steps\n");
		skip();
	}
	listener = open_listener();
	fd = rsocket(AF_INET, SOCK_STREAM, 0);
	for (int error = -1; error; slack++) {
		limit_descriptors(slack);
		error = connect_to(fd, name_of(listener)) ? errno : 0;
		limit_descriptors(-1);
		if (error && error != ECONNREFUSED)
			assert_true(error == EMFILE && reason_has(strerror(EMFILE)));
	}
	assert_true(slack > 1);
	close_pair((struct pair){ fd, raccept(listener, NULL, NULL) });
	rclose(listener);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		pair_test(vectors_are_gathered_and_scattered),
		pair_test(peeking_consumes_nothing),
		pair_test(a_full_stream_refuses_more_until_it_is_read),
		pair_test(a_receive_times_out),
		pair_test(shutdown_ends_one_direction),
		pair_test(close_delivers_the_data_then_eof),
		pair_test(closing_without_linger_resets),
		cmocka_unit_test(a_killed_peer_resets),
		cmocka_unit_test(exit_delivers_what_was_sent),
		pair_test(a_forked_child_cannot_disturb_the_connection),
		cmocka_unit_test(a_refused_socket_can_try_again),
		cmocka_unit_test(connect_and_accept_need_not_block),
		cmocka_unit_test(closing_a_listener_resets_the_unaccepted),
		cmocka_unit_test(an_ipv6_listener_serves_both_families),
		pair_test(bad_calls_are_refused_with_a_reason),
		pair_test(riowrite_fills_the_mapped_buffers),
		pair_test(mappings_give_their_credits_back),
		pair_test(connections_leave_no_descriptors),
		cmocka_unit_test(connecting_says_when_descriptors_are_short_and_works_afterwards),
	};

	return argc == 3 ? be_child(argv[1], argv[2]) : cmocka_run_group_tests(tests, NULL, NULL);
}
