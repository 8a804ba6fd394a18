/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Copies that involve another process's memory, span by span, with a place to go on from. */
#include "softhca/engine/detour.h"

#include "softhca/engine/direct.h"
#include "softhca/engine/errand.h"
#include "softhca/fabric/clock.h"

/* For a reliable QP, which loses nothing by it. */
#define PATIENCE (50 * MILLISECOND)

struct detour {
	struct list_node node;
	const struct qp *qp;
	enum detour_role role;
	const struct link *link;
	uint64_t place; /* tells the piece from the others in its role */
	uint32_t length;
	bool atomic;
	uint64_t moved_at; /* when it began, or last got past a span */

	int span;
	uint32_t offset;
	struct peer *owner; /* is running an errand for that span */
	bool failed;
	/* Between calls only an arrival keeps its payload, so the others' bytes wait here. */
	unsigned char bytes[];
};

static uint64_t place_of(const struct piece *piece)
{
	const struct send_queue *sq = &piece->qp->sq;
	const struct position *position = piece->role == DETOUR_SEND ? &sq->next : &sq->done;

	if (piece->role == DETOUR_ARRIVAL)
		return (uint64_t)piece->link->slot << 32 | piece->link->received;
	return (uint64_t)position->index << 32 | position->offset;
}

static struct detour *find(const struct qp *qp, enum detour_role role)
{
	list_for_each(struct detour, detour, &qp->engine->detours, node)
		if (detour->qp == qp && detour->role == role)
			return detour;
	return NULL;
}

/* Stalled links are tried in every pass, so they only need there to be one more. */
static void wake(struct engine *engine)
{
	list_splice(&engine->runnable, &engine->detoured);
	engine->backlog = true;
}

static void end(struct detour *detour)
{
	if (detour->owner) {
		detour->owner->errand_for = NULL;
		errand_call_off(detour->owner);
	}
	wake(detour->qp->engine);
	list_remove(&detour->node);
	free(detour);
}

bool detour_occupies(const struct qp *qp, const struct link *link)
{
	const struct detour *detour = find(qp, DETOUR_ARRIVAL);

	return detour && detour->link != link && detour->link->received == (uint32_t)detour->place;
}

/* Empties a result's payload: into our own spans at once, and into the detour for the others. */
static void unload(struct detour *detour, const struct piece *piece, const struct spans *spans)
{
	size_t offset = 0;

	memcpy(detour->bytes, piece->payload, detour->length);
	for (int i = 0; i < spans->count; offset += spans->span[i++].iov_len)
		if (!spans_is_foreign(spans, i))
			detour->failed |=
				!link_copy_out(piece->link, piece->payload + offset,
					       &spans->span[i], 1, spans->span[i].iov_len);
}

static struct detour *resume(const struct piece *piece, const struct spans *spans)
{
	uint32_t length = spans_length(spans);
	struct detour *detour = find(piece->qp, piece->role);

	if (detour && detour->place == place_of(piece) && detour->length == length)
		return detour;
	if (detour)
		end(detour);
	detour = piece->payload ? malloc(sizeof(*detour) + length) : NULL;
	if (!detour)
		return NULL;
	*detour = (struct detour){ .qp = piece->qp,
				   .role = piece->role,
				   .link = piece->link,
				   .place = place_of(piece),
				   .length = length,
				   .atomic = is_atomic(piece->operation),
				   .moved_at = clock_now() };
	if (piece->role == DETOUR_RESULT)
		unload(detour, piece, spans);
	list_append(&piece->qp->engine->detours, &detour->node);
	return detour;
}

static void pass_span(struct detour *detour, uint32_t length, bool copied)
{
	detour->failed = !copied;
	detour->span++;
	detour->offset += length;
	detour->moved_at = clock_now();
}

