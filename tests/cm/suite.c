/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* usage: suite GROUP... Tests of librdmacm that use only its public interface. */
#include "tests/cm/fixture.h"

static const struct {
	const char *name;
	int (*run)(void);
} groups[] = {
	{ "addresses", test_addresses }, { "connections", test_connections },
	{ "datagrams", test_datagrams }, { "endpoints", test_endpoints },
	{ "events", test_events },	 { "listeners", test_listeners },
	{ "lookups", test_lookups },	 { "processes", test_processes },
	{ "queues", test_queues },	 { "removal", test_removal },
	{ "scale", test_scale },
};

static int run_group(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		if (!strcmp(groups[i].name, name))
			return groups[i].run();
	fprintf(stderr, "there is no group \"%s\"\n", name);
	return 1;
}

int main(int argc, char **argv)
{
	bool failed = argc < 2;

	for (int i = 1; i < argc; i++)
		failed |= run_group(argv[i]) != 0;
	return failed;
}
