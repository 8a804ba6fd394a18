/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Peers: opening links, taking their cells and answers in turn, and noticing silence and death. */
#include "softhca/engine/peer.h"

#include "softhca/engine/completer.h"
#include "softhca/engine/detour.h"
#include "softhca/engine/errand.h"
#include "softhca/engine/mail.h"
#include "softhca/engine/qp.h"
#include "softhca/engine/requester.h"
#include "softhca/engine/responder.h"
#include "softhca/engine/retry.h"
#include "softhca/engine/shortcut.h"
#include "softhca/engine/xrc_receive.h"
#include "softhca/engine/xrc_target.h"
#include "softhca/fabric/table.h"
#include "softhca/fabric/window.h"

#define PROBE_INTERVAL MILLISECOND
/* A longer gap between two looks is our own stop or sleep, not the peer's silence. */
#define LONGEST_COUNTED_GAP (300 * MILLISECOND)

static COLD int open_peer(struct engine *engine, unsigned int slot)
{
	struct peer *peer = calloc(1, sizeof(*peer));
	int err;

	if (!peer)
		return refuse(ENOMEM, "no memory for a link to another process");
	err = link_open(&peer->link, engine->fabric, slot);
	if (err) {
		free(peer);
		return err;
	}
	peer->engine = engine;
	peer->unwatched = true;
	list_init(&peer->active);
	list_init(&peer->blocked);
	list_init(&peer->outbox);
	list_append(&engine->all_peers, &peer->node);
	engine->peers[slot] = peer;
	if (slot == engine->fabric->slot)
		engine->loopback = peer;
	peer_activate(peer);
	return 0;
}

int peer_of_slot(struct engine *engine, unsigned int slot, struct peer **peer)
{
	if (unlikely(!engine->peers[slot])) {
		int err = fabric_member_alive(engine->fabric, slot) ? open_peer(engine, slot) :
								      -ENOENT;

		if (err)
			return err;
	}
	*peer = engine->peers[slot];
	return 0;
}

int peer_of_qp(struct engine *engine, uint32_t qpn, struct peer **peer)
{
	int slot = table_owner(engine->fabric, TABLE_QP, qp_index(qpn));

	return likely(slot >= 0) ? peer_of_slot(engine, slot, peer) : -ENOENT;
}

void peer_activate_slowly(struct peer *peer)
{
	if (!list_linked(&peer->active))
		list_append(&peer->engine->active_peers, &peer->active);
	peer->unwatched = false;
	link_set_watched(&peer->link, true);
}

static unsigned int receive(struct peer *peer, unsigned int most)
{
	unsigned int count = 0;

	for (; count < most && link_has_arrival(&peer->link); count++) {
		/* As on a wire, a request is acknowledged before the reply to it arrives. */
		link_hear_arrival(&peer->link);
		if (link_answers(&peer->link))
			peer_settle(peer);
		if (likely(!peer->engine->in_thread && shortcut_receive(peer)))
			continue;
		if (unlikely(!responder_receive(peer))) {
			link_leave_arrivals(&peer->link);
			peer->stalled = true;
			break;
		}
	}
	return count;
}

static void settle(struct peer *peer, uint32_t count, bool answered)
{
	for (; count; count--) {
		struct parcel parcel = link_oldest(&peer->link);

		completer_settle(peer, &peer->flights[peer->link.settled % LINK_CELLS],
				 answered ? &parcel : NULL);
		link_settle(&peer->link);
	}
}

FLATTEN NOINLINE bool peer_settle(struct peer *peer)
{
	uint32_t answers = link_answers(&peer->link);
	struct qp *qp;

	if (!answers)
		return false;
	settle(peer, answers, true);
	if (peer->reply_due)
		hunch_was_right(&peer->replies);
	peer->reply_due = 0;
	peer->engine->tally.answers += answers;
	peer->silence = 0;
	if (unlikely(!list_empty(&peer->outbox)))
		mail_flush(peer);
	/* One that finds no room here goes to the back, so they take turns. */
	while ((qp = list_first(&peer->blocked, struct qp, sq.waiting)))
		if (requester_run(qp) == REQUESTER_NEEDS_ROOM && qp->sq.peer == peer)
			break;
	return true;
}

FLATTEN NOINLINE bool peer_progress(struct peer *peer)
{
	unsigned int arrivals;

	peer->stalled = false;
	arrivals = receive(peer, ARRIVALS_PER_PASS);
	if (arrivals) {
		peer->engine->tally.arrivals += arrivals;
		peer->engine->backlog |= arrivals == ARRIVALS_PER_PASS;
		peer_announce(peer);
	}
	return (link_answers(&peer->link) && peer_settle(peer)) || arrivals;
}

static void free_peer(struct peer *peer)
{
	peer->engine->peers[peer->link.slot] = NULL;
	list_remove(&peer->active);
	list_remove(&peer->node);
	mail_discard(peer);
	link_close(&peer->link);
	free(peer);
}

/* A dying process can still be inside a copy, and a later revocation would not look for it. */
static void let_go(struct fabric *fabric, unsigned int slot)
{
	window_revoke_member(fabric, slot);
	link_let_go(fabric, slot);
}

