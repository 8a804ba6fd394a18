/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The counts of a link, with both of its ends in this process. */
#include "softhca/fabric/link.h"

#include "tests/verbs/fixture/fixture.h"

#define WAITING 3

static struct link_shared shared;
static struct link near, far;

static int set_up(void **state)
{
	memset(&shared, 0, sizeof(shared));
	near = far = (struct link){ .received_at_refusal = -LINK_CELLS - 1 };
	near.out = far.in = &shared.channels[0];
	near.in = far.out = &shared.channels[1];
	return 0;
}

static void answer_comes_with_the_reply(void **state)
{
	link_send(&near);
	link_answer(&far);
	link_send(&far);
	link_hear_arrival(&near);
	assert_int_equal(link_answers(&near), 1);
}

static void refusal_is_only_read_from_the_channel(void **state)
{
	link_send(&near);
	link_refuse(&far);
	link_send(&far);
	link_hear_arrival(&near);
	assert_int_equal(link_answers(&near), 0);
	assert_int_equal(link_look_for_answers(&near), 1);
	assert_true(link_oldest_may_be_refused(&near));
}

/* Their counts have 16 bits, and more cells than that go the other way meanwhile. */
static void arrivals_that_wait_never_answer_a_later_cell(void **state)
{
	for (int i = 0; i < WAITING; i++)
		link_send(&far);
	for (int i = 0; i < WAITING; i++) {
		for (int sent = 0; sent < 70000; sent++) {
			link_send(&near);
			link_hear_arrival(&near);
			assert_int_equal(link_answers(&near), 0);
			link_answer(&far);
			assert_int_equal(link_look_for_answers(&near), 1);
			link_settle(&near);
			link_leave_arrivals(&near);
		}
		link_answer(&near);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(answer_comes_with_the_reply, set_up),
		cmocka_unit_test_setup(refusal_is_only_read_from_the_channel, set_up),
		cmocka_unit_test_setup(arrivals_that_wait_never_answer_a_later_cell, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
