/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A short way for the commonest message: an RC send from one buffer into one buffer, in one cell.
 * It changes nothing until it is sure to succeed. Everything else, and so every error, takes the
 * general way.
 */
#ifndef SOFTHCA_ENGINE_SHORTCUT_H
#define SOFTHCA_ENGINE_SHORTCUT_H

#include "softhca/engine/peer.h"
#include "softhca/engine/qp.h"

/* Call after any change to the QP's state or attributes. */
void shortcut_prepare(struct qp *qp);
/* For an application's thread. True if the queue has nothing more. */
bool shortcut_send(struct qp *qp);
/* Likewise. True if the next arrival has been answered. */
bool shortcut_receive(struct peer *peer);

#endif