/* What it sent and answered before it went still counts. */
static void bury(struct peer *peer)
{
	struct engine *engine = peer->engine;
	unsigned int slot = peer->link.slot;

	receive(peer, LINK_CELLS);
	settle(peer, link_look_for_answers(&peer->link), true);
	settle(peer, link_unsettled(&peer->link), false);
	detours_hear(peer);
	detours_lose_peer(peer);
	list_splice(&engine->runnable, &peer->blocked);
	list_for_each(struct qp, qp, &engine->all_qps, node)
		if (qp->sq.peer == peer)
			qp->sq.peer = NULL;
	free_peer(peer);
	let_go(engine->fabric, slot);
	mail_report_death(engine, slot);
}

static void suffer_silence(struct peer *peer)
{
	if (peer->silence < SILENCE_BEFORE_DROPPING)
		return;
	list_for_each_safe(struct qp, qp, &peer->blocked, sq.waiting) {
		if (qp->reliable) {
			retry_check_overdue(qp, peer->silence);
		} else {
			list_remove(&qp->sq.waiting);
			qp_schedule(qp);
		}
	}
	for (uint32_t i = peer->link.settled; i != peer->link.sent; i++) {
		struct qp *qp = completer_sender(peer, &peer->flights[i % LINK_CELLS]);

		if (qp && qp->reliable)
			retry_check_overdue(qp, peer->silence);
	}
}

void peer_watch(struct peer *peer, uint64_t now)
{
	struct link *link = &peer->link;
	uint64_t gap = min(now - peer->watched_at, LONGEST_COUNTED_GAP);

	peer->watched_at = now;
	if (!peer->awaited || peer->settled_seen != link->settled) {
		peer->awaited = link_unsettled(link) && peer != peer->engine->loopback;
		peer->settled_seen = link->settled;
		peer->nudged = false;
		peer->silence = 0;
		peer->next_probe = PROBE_INTERVAL;
		return;
	}
	peer->silence += gap;
	/* It may have stopped polling just after we chose not to ring. */
	if (!peer->nudged && peer->silence > bell_patience_us(link->peer) * MICROSECOND) {
		peer->nudged = true;
		bell_ring(link->peer);
	}
	if (peer->silence < peer->next_probe)
		return;
	peer->next_probe = peer->silence + PROBE_INTERVAL;
	if (link_peer_gone(link))
		bury(peer);
	else
		suffer_silence(peer);
}

/* A link exists as soon as we hold the slot, which the other end may have arranged. */
static struct peer *look_at(struct engine *engine, unsigned int slot)
{
	struct fabric *fabric = engine->fabric;

	if (slot >= fabric_member_slots(fabric) || !member_set_has(&fabric->self->holds, slot))
		return NULL;
	if (!engine->peers[slot] && open_peer(engine, slot)) {
		if (!fabric_member_alive(fabric, slot))
			let_go(fabric, slot);
		return NULL;
	}
	if (link_peer_gone(&engine->peers[slot]->link))
		bury(engine->peers[slot]);
	return engine->peers[slot];
}

bool peers_read_news(struct engine *engine)
{
	struct member *self = engine->fabric->self;

	/* Pairs with bell_post_news(). */
	atomic_store(&self->has_news, 0);
	member_set_for_each(slot, &self->news)
	{
		struct peer *peer;

		member_set_remove(&self->news, slot);
		peer = look_at(engine, slot);
		if (!peer)
			continue;
		peer_activate(peer);
		errand_run(peer);
		detours_hear(peer);
	}
	/* Pairs with common_alert_holders(). */
	if (atomic_load(&self->alerted) && atomic_exchange(&self->alerted, 0))
		xrc_targets_take_events(engine);
	return true;
}

bool peers_share_cpu(const struct engine *engine, int cpu)
{
	list_for_each(struct peer, peer, &engine->active_peers, active)
		if (atomic_load_explicit(&peer->link.peer->cpu, memory_order_relaxed) == cpu)
			return true;
	return false;
}

/* So that a pass costs the same however many idle peers there are. */
static void rest_if_idle(struct peer *peer)
{
	uint32_t traffic = peer->link.sent + peer->link.received;
	bool idle = traffic == peer->traffic_seen && !link_unsettled(&peer->link);

	peer->traffic_seen = traffic;
	if (!idle || link_has_arrival(&peer->link)) {
		peer_activate(peer);
	} else if (peer->unwatched) {
		list_remove(&peer->active);
	} else {
		link_set_watched(&peer->link, false);
		peer->unwatched = true;
	}
}

void peers_keep_house(struct engine *engine, uint64_t now)
{
	member_set_for_each(slot, &engine->fabric->self->holds) look_at(engine, slot);
	list_for_each_safe(struct peer, peer, &engine->active_peers, active)
		rest_if_idle(peer);
	fabric_reap_in_turn(engine->fabric, now);
	stand_ins_keep_house(engine);
}

void peers_free(struct engine *engine)
{
	list_for_each_safe(struct peer, peer, &engine->all_peers, node)
		free_peer(peer);
}
