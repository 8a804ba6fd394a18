/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Copies between a payload and memory that is partly another process's, through a shared PD.
 *
 * Where no direct copy is allowed, the owner has to run an errand, and the call gives COPY_LATER.
 * The caller then leaves the piece as it is, and makes the same call again in a later pass. A
 * result needs its link and payload only the first time, so that it holds up no other answer.
 */
#ifndef SOFTHCA_ENGINE_DETOUR_H
#define SOFTHCA_ENGINE_DETOUR_H

#include "softhca/engine/peer.h"
#include "softhca/engine/qp.h"
#include "softhca/engine/spans.h"

/* Which of its QP's pieces a detour is for. */
enum detour_role {
	DETOUR_SEND,	/* the one at sq.next */
	DETOUR_RESULT,	/* the one at sq.done */
	DETOUR_ARRIVAL, /* the link's next arrival */
};

struct piece {
	struct qp *qp;
	enum detour_role role;
	/* OP_READ fills the payload, OP_WRITE empties it, and an atomic is as in a cell. */
	enum operation operation;
	const struct link *link;
	unsigned char *payload;
	/* As the spans' keys were checked. */
	uint32_t pd;
	uint32_t access;
};

COLD enum copy_result detour_copy(const struct piece *piece, const struct spans *spans);
/* Whether an arrival on another link has the QP's receive, and is not done with it. */
COLD bool detour_occupies(const struct qp *qp, const struct link *link);
/*
 * Ends the wait of the link's next arrival if it has lasted too long, since all that is behind it
 * on the link waits too. The piece can then be sent again.
 */
COLD bool detour_give_up(const struct qp *qp, const struct link *link);
void detours_drop(const struct qp *qp);
/* The peer has sent news, which may be the end of an errand. */
void detours_hear(struct peer *peer);
void detours_lose_peer(struct peer *peer);

#endif
