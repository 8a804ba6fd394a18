/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The check that pinning memory would make. Nothing is pinned, so no locked memory is needed. */
#include "softhca/driver/mapping.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/reason.h"

/* Up to here, touching the pages is quicker than reading the list of mappings. */
#define TOUCH_LIMIT (1024 * 1024)

static bool touch(uint64_t start, uint64_t end, bool writable)
{
	return !madvise(u64_to_ptr(start), end - start,
			writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
}

/* Gives what is wrong with the first bad address, which it leaves in *@at, or NULL. */
static const char *search_maps(FILE *maps, uint64_t *at, uint64_t end, bool writable)
{
	const char *fault = "mapped";
	size_t capacity = 0;
	char *line = NULL;

	while (*at < end && getline(&line, &capacity, maps) > 0) {
		char *rest;
		uint64_t from = strtoull(line, &rest, 16), to = strtoull(rest + 1, &rest, 16);

		if (to <= *at)
			continue;
		if (from > *at)
			break;
		if (writable ? rest[2] != 'w' : rest[1] != 'r') {
			fault = writable ? "writable" : "readable";
			break;
		}
		*at = to;
	}
	free(line);
	return *at < end ? fault : NULL;
}

static const char *find_fault(uint64_t *at, uint64_t end, bool writable)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	const char *fault;

	/* Without the list, only holes can be found. */
	if (!maps)
		return syscall(SYS_msync, *at, end - *at, MS_ASYNC) ? "mapped throughout" : NULL;
	fault = search_maps(maps, at, end, writable);
	fclose(maps);
	return fault;
}

int mapping_check(const char *what, uint64_t start, uint64_t length, bool writable)
{
	uint64_t at = start & ~(uint64_t)(getpagesize() - 1), end = start + length;
	const char *fault;

	if (end < start || align_up(end, getpagesize()) < end)
		return refuse(EINVAL, "%s, %" PRIu64 " bytes at %#" PRIx64 ", wraps around", what,
			      length, start);
	if (length <= TOUCH_LIMIT && touch(at, end, writable))
		return 0;
	fault = find_fault(&at, end, writable);
	if (!fault)
		return 0;
	return refuse(EFAULT, "%s, %" PRIu64 " bytes at %#" PRIx64 ", is not %s from %#" PRIx64,
		      what, length, start, fault, max(at, start));
}

int mapping_check_queue(uint64_t buffer, uint64_t size, uint64_t record, uint64_t record_size)
{
	int err;

	if (buffer % getpagesize())
		return refuse(EINVAL, "the queue's buffer, at %#" PRIx64 ", does not start a page",
			      buffer);
	if (record_size && record % record_size)
		return refuse(EINVAL, "the doorbell record, at %#" PRIx64 ", is not aligned",
			      record);
	err = mapping_check("the queue's buffer", buffer, size, true);
	if (err || !record_size)
		return err;
	return mapping_check("the doorbell record", record, record_size, false);
}
