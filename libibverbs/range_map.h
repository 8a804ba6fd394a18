/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A count for every address, kept as runs of equal counts. */
#ifndef LIBIBVERBS_RANGE_MAP_H
#define LIBIBVERBS_RANGE_MAP_H

#include "util/list.h"

/* From @start up to, but without, @end. */
struct range {
	uintptr_t start;
	uintptr_t end;
};

struct run {
	struct range range;
	size_t count;
	struct list_node entry;
};

/* The runs cover every address below UINTPTR_MAX, and neighbours have different counts. */
struct range_map {
	void *tree;	       /* for tsearch() */
	struct list_node runs; /* in order of address */
};

int range_map_init(struct range_map *map);

struct run *range_map_find(struct range_map *map, uintptr_t address);

/* NULL after the last. */
static inline struct run *range_map_next(struct range_map *map, struct run *run)
{
	return list_next(&map->runs, run, entry);
}

/*
 * Adds 1 or -1 throughout a range that is not empty; a count of 0 stays 0. Takes O(log n) and a
 * step for each run in the range. On -ENOMEM nothing has changed.
 */
int range_map_add(struct range_map *map, struct range range, int change);

#endif
