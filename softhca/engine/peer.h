/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Another process, or this one, as the engine sees it: a link, and the requests in flight on it. */
#ifndef SOFTHCA_ENGINE_PEER_H
#define SOFTHCA_ENGINE_PEER_H

#include "softhca/engine/engine.h"
#include "softhca/engine/flight.h"
#include "softhca/fabric/link.h"

/*
 * How long a peer that is alive may leave cells unanswered. A card would have answered for a
 * process that is descheduled, so these are far above any scheduling delay.
 */
#define SILENCE_BEFORE_DROPPING SECOND	     /* UD and UC messages that find no room */
#define SILENCE_BEFORE_RETRYING (5 * SECOND) /* RC retry timers begin to count */

#define REPLY_WAIT (2 * MICROSECOND)
/* About 0.2 us, in which the reply is seen sooner than through the caller's own loop. */
#define LOOKS_FOR_REPLY 256

/* Few enough that a slow consumer holds its sender back before its receives run out. */
#define ARRIVALS_PER_PASS 16

enum direct_access {
	DIRECT_UNTRIED,
	DIRECT_ALLOWED,
	DIRECT_REFUSED
};

struct peer {
	struct engine *engine;
	struct list_node active;
	struct list_node blocked; /* QPs that wait for room */
	struct list_node outbox;  /* and letters that do */
	enum direct_access direct;
	bool stalled; /* its next cell waits for a detour */
	/* A peer that replies at once sends the answer along, which saves a cache line each way. */
	struct hunch replies;
	uint32_t received_at_send;
	uint64_t reply_due; /* or 0 */
	struct link link;

	struct list_node node;
	uint32_t traffic_seen;
	bool unwatched; /* but still active */
	uint32_t settled_seen;
	bool awaited; /* settled_seen has stood still since watched_at, with cells unanswered */
	bool nudged;
	uint64_t watched_at;
	uint64_t silence;
	uint64_t next_probe; /* the silence at which to see whether it is alive */

	struct hunch assists;
	uint8_t handicap;
	bool has_errand; /* of ours */
	uint32_t errand_length;
	struct detour *errand_for; /* NULL if nobody waits for it any more */

	struct flight flights[LINK_CELLS];
};

/* The owner of a QP. Gives -ENOENT, with no reason, if no living process has that number. */
int peer_of_qp(struct engine *engine, uint32_t qpn, struct peer **peer);
/* Likewise, if the member is dead. */
int peer_of_slot(struct engine *engine, unsigned int slot, struct peer **peer);
COLD void peer_activate_slowly(struct peer *peer);

bool peer_progress(struct peer *peer);
/* Takes the answers that have come, and gives the room to the QPs that wait for it. */
bool peer_settle(struct peer *peer);
/* Frees @peer if it is dead. */
void peer_watch(struct peer *peer, uint64_t now);

COLD bool peers_read_news(struct engine *engine);
bool peers_share_cpu(const struct engine *engine, int cpu);
void peers_keep_house(struct engine *engine, uint64_t now);
void peers_free(struct engine *engine);

static inline void peer_activate(struct peer *peer)
{
	if (unlikely(peer->unwatched))
		peer_activate_slowly(peer);
}

/* Call after sending. */
static inline void peer_expect_reply(struct peer *peer)
{
	bool conversing = peer->link.received != peer->received_at_send;

	peer->received_at_send = peer->link.received;
	if (conversing && link_unsettled(&peer->link) == 1 && hunch_try(&peer->replies))
		peer->reply_due = clock_now() + REPLY_WAIT;
}

static inline bool peer_has_work(struct peer *peer, bool patient)
{
	struct link *link = &peer->link;

	if (patient && peer->reply_due) {
		for (int i = 0; i < LOOKS_FOR_REPLY; i++)
			if (link_has_arrival(link))
				return true;
		if (clock_now() < peer->reply_due)
			return false;
		hunch_was_wrong(&peer->replies);
		peer->reply_due = 0;
	}
	return (link_unsettled(link) && link_look_for_answers(link)) || link_has_arrival(link);
}

/* Our own messages are delivered before the lock is dropped, or by engine_leave(). */
static inline void peer_announce(struct peer *peer)
{
	if (likely(peer != peer->engine->loopback))
		link_announce(&peer->link);
}

#endif
