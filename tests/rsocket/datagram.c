/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Datagram sockets: their semantics, and which of UDP and UD carries the data. */
#include "tests/rsocket/fixture.h"

static char out[60000], in[60000];

static int set_up_datagrams(void **state)
{
	static struct pair pair;

	pair.server = open_bound(SOCK_DGRAM, test_address());
	pair.client = rsocket(AF_INET, SOCK_DGRAM, 0);
	*state = &pair;
	return connect_to(pair.client, name_of(pair.server));
}

/* Returns whether the datagram passed through the kernel's socket, which is the descriptor. */
static bool carry(struct pair *p, size_t size)
{
	union ip_address from = { 0 }, client = name_of(p->client);
	socklen_t length = sizeof(from);
	uint64_t seed = size;
	bool by_udp;

	fill_random(&seed, out, size);
	assert_int_equal(rwrite(p->client, out, size), size);
	by_udp = poll(&(struct pollfd){ p->server, POLLIN, 0 }, 1, 10);
	assert_int_equal(rrecvfrom(p->server, in, sizeof(in), 0, &from.any, &length), size);
	assert_memory_equal(in, out, size);
	assert_memory_equal(&from, &client, sizeof(from));
	return by_udp;
}

static void datagrams_move_from_udp_to_ud(void **state)
{
	const char *device = getenv("VERBENA_TEST_DEVICE");
	bool by_udp = true;

	if (device && !strncmp(device, "siw", 3)) {
		print_message("iWARP has no UD\n");
		skip();
	}
	assert_true(carry(*state, 100));
	for (int i = 0; i < 20 && by_udp; i++)
		by_udp = carry(*state, 900);
	assert_false(by_udp);
}

static void every_size_keeps_its_boundary(void **state)
{
	static const size_t sizes[] = { 1, 0, 0, 1016, 1017, 2040, 2041, sizeof(out) };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		carry(*state, sizes[i]);
}

static void a_short_buffer_truncates(void **state)
{
	struct pair *p = *state;
	struct msghdr message = { .msg_iov = &(struct iovec){ in, 3 }, .msg_iovlen = 1 };

	send_text(p->client, "truncated");
	assert_int_equal(rrecv(p->server, in, 1, MSG_PEEK | MSG_TRUNC), 9);
	assert_int_equal(rrecvmsg(p->server, &message, 0), 3);
	assert_int_equal(message.msg_flags, MSG_TRUNC);
	assert_refused(rrecv(p->server, in, 1, MSG_DONTWAIT), EAGAIN, "block");
	assert_refused(rwrite(p->server, "x", 1), EDESTADDRREQ, "no peer");
	assert_refused(rwrite(p->client, out, 70000), EMSGSIZE, "70000");
}

static void a_restarted_peer_is_found_again(void **state)
{
	struct pair *p = *state;
	union ip_address address = name_of(p->server);
	int tries = 0;

	carry(p, 1);
	carry(p, 2);
	rclose(p->server);
	p->server = open_bound(SOCK_DGRAM, address);
	do {
		assert_in_range(tries++, 0, PATIENCE_MS / 50);
		send_text(p->client, "again");
	} while (!rpoll(&(struct pollfd){ p->server, POLLIN, 0 }, 1, 50));
	expect_text(p->server, "again");
}

static void udp_has_the_agreed_header_and_the_rest_is_dropped(void **state)
{
	static const char valid[] = "UUUU\4\0\20\0\0\0\0\0\177\0\0\1data";
	struct pair *p = *state;
	union ip_address server = name_of(p->server), plain = test_address();
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	assert_int_equal(bind(fd, &plain.any, sizeof(plain.v4)), 0);
	getsockname(fd, &plain.any, &(socklen_t){ sizeof(plain) });
	sendto(fd, "not an rsocket's datagram", 25, 0, &server.any, sizeof(server.v4));
	sendto(fd, valid, 15, 0, &server.any, sizeof(server.v4));
	sendto(fd, valid, 20, 0, &server.any, sizeof(server.v4));
	expect_text(p->server, "data");

	assert_int_equal(rsendto(p->server, "back", 4, 0, &plain.any, sizeof(plain.v4)), 4);
	assert_int_equal(recv(fd, in, sizeof(in), 0), 20);
	assert_memory_equal(in, valid, 8);
	assert_memory_equal(in + 12, &server.v4.sin_addr, 4);
	assert_memory_equal(in + 16, "back", 4);
	close(fd);
}

#define datagram_test(test) cmocka_unit_test_setup_teardown(test, set_up_datagrams, tear_down_pair)

int main(void)
{
	const struct CMUnitTest tests[] = {
		datagram_test(datagrams_move_from_udp_to_ud),
		datagram_test(every_size_keeps_its_boundary),
		datagram_test(a_short_buffer_truncates),
		datagram_test(a_restarted_peer_is_found_again),
		datagram_test(udp_has_the_agreed_header_and_the_rest_is_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
