/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the layers share. It is linked into each plug-in, and not into the library. */
#ifndef LIBIBVERBS_LAYER_PLUGIN_H
#define LIBIBVERBS_LAYER_PLUGIN_H

#include <stdatomic.h>

#include "libibverbs/layer/call.h"
#include "util/reason.h"

/*
 * A wrapper for each operation but poll_cq, which runs the plug-in's before() and after() around
 * the layer below. A plug-in copies this, and replaces the ones that it has more to do for.
 *
 * The library fills in a new object's context, PD, address and so on only after the layers.
 */
extern const struct verbs_context_ops layer_every_op;

/* The halves of those wrappers, for a plug-in's own. An end gives @result back, and keeps errno. */
int layer_op_begin(struct verbena_call *call);
int layer_op_end_errno(struct verbena_call *call, int result);
void *layer_op_end_pointer(struct verbena_call *call, void *result);

/* What an operation's result stands for, as a negative errno. Providers differ in their signs. */
int layer_err_of(int result);

/*
 * Each saves the object's function pointers in @below, and replaces those that it has and that are
 * not NULL in @wrappers. For a QP without the extended interface, the second does nothing.
 */
void layer_wrap_cq(struct ibv_cq_ex *cq, struct ibv_cq_ex *below, const struct ibv_cq_ex *wrappers);
void layer_wrap_qp(struct ibv_qp *qp, struct ibv_qp_ex *below, const struct ibv_qp_ex *wrappers);

/* A copy to which a layer can add wc_flags. An older program's struct is shorter than ours. */
struct ibv_cq_init_attr_ex layer_copy_cq_attr(const struct ibv_cq_init_attr_ex *attr);

/*
 * A layer's state for objects, by address or any other key but 0. All zeros is an empty map. It is
 * safe across threads and fork(), and a look-up takes no lock. The values are the caller's.
 *
 * Every access is sequentially consistent: the loads in layer_map_get() pair with the stores that
 * map.c makes under its lock.
 */
struct layer_map {
	atomic_uint version; /* odd while entries move */
	struct layer_table *_Atomic table;
};

struct layer_table {
	struct layer_table *older; /* kept, since a reader may still be in it */
	size_t mask;
	size_t used;
	struct layer_entry {
		_Atomic uintptr_t key;
		void *_Atomic value;
	} entries[];
};

int layer_map_put(struct layer_map *map, uintptr_t key, void *value);
void *layer_map_remove(struct layer_map *map, uintptr_t key); /* gives the value, or NULL */
/* Only if it still has @value: once an object is gone, another thread may reuse its key. */
void layer_map_remove_value(struct layer_map *map, uintptr_t key, const void *value);
void layer_map_free(struct layer_map *map);
void *layer_map_get_locked(const struct layer_map *map, uintptr_t key);

static inline size_t layer_table_home(const struct layer_table *table, uintptr_t key)
{
	return (key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & table->mask;
}

/* The entry that has @key, or else the empty one where it would go. */
static inline struct layer_entry *layer_table_find(struct layer_table *table, uintptr_t key)
{
	for (size_t at = layer_table_home(table, key);; at = (at + 1) & table->mask) {
		uintptr_t found = table->entries[at].key;

		if (found == key || !found)
			return &table->entries[at];
	}
}

/* NULL if there is none. A reader that a removal may have misled asks again under the lock. */
static inline void *layer_map_get(const struct layer_map *map, uintptr_t key)
{
	unsigned int version = map->version;
	struct layer_table *table = map->table;
	struct layer_entry *entry;
	void *value;

	if (unlikely(!table))
		return NULL;
	entry = layer_table_find(table, key);
	value = entry->key == key ? entry->value : NULL;
	if (unlikely(map->version != (version & ~1U)))
		return layer_map_get_locked(map, key);
	return value;
}

#endif
