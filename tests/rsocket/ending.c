/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * After pthread_exit() in main(), the libraries' threads serve the program's last and then end.
 *
 * It runs with the checker and a timed fault, which have a thread each. If any thread stays, the
 * case times out.
 */
#include "tests/rsocket/fixture.h"
#include "util/thread.h"

static void sockets_work_after_the_main_thread_has_gone(void **state)
{
	struct pair pair;

	connect_pair(NULL);
	usleep(THREAD_SOLITUDE_NS / 1000 * 5 / 4);
	pair = connect_pair(NULL);
	send_text(pair.client, "late");
	expect_text(pair.server, "late");
}

static void *test_alone(void *unused)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sockets_work_after_the_main_thread_has_gone),
	};

	if (cmocka_run_group_tests(tests, NULL, NULL))
		exit(EXIT_FAILURE);
	return NULL;
}

/* The sockets are left open on purpose, which is nothing for the checkers of leaks. */
static void exit_at_once(int status, void *unused)
{
	fflush(NULL);
	_exit(status);
}

int main(void)
{
	pthread_t thread;

	if (on_exit(exit_at_once, NULL) || pthread_create(&thread, NULL, test_alone, NULL))
		return EXIT_FAILURE;
	pthread_exit(NULL);
}
