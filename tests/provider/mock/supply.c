/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The allocation and mapping calls that the test program exports. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "tests/provider/mock/driver.h"
#include "tests/provider/mock/supply.h"
#include "util/sanitizer.h"

#define IN_LIBC(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* TSan maps memory through these calls before it is ready to watch them. */
#define UNWATCHED __attribute__((no_sanitize("thread")))

_Thread_local struct supply supply;

static UNWATCHED bool withholds(void)
{
	if (!supply.until_failure || --supply.until_failure)
		return false;
	errno = ENOMEM;
	return true;
}

UNWATCHED void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
	void *pages;

	if (withholds() || supply.no_mappings) {
		errno = ENOMEM;
		return MAP_FAILED;
	}
	/* As a driver does that has put new pages behind an old offset. */
	if (fd >= 0 && mock.reused_for && (uint64_t)offset == mock.reused_offset)
		offset = (off_t)mock.reused_for;
	pages = IN_LIBC(mmap)(address, length, protection, flags, fd, offset);
	supply.mmaps++;
	supply.mapped_bytes += pages == MAP_FAILED ? 0 : (long)length;
	return pages;
}

/* The provider only ever moves one mapping over another. */
void *mremap(void *from, size_t length, size_t new_length, int flags, ...)
{
	va_list more;
	void *to;

	va_start(more, flags);
	to = va_arg(more, void *);
	va_end(more);
	if (withholds())
		return MAP_FAILED;
	supply.mapped_bytes -= (long)length;
	return IN_LIBC(mremap)(from, length, new_length, flags, to);
}

UNWATCHED int munmap(void *address, size_t length)
{
	supply.mapped_bytes -= (long)length;
	return IN_LIBC(munmap)(address, length);
}

/* A sanitizer has its own allocator, and finds leaks by itself. */
#if !UNDER_ASAN && !UNDER_TSAN

void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void libc_free(void *block) __asm__("__libc_free");

static void *counted(void *block)
{
	supply.blocks += !!block;
	return block;
}

void *calloc(size_t count, size_t size)
{
	return withholds() ? NULL : counted(libc_calloc(count, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return withholds() ? NULL : counted(libc_memalign(alignment, size));
}

void *malloc(size_t size)
{
	return aligned_alloc(_Alignof(max_align_t), size);
}

void free(void *block)
{
	supply.blocks -= !!block;
	libc_free(block);
}

#endif
