/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Annotations for Valgrind's Memcheck, which cannot see what a device or the kernel writes. */
#ifndef UTIL_MEMCHECK_H
#define UTIL_MEMCHECK_H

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

#endif
