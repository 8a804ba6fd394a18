/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Multicast groups, as entries of a table that each sender searches. */
#include "softhca/engine/group.h"

#include "softhca/fabric/table.h"

/* Ethernet has no LIDs. */
static bool is_group(const struct group_record *record, const void *gid, uint16_t lid)
{
	return !memcmp(&record->gid, gid, sizeof(record->gid)) &&
	       (record->lid == lid || port_is_ethernet(record->port));
}

uint32_t group_next_member(const struct qp *from, const void *gid, uint16_t lid, uint32_t *entry,
			   uint8_t *port)
{
	const struct fabric *fabric = from->engine->fabric;

	for (; *entry < table_ready(fabric, TABLE_GROUP); ++*entry) {
		const struct group_record *record = table_record(fabric, TABLE_GROUP, *entry);
		uint32_t qpn = atomic_load(&record->qpn);

		*port = record->port % (2 * MAX_DEVICES);
		/* The second look tells that the record did not change hands meanwhile. */
		if (qpn && is_group(record, gid, lid) &&
		    port_is_ethernet(*port) == port_is_ethernet(from->port) &&
		    atomic_load(&record->qpn) == qpn)
			return qpn & QPN_MASK;
	}
	return 0;
}

static struct group_record *record_of(const struct qp *qp, uint32_t index)
{
	return table_record(qp->engine->fabric, TABLE_GROUP, qp->group_entries[index]);
}

/* Gives qp->groups if it is not attached. */
static uint32_t find_own(const struct qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	uint32_t index = 0;

	while (index < qp->groups && !is_group(record_of(qp, index), gid, lid))
		index++;
	return index;
}

int group_attach(struct qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	struct group_record *record;
	uint32_t *entries;
	int err;

	if (find_own(qp, gid, lid) < qp->groups)
		return 0;
	entries = reallocarray(qp->group_entries, qp->groups + 1, sizeof(*entries));
	if (!entries)
		return refuse(ENOMEM, "no memory for another multicast attachment");
	qp->group_entries = entries;
	err = table_claim(qp->engine->fabric, TABLE_GROUP, &entries[qp->groups]);
	if (err)
		return err;
	record = record_of(qp, qp->groups++);
	record->lid = lid;
	record->port = qp->port;
	record->gid = *gid;
	/* Pairs with group_next_member(). */
	atomic_store(&record->qpn, qp->number);
	return 0;
}

static void remove_own(struct qp *qp, uint32_t index)
{
	atomic_store(&record_of(qp, index)->qpn, 0);
	table_free(qp->engine->fabric, TABLE_GROUP, qp->group_entries[index]);
	qp->group_entries[index] = qp->group_entries[--qp->groups];
}

int group_detach(struct qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	uint32_t index = find_own(qp, gid, lid);

	if (index == qp->groups)
		return refuse(EINVAL, "QP %#x is not attached to that GID with LID %#x", qp->number,
			      lid);
	remove_own(qp, index);
	return 0;
}

void group_detach_all(struct qp *qp)
{
	while (qp->groups)
		remove_own(qp, 0);
	free(qp->group_entries);
}
