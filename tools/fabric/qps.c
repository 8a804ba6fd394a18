/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads a fabric's QPs, and finds each one's peer. */
#include <stdlib.h>
#include <string.h>

#include "softhca/fabric/common.h"
#include "softhca/fabric/records.h"
#include "tools/fabric/snapshot.h"
#include "tools/verbena.h"

static const char *const types[] = {
	[IBV_QPT_RC] = "RC",
	[IBV_QPT_UC] = "UC",
	[IBV_QPT_UD] = "UD",
	[IBV_QPT_XRC_SEND] = "XRC_SEND",
	[IBV_QPT_XRC_RECV] = "XRC_RECV",
};

static const char *const states[] = {
	[IBV_QPS_RESET] = "RESET", [IBV_QPS_INIT] = "INIT", [IBV_QPS_RTR] = "RTR",
	[IBV_QPS_RTS] = "RTS",	   [IBV_QPS_SQD] = "SQD",   [IBV_QPS_SQE] = "SQE",
	[IBV_QPS_ERR] = "ERR",
};

static const char *const waits[] = {
	[QP_WAITS_FOR_RECEIVE] = "receive",
	[QP_WAITS_FOR_ANSWER] = "answer",
};

static const char *name_in(const char *const *names, size_t count, unsigned int value)
{
	return value < count && names[value] ? names[value] : "unknown";
}

static void add_qp(struct snapshot *snapshot, const struct qp_record *record, struct process *owner)
{
	const struct connection *connection = &record->connection;
	unsigned int wait = record->wait;

	/* Its owner has claimed the entry, and is about to fill it in. */
	if (!connection->qpn)
		return;
	snapshot->qps[snapshot->qp_count++] = (struct qp_view){
		.number = connection->qpn,
		.peer_number = connection->peer_qpn,
		.owner = owner,
		.type = name_in(types, ARRAY_SIZE(types), connection->transport),
		.state = name_in(states, ARRAY_SIZE(states), record->state),
		.waits_for = wait ? name_in(waits, ARRAY_SIZE(waits), wait) : NULL,
		.port = connection->port,
	};
	if (owner && wait)
		owner->waiting_qps++;
}

static void add_owned(struct snapshot *snapshot, const struct table_record *record,
		      struct process *owner)
{
	struct qp_record qp;

	memcpy(&qp, record, sizeof(qp));
	add_qp(snapshot, &qp, owner);
}

static bool has_holder(const struct snapshot *snapshot, const struct common *common)
{
	member_set_for_each(slot, &common->holders)
	{
		if (slot < snapshot->slots && snapshot->processes[slot].life != ABSENT)
			return true;
	}
	return false;
}

static void add_if_target(struct snapshot *snapshot, const struct common *common)
{
	struct xrc_target_record target;

	if ((common->state & COMMON_KIND_MASK) != COMMON_XRC_TARGET ||
	    !has_holder(snapshot, common))
		return;
	memcpy(&target, common->record, sizeof(target));
	add_qp(snapshot, &target.qp, NULL);
}

static int read_common(struct snapshot *snapshot, const struct state *state)
{
	uint32_t ready = state->header.commons_ready;
	struct common batch[READ_BATCH];

	for (uint32_t first = 0; first < ready; first += READ_BATCH) {
		uint32_t count = min(ready - first, READ_BATCH);
		int err = state_read(state, batch, count * sizeof(*batch),
				     offsetof(struct fabric_shared, commons) +
					     first * sizeof(*batch));

		if (err)
			return err;
		for (uint32_t i = 0; i < count; i++)
			add_if_target(snapshot, &batch[i]);
	}
	return 0;
}

static int by_number(const void *left, const void *right)
{
	const struct qp_view *a = left, *b = right;

	return (a->number > b->number) - (a->number < b->number);
}

int snapshot_read_qps(struct snapshot *snapshot, const struct state *state, const uint16_t *owners)
{
	size_t most = (size_t)state->header.entries_ready[TABLE_QP] + state->header.commons_ready;
	int err;

	snapshot->qps = allocate(most, sizeof(*snapshot->qps));
	err = snapshot_visit_records(snapshot, state, TABLE_QP, owners, add_owned);
	if (!err)
		err = read_common(snapshot, state);
	if (err)
		return err;
	qsort(snapshot->qps, snapshot->qp_count, sizeof(*snapshot->qps), by_number);
	for (size_t i = 0; i < snapshot->qp_count; i++)
		snapshot->qps[i].peer = bsearch(
			&(struct qp_view){ .number = snapshot->qps[i].peer_number }, snapshot->qps,
			snapshot->qp_count, sizeof(*snapshot->qps), by_number);
	return 0;
}
