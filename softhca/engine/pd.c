/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Protection domains. A shared one can outlive its creator, and so its entry in the table. The
 * entry's next owner then takes another of the numbers that go with it.
 */
#include "softhca/engine/pd.h"

#include "softhca/fabric/common.h"
#include "softhca/fabric/table.h"

/* A PD number has 24 bits. */
#define NUMBERS_PER_ENTRY ((1U << 24) / TABLE_PD_SIZE)

static uint32_t entry_of(uint32_t number)
{
	return number % TABLE_PD_SIZE;
}

/* Gives 0 if shared domains have all of the entry's numbers. */
static uint32_t free_number(const struct fabric *fabric, uint32_t entry)
{
	struct pd_record *record = table_record(fabric, TABLE_PD, entry);
	bool taken[NUMBERS_PER_ENTRY] = { false }, any = false;

	if (!atomic_load(&record->was_shared))
		return entry;
	for (uint32_t index = 0; index < commons_ready(fabric); index++) {
		uint32_t id = common_at(fabric, index, COMMON_SHARED_PD);
		uint32_t number =
			id ? ((struct shared_pd_record *)common_record(fabric, id))->pd : 0;

		if (entry_of(number) == entry)
			taken[number / TABLE_PD_SIZE % NUMBERS_PER_ENTRY] = any = true;
	}
	atomic_store(&record->was_shared, any);
	for (uint32_t i = 0; i < NUMBERS_PER_ENTRY; i++)
		if (!taken[i])
			return i * TABLE_PD_SIZE + entry;
	return 0;
}

int pd_init(struct engine *engine, struct pd *pd)
{
	uint32_t entry;
	int err = table_claim(engine->fabric, TABLE_PD, &entry);

	if (err)
		return err;
	*pd = (struct pd){ .number = free_number(engine->fabric, entry), .is_creator = true };
	if (pd->number)
		return 0;
	/* Holding this entry meanwhile makes the table give another. */
	err = pd_init(engine, pd);
	table_free(engine->fabric, TABLE_PD, entry);
	return err;
}

int pd_offer(struct engine *engine, struct pd *pd, unsigned int device, uint64_t share_key)
{
	struct fabric *fabric = engine->fabric;
	struct pd_record *record = table_record(fabric, TABLE_PD, entry_of(pd->number));
	uint32_t id;
	int err;

	if (pd->shared)
		return refuse(EINVAL, "the PD is shared already, as handle %#x", pd->shared);
	err = common_create(fabric, &id);
	if (err)
		return err;
	atomic_store(&record->was_shared, 1);
	*(struct shared_pd_record *)common_record(fabric, id) =
		(struct shared_pd_record){ share_key, pd->number, port_id(&fabric->ports, device) };
	common_publish(fabric, id, COMMON_SHARED_PD);
	pd->shared = id;
	return 0;
}

static int check_offer(const struct fabric *fabric, unsigned int device, uint32_t handle,
		       uint64_t share_key)
{
	const struct shared_pd_record *offer = common_record(fabric, handle);

	if (offer->share_key != share_key)
		return refuse(EINVAL, "share_key is not the one that handle %#x was shared with",
			      handle);
	if (offer->port != port_id(&fabric->ports, device))
		return refuse(EINVAL, "handle %#x is a PD of another device, mlx4_%u", handle,
			      device_of_port(offer->port));
	return 0;
}

int pd_join(struct engine *engine, struct pd *pd, unsigned int device, uint32_t handle,
	    uint64_t share_key)
{
	struct fabric *fabric = engine->fabric;
	int err = common_hold(fabric, handle, COMMON_SHARED_PD);

	if (err == -ENOENT)
		return refuse(EINVAL,
			      "handle %#x names no shared PD: it was never shared, or has ended",
			      handle);
	if (err)
		return err;
	err = check_offer(fabric, device, handle, share_key);
	if (err) {
		common_release(fabric, handle);
		return err;
	}
	*pd = (struct pd){ .number = ((struct shared_pd_record *)common_record(fabric, handle))->pd,
			   .shared = handle };
	return 0;
}

void pd_destroy(struct engine *engine, struct pd *pd)
{
	if (pd->shared)
		common_release(engine->fabric, pd->shared);
	if (pd->is_creator)
		table_free(engine->fabric, TABLE_PD, entry_of(pd->number));
}
