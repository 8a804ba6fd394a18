/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What an id does when a message comes, when its time runs out, and when either end goes. */
#ifndef SOFTHCA_CM_PROTOCOL_H
#define SOFTHCA_CM_PROTOCOL_H

#include "softhca/cm/id.h"

/* Fills in the communication ids. A dead end gets nothing, and the result may be -ENOENT. */
int protocol_send(const struct id *id, struct message *message);
/* The id's request could not be sent, for @err. With -ENOENT, nobody listens. */
void protocol_fail_request(struct id *id, int err);
/* The id is being destroyed. */
void protocol_abandon(struct id *id);
/* The bytes of private data that a request for this id carries. */
unsigned int protocol_request_size(const struct id *id);

/* The mailbox's operations. */
void protocol_receive(struct mailbox *mailbox, unsigned int slot, const void *letter,
		      size_t length);
void protocol_member_gone(struct mailbox *mailbox, unsigned int slot);
void protocol_tick(struct mailbox *mailbox, uint64_t now);

#endif
