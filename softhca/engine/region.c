/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Issuing and withdrawing keys, and saying what is wrong with a use of one. */
#include "softhca/engine/region.h"

#include <inttypes.h>
#include <stdio.h>

#include "softhca/fabric/table.h"
#include "softhca/fabric/window.h"

/*
 * The index is in bits 26:8, and the rest tells its uses apart, so that a stale key fails. The
 * index is mixed in so that a key does not become its neighbour's by a small slip.
 */
static uint32_t make_key(uint32_t index, uint32_t generation)
{
	return (generation >> 8) << 27 | index << 8 | ((generation + index * 167) & 0xff);
}

int key_issue(struct engine *engine, struct key *key)
{
	struct key_record *record;
	uint32_t index;
	int err = table_claim(engine->fabric, TABLE_KEY, &index);

	if (err)
		return err;
	err = sparse_set(&engine->regions, index, key);
	if (err) {
		table_free(engine->fabric, TABLE_KEY, index);
		return err;
	}
	record = table_record(engine->fabric, TABLE_KEY, index);
	key->value = make_key(index, record->generation++);
	record->region = key->region;
	/* Pairs with the first look in direct.c. */
	atomic_store_explicit(&record->key, key->value, memory_order_release);
	return 0;
}

void key_withdraw(struct engine *engine, struct key *key)
{
	uint32_t index = key_index(key->value);
	struct key_record *record = table_record(engine->fabric, TABLE_KEY, index);

	sparse_clear(&engine->regions, index);
	atomic_store(&record->key, 0);
	window_revoke(engine->fabric, key->value, WINDOW_NONE);
	table_free(engine->fabric, TABLE_KEY, index);
}

static const char *access_name(uint32_t access)
{
	switch (access) {
	case IBV_ACCESS_LOCAL_WRITE:
		return "LOCAL_WRITE";
	case IBV_ACCESS_REMOTE_WRITE:
		return "REMOTE_WRITE";
	case IBV_ACCESS_REMOTE_READ:
		return "REMOTE_READ";
	default:
		return "REMOTE_ATOMIC";
	}
}

void key_explain(const struct engine *engine, const struct key_use *use, char *text, size_t size)
{
	const struct key *key = sparse_get(&engine->regions, key_index(use->key));
	const char *kind = use->access & ~IBV_ACCESS_LOCAL_WRITE ? "rkey" : "lkey";
	int used = snprintf(text, size, "%s %#x ", kind, use->key);

	text += used;
	size -= used;
	if (!key || key->value != use->key)
		snprintf(text, size, "names no registered region");
	else if (key->region.pd != use->pd)
		snprintf(text, size, "belongs to PD %u, not to PD %u", key->region.pd, use->pd);
	else if ((key->region.access & use->access) != use->access)
		snprintf(text, size, "was registered without IBV_ACCESS_%s",
			 access_name(use->access));
	else if (use->iova < key->region.iova)
		snprintf(text, size, "is used %" PRIu64 " bytes before its region's start",
			 key->region.iova - use->iova);
	else
		snprintf(text, size, "is used %" PRIu64 " bytes past its region's end",
			 use->iova - key->region.iova + use->length - key->region.length);
}
