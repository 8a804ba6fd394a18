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

/* Any of the QP's groups if @gid is NULL. */
static bool find_own(const struct qp *qp, const union ibv_gid *gid, uint16_t lid, uint32_t *entry)
{
	const struct fabric *fabric = qp->engine->fabric;

	for (*entry = 0; qp->groups && *entry < table_ready(fabric, TABLE_GROUP); ++*entry) {
		const struct group_record *record = table_record(fabric, TABLE_GROUP, *entry);

		if (table_owner(fabric, TABLE_GROUP, *entry) == (int)fabric->slot &&
		    atomic_load(&record->qpn) == qp->number && (!gid || is_group(record, gid, lid)))
			return true;
	}
	return false;
}

int group_attach(struct qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	struct group_record *record;
	uint32_t entry;
	int err;

	if (find_own(qp, gid, lid, &entry))
		return 0;
	err = table_claim(qp->engine->fabric, TABLE_GROUP, &entry);
	if (err)
		return err;
	record = table_record(qp->engine->fabric, TABLE_GROUP, entry);
	record->lid = lid;
	record->port = qp->port;
	record->gid = *gid;
	/* Pairs with group_next_member(). */
	atomic_store(&record->qpn, qp->number);
	qp->groups++;
	return 0;
}

static void remove_entry(struct qp *qp, uint32_t entry)
{
	struct group_record *record = table_record(qp->engine->fabric, TABLE_GROUP, entry);

	atomic_store(&record->qpn, 0);
	table_free(qp->engine->fabric, TABLE_GROUP, entry);
	qp->groups--;
}

int group_detach(struct qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	uint32_t entry;

	if (!find_own(qp, gid, lid, &entry))
		return refuse(EINVAL, "QP %#x is not attached to that GID with LID %#x", qp->number,
			      lid);
	remove_entry(qp, entry);
	return 0;
}

void group_detach_all(struct qp *qp)
{
	uint32_t entry;

	while (find_own(qp, NULL, 0, &entry))
		remove_entry(qp, entry);
}
