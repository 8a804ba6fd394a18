/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Both processors on one large direct copy: the target does its first part, as an errand.
 *
 * The requester keeps its lock until that part is done or called off, so nothing on its side can
 * be withdrawn meanwhile. It never depends on the target, and does the part itself if need be.
 */
#ifndef SOFTHCA_ENGINE_ASSIST_H
#define SOFTHCA_ENGINE_ASSIST_H

#include "softhca/engine/peer.h"
#include "softhca/engine/region.h"

/* @use is the whole copy, @gate the target's as checked. Gives the length asked for, or 0. */
uint32_t assist_ask(struct peer *peer, const struct key_use *use, uint64_t gate, void *local);
/* True if that part is done. Either way, the target no longer touches it. */
bool assist_await(struct peer *peer);
/* The target's side. */
bool assist_give(struct peer *peer, const struct key_use *use, uint64_t gate, uint64_t address);

#endif
