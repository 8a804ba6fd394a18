/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Posting, running and collecting errands. */
#include "softhca/engine/errand.h"

#include "softhca/engine/assist.h"
#include "softhca/fabric/storage.h"
#include "softhca/fabric/update.h"
#include "softhca/fabric/window.h"
#include "util/memcheck.h"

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

	errand_cancel(peer);
	if (!peer->has_errand)
		return;
	/* Pairs with errand_is_wanted(), inside the peer's window. */
	if (atomic_compare_exchange_strong(&peer->link.out->errand.state, &begun,
					   ERRAND_CALLED_OFF))
		window_revoke_member(peer->engine->fabric, peer->link.slot);
	else
		errand_collect(peer, NULL);
}

bool errand_is_wanted(const struct link *link)
{
	return atomic_load(&link->in->errand.state) == ERRAND_BEGUN;
}

/* Through our window, so that the write can be called off while we are stopped. */
static bool write_if_wanted(const struct link *link, const void *bytes, void *start, size_t length)
{
	struct fabric *fabric = link->fabric;
	bool wanted, done, revoked;

	do {
		window_open(fabric, ptr_to_u64(start), length, WINDOW_NONE, WINDOW_NONE);
		wanted = errand_is_wanted(link);
		done = wanted && link_copy_out(link, bytes, &fabric->self->window.range, 1, length);
		revoked = window_was_revoked(fabric);
		window_close(fabric);
	} while (wanted && !done && revoked && length);
	if (done)
		memcheck_defined(start, length);
	return done;
}

/* The right that the errand claims is what the key is checked for, so it must cover the deed. */
static bool is_covered(enum operation operation, uint32_t access)
{
	if (is_atomic(operation))
		return access == IBV_ACCESS_REMOTE_ATOMIC;
	if (operation == OP_READ)
		return access == ACCESS_LOCAL_READ || access == IBV_ACCESS_REMOTE_READ;
	return operation == OP_WRITE &&
	       (access == IBV_ACCESS_LOCAL_WRITE || access == IBV_ACCESS_REMOTE_WRITE);
}

static bool carry_out(struct peer *peer, enum operation operation,
		      const volatile struct errand *errand)
{
	const struct key_use use = { errand->key, errand->pd,	errand->access,
				     errand->qpn, errand->iova, errand->length };
	unsigned char *bytes = peer->link.in->errand_bytes;
	void *start;

	if (operation == OP_ASSIST)
		return assist_give(peer, &use, errand->gate, errand->address);
	if (use.length > LINK_MAX_PAYLOAD || !is_covered(operation, use.access) ||
	    !key_resolve(peer->engine, &use, &start))
		return false;
	if (is_atomic(operation))
		return use.length == sizeof(uint64_t) &&
		       update_word(&peer->link, bytes, start, operation == OP_COMPARE_SWAP,
				   errand_is_wanted);
	if (operation == OP_READ)
		return link_copy_in(&peer->link, bytes, &(struct iovec){ start, use.length }, 1,
				    use.length);
	return write_if_wanted(&peer->link, bytes, start, use.length);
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
