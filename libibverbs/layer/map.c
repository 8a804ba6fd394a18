/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A hash table with linear probing, whose readers check a version instead of taking the lock. */
#include <stdlib.h>

#include "libibverbs/layer/plugin.h"

#define FIRST_SIZE 64

/* For all of a plug-in's maps. No other lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_maps(void)
{
	pthread_mutex_lock(&lock);
}

static void unlock_maps(void)
{
	pthread_mutex_unlock(&lock);
}

/* Before the plug-in's own handlers, so that fork() takes this lock after theirs. */
__attribute__((constructor)) static void guard_against_fork(void)
{
	pthread_atfork(lock_maps, unlock_maps, unlock_maps);
}

/* The key goes last, since it is what a reader looks for. */
static void store(struct layer_table *table, uintptr_t key, void *value)
{
	struct layer_entry *entry = layer_table_find(table, key);

	table->used += !entry->key;
	entry->value = value;
	entry->key = key;
}

static int make_room(struct layer_map *map)
{
	struct layer_table *old = map->table, *table;
	size_t size = old ? 2 * (old->mask + 1) : FIRST_SIZE;

	if (old && old->used < old->mask / 2)
		return 0;
	table = calloc(1, sizeof(*table) + size * sizeof(*table->entries));
	if (!table)
		return refuse(ENOMEM, "no memory for a layer's table of %zu objects", size);
	table->older = old;
	table->mask = size - 1;
	for (size_t i = 0; old && i <= old->mask; i++)
		if (old->entries[i].key)
			store(table, old->entries[i].key, old->entries[i].value);
	map->table = table;
	return 0;
}

int layer_map_put(struct layer_map *map, uintptr_t key, void *value)
{
	int err;

	lock_maps();
	err = make_room(map);
	if (!err)
		store(map->table, key, value);
	unlock_maps();
	return err;
}

/* Moves back each later entry of the run that would no longer be found across the hole. */
static void close_hole(struct layer_table *table, size_t hole)
{
	struct layer_entry *entries = table->entries;
	size_t mask = table->mask;

	for (size_t at = (hole + 1) & mask; entries[at].key; at = (at + 1) & mask) {
		if (((at - layer_table_home(table, entries[at].key)) & mask) < ((at - hole) & mask))
			continue;
		entries[hole].value = entries[at].value;
		entries[hole].key = entries[at].key;
		hole = at;
	}
	entries[hole].key = 0;
	entries[hole].value = NULL;
	table->used--;
}

/* Any value, if @only is NULL. */
static void *take(struct layer_map *map, uintptr_t key, const void *only)
{
	struct layer_entry *entry;
	void *value = NULL;

	lock_maps();
	entry = map->table ? layer_table_find(map->table, key) : NULL;
	if (entry && entry->key && (!only || entry->value == only)) {
		value = entry->value;
		map->version++;
		close_hole(map->table, entry - map->table->entries);
		map->version++;
	}
	unlock_maps();
	return value;
}

void *layer_map_remove(struct layer_map *map, uintptr_t key)
{
	return take(map, key, NULL);
}

void layer_map_remove_value(struct layer_map *map, uintptr_t key, const void *value)
{
	take(map, key, value);
}

void *layer_map_get_locked(const struct layer_map *map, uintptr_t key)
{
	void *value;

	lock_maps();
	value = map->table ? layer_table_find(map->table, key)->value : NULL;
	unlock_maps();
	return value;
}

void layer_map_free(struct layer_map *map)
{
	struct layer_table *table = atomic_exchange(&map->table, NULL);

	while (table) {
		struct layer_table *older = table->older;

		free(table);
		table = older;
	}
}
