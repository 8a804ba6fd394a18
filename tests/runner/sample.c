/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Real cmocka output for the runner to read: two groups, a skip, and failures on request. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static const char *fault = "";

static void compares(void **state)
{
	assert_string_not_equal(fault, "assertion");
}

static void needs_a_card(void **state)
{
	print_message("# there is no card\n");
	skip();
}

static int tear_down(void **state)
{
	return strcmp(fault, "teardown") == 0 ? -1 : 0;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest first[] = { cmocka_unit_test(compares) };
	const struct CMUnitTest second[] = {
		cmocka_unit_test(needs_a_card),
		cmocka_unit_test(compares),
	};
	int failed;

	if (argc > 1)
		fault = argv[1];
	failed = cmocka_run_group_tests(first, NULL, NULL);
	return failed + cmocka_run_group_tests(second, NULL, tear_down);
}
