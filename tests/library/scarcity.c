/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An allocator that counts, and fails on demand. */
#include "tests/library/scarcity.h"

#include <stdlib.h>

#include "tests/library/support.h"
#include "util/reason.h"
#include "util/sanitizer.h"

#if UNDER_ASAN || UNDER_TSAN

void assert_survives_scarcity(bool (*attempt)(void))
{
	print_message("the sanitizer has its own allocator\n");
	skip();
}

#else

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void libc_free(void *block) __asm__("__libc_free");

static __thread int until_failure; /* 0 for never */
static __thread long live;

static bool may_allocate(void)
{
	if (until_failure && !--until_failure) {
		errno = ENOMEM;
		return false;
	}
	live++;
	return true;
}

void *malloc(size_t size)
{
	return may_allocate() ? libc_malloc(size) : NULL;
}

void *calloc(size_t count, size_t size)
{
	return may_allocate() ? libc_calloc(count, size) : NULL;
}

void free(void *block)
{
	live -= block != NULL;
	libc_free(block);
}

void assert_survives_scarcity(bool (*attempt)(void))
{
	int failures = 0;

	for (;;) {
		unsigned int reasons = verbena_why_count();
		long before = live;
		bool done;

		until_failure = failures + 1;
		done = attempt();
		assert_int_equal(until_failure > 0, done);
		until_failure = 0;
		assert_int_equal(live, before);
		if (done)
			break;
		assert_int_equal(errno, ENOMEM);
		assert_int_not_equal(verbena_why_count(), reasons);
		failures++;
	}
	assert_int_not_equal(failures, 0);
}

#endif
