/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the tests of rsockets share. */
#include <arpa/inet.h>
#include <infiniband/verbena.h>
#include <sys/resource.h>

#include "tests/descriptors.h"
#include "tests/rsocket/fixture.h"

union ip_address parse_address(const char *text)
{
	union ip_address address = { .any.sa_family = strchr(text, ':') ? AF_INET6 : AF_INET };
	void *host = ip_is_v6(&address) ? (void *)&address.v6.sin6_addr : &address.v4.sin_addr;

	assert_int_equal(inet_pton(address.any.sa_family, text, host), 1);
	return address;
}

bool on_software_device(void)
{
	return !getenv("RSOCKET_TEST_ADDRESS");
}

union ip_address test_address(void)
{
	const char *text = getenv("RSOCKET_TEST_ADDRESS");

	return parse_address(text ? text : "127.0.0.1");
}

union ip_address name_of(int fd)
{
	union ip_address name = { 0 };

	assert_int_equal(rgetsockname(fd, &name.any, &(socklen_t){ sizeof(name) }), 0);
	return name;
}

void set_int(int fd, int level, int name, int value)
{
	assert_int_equal(rsetsockopt(fd, level, name, &value, sizeof(value)), 0);
}

int get_int(int fd, int level, int name)
{
	int value;

	assert_int_equal(rgetsockopt(fd, level, name, &value, &(socklen_t){ sizeof(value) }), 0);
	return value;
}

int open_bound(int type, union ip_address address)
{
	int fd = rsocket(address.any.sa_family, type, 0);

	assert_return_code(fd, errno);
	assert_return_code(rbind(fd, &address.any, ip_length(&address)), errno);
	return fd;
}

int open_listener(void)
{
	/* Soft-iWARP also needs the TCP port, which the connection manager does not look at. */
	for (int attempt = 0; attempt < 10; attempt++) {
		int fd = open_bound(SOCK_STREAM, test_address());

		if (!rlisten(fd, 1))
			return fd;
		rclose(fd);
	}
	fail_msg("rlisten: %s", verbena_why());
	return -1;
}

int connect_to(int fd, union ip_address address)
{
	return rconnect(fd, &address.any, ip_length(&address));
}

struct pair connect_pair(void (*configure)(int fd))
{
	int listener = open_listener();
	struct pair pair = { .client = rsocket(test_address().any.sa_family, SOCK_STREAM, 0) };

	if (configure) {
		configure(listener);
		configure(pair.client);
	}
	if (connect_to(pair.client, name_of(listener)))
		fail_msg("rconnect: %s", verbena_why());
	pair.server = raccept(listener, NULL, NULL);
	assert_return_code(pair.server, errno);
	assert_int_equal(rclose(listener), 0);
	/* On iWARP this end is silent until it has heard the other. */
	assert_int_equal(await_events(pair.server, POLLOUT), POLLOUT);
	return pair;
}

void close_pair(struct pair pair)
{
	if (pair.client >= 0)
		assert_int_equal(rclose(pair.client), 0);
	if (pair.server >= 0)
		assert_int_equal(rclose(pair.server), 0);
}

void make_small(int fd)
{
	set_int(fd, SOL_SOCKET, SO_SNDBUF, 5000);
	set_int(fd, SOL_SOCKET, SO_RCVBUF, 6002);
	set_int(fd, SOL_RDMA, RDMA_SQSIZE, 16);
	set_int(fd, SOL_RDMA, RDMA_RQSIZE, 16);
	set_int(fd, SOL_RDMA, RDMA_IOMAPSIZE, 2);
}

int set_up_pair(void **state)
{
	static struct pair pair;

	pair = connect_pair(make_small);
	*state = &pair;
	return 0;
}

int tear_down_pair(void **state)
{
	close_pair(*(struct pair *)*state);
	return 0;
}

void limit_descriptors(int slack)
{
	static struct rlimit usual;
	int lowest_free;

	if (!usual.rlim_max)
		assert_return_code(getrlimit(RLIMIT_NOFILE, &usual), errno);
	assert_return_code(setrlimit(RLIMIT_NOFILE, &usual), errno);
	if (slack < 0)
		return;
	lowest_free = count_descriptors().lowest_free;
	assert_return_code(
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ lowest_free + slack, usual.rlim_max }),
		errno);
}

int await_events(int fd, short events)
{
	struct pollfd entry = { fd, events, 0 };

	assert_int_equal(rpoll(&entry, 1, PATIENCE_MS), 1);
	return entry.revents;
}

void send_text(int fd, const char *text)
{
	assert_int_equal(rwrite(fd, text, strlen(text)), strlen(text));
}

void expect_text(int fd, const char *text)
{
	char got[64] = "";

	assert_int_equal(rrecv(fd, got, strlen(text), MSG_WAITALL), strlen(text));
	assert_string_equal(got, text);
}

bool reason_has(const char *words)
{
	if (strstr(verbena_why(), words))
		return true;
	print_error("the reason is '%s'\n", verbena_why());
	return false;
}
