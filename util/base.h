/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Compiler hints and arithmetic that every folder uses. */
#ifndef UTIL_BASE_H
#define UTIL_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define COLD __attribute__((cold, noinline))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

#define CACHE_LINE 64
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* These evaluate an argument twice. */
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))

static inline uint64_t div_round_up(uint64_t n, uint64_t divisor)
{
	return (n + divisor - 1) / divisor;
}

/* @alignment is a power of two. */
static inline uint64_t align_up(uint64_t n, uint64_t alignment)
{
	return (n + alignment - 1) & ~(alignment - 1);
}

/* The least k with 2^k >= n. */
static inline unsigned int log2_up(uint64_t n)
{
	return n <= 1 ? 0 : 64 - __builtin_clzll(n - 1);
}

/* The least power of two that is at least @n, for n up to 2^63. */
static inline uint64_t pow2_up(uint64_t n)
{
	return UINT64_C(1) << log2_up(n);
}

/* Commands and queues carry addresses as 64-bit numbers. */
static inline void *u64_to_ptr(uint64_t address)
{
	return (void *)(uintptr_t)address;
}

static inline uint64_t ptr_to_u64(const void *pointer)
{
	return (uintptr_t)pointer;
}

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

#endif
