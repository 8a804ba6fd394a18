/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs of counts, in libc's balanced tree for finding and a list for walking. */
#include "libibverbs/range_map.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

/* Runs never overlap, so a range of one byte equals only the run that holds it. */
static int compare(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static int insert(struct range_map *map, struct list_node *before, struct range range, size_t count)
{
	struct run *run = malloc(sizeof(*run));

	if (!run)
		return -ENOMEM;
	run->range = range;
	run->count = count;
	if (!tsearch(&run->range, &map->tree, compare)) {
		free(run);
		return -ENOMEM;
	}
	list_append(before, &run->entry);
	return 0;
}

int range_map_init(struct range_map *map)
{
	map->tree = NULL;
	list_init(&map->runs);
	return insert(map, &map->runs, (struct range){ 0, UINTPTR_MAX }, 0);
}

struct run *range_map_find(struct range_map *map, uintptr_t address)
{
	struct range byte = { address, address + 1 };
	struct range **node = tfind(&byte, &map->tree, compare);

	return container_of(*node, struct run, range);
}

static int split_at(struct range_map *map, uintptr_t address)
{
	struct run *run = range_map_find(map, address);
	struct range upper = { address, run->range.end };
	int err;

	if (run->range.start == address)
		return 0;
	run->range.end = address;
	err = insert(map, run->entry.next, upper, run->count);
	if (err)
		run->range.end = upper.end;
	return err;
}

/* Joins equal neighbours wherever they meet in @range or at its ends. */
static void join(struct range_map *map, struct range range)
{
	struct run *run = range_map_find(map, range.start ? range.start - 1 : 0);
	struct run *next = range_map_next(map, run);

	while (next && next->range.start <= range.end) {
		struct run *after = range_map_next(map, next);

		if (next->count == run->count) {
			tdelete(&next->range, &map->tree, compare);
			list_remove(&next->entry);
			run->range.end = next->range.end;
			free(next);
		} else {
			run = next;
		}
		next = after;
	}
}

int range_map_add(struct range_map *map, struct range range, int change)
{
	int err = split_at(map, range.start);

	if (!err)
		err = split_at(map, range.end);
	if (!err)
		for (struct run *run = range_map_find(map, range.start);
		     run->range.start < range.end; run = range_map_next(map, run))
			if (change > 0 || run->count)
				run->count += change;
	join(map, range);
	return err;
}
