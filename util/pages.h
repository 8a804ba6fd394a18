/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Memory that a fork handler may touch. After ibv_fork_init() a child lacks each page that holds a
 * byte of a region, and with it any of our allocations that lay beside the program's.
 */
#ifndef UTIL_PAGES_H
#define UTIL_PAGES_H

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/base.h"

/* Zeros that share no page with anything else, or NULL. They go back by free(). */
static inline void *alloc_own_pages(size_t size)
{
	size_t page = getpagesize();
	void *pages = aligned_alloc(page, align_up(size, page));

	return pages ? memset(pages, 0, size) : NULL;
}

#endif
