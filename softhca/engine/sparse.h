/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Pointers by small index, with memory only for the stretches that are in use. */
#ifndef SOFTHCA_ENGINE_SPARSE_H
#define SOFTHCA_ENGINE_SPARSE_H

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
		return refuse(ENOMEM, "a table of the software device is full, at %u entries",
			      SPARSE_SIZE);
	leaf = &sparse->leaves[index / SPARSE_LEAF];
	if (!*leaf)
		*leaf = calloc(SPARSE_LEAF, sizeof(void *));
	if (!*leaf)
		return refuse(ENOMEM, "no memory for a table of the software device");
	(*leaf)[index % SPARSE_LEAF] = value;
	return 0;
}

/* Only for an index that has been set. */
static inline void sparse_clear(struct sparse *sparse, uint32_t index)
{
	sparse->leaves[index / SPARSE_LEAF][index % SPARSE_LEAF] = NULL;
}

static inline void sparse_free(struct sparse *sparse)
{
	for (size_t i = 0; i < ARRAY_SIZE(sparse->leaves); i++)
		free(sparse->leaves[i]);
}

#endif
