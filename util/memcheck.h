/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Annotations for Valgrind's Memcheck, which cannot see what a device or the kernel writes. */
#ifndef UTIL_MEMCHECK_H
#define UTIL_MEMCHECK_H

#include <stdbool.h>
#include <stddef.h>

#ifdef WITH_VALGRIND
#include <valgrind/memcheck.h>
#endif

static inline void memcheck_defined(const void *address, size_t length)
{
#ifdef WITH_VALGRIND
	(void)VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(address, length);
#endif
}

static inline bool memcheck_is_running(void)
{
#ifdef WITH_VALGRIND
	return RUNNING_ON_VALGRIND;
#else
	return false;
#endif
}

/* Around a system call that stands for a device's read: a card may send undefined bytes. */
static inline void memcheck_mute(void)
{
#ifdef WITH_VALGRIND
	VALGRIND_DISABLE_ERROR_REPORTING;
#endif
}

static inline void memcheck_unmute(void)
{
#ifdef WITH_VALGRIND
	VALGRIND_ENABLE_ERROR_REPORTING;
#endif
}

#endif
