/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Acting on answers: completing requests, and failing them. */
#ifndef SOFTHCA_ENGINE_COMPLETER_H
#define SOFTHCA_ENGINE_COMPLETER_H

#include "softhca/engine/peer.h"
#include "softhca/engine/qp.h"

/* @answer is NULL if the peer died first. */
void completer_settle(struct peer *peer, const struct flight *flight, const struct parcel *answer);
/* Goes on with sq.landing. The QP is on no list. */
COLD void completer_land(struct qp *qp);
/* NULL if the cell no longer counts. */
struct qp *completer_sender(const struct peer *peer, const struct flight *flight);

/* The next @length bytes of the oldest request are done. */
void completer_advance(struct qp *qp, const struct flight *flight, uint32_t length);
/* The request before sq.done has succeeded. */
void completer_succeed(struct qp *qp, const struct flight *flight);
/* Ends the oldest request with an error, and fails the queue. */
COLD void completer_fail(struct qp *qp, enum syndrome syndrome);
/* Forgets what is in flight, and goes back to the first piece that is not done. */
void completer_rewind(struct qp *qp);
bool completer_flush(struct qp *qp);

#endif
