/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Errands: one process uses its own memory for another that shares its PD, or helps it with a
 * direct copy. A link has room for one each way, beside the cells. Running one never waits, so
 * cells that wait for errands cannot deadlock.
 */
#ifndef SOFTHCA_ENGINE_ERRAND_H
#define SOFTHCA_ENGINE_ERRAND_H

#include "softhca/engine/packet.h"
#include "softhca/engine/peer.h"
#include "softhca/engine/region.h"
#include "softhca/engine/spans.h"

/* Only while the peer has none. @given is what to write, or an atomic's operands. */
bool errand_post(struct peer *peer, enum operation operation, const struct key_use *use,
		 const void *given);
/* The same, for help with a copy to or from @address here. It cannot fail. */
void errand_post_assist(struct peer *peer, const struct key_use *use, uint64_t gate,
			uint64_t address, bool ring);
/* Takes the result, if there is one yet. What was read goes to @fetched, unless that is NULL. */
enum copy_result errand_collect(struct peer *peer, void *fetched);
/* One that the peer has begun still has to be collected. */
void errand_cancel(struct peer *peer);
/* The same, and on return it changes no more bytes, even if the peer is stopped in it. */
void errand_call_off(struct peer *peer);
/* For the one that runs it, to ask in an open window. */
bool errand_is_wanted(const struct link *link);
/* Runs the peer's errand, if it has posted one. */
void errand_run(struct peer *peer);

#endif
