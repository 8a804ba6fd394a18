/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Ordinary socket calls under the preload library. Direct system calls show what the kernel has. */
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/rsocket/fixture.h"

static union ip_address address;
static volatile sig_atomic_t signals;

static void count_signal(int signal)
{
	signals++;
}

static bool is_tcp(int fd)
{
	return !syscall(SYS_getpeername, fd, &(union ip_address){ 0 }, &(socklen_t){ 16 });
}

static int bound_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	address = test_address();
	assert_int_equal(bind(fd, &address.any, sizeof(address.v4)), 0);
	assert_int_equal(getsockname(fd, &address.any, &(socklen_t){ sizeof(address) }), 0);
	return fd;
}

static int listening_socket(void)
{
	int fd = bound_socket();

	assert_int_equal(listen(fd, 1), 0);
	return fd;
}

/* Connects to @listener, and closes it. */
static struct pair join(int listener, bool by_system_call)
{
	struct pair p = { .client = socket(AF_INET, SOCK_STREAM, 0) };
	char text[4];

	assert_int_equal(by_system_call ? syscall(SYS_connect, p.client, &address, 16) :
					  connect(p.client, &address.any, 16),
			 0);
	p.server = accept(listener, NULL, NULL);
	close(listener);
	assert_int_equal(write(p.client, "ping", 4), 4);
	assert_int_equal(recv(p.server, text, 4, MSG_WAITALL), 4);
	assert_memory_equal(text, "ping", 4);
	return p;
}

static void expect_transport(struct pair p, bool tcp)
{
	assert_int_equal(is_tcp(p.client), tcp);
	assert_int_equal(is_tcp(p.server), tcp);
	assert_int_equal(close(p.client) | close(p.server), 0);
}

static void two_preloaded_ends_use_rdma(void **state)
{
	expect_transport(join(listening_socket(), false), false);
}

static void a_tcp_client_reaches_a_preloaded_server(void **state)
{
	expect_transport(join(listening_socket(), true), true);
}

static void a_preloaded_client_reaches_a_tcp_server(void **state)
{
	int listener = bound_socket();

	assert_int_equal(syscall(SYS_listen, listener, 1), 0);
	expect_transport(join(listener, false), true);
}

static void a_duplicate_keeps_the_connection_open(void **state)
{
	struct pair p = join(listening_socket(), false);
	int copy = dup(p.client);
	char byte;

	close(p.client);
	assert_int_equal(write(copy, "x", 1), 1);
	close(copy);
	assert_int_equal(read(p.server, &byte, 1), 1);
	assert_int_equal(read(p.server, &byte, 1), 0);
	signals = 0;
	signal(SIGPIPE, count_signal);
	assert_int_equal(send(p.server, "x", 1, MSG_NOSIGNAL), -1);
	assert_int_equal(write(p.server, "x", 1), -1);
	assert_true(errno == EPIPE && signals == 1);
	close(p.server);
}

static void every_way_to_close_frees_the_number(void **state)
{
	struct pair p = join(listening_socket(), false);
	char byte;

	assert_int_equal(fclose(fdopen(p.client, "w")), 0);
	assert_int_equal(read(p.server, &byte, 1), 0);
	assert_int_equal(close_range(p.server, p.server, 0), 0);
	assert_true(read(p.server, &byte, 1) == -1 && errno == EBADF);
}

static void a_connection_stays_queued_while_descriptors_are_short(void **state)
{
	int listener = listening_socket(), error;
	struct pair p = { .client = socket(AF_INET, SOCK_STREAM, 0) };

	assert_int_equal(connect(p.client, &address.any, sizeof(address.v4)), 0);
	assert_int_equal(poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, PATIENCE_MS), 1);
	limit_descriptors(0);
	error = accept(listener, NULL, NULL) < 0 ? errno : 0;
	limit_descriptors(-1);
	assert_int_equal(error, EMFILE);
	assert_int_equal(poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, 0), 1);
	p.server = accept(listener, NULL, NULL);
	close(listener);
	expect_transport(p, false);
}

static void select_ioctl_and_sendfile_see_the_rsocket(void **state)
{
	struct pair p = join(listening_socket(), false);
	int file = open("/proc/self/exe", O_RDONLY), unread;
	fd_set readable;
	char text[4];

	assert_int_equal(ioctl(p.server, FIONBIO, &(int){ 1 }), 0);
	assert_true(read(p.server, text, 4) == -1 && errno == EAGAIN);
	assert_int_equal(sendfile(p.client, file, &(off_t){ 1 }, 3), 3);
	FD_ZERO(&readable);
	FD_SET(p.server, &readable);
	FD_SET(p.client, &readable);
	assert_int_equal(select(FD_SETSIZE, &readable, NULL, NULL, NULL), 1);
	assert_true(!ioctl(p.server, FIONREAD, &unread) && unread == 3);
	assert_int_equal(read(p.server, text, 4), 3);
	assert_memory_equal(text, "ELF", 3);
	close(file);
	expect_transport(p, false);
}

