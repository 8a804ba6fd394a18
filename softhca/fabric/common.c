/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Commons. A holder sets its bit and then raises the state; whoever ends a common reads the state,
 * finds no living holder, and swaps that same state away. So one of the two fails, and none waits.
 */
#include "softhca/fabric/common.h"

#include <stdlib.h>

#include "softhca/fabric/bell.h"
#include "softhca/fabric/storage.h"
#include "util/reason.h"

#define FIRST_GROWTH 8

static struct common *common_of(const struct fabric *fabric, uint32_t index)
{
	return &fabric->shared->commons[index];
}

static uint64_t make_state(uint32_t id, enum common_kind kind)
{
	return (uint64_t)id << COMMON_ID_SHIFT | kind;
}

static uint32_t id_of(uint64_t state)
{
	return state >> COMMON_ID_SHIFT;
}

static enum common_kind kind_of(uint64_t state)
{
	return state & COMMON_KIND_MASK;
}

static bool has_living_holder(const struct fabric *fabric, const struct common *common)
{
	member_set_for_each(slot, &common->holders)
	{
		if (slot < fabric_member_slots(fabric) && fabric_member_alive(fabric, slot))
			return true;
	}
	return false;
}

static void end_if_unheld(struct fabric *fabric, uint32_t index)
{
	struct common *common = common_of(fabric, index);
	uint64_t state = atomic_load(&common->state);

	if (kind_of(state) == COMMON_FREE || has_living_holder(fabric, common))
		return;
	atomic_compare_exchange_strong(&common->state, &state,
				       make_state(id_of(state), COMMON_FREE));
	fabric->free_common_hint = min(fabric->free_common_hint, index);
}

static int add_hold(struct fabric *fabric, uint32_t index)
{
	if (!fabric->common_holds)
		fabric->common_holds = calloc(FABRIC_COMMONS, sizeof(*fabric->common_holds));
	if (!fabric->common_holds)
		return refuse(ENOMEM, "no memory to count shared objects");
	if (!fabric->common_holds[index]++)
		member_set_add(&common_of(fabric, index)->holders, fabric->slot);
	return 0;
}

void common_release(struct fabric *fabric, uint32_t id)
{
	uint32_t index = common_index(id);

	if (--fabric->common_holds[index])
		return;
	member_set_remove(&common_of(fabric, index)->holders, fabric->slot);
	end_if_unheld(fabric, index);
}

void commons_release_all(struct fabric *fabric, unsigned int slot)
{
	for (uint32_t index = 0; index < commons_ready(fabric); index++) {
		if (member_set_has(&common_of(fabric, index)->holders, slot))
			member_set_remove(&common_of(fabric, index)->holders, slot);
		/* All of them, since a member can die between letting go and ending. */
		end_if_unheld(fabric, index);
	}
}

uint32_t common_at(const struct fabric *fabric, uint32_t index, enum common_kind kind)
{
	uint64_t state;

	if (index >= commons_ready(fabric))
		return 0;
	state = atomic_load(&common_of(fabric, index)->state);
	if (kind_of(state) != kind || common_index(id_of(state)) != index)
		return 0;
	return has_living_holder(fabric, common_of(fabric, index)) ? id_of(state) : 0;
}

static uint64_t after_join(uint64_t state)
{
	return make_state(id_of(state), COMMON_FREE) | (uint32_t)(state + COMMON_JOIN);
}

int common_hold(struct fabric *fabric, uint32_t id, enum common_kind kind)
{
	struct common *common = common_of(fabric, common_index(id));
	uint64_t state;
	int err = common_lives(fabric, id, kind) ? add_hold(fabric, common_index(id)) : -ENOENT;

	if (err)
		return err;
	state = atomic_load(&common->state);
	while (id_of(state) == id && kind_of(state) == kind)
		if (atomic_compare_exchange_weak(&common->state, &state, after_join(state)))
			return 0;
	common_release(fabric, id);
	return -ENOENT;
}

/* Gives -EBUSY, with no reason, if it is in use. */
static int claim(struct fabric *fabric, uint32_t index, uint32_t *id)
{
	struct common *common = common_of(fabric, index);
	uint64_t state = atomic_load(&common->state);
	int err = kind_of(state) == COMMON_FREE ? add_hold(fabric, index) : -EBUSY;
	uint16_t generation = id_of(state) / FABRIC_COMMONS + 1;

	if (err)
		return err;
	*id = max(generation, 1U) * FABRIC_COMMONS + index;
	if (atomic_compare_exchange_strong(&common->state, &state,
					   make_state(*id, COMMON_UNFINISHED)))
		return 0;
	common_release(fabric, *id);
	return -EBUSY;
}

static int grow(struct fabric *fabric, uint32_t ready)
{
	uint32_t more = min(max(ready / 4, FIRST_GROWTH), FABRIC_COMMONS - ready);
	int err;

	if (!more)
		return refuse(
			ENOMEM,
			"the fabric has %u shared PDs, XRC domains and XRC receive QPs, which is all that it allows",
			FABRIC_COMMONS);
	err = fabric_reserve(fabric, common_of(fabric, ready), more * sizeof(struct common));
	if (!err)
		fabric_raise(&fabric->shared->header.commons_ready, ready + more);
	return err;
}

int common_create(struct fabric *fabric, uint32_t *id)
{
	int err = 0;

	while (!err) {
		uint32_t ready = commons_ready(fabric);

		for (uint32_t tried = 0; tried < ready; tried++) {
			uint32_t index = (fabric->free_common_hint + tried) % ready;

			err = claim(fabric, index, id);
			if (err == -EBUSY)
				continue;
			fabric->free_common_hint = index + 1;
			return err;
		}
		fabric->free_common_hint = ready;
		err = grow(fabric, ready);
	}
	return err;
}

void common_publish(struct fabric *fabric, uint32_t id, enum common_kind kind)
{
	/* Pairs with common_at(). */
	atomic_store(&common_of(fabric, common_index(id))->state, make_state(id, kind));
}

void common_alert_holders(struct fabric *fabric, uint32_t id)
{
	member_set_for_each(slot, &common_of(fabric, common_index(id))->holders)
	{
		if (slot >= fabric_member_slots(fabric))
			break;
		atomic_store(&fabric_member(fabric, slot)->alerted, 1);
		bell_summon(fabric_member(fabric, slot), fabric->slot);
	}
}
