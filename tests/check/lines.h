/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Running tests under the checker, and assertions about the lines that it prints. */
#ifndef TESTS_CHECK_LINES_H
#define TESTS_CHECK_LINES_H

#include "tests/verbs/fixture/fixture.h"

/*
 * As run_suite(), but each test has a process of its own, since a line is printed only once. A test
 * fails if it draws a line that it did not expect. It may leave completions and events behind.
 */
int run_checked(const struct test *tests, size_t count, int argc, char **argv);

/* Waits for a line that matches the extended regular expression that the arguments make. */
PRINTF_LIKE(1, 2) void expect_line(const char *format, ...);
/* The same, but keeps polling @cq, which must stay empty. */
PRINTF_LIKE(2, 3) void expect_line_polling(struct ibv_cq *cq, const char *format, ...);
/* Accepts any such lines until the test ends. One pattern at a time. */
void allow_lines(const char *pattern);
void expect_no_line(void);
/* So far in this test, expected or not. */
size_t count_lines(void);

/* The end's next send, or receive, completes with any error. Devices differ in which. */
void await_failure(struct end *end, bool of_receive);

/* Without a poll. */
void await_error_state(struct end *end);

void need_software_device(const struct pair *p);

#endif
