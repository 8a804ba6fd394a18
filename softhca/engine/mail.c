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

static bool post(struct peer *peer, const void *bytes, size_t length)
{
	struct parcel parcel;

	if (!link_prepare(&peer->link, length, &parcel))
		return false;
	*(struct packet *)parcel.header = (struct packet){ .operation = OP_MAIL };
	memcpy(parcel.payload, bytes, length);
	/* No QP has the number 0, so the completer passes over it. */
	peer->flights[peer->link.sent % LINK_CELLS] = (struct flight){ .qpn = 0 };
	link_send(&peer->link);
	return true;
}

static void announce(struct peer *peer)
{
	bool was_polling;

	if (peer == peer->engine->loopback)
		return;
	/* Ring even if it was polling: a program that waits for a connection event has stopped. */
	was_polling = bell_patience_us(peer->link.peer);
	link_announce(&peer->link);
	if (was_polling)
		bell_ring(peer->link.peer);
}

void mail_flush(struct peer *peer)
{
	bool any = false;

	list_for_each_safe(struct letter, letter, &peer->outbox, node) {
		if (!post(peer, letter->bytes, letter->length))
			break;
		list_remove(&letter->node);
		free(letter);
		any = true;
	}
	peer_activate(peer);
	if (any)
		announce(peer);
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
	/* With room on the link it needs no memory: an id's last word has no second try. */
	if (list_empty(&peer->outbox) && post(peer, bytes, length)) {
		peer_activate(peer);
		announce(peer);
		return 0;
	}
	letter = malloc(sizeof(*letter) + length);
	if (!letter)
		return refuse(ENOMEM, "no memory for a message to another process");
	letter->length = length;
	memcpy(letter->bytes, bytes, length);
	list_append(&peer->outbox, &letter->node);
	mail_flush(peer);
	return 0;
}

static void tick(struct timer *timer)
{
	struct mailbox *mailbox = container_of(timer, struct engine, mail_timer)->mailbox;
	int cancel_state = forbid_cancel();

	mailbox->tick(mailbox, clock_now());
	restore_cancel(cancel_state);
}

static void tick_within(struct mailbox *mailbox, uint64_t delay)
{
	struct engine *engine = mailbox->carrier;

	if (!timer_is_running(&engine->mail_timer))
		timer_start(engine, &engine->mail_timer, delay);
}

void mail_serve(struct engine *engine, struct mailbox *mailbox)
{
	mailbox->send = send_letter;
	mailbox->tick_within = tick_within;
	mailbox->carrier = engine;
	engine->mailbox = mailbox;
	timer_init(&engine->mail_timer, tick);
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
