/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Asking for, waiting for and giving help with a direct copy. */
#include "softhca/engine/assist.h"

#include "softhca/engine/direct.h"
#include "softhca/engine/errand.h"
#include "softhca/fabric/window.h"

/* Below these, asking costs more than it saves. */
#define LEAST_FOR_POLLER (128 * 1024)
#define LEAST_FOR_SLEEPER (512 * 1024)
#define LONGEST_WAIT (500 * MICROSECOND)
/* The target's part is half, less a handicap for its late start. In 32nds. */
#define PARTS 32
#define MOST_HANDICAP 12

uint32_t assist_ask(struct peer *peer, const struct key_use *use, uint64_t gate, void *local)
{
	bool polling = bell_says_polling(bell_patience_us(peer->link.peer));
	struct key_use part = *use;

	if (use->length < (polling ? LEAST_FOR_POLLER : LEAST_FOR_SLEEPER) || peer->has_errand ||
	    peer == peer->engine->loopback || !hunch_try(&peer->assists))
		return 0;
	part.length = align_up(use->length / PARTS * (PARTS / 2 - peer->handicap), CACHE_LINE);
	errand_post_assist(peer, &part, gate, ptr_to_u64(local), !polling);
	return part.length;
}

bool assist_await(struct peer *peer)
{
	enum copy_result result = errand_collect(peer, NULL);
	uint64_t deadline = clock_now() + LONGEST_WAIT;

	if (result != COPY_LATER)
		peer->handicap -= peer->handicap > 0;
	else
		peer->handicap += peer->handicap < MOST_HANDICAP;
	if (result == COPY_LATER)
		errand_cancel(peer);
	while (peer->has_errand && clock_now() < deadline) {
		cpu_relax();
		result = errand_collect(peer, NULL);
	}
	if (peer->has_errand)
		errand_call_off(peer);
	if (result == COPY_DONE)
		hunch_was_right(&peer->assists);
	else
		hunch_was_wrong(&peer->assists);
	return result == COPY_DONE;
}

bool assist_give(struct peer *peer, const struct key_use *use, uint64_t gate, uint64_t address)
{
	const struct qp *qp = qp_find(peer->engine, use->qpn);
	const struct link *link = &peer->link;
	struct iovec own = { .iov_len = use->length };
	ssize_t moved = 0;

	if (!qp || atomic_load(&qp->record->gate) != gate || use->length > DIRECT_MAX_COPY ||
	    !key_resolve(peer->engine, use, &own.iov_base) || !direct_is_allowed(peer))
		return false;
	window_open(link->fabric, address, use->length, WINDOW_NONE, WINDOW_NONE);
	if (errand_is_wanted(link) && !link_peer_gone(link))
		moved = use->access == IBV_ACCESS_REMOTE_WRITE ? window_read(link, &own, 1) :
								 window_write(link, &own, 1);
	window_close(link->fabric);
	return moved == (ssize_t)use->length;
}
