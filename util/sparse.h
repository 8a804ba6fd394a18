/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Pointers by small index, with memory only for the stretches that are in use. */
#ifndef UTIL_SPARSE_H
#define UTIL_SPARSE_H

#include <stdlib.h>

#include "util/reason.h"

#define SPARSE_LEAF 1024U
#define SPARSE_SIZE (SPARSE_LEAF * 1024)

struct sparse {
	void **leaves[SPARSE_SIZE / SPARSE_LEAF];
};

/* NULL for any index that holds nothing. */
static inline void *sparse_get(const struct sparse *sparse, uint32_t index)
{
	void **leaf = index < SPARSE_SIZE ? sparse->leaves[index / SPARSE_LEAF] : NULL;

	return leaf ? leaf[index % SPARSE_LEAF] : NULL;
}

static inline int sparse_set(struct sparse *sparse, uint32_t index, void *value)
{
	void ***leaf;

	if (index >= SPARSE_SIZE)
		return refuse(ENOMEM, "a table is full, at %u entries", SPARSE_SIZE);
	leaf = &sparse->leaves[index / SPARSE_LEAF];
	if (!*leaf)
		*leaf = calloc(SPARSE_LEAF, sizeof(void *));
	if (!*leaf)
		return refuse(ENOMEM, "no memory to extend a table");
	(*leaf)[index % SPARSE_LEAF] = value;
	return 0;
}

/* Only for an index that has been set. */
static inline void sparse_clear(struct sparse *sparse, uint32_t index)
{
	sparse->leaves[index / SPARSE_LEAF][index % SPARSE_LEAF] = NULL;
}

/* Stores @value at the lowest free index, and gives that. No index below *@first_free is free. */
static inline int sparse_add(struct sparse *sparse, uint32_t *first_free, void *value)
{
	int err;

	while (sparse_get(sparse, *first_free))
		++*first_free;
	err = sparse_set(sparse, *first_free, value);
	return err ? err : (int)(*first_free)++;
}

static inline void sparse_remove(struct sparse *sparse, uint32_t *first_free, uint32_t index)
{
	sparse_clear(sparse, index);
	*first_free = min(*first_free, index);
}

static inline void sparse_free(struct sparse *sparse)
{
	for (size_t i = 0; i < ARRAY_SIZE(sparse->leaves); i++)
		free(sparse->leaves[i]);
}

#endif
