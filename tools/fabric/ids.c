/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads the connection manager's ids that have a port. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>

#include "softhca/fabric/binding.h"
#include "tools/fabric/snapshot.h"
#include "tools/verbena.h"

static const char *space_name(unsigned int space)
{
	switch (space) {
	case RDMA_PS_TCP:
		return "TCP";
	case RDMA_PS_UDP:
		return "UDP";
	case RDMA_PS_IB:
		return "IB";
	case RDMA_PS_IPOIB:
		return "IPOIB";
	default:
		return "unknown";
	}
}

static void add_id(struct snapshot *snapshot, const struct table_record *record,
		   struct process *owner)
{
	struct id_view *id = &snapshot->ids[snapshot->id_count];
	struct binding binding;

	memcpy(&binding, record, sizeof(binding));
	if (!binding.tag || (binding.tag & TAG_PENDING))
		return;
	*id = (struct id_view){
		.owner = owner,
		.space = space_name(binding_space(binding.tag)),
		.port = binding_port(binding.tag),
		.listens = binding.tag & TAG_LISTENING,
	};
	/* A GID is written as an IPv6 address is. */
	inet_ntop(binding.claim.host.family == AF_INET ? AF_INET : AF_INET6,
		  binding.claim.host.bytes, id->address, sizeof(id->address));
	snapshot->id_count++;
}

static int listeners_first(const void *left, const void *right)
{
	const struct id_view *a = left, *b = right;

	return b->listens - a->listens ?: a->port - b->port ?: a->owner->pid - b->owner->pid;
}

int snapshot_read_ids(struct snapshot *snapshot, const struct state *state, const uint16_t *owners)
{
	int err;

	snapshot->ids =
		allocate(state->header.entries_ready[TABLE_BINDING], sizeof(*snapshot->ids));
	err = snapshot_visit_records(snapshot, state, TABLE_BINDING, owners, add_id);
	qsort(snapshot->ids, snapshot->id_count, sizeof(*snapshot->ids), listeners_first);
	return err;
}
