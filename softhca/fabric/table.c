/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Numbers that are unique across a fabric. One compare-and-swap claims one, so there is no lock. */
#include "softhca/fabric/table.h"

#include "softhca/fabric/storage.h"
#include "util/reason.h"

#define FIRST_GROWTH 128

static _Atomic uint16_t *owners_of(const struct fabric *fabric, enum table_kind kind)
{
	return &fabric->shared->owners[table_shapes[kind].first];
}

static bool claim_between(struct fabric *fabric, enum table_kind kind, uint32_t from, uint32_t to,
			  uint32_t *index)
{
	_Atomic uint16_t *owners = owners_of(fabric, kind);

	for (uint32_t i = max(from, TABLE_RESERVED); i < to; i++) {
		uint16_t nobody = 0;

		/* The load only saves a locked instruction on the entries that are in use. */
		if (atomic_load_explicit(&owners[i], memory_order_relaxed) ||
		    !atomic_compare_exchange_strong(&owners[i], &nobody, fabric->slot + 1))
			continue;
		fabric->free_hint[kind] = i + 1;
		*index = i;
		return true;
	}
	return false;
}

/* By a quarter, so that the search for a free entry takes constant time on average. */
static int grow(struct fabric *fabric, enum table_kind kind, uint32_t ready)
{
	const struct table_shape *shape = &table_shapes[kind];
	uint32_t more = min(max(ready / 4, FIRST_GROWTH), shape->size - ready);
	int err;

	if (!more)
		return refuse(ENOMEM, "the fabric has %u %s, which is all that it allows",
			      shape->size - TABLE_RESERVED, shape->name);
	err = fabric_reserve(fabric, owners_of(fabric, kind) + ready, more * sizeof(uint16_t));
	if (!err)
		err = fabric_reserve(fabric, table_record(fabric, kind, ready),
				     more * sizeof(struct table_record));
	if (!err && kind == TABLE_BINDING)
		err = fabric_reserve(fabric, &fabric->shared->port_bytes[ready], more);
	if (!err)
		fabric_raise(&fabric->shared->header.entries_ready[kind], ready + more);
	return err;
}

int table_claim(struct fabric *fabric, enum table_kind kind, uint32_t *index)
{
	for (;;) {
		uint32_t ready = table_ready(fabric, kind);
		uint32_t hint = min(fabric->free_hint[kind], ready);
		int err;

		if (claim_between(fabric, kind, hint, ready, index) ||
		    claim_between(fabric, kind, 0, hint, index))
			return 0;
		err = grow(fabric, kind, ready);
		if (err)
			return err;
	}
}

void table_free(struct fabric *fabric, enum table_kind kind, uint32_t index)
{
	atomic_store(&owners_of(fabric, kind)[index], 0);
	fabric->free_hint[kind] = min(fabric->free_hint[kind], index);
}

void table_free_all(struct fabric *fabric, unsigned int slot)
{
	for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
		uint32_t ready = table_ready(fabric, kind);

		for (uint32_t i = 0; i < ready; i++) {
			if (atomic_load(&owners_of(fabric, kind)[i]) != slot + 1)
				continue;
			/* Or the next owner would briefly vouch for the dead one's record. */
			atomic_store((_Atomic uint64_t *)table_record(fabric, kind, i), 0);
			table_free(fabric, kind, i);
		}
	}
}
