/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Turning a send queue's WQEs into cells and direct copies. */
#ifndef SOFTHCA_ENGINE_REQUESTER_H
#define SOFTHCA_ENGINE_REQUESTER_H

#include "softhca/engine/qp.h"

enum requester_state {
	REQUESTER_GOING,      /* only between steps */
	REQUESTER_IDLE,	      /* until a post, an answer or its timer */
	REQUESTER_NEEDS_ROOM, /* and is on its peer's blocked list */
	REQUESTER_YIELDED,    /* has used up its share, and is on the runnable list */
};

enum requester_state requester_run(struct qp *qp);

/* Moves past one piece of a message of @total bytes. True if that was its last. */
static inline bool position_advance(struct position *position, const struct qp *qp, uint32_t length,
				    uint32_t total)
{
	position->psn = psn_after(position->psn, length, qp->mtu);
	position->offset += length;
	if (position->offset != total)
		return false;
	position->offset = 0;
	position->index++;
	return true;
}

#endif
