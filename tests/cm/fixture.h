/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Both ends of a connection in one thread, each with a channel of its own. */
#ifndef TESTS_CM_FIXTURE_H
#define TESTS_CM_FIXTURE_H

#include <infiniband/verbena.h>
#include <rdma/rdma_verbs.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "util/base.h"

enum {
	TIMEOUT_MS = 20000,
	DEPTH = 4
};

/* The statuses of REJECTED, except on iWARP. */
enum {
	INVALID_SERVICE_ID = 8,
	CONSUMER_DEFINED = 28,
	VENDOR_OPTION_NOT_SUPPORTED = 35
};

/* What the device under test is. */
extern struct target {
	const char *address;
	bool software;
	bool iwarp;
	bool infiniband;
	bool isolated; /* in a network namespace or guest of the tests' own */
} target;

extern struct rdma_event_channel *client_channel, *server_channel;

union address {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_storage storage;
};

/* An acknowledged event, with a copy of its private data. */
struct seen {
	struct rdma_cm_event event;
	uint8_t data[256];
};

struct pair {
	struct rdma_cm_id *listener, *client, *server;
	struct seen request, established;
};

int set_up(void **state);
int tear_down(void **state);
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define RUN_TESTS(tests) cmocka_run_group_tests_name(__FILE__, tests, find_target, NULL)
int find_target(void **state);

#define skip_unless(condition, reason)                 \
	do {                                           \
		if (!(condition)) {                    \
			print_message("%s\n", reason); \
			skip();                        \
		}                                      \
	} while (0)

/* The call gives 0. Otherwise the failure shows the library's reason. */
#define must(call) check_success(call, #call, __FILE__, __LINE__)
void check_success(int result, const char *call, const char *file, int line);

/* The call gives -1 with @error, and a new reason that has @words in it. */
#define assert_refused(call, error, words) \
	(forget_reason(), check_refusal(call, error, words, __FILE__, __LINE__))
void forget_reason(void);
void check_refusal(int result, int error, const char *words, const char *file, int line);

union address address_of(const char *host, __be16 port);
union address address_here(__be16 port);

/* Ids from these are destroyed after the test, with their QPs, unless destroy() has done so. */
struct rdma_cm_id *keep(struct rdma_cm_id *id);
struct rdma_cm_id *new_id(struct rdma_event_channel *channel, enum rdma_port_space ps);
struct rdma_cm_id *new_bound_id(enum rdma_port_space ps);
struct rdma_cm_id *new_listener(enum rdma_port_space ps);
struct rdma_cm_id *new_client(enum rdma_port_space ps, __be16 port); /* its route is resolved */
void resolve(struct rdma_cm_id *id, __be16 port);
void destroy(struct rdma_cm_id *id);

/* The next event is of this type. TIMEWAIT_EXIT comes when it likes, and is passed over. */
#define expect(channel, type) next_event(channel, RDMA_CM_EVENT_##type, __FILE__, __LINE__)
struct seen next_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type,
		       const char *file, int line);
bool has_event(struct rdma_event_channel *channel, int wait_ms);

struct ibv_qp_init_attr qp_attributes(enum ibv_qp_type type);
void add_qp(struct rdma_cm_id *id);
struct ibv_qp_attr query_qp(struct ibv_qp *qp);

/* The steps of a connection with QPs: a client that is ready, its request, and the acceptance. */
struct pair prepare_pair(enum rdma_port_space ps);
void request(struct pair *pair, struct rdma_conn_param *param);
void accept_request(struct pair *pair, struct rdma_conn_param *param);
struct pair connected_pair(void);

void assert_carries_a_message(struct rdma_cm_id *from, struct rdma_cm_id *to);

/* Bytes that differ from their neighbours and from 0. */
const uint8_t *pattern(void);

/* Runs @job in a child that starts afresh. A failed assertion there ends it with a signal. */
pid_t in_child(void (*job)(void *argument), void *argument);
void assert_child_succeeds(pid_t child);

int test_addresses(void);
int test_connections(void);
int test_datagrams(void);
int test_endpoints(void);
int test_events(void);
int test_listeners(void);
int test_lookups(void);
int test_processes(void);
int test_queues(void);
int test_removal(void);
int test_scale(void);

#endif
