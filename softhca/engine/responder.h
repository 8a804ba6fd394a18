/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Carrying out the requests that arrive. */
#ifndef SOFTHCA_ENGINE_RESPONDER_H
#define SOFTHCA_ENGINE_RESPONDER_H

#include "softhca/engine/peer.h"
#include "softhca/engine/qp.h"

/* Answers the peer's next arrival. False if that waits for another process's memory. */
bool responder_receive(struct peer *peer);
/* Completes the receive in hand, whose last piece @packet was. */
void responder_complete(struct qp *qp, const struct packet *packet);
/* Flushes the receive that the QP holds and, unless they are shared, those that are posted. */
bool responder_flush(struct qp *qp);

#endif
