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

extern const struct scenario call_scenarios[], traffic_scenarios[], state_scenarios[],
	extended_scenarios[];

#define assert_injected(end, words) assert_reason((end)->host, LIBRARY, "^injected .*" words)

#endif
