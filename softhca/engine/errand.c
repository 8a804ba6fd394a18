/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Posting, running and collecting errands. */
#include "softhca/engine/errand.h"

#include "softhca/engine/assist.h"
#include "softhca/fabric/storage.h"
#include "softhca/fabric/update.h"

enum errand_state {
	ERRAND_NONE,
	ERRAND_POSTED,
	ERRAND_BEGUN,
	ERRAND_CALLED_OFF, /* and still running */
	ERRAND_DONE,
	ERRAND_FAILED,
};

static void post(struct peer *peer, enum operation operation, const struct key_use *use, bool ring)
{
	const struct link *link = &peer->link;
	struct errand *errand = &link->out->errand;

	errand->operation = operation;
	errand->key = use->key;
	errand->pd = use->pd;
	errand->access = use->access;
	errand->qpn = use->qpn;
	errand->iova = use->iova;
	errand->length = use->length;
	/* Pairs with errand_run(). */
	atomic_store(&errand->state, ERRAND_POSTED);
	peer->has_errand = true;
	peer->errand_length = use->length;
	bell_post_news(link->peer, link->fabric->slot);
	if (ring)
		bell_ring(link->peer);
}

bool errand_post(struct peer *peer, enum operation operation, const struct key_use *use,
		 const void *given)
{
	struct link *link = &peer->link;

	if (storage_reserve(link->fabric->fd, link_offset_of(link, link->out->errand_bytes),
			    max(use->length, sizeof(struct update_operands))))
		return false;
	if (operation != OP_READ)
		memcpy(link->out->errand_bytes, given,
		       is_atomic(operation) ? sizeof(struct update_operands) : use->length);
	post(peer, operation, use, true);
	return true;
}

void errand_post_assist(struct peer *peer, const struct key_use *use, uint64_t gate,
			uint64_t address, bool ring)
{
	peer->link.out->errand.gate = gate;
	peer->link.out->errand.address = address;
	post(peer, OP_ASSIST, use, ring);
}

enum copy_result errand_collect(struct peer *peer, void *fetched)
{
	uint32_t state = atomic_load(&peer->link.out->errand.state);

	if (state == ERRAND_POSTED || state == ERRAND_BEGUN || state == ERRAND_CALLED_OFF)
		return COPY_LATER;
	if (fetched)
		memcpy(fetched, peer->link.out->errand_bytes, peer->errand_length);
	peer->has_errand = false;
	return state == ERRAND_DONE ? COPY_DONE : COPY_FAULT;
}

void errand_cancel(struct peer *peer)
{
	uint32_t posted = ERRAND_POSTED;

	if (atomic_compare_exchange_strong(&peer->link.out->errand.state, &posted, ERRAND_NONE))
		peer->has_errand = false;
}

void errand_call_off(struct peer *peer)
{
	uint32_t begun = ERRAND_BEGUN;

	/* Pairs with the look inside the helper's window. */
	if (!atomic_compare_exchange_strong(&peer->link.out->errand.state, &begun,
					    ERRAND_CALLED_OFF))
		errand_collect(peer, NULL);
}

bool errand_is_wanted(const struct peer *peer)
{
	return atomic_load(&peer->link.in->errand.state) == ERRAND_BEGUN;
}

static bool carry_out(struct peer *peer, enum operation operation,
		      const volatile struct errand *errand)
{
	const struct key_use use = { errand->key, errand->pd,	errand->access,
				     errand->qpn, errand->iova, errand->length };
	unsigned char *bytes = peer->link.in->errand_bytes;
	struct spans spans;
	void *start;

	if (operation == OP_ASSIST)
		return assist_give(peer, &use, errand->gate, errand->address);
	if (use.length > LINK_MAX_PAYLOAD || !key_resolve(peer->engine, &use, &start))
		return false;
	if (is_atomic(operation))
		return use.length == sizeof(uint64_t) &&
		       update_word(&peer->link, bytes, start, operation == OP_COMPARE_SWAP);
	spans_clear(&spans);
	spans_add(&spans, start, use.length);
	return operation == OP_READ ? spans_gather(&spans, &peer->link, bytes, use.length, true) :
				      spans_scatter(&spans, &peer->link, bytes, use.length, true);
}

void errand_run(struct peer *peer)
{
	struct errand *errand = &peer->link.in->errand;
	uint32_t state = ERRAND_POSTED;
	enum operation operation;

	if (!atomic_compare_exchange_strong(&errand->state, &state, ERRAND_BEGUN))
		return;
	operation = errand->operation;
	/* Pairs with errand_collect(). */
	state = atomic_exchange(&errand->state,
				carry_out(peer, operation, errand) ? ERRAND_DONE : ERRAND_FAILED);
	/* Whoever asked for help is watching, unless it has given up. */
	if (operation != OP_ASSIST || state == ERRAND_CALLED_OFF)
		bell_summon(peer->link.peer, peer->link.fabric->slot);
}
