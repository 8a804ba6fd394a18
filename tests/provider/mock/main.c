/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs the tests of a provider on the mock: on-mock verbena|extended|distro LIBRARY */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/provider/mock/fixture.h"

bool provider_is_ours;
bool starts_extended;
void *provider_library;

static const struct suite *const suites[] = {
	&context_suite,	   &sizing_suite,   &send_suite,     &doorbell_suite, &receive_suite,
	&completion_suite, &extended_suite, &cleaning_suite, &address_suite,  &thread_suite,
	&dialect_suite,	   &resize_suite,   &xrc_suite,	     &window_suite,   &batch_suite,
	&raw_suite,	   &direct_suite,   &scarcity_suite,
};

static struct CMUnitTest tests[256];
static size_t test_count;

static void add_tests(const struct CMUnitTest *more, size_t count)
{
	if (test_count + count > ARRAY_SIZE(tests))
		abort();
	memcpy(tests + test_count, more, count * sizeof(*more));
	test_count += count;
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fprintf(stderr, "usage: %s verbena|extended|distro LIBRARY\n", argv[0]);
		return 2;
	}
	starts_extended = !strcmp(argv[1], "extended");
	provider_is_ours = starts_extended || !strcmp(argv[1], "verbena");
	provider_library = dlopen(argv[2], RTLD_NOW);
	if (!provider_library || !driver) {
		fprintf(stderr, "%s registered no provider: %s\n", argv[2], dlerror() ?: "");
		return 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(suites); i++) {
		add_tests(suites[i]->common, suites[i]->common_count);
		if (provider_is_ours)
			add_tests(suites[i]->own, suites[i]->own_count);
	}
	return !!_cmocka_run_group_tests(argv[1], tests, test_count, NULL, NULL);
}
