/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Hints for code that has been tuned with a profiler. */
#ifndef UTIL_TUNING_H
#define UTIL_TUNING_H

#define NOINLINE __attribute__((noinline))
/* Inlines everything that it calls, other than what is COLD or NOINLINE. */
#define FLATTEN __attribute__((flatten))

static inline void prefetch_to_write(const void *line)
{
#if defined(__x86_64__)
	/* Without a flag the compiler would fetch it to read. Older processors ignore this. */
	__asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
	__builtin_prefetch(line, 1);
#endif
}

#endif
