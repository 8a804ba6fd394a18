/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* usage: scenarios [GLOB]. Runs the tests of the fault layer that use only libibverbs. */
#include "tests/fault/alone.h"
#include "tests/fault/scenario.h"

static int run_one(const void *test)
{
	char name[] = "fault";

	return run_suite(test, 1, 1, (char *[]){ name, NULL });
}

int main(int argc, char **argv)
{
	const struct scenario *tables[] = { call_scenarios, traffic_scenarios, port_scenarios,
					    device_scenarios, extended_scenarios };
	bool passed = true;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct scenario *each = tables[i]; each->spec; each++)
			passed &= passes_alone(argv, each->test.name, each->spec, run_one,
					       &each->test);
	return !passed;
}
