/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which sanitizer the build has, and what ThreadSanitizer has to be told. */
#ifndef UTIL_SANITIZER_H
#define UTIL_SANITIZER_H

#include <stdint.h>

#ifdef __has_feature
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
#define UNDER_ASAN 1
#else
#define UNDER_ASAN 0
#endif

#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
#define UNDER_TSAN 1
#include <sanitizer/tsan_interface.h>
#else
#define UNDER_TSAN 0
#endif

/*
 * TSan goes by addresses, so it sees no order through a word that its writer and reader have mapped
 * apart, as in a driver-allocated queue. Their addresses agree within a page, so both name the same
 * place in one page of the runtime's code, where no real lock or atomic can lie.
 */
#if UNDER_TSAN
static inline void *tsan_alias(const void *word)
{
	return (void *)((uintptr_t)__tsan_acquire / 4096 * 4096 + (uintptr_t)word % 4096);
}
#endif

/* Before a store-release to such a word. */
static inline void tsan_hand_over(const void *word)
{
#if UNDER_TSAN
	__tsan_release(tsan_alias(word));
#endif
}

/* After a load-acquire. */
static inline void tsan_take_over(const void *word)
{
#if UNDER_TSAN
	__tsan_acquire(tsan_alias(word));
#endif
}

#endif
