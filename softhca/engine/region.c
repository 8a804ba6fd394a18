/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Issuing and withdrawing keys, and saying what is wrong with a use of one. */
#include "softhca/engine/region.h"

#include <inttypes.h>
#include <stdio.h>

#include "softhca/fabric/table.h"
#include "softhca/fabric/window.h"

#define LOCAL_ACCESS (ACCESS_LOCAL_READ | IBV_ACCESS_LOCAL_WRITE)

/*
 * The index is in bits 26:8, and the rest tells its uses apart, so that a stale key fails. The
 * index is mixed in so that a key does not become its neighbour's by a small slip.
 */
static uint32_t make_key(uint32_t index, uint32_t generation)
{
	return (generation >> 8) << 27 | index << 8 | ((generation + index * 167) & 0xff);
}

static struct key_record *record_of(const struct engine *engine, uint32_t key)
{
	return table_record(engine->fabric, TABLE_KEY, key_index(key));
}

static void publish(struct engine *engine, struct key *key)
{
	struct key_record *record = record_of(engine, key->value);

	if (key->kind == KEY_REGION)
		key->region.access |= ACCESS_LOCAL_READ;
	record->region = key->region;
	/* Pairs with check_key() in direct.c, and with read_foreign(). */
	atomic_store_explicit(&record->key, key->value, memory_order_release);
}

static void retract(struct engine *engine, struct key *key)
{
	atomic_store(&record_of(engine, key->value)->key, 0);
	window_revoke(engine->fabric, key->value, WINDOW_NONE);
	if (key->bound_to)
		key->bound_to->windows--;
	key->bound_to = NULL;
}

int key_issue(struct engine *engine, struct key *key)
{
	uint32_t index;
	int err = table_claim(engine->fabric, TABLE_KEY, &index);

	if (err)
		return err;
	err = sparse_set(&engine->regions, index, key);
	if (err) {
		table_free(engine->fabric, TABLE_KEY, index);
		return err;
	}
	key->value = make_key(index, record_of(engine, index << 8)->generation++);
	publish(engine, key);
	return 0;
}

void key_change(struct engine *engine, struct key *key, uint32_t value, const struct region *region)
{
	retract(engine, key);
	key->value = value;
	key->region = *region;
	publish(engine, key);
}

void key_unbind(struct engine *engine, struct key *window, uint32_t value)
{
	key_change(engine, window, value, &(struct region){ .pd = window->region.pd });
}

/* A context that closes ends its objects by age, and a window can be older than its region. */
static void unbind_windows(struct engine *engine, struct key *region)
{
	for (uint32_t index = 0; region->windows && index < TABLE_KEY_SIZE; index++) {
		struct key *window = sparse_get(&engine->regions, index);

		if (window && window->bound_to == region)
			key_unbind(engine, window, window->value);
	}
}

void key_withdraw(struct engine *engine, struct key *key)
{
	unbind_windows(engine, key);
	sparse_clear(&engine->regions, key_index(key->value));
	retract(engine, key);
	table_free(engine->fabric, TABLE_KEY, key_index(key->value));
}

/* The copy may be torn. Whoever moves the bytes checks again. */
static int read_foreign(const struct engine *engine, uint32_t key, struct region *region)
{
	int slot = table_owner(engine->fabric, TABLE_KEY, key_index(key));

	if (slot < 0 || slot == (int)engine->fabric->slot ||
	    atomic_load(&record_of(engine, key)->key) != key ||
	    !fabric_member_alive(engine->fabric, slot))
		return -1;
	*region = record_of(engine, key)->region;
	return slot;
}

int key_foreign_owner(const struct engine *engine, const struct key_use *use)
{
	struct region region;
	int slot = read_foreign(engine, use->key, &region);

	return slot >= 0 && region_allows(&region, use) ? slot : -1;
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

static void explain_region(const struct region *region, const struct key_use *use, char *text,
			   size_t size)
{
	bool is_window = !(region->access & ACCESS_LOCAL_READ);

	if (region->pd != use->pd)
		snprintf(text, size, "belongs to PD %u, not to PD %u", region->pd, use->pd);
	else if (is_window && use->access & LOCAL_ACCESS)
		snprintf(text, size, "is a memory window's, and only good as an rkey");
	else if (is_window && !region->length)
		snprintf(text, size, "names a memory window that is not bound");
	else if (region->qpn && region->qpn != use->qpn)
		snprintf(text, size, "names a memory window that is bound to QP %#x", region->qpn);
	else if (!(region->access & use->access))
		snprintf(text, size, "was %s without IBV_ACCESS_%s",
			 is_window ? "bound" : "registered", access_name(use->access));
	else if (use->iova < region->iova)
		snprintf(text, size, "is used %" PRIu64 " bytes before its region's start",
			 region->iova - use->iova);
	else
		snprintf(text, size, "is used %" PRIu64 " bytes past its region's end",
			 use->iova - region->iova + use->length - region->length);
}

void key_explain(const struct engine *engine, const struct key_use *use, char *text, size_t size)
{
	const struct key *key = key_find(engine, use->key);
	int used = snprintf(text, size, "%s %#x ", use->access & LOCAL_ACCESS ? "lkey" : "rkey",
			    use->key);
	struct region foreign;

	if (key || read_foreign(engine, use->key, &foreign) >= 0)
		explain_region(key ? &key->region : &foreign, use, text + used, size - used);
	else
		snprintf(text + used, size - used, "names no registered region");
}