/* False if the span has to wait, for its own errand or another's. */
static bool copy_foreign(struct detour *detour, const struct piece *piece,
			 const struct key_use *use)
{
	struct engine *engine = piece->qp->engine;
	bool writes = piece->operation == OP_WRITE;
	unsigned char *given =
		(piece->role == DETOUR_RESULT ? detour->bytes : piece->payload) + detour->offset;
	int slot = key_foreign_owner(engine, use);
	struct peer *owner;

	if (slot < 0 || peer_of_slot(engine, slot, &owner)) {
		detour->failed = true;
		return true;
	}
	if (!is_atomic(piece->operation) &&
	    direct_use_key(owner, use, writes ? given : detour->bytes + detour->offset, writes)) {
		pass_span(detour, use->length, true);
		return true;
	}
	if (owner->has_errand)
		return false;
	if (!errand_post(owner, piece->operation, use, given)) {
		detour->failed = true;
		return true;
	}
	owner->errand_for = detour;
	detour->owner = owner;
	return false;
}

static bool copy_span(struct detour *detour, const struct piece *piece, const struct spans *spans)
{
	const struct iovec *span = &spans->span[detour->span];

	/* The spans come from a WQE, which the program can rewrite between two calls. */
	if (span->iov_len > detour->length - detour->offset) {
		detour->failed = true;
		return true;
	}
	if (spans_is_foreign(spans, detour->span))
		return copy_foreign(detour, piece,
				    &(struct key_use){ spans->key[detour->span], piece->pd,
						       piece->access, piece->qp->number,
						       ptr_to_u64(span->iov_base), span->iov_len });
	pass_span(detour, span->iov_len,
		  piece->operation != OP_WRITE || piece->role == DETOUR_RESULT ||
			  link_copy_out(piece->link, piece->payload + detour->offset, span, 1,
					span->iov_len));
	return true;
}

static bool fill_payload(const struct detour *detour, const struct piece *piece,
			 const struct spans *spans)
{
	size_t offset = 0;

	for (int i = 0; i < spans->count; offset += spans->span[i++].iov_len) {
		const struct iovec *span = &spans->span[i];

		if (spans_is_foreign(spans, i))
			memcpy(piece->payload + offset, detour->bytes + offset, span->iov_len);
		else if (!link_copy_in(piece->link, piece->payload + offset, span, 1,
				       span->iov_len))
			return false;
	}
	return true;
}

enum copy_result detour_copy(const struct piece *piece, const struct spans *spans)
{
	struct detour *detour;
	bool done;

	if (piece->role == DETOUR_ARRIVAL && detour_occupies(piece->qp, piece->link))
		return COPY_LATER;
	detour = resume(piece, spans);
	if (!detour)
		return COPY_FAULT;
	while (!detour->failed && detour->span < spans->count)
		if (detour->owner || !copy_span(detour, piece, spans))
			return COPY_LATER;
	done = !detour->failed &&
	       (piece->operation == OP_WRITE || fill_payload(detour, piece, spans));
	end(detour);
	return done ? COPY_DONE : COPY_FAULT;
}

bool detour_give_up(const struct qp *qp, const struct link *link)
{
	struct detour *detour = find(qp, DETOUR_ARRIVAL);

	if (!detour || detour->link != link ||
	    clock_now() - detour->moved_at < (qp->reliable ? PATIENCE : SILENCE_BEFORE_DROPPING))
		return false;
	/* An atomic that the owner has begun must not be repeated. */
	if (detour->atomic && detour->owner) {
		errand_cancel(detour->owner);
		if (detour->owner->has_errand)
			return false;
	}
	end(detour);
	return true;
}

void detours_drop(const struct qp *qp)
{
	list_for_each_safe(struct detour, detour, &qp->engine->detours, node)
		if (detour->qp == qp)
			end(detour);
}

/* The result is taken here, so that a piece which never comes back does not block the others. */
void detours_hear(struct peer *peer)
{
	struct detour *detour = peer->errand_for;
	enum copy_result result;

	if (!peer->has_errand)
		return;
	result = errand_collect(peer, detour ? detour->bytes + detour->offset : NULL);
	if (result == COPY_LATER)
		return;
	if (detour) {
		detour->owner = NULL;
		pass_span(detour, peer->errand_length, result == COPY_DONE);
	}
	peer->errand_for = NULL;
	wake(peer->engine);
}

void detours_lose_peer(struct peer *peer)
{
	if (peer->errand_for) {
		peer->errand_for->owner = NULL;
		peer->errand_for->failed = true;
	}
	list_for_each_safe(struct detour, detour, &peer->engine->detours, node)
		if (detour->role == DETOUR_ARRIVAL && detour->link == &peer->link)
			end(detour);
	wake(peer->engine);
}
