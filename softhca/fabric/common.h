/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Commons: objects that belong to no one process, and last while any living member holds them.
 *
 * An id is an index with a generation above it, so a stale one names nothing. None is 0.
 */
#ifndef SOFTHCA_FABRIC_COMMON_H
#define SOFTHCA_FABRIC_COMMON_H

#include "softhca/fabric/fabric.h"
#include "softhca/fabric/records.h"

/* A common's state: its id, a count that every new holder raises, and its kind. */
#define COMMON_ID_SHIFT 32
#define COMMON_JOIN (UINT64_C(1) << 8)
#define COMMON_KIND_MASK 0xffU

/* Gives a common that only we hold. Fill in its record, then publish it. */
int common_create(struct fabric *fabric, uint32_t *id);
void common_publish(struct fabric *fabric, uint32_t id, enum common_kind kind);
/* Takes one more hold. Gives -ENOENT, with no reason, unless @id is a living common of @kind. */
int common_hold(struct fabric *fabric, uint32_t id, enum common_kind kind);
void common_release(struct fabric *fabric, uint32_t id);
void commons_release_all(struct fabric *fabric, unsigned int slot);

/* The id of the living common of @kind at @index, which may be any number, or 0. */
uint32_t common_at(const struct fabric *fabric, uint32_t index, enum common_kind kind);
/* Has each holder look at its commons. */
void common_alert_holders(struct fabric *fabric, uint32_t id);

static inline uint32_t commons_ready(const struct fabric *fabric)
{
	/* Pairs with fabric_raise(): these have their pages. */
	uint32_t ready =
		atomic_load_explicit(&fabric->shared->header.commons_ready, memory_order_acquire);

	return min(ready, FABRIC_COMMONS);
}

static inline uint32_t common_index(uint32_t id)
{
	return id % FABRIC_COMMONS;
}

static inline bool common_lives(const struct fabric *fabric, uint32_t id, enum common_kind kind)
{
	return id && common_at(fabric, common_index(id), kind) == id;
}

/* Without a hold, what is read there counts only if the common still lives afterwards. */
static inline void *common_record(const struct fabric *fabric, uint32_t id)
{
	return fabric->shared->commons[common_index(id)].record;
}

#endif