static void ppoll_admits_a_pending_signal(void **state)
{
	struct pair p = join(listening_socket(), false);
	sigset_t blocked, usual;

	signals = 0;
	signal(SIGUSR1, count_signal);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	sigprocmask(SIG_BLOCK, &blocked, &usual);
	raise(SIGUSR1);
	assert_int_equal(ppoll(&(struct pollfd){ p.server, POLLIN, 0 }, 1, NULL, &usual), -1);
	assert_true(errno == EINTR && signals == 1);
	sigprocmask(SIG_SETMASK, &usual, NULL);
	expect_transport(p, false);
}

static void an_ignored_signal_does_not_end_ppoll(void **state)
{
	struct pair p = join(listening_socket(), false);
	struct timespec start, end, timeout = { 0, 200000000 };
	sigset_t blocked, usual;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	sigprocmask(SIG_BLOCK, &blocked, &usual);
	raise(SIGCHLD);
	clock_gettime(CLOCK_MONOTONIC, &start);
	assert_int_equal(ppoll(&(struct pollfd){ p.server, POLLIN, 0 }, 1, &timeout, &usual), 0);
	clock_gettime(CLOCK_MONOTONIC, &end);
	sigprocmask(SIG_SETMASK, &usual, NULL);
	assert_true((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec >=
		    timeout.tv_nsec);
	expect_transport(p, false);
}

static void poll_takes_as_many_entries_as_the_kernel_does(void **state)
{
	struct pair p = join(listening_socket(), false);
	int twin = rsocket(AF_INET, SOCK_DGRAM, 0), plain, direct;
	struct pollfd entries[256];
	struct rlimit usual;

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		entries[i] = (struct pollfd){ -1, POLLIN, 0 };
	getrlimit(RLIMIT_NOFILE, &usual);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ ARRAY_SIZE(entries), usual.rlim_max });
	entries[0].fd = twin;
	direct = rpoll(entries, ARRAY_SIZE(entries), 100);
	entries[0].fd = p.server;
	entries[200] = (struct pollfd){ p.client, POLLOUT, 0 };
	plain = poll(entries, ARRAY_SIZE(entries), PATIENCE_MS);
	setrlimit(RLIMIT_NOFILE, &usual);
	assert_int_equal(direct, 0);
	assert_int_equal(plain, 1);
	assert_int_equal(entries[200].revents, POLLOUT);
	rclose(twin);
	expect_transport(p, false);
}

static void select_reads_no_further_than_the_descriptor_table(void **state)
{
	struct pair p = join(listening_socket(), false);
	fd_set writable[2];

	FD_ZERO(&writable[0]);
	FD_SET(p.client, &writable[0]);
	memset(&writable[1], 0xff, sizeof(fd_set));
	assert_int_equal(select(2 * FD_SETSIZE, NULL, writable, NULL, NULL), 1);
	expect_transport(p, false);
}

static void a_listener_goes_back_to_tcp_at_a_fork(void **state)
{
	int listener = listening_socket();

	if (!fork())
		_exit(0);
	wait(NULL);
	expect_transport(join(listener, false), true);
}

static void a_listener_goes_back_to_tcp_for_epoll(void **state)
{
	int listener = listening_socket(), set = epoll_create1(0);

	assert_int_equal(epoll_ctl(set, EPOLL_CTL_ADD, listener, &(struct epoll_event){ 0 }), 0);
	expect_transport(join(listener, false), true);
	close(set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_preloaded_ends_use_rdma),
		cmocka_unit_test(a_tcp_client_reaches_a_preloaded_server),
		cmocka_unit_test(a_preloaded_client_reaches_a_tcp_server),
		cmocka_unit_test(a_duplicate_keeps_the_connection_open),
		cmocka_unit_test(every_way_to_close_frees_the_number),
		cmocka_unit_test(a_connection_stays_queued_while_descriptors_are_short),
		cmocka_unit_test(select_ioctl_and_sendfile_see_the_rsocket),
		cmocka_unit_test(ppoll_admits_a_pending_signal),
		cmocka_unit_test(an_ignored_signal_does_not_end_ppoll),
		cmocka_unit_test(poll_takes_as_many_entries_as_the_kernel_does),
		cmocka_unit_test(select_reads_no_further_than_the_descriptor_table),
		cmocka_unit_test(a_listener_goes_back_to_tcp_at_a_fork),
		cmocka_unit_test(a_listener_goes_back_to_tcp_for_epoll),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
