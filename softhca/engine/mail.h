/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Carrying a mailbox's letters over the links. */
#ifndef SOFTHCA_ENGINE_MAIL_H
#define SOFTHCA_ENGINE_MAIL_H

#include "softhca/engine/peer.h"
#include "softhca/fabric/mailbox.h"

/* The engine frees @mailbox when it stops. */
void mail_serve(struct engine *engine, struct mailbox *mailbox);
COLD void mail_deliver(struct peer *peer, const struct parcel *parcel);
void mail_report_death(struct engine *engine, unsigned int slot);
/* Sends the letters that were waiting for room, or drops them. */
COLD void mail_flush(struct peer *peer);
void mail_discard(struct peer *peer);

#endif
