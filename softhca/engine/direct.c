/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Direct copies: the responder's checks, made on the records that it publishes. */
#include "softhca/engine/direct.h"

#include "softhca/engine/assist.h"
#include "softhca/fabric/table.h"
#include "softhca/fabric/update.h"
#include "softhca/fabric/window.h"

/* What was seen of the other side, before the window opened. */
struct permit {
	struct qp_record *qp; /* NULL if the use is not a QP's */
	uint64_t gate;
	struct key_use use;
	uint64_t address;
	bool writes;
};

static void *record_of(const struct link *link, enum table_kind kind, uint32_t index)
{
	if (table_owner(link->fabric, kind, index) != (int)link->slot)
		return NULL;
	return table_record(link->fabric, kind, index);
}

static bool is_connected(const struct qp *qp, const struct connection *other)
{
	return other->qpn == qp->attr.dest_qp_num && other->peer_qpn == qp->number &&
	       other->transport == qp->type && other->mtu == qp->attr.path_mtu &&
	       other->port == qp->path.port && other->peer_port == qp->port;
}

static bool check_qp(const struct qp *qp, struct permit *permit)
{
	permit->qp = record_of(&qp->sq.peer->link, TABLE_QP, qp_index(qp->attr.dest_qp_num));
	if (!permit->qp)
		return false;
	permit->gate = atomic_load(&permit->qp->gate);
	permit->use.pd = permit->qp->connection.pd;
	return permit->gate & GATE_ACCESS(permit->use.access) &&
	       (permit->gate & PSN_MASK) == qp->sq.next.psn &&
	       is_connected(qp, &permit->qp->connection);
}

static bool check_key(const struct link *link, struct permit *permit)
{
	const struct key_record *record = record_of(link, TABLE_KEY, key_index(permit->use.key));
	struct region region;

	if (!record || atomic_load(&record->key) != permit->use.key)
		return false;
	region = record->region;
	permit->address = region_address(&region, permit->use.iova);
	return region_allows(&region, &permit->use);
}

/*
 * The second look, after which a withdrawal sees our window. The region is read again, since a key
 * keeps its value when it is registered anew or invalidated.
 */
static bool still_holds(const struct link *link, const struct permit *permit)
{
	struct permit again = *permit;

	if (permit->writes && update_may_touch(link->peer, permit->address, permit->use.length))
		return false;
	return (!permit->qp || atomic_load(&permit->qp->gate) == permit->gate) &&
	       check_key(link, &again) && again.address == permit->address &&
	       member_shows_life(link->peer) &&
	       atomic_load(&link->peer->incarnation) == link->incarnation;
}

static bool copy(struct peer *peer, const struct permit *permit, uint32_t offset,
		 const struct iovec *local, int count, uint32_t length)
{
	const struct link *link = &peer->link;
	ssize_t moved = 0;

	window_open(link->fabric, permit->address + offset, length, permit->use.key,
		    permit->qp ? permit->use.qpn : WINDOW_NONE);
	if (still_holds(link, permit))
		moved = permit->writes ? window_write(link, local, count) :
					 window_read(link, local, count);
	window_close(link->fabric);
	if (unlikely(moved == -EPERM || moved == -ENOSYS))
		peer->direct = DIRECT_REFUSED;
	return moved == length;
}

static bool copy_part(struct peer *peer, const struct permit *permit, char *local, uint32_t from,
		      uint32_t to)
{
	return from == to ||
	       copy(peer, permit, from, &(struct iovec){ local + from, to - from }, 1, to - from);
}

/* The target does the first @helped bytes. A write's last word waits for both parts. */
static bool copy_together(struct peer *peer, const struct permit *permit, char *local,
			  uint32_t helped, uint32_t length)
{
	uint32_t body = length - (permit->writes ? last_word_size(permit->address + length) : 0);
	bool copied = copy_part(peer, permit, local, helped, body);

	if (!assist_await(peer))
		copied = copied && copy_part(peer, permit, local, 0, helped);
	return copied && copy_part(peer, permit, local, body, length);
}

static bool copy_spans(struct peer *peer, const struct permit *permit, struct spans *local,
		       uint32_t length)
{
	struct key_use use = permit->use;
	uint32_t helped = 0;

	use.length = length;
	if (local->count == 1)
		helped = assist_ask(peer, &use, permit->gate, local->span[0].iov_base);
	if (helped)
		return copy_together(peer, permit, local->span[0].iov_base, helped, length);
	if (permit->writes)
		spans_split_last_word(local, permit->address + length);
	return copy(peer, permit, 0, local->span, local->count, length);
}

bool direct_is_allowed(struct peer *peer)
{
	if (unlikely(peer->direct == DIRECT_UNTRIED))
		peer->direct = window_probe(&peer->link) ? DIRECT_ALLOWED : DIRECT_REFUSED;
	return peer->direct == DIRECT_ALLOWED;
}

NOINLINE bool direct_copy(struct qp *qp, const struct request *request, uint32_t length)
{
	const struct position *next = &qp->sq.next;
	struct peer *peer = qp->sq.peer;
	struct permit permit = {
		.use.key = be32toh(request->remote->rkey),
		.use.access = request->operation == OP_WRITE ? IBV_ACCESS_REMOTE_WRITE :
							       IBV_ACCESS_REMOTE_READ,
		.use.qpn = qp->attr.dest_qp_num,
		.use.iova = be64toh(request->remote->address) + next->offset,
		/* All the rest, so that a request that ends out of bounds changes no byte. */
		.use.length = request->length - next->offset,
		.writes = request->operation == OP_WRITE,
	};
	struct spans local;

	if (!direct_is_allowed(peer) || !check_qp(qp, &permit) || !check_key(&peer->link, &permit))
		return false;
	/* A copy, since the request may yet have to go in a cell. */
	spans_clear(&local);
	local.count = request->data.count;
	memcpy(local.span, request->data.span, local.count * sizeof(local.span[0]));
	spans_cut(&local, next->offset, length);
	if (!copy_spans(peer, &permit, &local, length))
		return false;
	gate_advance(permit.qp, permit.gate, psn_after(next->psn, length, qp->mtu));
	return true;
}

bool direct_use_key(struct peer *owner, const struct key_use *use, void *bytes, bool writes)
{
	struct permit permit = { .use = *use, .writes = writes };

	return direct_is_allowed(owner) && check_key(&owner->link, &permit) &&
	       copy(owner, &permit, 0, &(struct iovec){ bytes, use->length }, 1, use->length);
}
