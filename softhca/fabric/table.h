/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Numbers that are unique across a fabric. Each has an owner, and a record that others can read. */
#ifndef SOFTHCA_FABRIC_TABLE_H
#define SOFTHCA_FABRIC_TABLE_H

#include "softhca/fabric/fabric.h"

/* The first entries are never handed out, which keeps clear of QPs 0 and 1 and of key 0x100. */
#define TABLE_RESERVED 64

static const struct table_shape {
	uint32_t first;
	uint32_t size;
	const char *name;
} table_shapes[TABLE_KINDS] = {
	[TABLE_QP] = { 0, TABLE_QP_SIZE, "QPs" },
	[TABLE_KEY] = { TABLE_KEY_FIRST, TABLE_KEY_SIZE, "memory regions" },
	[TABLE_PD] = { TABLE_PD_FIRST, TABLE_PD_SIZE, "PDs" },
	[TABLE_SRQ] = { TABLE_SRQ_FIRST, TABLE_SRQ_SIZE, "SRQs" },
	[TABLE_BINDING] = { TABLE_BINDING_FIRST, TABLE_BINDING_SIZE, "bound ids" },
	[TABLE_GROUP] = { TABLE_GROUP_FIRST, TABLE_GROUP_SIZE, "multicast attachments" },
};

/* The record is as its last owner left it. */
int table_claim(struct fabric *fabric, enum table_kind kind, uint32_t *index);
void table_free(struct fabric *fabric, enum table_kind kind, uint32_t index);
void table_free_all(struct fabric *fabric, unsigned int slot);

static inline uint32_t table_ready(const struct fabric *fabric, enum table_kind kind)
{
	/* Pairs with fabric_raise(): these entries have their pages. */
	uint32_t ready = atomic_load_explicit(&fabric->shared->header.entries_ready[kind],
					      memory_order_acquire);

	return min(ready, table_shapes[kind].size);
}

/* The slot that owns entry @index, which may be any number, or -1. */
static inline int table_owner(const struct fabric *fabric, enum table_kind kind, uint32_t index)
{
	unsigned int owner;

	if (index >= table_ready(fabric, kind))
		return -1;
	owner = atomic_load(&fabric->shared->owners[table_shapes[kind].first + index]);
	return owner <= fabric_member_slots(fabric) ? (int)owner - 1 : -1;
}

/* Only for an entry that has, or has had, an owner. */
static inline void *table_record(const struct fabric *fabric, enum table_kind kind, uint32_t index)
{
	return &fabric->shared->records[table_shapes[kind].first + index];
}

#endif
