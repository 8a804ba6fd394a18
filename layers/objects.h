/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A layer's state for extended CQs and QPs, found by their address. */
#ifndef LAYERS_OBJECTS_H
#define LAYERS_OBJECTS_H

#include <stdlib.h>

#include "libibverbs/boundary.h"
#include "libibverbs/layer/plugin.h"

/* Gives @size bytes of zeros, or NULL with errno. */
static inline void *object_follow(struct layer_map *map, const void *object, size_t size)
{
	void *state = calloc(1, size);
	int err = state ? layer_map_put(map, (uintptr_t)object, state) :
			  refuse(ENOMEM, "no memory for a layer to follow the object");

	if (!err)
		return state;
	free(state);
	return as_null(err);
}

/* @state is what the map had before the object was destroyed. */
static inline void object_forget(struct layer_map *map, uintptr_t key, void *state)
{
	if (state)
		layer_map_remove_value(map, key, state);
	free(state);
}

/* For a context that is closed with objects still on it. */
static inline void object_forget_all(struct layer_map *map)
{
	struct layer_table *table = map->table;

	for (size_t i = 0; table && i <= table->mask; i++)
		free(table->entries[i].value);
	layer_map_free(map);
}

/* Creates a CQ with @wrappers. Its state, of @size bytes, begins with its pointers as they were. */
static inline struct ibv_cq_ex *extended_cq_create(struct ibv_context *context,
						   struct ibv_cq_init_attr_ex *attr,
						   struct layer_map *map, size_t size,
						   const struct ibv_cq_ex *wrappers)
{
	struct ibv_cq_ex *cq = layer_every_op.create_cq_ex(context, attr);
	struct ibv_cq_ex *state = cq ? object_follow(map, cq, size) : NULL;

	if (state) {
		layer_wrap_cq(cq, state, wrappers);
	} else if (cq) {
		struct verbena_layer *layer = verbena_layer_of(context, verbena_plugin_1.slot);

		verbs_init_cq(ibv_cq_ex_to_cq(cq), context, NULL, NULL);
		layer->below.destroy_cq(ibv_cq_ex_to_cq(cq));
		return as_null(-ENOMEM);
	}
	return cq;
}

/* For a CQ of either kind. */
static inline int extended_cq_destroy(struct ibv_cq *cq, struct layer_map *map)
{
	uintptr_t key = (uintptr_t)cq;
	void *state = layer_map_get(map, key);
	int result = layer_every_op.destroy_cq(cq);

	if (!result)
		object_forget(map, key, state);
	return result;
}

#endif
