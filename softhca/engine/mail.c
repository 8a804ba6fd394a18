/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Carrying a mailbox's letters over the links. */
#include "softhca/engine/mail.h"

#include <string.h>

#include "softhca/engine/packet.h"
#include "util/cancel.h"

struct letter {
	struct list_node node;
	size_t length;
	unsigned char bytes[];
};

static bool post(struct peer *peer, const struct letter *letter)
{
	struct parcel parcel;

	if (!link_prepare(&peer->link, letter->length, &parcel))
		return false;
	*(struct packet *)parcel.header = (struct packet){ .operation = OP_MAIL };
	memcpy(parcel.payload, letter->bytes, letter->length);
	/* No QP has the number 0, so the completer passes over it. */
	peer->flights[peer->link.sent % LINK_CELLS] = (struct flight){ .qpn = 0 };
	link_send(&peer->link);
	return true;
}

void mail_flush(struct peer *peer)
{
	bool was_polling, any = false;

	list_for_each_safe(struct letter, letter, &peer->outbox, node) {
		if (!post(peer, letter))
			break;
		list_remove(&letter->node);
		free(letter);
		any = true;
	}
	peer_activate(peer);
	if (!any || peer == peer->engine->loopback)
		return;
	/* Ring even if it was polling: a program that waits for a connection event has stopped. */
	was_polling = bell_patience_us(peer->link.peer);
	link_announce(&peer->link);
	if (was_polling)
		bell_ring(peer->link.peer);
}

void mail_discard(struct peer *peer)
{
	list_for_each_safe(struct letter, letter, &peer->outbox, node)
		free(letter);
}

static int send_letter(struct mailbox *mailbox, unsigned int slot, const void *bytes, size_t length)
{
	struct letter *letter;
	struct peer *peer;
	int err = peer_of_slot(mailbox->carrier, slot, &peer);

	if (err)
		return err;
	letter = malloc(sizeof(*letter) + length);
	if (!letter)
		return refuse(ENOMEM, "no memory for a message to another process");
	letter->length = length;
	memcpy(letter->bytes, bytes, length);
	list_append(&peer->outbox, &letter->node);
	mail_flush(peer);
	return 0;
}

void mail_serve(struct engine *engine, struct mailbox *mailbox)
{
	mailbox->send = send_letter;
	mailbox->carrier = engine;
	engine->mailbox = mailbox;
}

/* These two run in any thread that polls, which must not be cancelled with the lock held. */
void mail_deliver(struct peer *peer, const struct parcel *parcel)
{
	struct mailbox *mailbox = peer->engine->mailbox;
	int cancel_state = forbid_cancel();

	if (mailbox)
		mailbox->receive(mailbox, peer->link.slot, parcel->payload, parcel->length);
	restore_cancel(cancel_state);
}

void mail_report_death(struct engine *engine, unsigned int slot)
{
	int cancel_state = forbid_cancel();

	if (engine->mailbox)
		engine->mailbox->member_gone(engine->mailbox, slot);
	restore_cancel(cancel_state);
}
