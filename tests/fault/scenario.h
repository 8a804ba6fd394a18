/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tests of the verbs under a specification, each on one transport. */
#ifndef TESTS_FAULT_SCENARIO_H
#define TESTS_FAULT_SCENARIO_H

#include "tests/verbs/fixture/fixture.h"

struct scenario {
	const char *spec;
	struct test test;
};

/* The ends are in two contexts of one process. A table ends with a NULL specification. */
#define UNDER(spec, function, ...)                           \
	{                                                    \
		spec, TEST(function, CONTEXTS | __VA_ARGS__) \
	}

/* End b is in a child. */
#define APART(spec, function, ...)                            \
	{                                                     \
		spec, TEST(function, PROCESSES | __VA_ARGS__) \
	}

extern const struct scenario call_scenarios[], traffic_scenarios[], port_scenarios[],
	device_scenarios[], extended_scenarios[];

#define assert_injected(end, words) assert_reason((end)->host, LIBRARY, "^injected .*" words)

/* Nothing else calls ibv_query_pkey(), so a rule can wait for it. */
static inline void give_cue(struct end *end)
{
	__be16 pkey;

	ibv_query_pkey(end->host->context, PORT, 0, &pkey);
}

static inline void assert_both_see(struct pair *p, enum ibv_event_type type, int port)
{
	for (struct host *host = p->hosts; host; host = host->next) {
		struct ibv_async_event event;

		assert_true(next_event(host, PATIENCE_MS, &event));
		assert_int_equal(event.event_type, type);
		assert_int_equal(event.element.port_num, port);
	}
}

/* Connects the pair. @end gives up on a request after 2 ms of silence. */
static inline void connect_with_short_retries(struct pair *p, struct end *end)
{
	introduce(&p->a, &p->b);
	end->attr.timeout = 8;
	end->attr.retry_cnt = 1;
	bring_to(end->peer, IBV_QPS_RTS);
	bring_to(end, IBV_QPS_RTS);
}

#endif
