/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Letters between members, which stand for a card's management datagrams. They are never lost
 * while both members live, and keep their order with the requests on the same link.
 */
#ifndef SOFTHCA_FABRIC_MAILBOX_H
#define SOFTHCA_FABRIC_MAILBOX_H

#include <stddef.h>
#include <stdint.h>

/* Joins whoever serves the links to whoever writes letters. One lock covers all the calls. */
struct mailbox {
	/* Set by the carrier. -ENOENT, with no reason, says that the member is dead. */
	int (*send)(struct mailbox *mailbox, unsigned int slot, const void *letter, size_t length);
	/* Asks for a tick in about @delay nanoseconds, unless one has been asked for already. */
	void (*tick_within)(struct mailbox *mailbox, uint64_t delay);
	void *carrier;

	/* Set by the owner. @letter is in shared memory. */
	void (*receive)(struct mailbox *mailbox, unsigned int slot, const void *letter,
			size_t length);
	/* Comes after the member's last letter, if any letter went either way. */
	void (*member_gone)(struct mailbox *mailbox, unsigned int slot);
	/* Several times a second, and when asked for. */
	void (*tick)(struct mailbox *mailbox, uint64_t now);
	void (*free)(struct mailbox *mailbox);
};

#endif
