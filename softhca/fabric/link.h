/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A link between two members: a channel each way, made on first use.
 *
 * The sender fills a cell and the receiver answers in that same cell, so a receiver never needs
 * room to reply and never blocks. A cell is sent, then answered, then settled, all in order.
 */
#ifndef SOFTHCA_FABRIC_LINK_H
#define SOFTHCA_FABRIC_LINK_H

#include "softhca/fabric/bell.h"
#include "softhca/fabric/fabric.h"

/* A cell and its payload, with the length checked and no longer in another process's hands. */
struct parcel {
	void *header;
	unsigned char *payload;
	uint32_t length;
};

struct link {
	struct channel *in;
	struct channel *out;
	struct member *peer;
	uint32_t received;
	uint32_t sent;
	uint32_t settled;

	/* Payloads take the bulk area first in, first out. */
	uint32_t bulk_size;
	uint32_t bulk_head;
	uint32_t bulk_tail;
	uint32_t bulk_users;

	struct fabric *fabric;
	struct link_shared *shared;
	off_t offset;
	unsigned int slot;
	uint32_t incarnation;

	struct link_extent {
		uint16_t bulk_line;
		uint16_t length;
	} extents[LINK_CELLS];
};

int link_open(struct link *link, struct fabric *fabric, unsigned int slot);
/* Keeps the cells for a peer that is still there. */
void link_close(struct link *link);
bool link_peer_gone(const struct link *link);
/* Frees the link to a member that is gone, whether or not it is open, and lets its slot go. */
void link_let_go(struct fabric *fabric, unsigned int slot);
void link_erase(struct fabric *fabric, unsigned int slot, unsigned int other_slot);
bool link_find_bulk(struct link *link, uint32_t length, uint16_t *bulk_line);

/*
 * Copies between a payload and this process's memory through the kernel, so that a page that is
 * not there gives false and not a signal. The spans are copied in order.
 */
bool link_copy_out(const struct link *link, const void *payload, const struct iovec *spans,
		   int count, size_t length);
bool link_copy_in(const struct link *link, void *payload, const struct iovec *spans, int count,
		  size_t length);

static inline uint32_t link_unsettled(const struct link *link)
{
	return link->sent - link->settled;
}

static inline struct parcel link_parcel(struct channel *channel, uint32_t number,
					struct link_extent extent)
{
	struct cell *cell = &channel->cells[number % LINK_CELLS];

	return (struct parcel){
		.header = cell->header,
		.payload = extent.length <= CELL_INLINE_SIZE ?
				   cell->payload :
				   channel->bulk + (size_t)extent.bulk_line * CACHE_LINE,
		.length = extent.length,
	};
}

/* The cell's own CELL_INLINE_SIZE bytes, which an answer can use wherever the payload was. */
static inline char *parcel_note(const struct parcel *parcel)
{
	return (char *)parcel->header + CELL_HEADER_SIZE;
}

static inline uint32_t link_extent_end(struct link_extent extent)
{
	return extent.bulk_line * CACHE_LINE + align_up(extent.length, CACHE_LINE);
}

/* Finds room for up to LINK_MAX_PAYLOAD bytes. Nothing is taken until link_send(). */
static inline bool link_prepare(struct link *link, uint32_t length, struct parcel *parcel)
{
	struct link_extent extent = { .length = length };

	if (unlikely(link_unsettled(link) == LINK_CELLS))
		return false;
	if (length > CELL_INLINE_SIZE && !link_find_bulk(link, length, &extent.bulk_line))
		return false;
	link->extents[link->sent % LINK_CELLS] = extent;
	*parcel = link_parcel(link->out, link->sent, extent);
	return true;
}

static inline void link_send(struct link *link)
{
	struct link_extent extent = link->extents[link->sent % LINK_CELLS];
	struct cell *cell = &link->out->cells[link->sent % LINK_CELLS];

	if (extent.length > CELL_INLINE_SIZE) {
		link->bulk_head = link_extent_end(extent);
		link->bulk_users++;
	}
	cell->bulk_line = extent.bulk_line;
	cell->length = extent.length;
	/* Pairs with link_has_arrival(). */
	atomic_store_explicit(&cell->sequence, ++link->sent, memory_order_release);
}

/* Makes sure that the peer will see what has been sent or answered. */
static inline void link_announce(struct link *link)
{
	/* Pairs with link_set_watched() and bell_set_patience(). */
	atomic_thread_fence(memory_order_seq_cst);
	if (unlikely(!atomic_load(&link->out->watched)))
		bell_post_news(link->peer, link->fabric->slot);
	bell_ring_if_listening(link->peer);
}

/* After turning this off, look for an arrival once more. */
static inline void link_set_watched(struct link *link, bool watched)
{
	atomic_store(&link->in->watched, watched);
}

static inline bool link_has_arrival(const struct link *link)
{
	return atomic_load(&link->in->cells[link->received % LINK_CELLS].sequence) ==
	       link->received + 1;
}

/* The next arrival. False if its payload lies outside the channel; it still needs an answer. */
static inline bool link_arrival(const struct link *link, struct parcel *parcel)
{
	const volatile struct cell *cell = &link->in->cells[link->received % LINK_CELLS];
	struct link_extent extent = { cell->bulk_line, cell->length };
	bool valid = extent.length <= LINK_MAX_PAYLOAD && link_extent_end(extent) <= LINK_BULK_SIZE;

	*parcel = link_parcel(link->in, link->received, valid ? extent : (struct link_extent){ 0 });
	return valid;
}

/* Hands the arrival back, with whatever was written into it. */
static inline void link_answer(struct link *link)
{
	/* Pairs with link_answers(). */
	atomic_store_explicit(&link->in->answered, ++link->received, memory_order_release);
}

/* How many cells are answered and not settled. */
static inline uint32_t link_answers(const struct link *link)
{
	uint32_t count = atomic_load(&link->out->answered) - link->settled;

	return count <= link_unsettled(link) ? count : 0;
}

static inline struct parcel link_oldest(const struct link *link)
{
	return link_parcel(link->out, link->settled, link->extents[link->settled % LINK_CELLS]);
}

static inline void link_settle(struct link *link)
{
	struct link_extent extent = link->extents[link->settled++ % LINK_CELLS];

	if (extent.length > CELL_INLINE_SIZE) {
		link->bulk_tail = link_extent_end(extent);
		link->bulk_users--;
	}
}

static inline off_t link_offset_of(const struct link *link, const void *payload)
{
	return link->offset + ((const char *)payload - (char *)link->shared);
}

#endif
