/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Stands between the libraries and libc, to count memory and to refuse one request for it. */
#include "tests/driver/scarcity.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base.h"

/* These can run before a sanitizer has set itself up. */
#define EARLY __attribute__((no_sanitize("address", "undefined", "thread")))
#define EXPORTED EARLY __attribute__((visibility("default")))

/* A sanitizer's allocator if there is one, or else libc's. */
#define ALLOCATOR(result, name, libc_name, ...)                               \
	__attribute__((weak))                                                 \
	result sanitizer_##name(__VA_ARGS__) __asm__("__interceptor_" #name); \
	result libc_##name(__VA_ARGS__) __asm__("__libc_" libc_name)
#define REAL(name) (sanitizer_##name ? sanitizer_##name : libc_##name)

ALLOCATOR(void *, malloc, "malloc", size_t);
ALLOCATOR(void *, calloc, "calloc", size_t, size_t);
ALLOCATOR(void *, realloc, "realloc", void *, size_t);
ALLOCATOR(void *, aligned_alloc, "memalign", size_t, size_t);
__attribute__((weak)) size_t
sanitizer_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes");

static _Thread_local unsigned int countdown;
static _Thread_local const char *failed;
static atomic_long mapped;

void fail_nth_request(unsigned int nth)
{
	failed = NULL;
	countdown = nth;
}

const char *stop_failing(void)
{
	countdown = 0;
	return failed;
}

/* libc counts what its per-thread cache holds as allocated, so that cache must be off. */
long allocated_bytes(void)
{
	struct mallinfo2 info;

	if (sanitizer_bytes)
		return (long)sanitizer_bytes();
	info = mallinfo2();
	return (long)(info.uordblks + info.hblkhd);
}

long mapped_bytes(void)
{
	return mapped;
}

static EARLY bool fails(const char *function)
{
	if (!countdown || --countdown)
		return false;
	failed = function;
	errno = ENOMEM;
	return true;
}

EXPORTED void *malloc(size_t size)
{
	return fails(__func__) ? NULL : REAL(malloc)(size);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
	return fails(__func__) ? NULL : REAL(calloc)(nmemb, size);
}

EXPORTED void *realloc(void *ptr, size_t size)
{
	return fails(__func__) ? NULL : REAL(realloc)(ptr, size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	return fails(__func__) ? NULL : REAL(aligned_alloc)(alignment, size);
}

EXPORTED void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	long start = fails(__func__) ? -1 : syscall(SYS_mmap, addr, len, prot, flags, fd, offset);

	if (start != -1 && !(flags & MAP_FIXED))
		mapped += (long)align_up(len, getpagesize());
	return u64_to_ptr(start);
}

EXPORTED int munmap(void *addr, size_t len)
{
	mapped -= (long)align_up(len, getpagesize());
	return (int)syscall(SYS_munmap, addr, len);
}

EXPORTED int fallocate(int fd, int mode, off_t offset, off_t len)
{
	return !mode && fails(__func__) ? -1 : (int)syscall(SYS_fallocate, fd, mode, offset, len);
}

EXPORTED int memfd_create(const char *name, unsigned int flags)
{
	return fails(__func__) ? -1 : (int)syscall(SYS_memfd_create, name, flags);
}

EXPORTED int eventfd(unsigned int count, int flags)
{
	return fails(__func__) ? -1 : (int)syscall(SYS_eventfd2, count, flags);
}
