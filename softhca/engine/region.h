/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The keys of memory regions and windows, and the checks that every use of one goes through. */
#ifndef SOFTHCA_ENGINE_REGION_H
#define SOFTHCA_ENGINE_REGION_H

#include "softhca/engine/engine.h"
#include "softhca/engine/spans.h"
#include "softhca/fabric/records.h"

enum key_kind {
	KEY_REGION,
	KEY_WINDOW_1 = IBV_MW_TYPE_1,
	KEY_WINDOW_2 = IBV_MW_TYPE_2,
};

struct key {
	uint32_t value;
	struct region region; /* of a new window, only the PD is set */
	enum key_kind kind;
	struct key *bound_to; /* for a window */
	uint32_t windows;     /* bound to a region, which must not change or go while it has any */
};

/* A use of a key. */
struct key_use {
	uint32_t key;
	uint32_t pd;
	uint32_t access; /* the one flag that it needs */
	uint32_t qpn;	 /* for a remote use, the QP that it came to */
	uint64_t iova;
	uint64_t length;
};

/* With its kind and region set. Gives @key its value, and makes it usable. */
int key_issue(struct engine *engine, struct key *key);
/* On return, no byte of the region is read or written by that key. A window is unbound. */
void key_withdraw(struct engine *engine, struct key *key);
/* The same for the old region, after which the key has @value and stands for @region. */
void key_change(struct engine *engine, struct key *key, uint32_t value,
		const struct region *region);
/* The same, after which the window stands for no memory. */
void key_unbind(struct engine *engine, struct key *window, uint32_t value);
/* The slot of the other process whose key allows @use, or -1. Only a shared PD has such keys. */
COLD int key_foreign_owner(const struct engine *engine, const struct key_use *use);
/* Says why a use was refused. */
void key_explain(const struct engine *engine, const struct key_use *use, char *text, size_t size);

static inline uint32_t key_index(uint32_t key)
{
	return (key >> 8) % TABLE_KEY_SIZE;
}

static inline bool region_contains(const struct region *region, uint64_t iova, uint64_t length)
{
	return length <= region->length && iova - region->iova <= region->length - length;
}

/* Left to itself, gcc shares one copy with the cold callers, and takes all callers for cold. */
static ALWAYS_INLINE bool region_allows(const struct region *region, const struct key_use *use)
{
	return region->pd == use->pd && region->access & use->access &&
	       (!region->qpn || region->qpn == use->qpn) &&
	       region_contains(region, use->iova, use->length);
}

static inline uint64_t region_address(const struct region *region, uint64_t iova)
{
	return region->address + (iova - region->iova);
}

/* One of this process's keys, or NULL. */
static inline struct key *key_find(const struct engine *engine, uint32_t value)
{
	struct key *key = sparse_get(&engine->regions, key_index(value));

	return likely(key && key->value == value) ? key : NULL;
}

static inline bool key_resolve(const struct engine *engine, const struct key_use *use, void **start)
{
	const struct key *key = key_find(engine, use->key);

	if (unlikely(!key || !region_allows(&key->region, use)))
		return false;
	*start = u64_to_ptr(region_address(&key->region, use->iova));
	return true;
}

/* Adds the bytes of @use to @spans, in whichever process they are. */
static inline bool key_add_span(const struct engine *engine, const struct key_use *use,
				struct spans *spans)
{
	void *start;

	if (likely(key_resolve(engine, use, &start)))
		spans_add(spans, start, use->length);
	else if (key_foreign_owner(engine, use) >= 0)
		spans_add_foreign(spans, use->key, use->iova, use->length);
	else
		return false;
	return true;
}

#endif
