/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the tests of rsockets share: a connected pair, and assertions about calls. */
#ifndef TESTS_RSOCKET_FIXTURE_H
#define TESTS_RSOCKET_FIXTURE_H

#include <fcntl.h>
#include <netinet/tcp.h>
#include <rdma/rsocket.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "librdmacm/rsocket/sockaddr.h"
#include "tests/programs/random.h"
#include "util/base.h"

/* A limit for what should come at once. No test passes by reaching it. */
#define PATIENCE_MS 30000

struct pair {
	int client, server;
};

/* RSOCKET_TEST_ADDRESS, or 127.0.0.1, with port 0. */
union ip_address test_address(void);
union ip_address parse_address(const char *text);
union ip_address name_of(int fd);
bool on_software_device(void);

void set_int(int fd, int level, int name, int value);
int get_int(int fd, int level, int name);

int open_bound(int type, union ip_address address);
int open_listener(void);
int connect_to(int fd, union ip_address address);

/* @configure, if any, gets the client and the listener before they connect. */
struct pair connect_pair(void (*configure)(int fd));
void close_pair(struct pair pair);
void make_small(int fd);

int set_up_pair(void **state);
int tear_down_pair(void **state);
#define pair_test(test) cmocka_unit_test_setup_teardown(test, set_up_pair, tear_down_pair)

/* Leaves this process @slack more descriptors to open, or with -1 as many as it had at first. */
void limit_descriptors(int slack);

/* Waits for any of @events, and returns all that hold. */
int await_events(int fd, short events);
void send_text(int fd, const char *text);
void expect_text(int fd, const char *text);

/* The call fails with that errno, and its reason contains @words. */
#define assert_refused(call, error, words)       \
	do {                                     \
		long result_ = (long)(call);     \
		int errno_ = errno;              \
                                                 \
		assert_int_equal(result_, -1);   \
		assert_int_equal(errno_, error); \
		assert_true(reason_has(words));  \
	} while (0)
bool reason_has(const char *words);

#endif
