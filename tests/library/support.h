/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the library's tests share: assertions about failures, and made-up sysfs trees. */
#ifndef TESTS_LIBRARY_SUPPORT_H
#define TESTS_LIBRARY_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <infiniband/verbena.h>
#include <infiniband/verbs.h>

#include "util/reason.h"

/* Under the working directory. */
#define TREE "sys"

#define assert_why(part)                                                                       \
	do {                                                                                   \
		if (!strstr(verbena_why(), part))                                              \
			fail_msg("the reason is \"%s\", without \"%s\"", verbena_why(), part); \
	} while (0)

/* The call gives @result, sets errno to @error, and records a reason that has @part. */
#define assert_fails(call, result, error, part)  \
	do {                                     \
		errno = 0;                       \
		verbena_set_why("stale");        \
		assert_true((call) == (result)); \
		assert_int_equal(errno, error);  \
		assert_why(part);                \
	} while (0)

#define assert_refused(call, error, part) assert_fails(call, error, error, part)

/* An empty tree, of uverbs ABI 6. */
void tree_reset(void);

/* Writes @text and a newline to the file that the format names, making its folders. */
PRINTF_LIKE(2, 3) void tree_write(const char *text, const char *format, ...);
void tree_remove(const char *path);

/* A channel adapter on uverbsN, whose driver has ABI version 1. */
void tree_add_device(int node, const char *name);

/* Opens the first device, and frees the list. */
struct ibv_context *open_first_device(void);

/* Whether fork() would leave the page at @address out. */
bool is_kept_from_children(const void *address);

/* The same sequence in every run. */
uint32_t random_below(uint32_t limit);

#endif
