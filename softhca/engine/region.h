/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory regions, and the checks that every use of a key goes through. */
#ifndef SOFTHCA_ENGINE_REGION_H
#define SOFTHCA_ENGINE_REGION_H

#include <infiniband/verbs.h>

#include "softhca/engine/engine.h"

struct region {
	uint32_t pd;
	uint32_t access; /* enum ibv_access_flags */
	uint64_t iova;	 /* the address that requests use */
	uint64_t length;
	uint64_t address; /* in the process that owns the key */
};

/* The owner goes by its own copy. This one lets peers copy directly. */
struct key_record {
	_Atomic uint32_t key; /* 0 while the rest is not valid */
	uint32_t unused;
	uint32_t generation;
	struct region region;
};
_Static_assert(sizeof(struct key_record) <= sizeof(struct table_record), "a table record");

struct key {
	uint32_t value;
	struct region region;
};

/* A use of a key. */
struct key_use {
	uint32_t key;
	uint32_t pd;
	uint32_t access; /* the one flag that it needs, or 0 to read locally */
	uint64_t iova;
	uint64_t length;
};

/* Gives @key its value, and makes it usable. */
int key_issue(struct engine *engine, struct key *key);
/* On return, no byte of the region is read or written by that key. */
void key_withdraw(struct engine *engine, struct key *key);
/* Says why key_resolve() refused. */
void key_explain(const struct engine *engine, const struct key_use *use, char *text, size_t size);

static inline uint32_t key_index(uint32_t key)
{
	return (key >> 8) % TABLE_KEY_SIZE;
}

static inline bool region_contains(const struct region *region, uint64_t iova, uint64_t length)
{
	return length <= region->length && iova - region->iova <= region->length - length;
}

static inline bool region_allows(const struct region *region, const struct key_use *use)
{
	return region->pd == use->pd && (region->access & use->access) == use->access &&
	       region_contains(region, use->iova, use->length);
}

static inline uint64_t region_address(const struct region *region, uint64_t iova)
{
	return region->address + (iova - region->iova);
}

static inline bool key_resolve(const struct engine *engine, const struct key_use *use, void **start)
{
	const struct key *key = sparse_get(&engine->regions, key_index(use->key));

	if (unlikely(!key || key->value != use->key || !region_allows(&key->region, use)))
		return false;
	*start = u64_to_ptr(region_address(&key->region, use->iova));
	return true;
}

#endif
