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

#define CELLS_AHEAD 3
/* Far below the 2^15 answers after which a cell's count would seem new. */
#define ANSWERS_PER_RENEWAL 4096

/* A cell and its payload, with the length checked and no longer in another process's hands. */
struct parcel {
	void *header;
	unsigned char *payload;
	uint32_t length;
};

struct link_extent {
	uint32_t bulk_line;
	uint32_t length;
};

struct link {
	struct channel *in;
	struct channel *out;
	struct member *peer;
	uint32_t received;
	uint32_t received_at_refusal;
	uint32_t sent;
	uint32_t answered; /* as far as we have seen */
	uint32_t refused;  /* likewise */
	uint32_t settled;

	/* Payloads take the bulk area first in, first out. */
	uint32_t bulk_size;
	uint32_t bulk_head;
	uint32_t bulk_tail;
	uint32_t bulk_users;
	uint32_t growth_refusals;

	uint32_t answered_at_renewal;

	struct fabric *fabric;
	struct link_shared *shared;
	off_t offset;
	unsigned int slot;
	uint32_t incarnation;

	struct link_extent extents[LINK_CELLS];
};

int link_open(struct link *link, struct fabric *fabric, unsigned int slot);
/* Keeps the cells for a peer that is still there. */
void link_close(struct link *link);
bool link_peer_gone(const struct link *link);
/* Frees the link to a member that is gone, whether or not it is open, and lets its slot go. */
void link_let_go(struct fabric *fabric, unsigned int slot);
void link_erase(struct fabric *fabric, unsigned int slot, unsigned int other_slot);
/* Gives the line where @length bytes can start, or -1. */
int link_find_bulk(struct link *link, uint32_t length);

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

/* Small pieces let both ends copy at once, and large ones save system calls. */
static inline uint32_t link_piece_size(const struct link *link, uint32_t message_length)
{
	if (link->bulk_size < LINK_BULK_SIZE || message_length <= 8 * LINK_FIRST_BULK_SIZE)
		return LINK_FIRST_BULK_SIZE;
	return min(pow2_up(message_length / 8), LINK_MAX_PAYLOAD);
}

/* Finds room for up to link_piece_size() bytes. Nothing is taken until link_send(). */
static inline bool link_prepare(struct link *link, uint32_t length, struct parcel *parcel)
{
	struct link_extent extent;
	int line;

	if (unlikely(link_unsettled(link) == LINK_CELLS))
		return false;
	line = length > CELL_INLINE_SIZE ? link_find_bulk(link, length) : 0;
	if (unlikely(line < 0))
		return false;
	extent = (struct link_extent){ line, length };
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
	/* An impossible count sends the peer to the channel, which also tells of refusals. */
	cell->answered = link->received - link->received_at_refusal <= LINK_CELLS ?
				 link->received ^ 0x8000 :
				 link->received;
	cell->extent = extent.bulk_line << CELL_LENGTH_BITS | extent.length;
	/* Pairs with link_has_arrival(). */
	atomic_store_explicit(&cell->sequence, ++link->sent, memory_order_release);
	/* In a stream, takes a line back from the receiver before either needs it. */
	if (link_unsettled(link) > CELLS_AHEAD && link_unsettled(link) < LINK_CELLS - CELLS_AHEAD)
		prefetch_to_write(&link->out->cells[(link->sent + CELLS_AHEAD) % LINK_CELLS]);
}

/* Makes sure that the peer will see what has been sent or answered. */
static inline void link_announce(struct link *link)
{
	if (likely(bell_says_polling(bell_patience_us(link->peer)) &&
		   atomic_load(&link->out->watched)))
		return;
	/* Pairs with link_set_watched() and bell_listen(). */
	atomic_thread_fence(memory_order_seq_cst);
	if (unlikely(!atomic_load(&link->out->watched)))
		bell_post_news(link->peer, link->fabric->slot);
	bell_ring_if_listening(link->peer);
}

/* After turning this off, go on looking for a while: a sender may not have seen that yet. */
static inline void link_set_watched(struct link *link, bool watched)
{
	atomic_store(&link->in->watched, watched);
}

static inline bool link_has_arrival(const struct link *link)
{
	return atomic_load(&link->in->cells[link->received % LINK_CELLS].sequence) ==
	       (uint16_t)(link->received + 1);
}

/* Takes a count that the peer has written, unless it is old or impossible. */
static inline void link_hear_answers(struct link *link, uint16_t answered)
{
	uint16_t more = answered - link->answered;

	if (more <= link->sent - link->answered)
		link->answered += more;
}

/* Takes the answers that came with the next arrival. */
static inline void link_hear_arrival(struct link *link)
{
	const volatile struct cell *cell = &link->in->cells[link->received % LINK_CELLS];

	link_hear_answers(link, cell->answered);
}

/* For whoever takes answers and lets arrivals wait: keeps their counts from coming round again. */
static inline void link_leave_arrivals(struct link *link)
{
	if (link->answered - link->answered_at_renewal < ANSWERS_PER_RENEWAL)
		return;
	link->answered_at_renewal = link->answered;
	for (uint32_t number = link->received; number - link->received < LINK_CELLS; number++) {
		struct cell *cell = &link->in->cells[number % LINK_CELLS];

		if (atomic_load(&cell->sequence) != (uint16_t)(number + 1))
			break;
		cell->answered = link->answered;
	}
}

/* The next arrival. False if its payload lies outside the channel; it still needs an answer. */
static inline bool link_arrival(const struct link *link, struct parcel *parcel)
{
	const volatile struct cell *cell = &link->in->cells[link->received % LINK_CELLS];
	uint32_t word = cell->extent;
	struct link_extent extent = { word >> CELL_LENGTH_BITS, word % (1U << CELL_LENGTH_BITS) };
	bool valid = extent.length <= LINK_MAX_PAYLOAD && link_extent_end(extent) <= LINK_BULK_SIZE;

	*parcel = link_parcel(link->in, link->received, valid ? extent : (struct link_extent){ 0 });
	return valid;
}

/* Hands the arrival back, with whatever was written into it. */
static inline void link_answer(struct link *link)
{
	/* Pairs with link_look_for_answers(). */
	atomic_store_explicit(&link->in->answered, ++link->received, memory_order_release);
}

/* The same, for a refusal. Only then does the sender read the header back. */
static inline void link_refuse(struct link *link)
{
	link->received_at_refusal = link->received;
	atomic_store_explicit(&link->in->refused, link->received + 1, memory_order_relaxed);
	link_answer(link);
}

/* How many cells are known to be answered, and are not settled. */
static inline uint32_t link_answers(const struct link *link)
{
	return link->answered - link->settled;
}

/* Reading the count takes its line from the peer, whose next answer then has to wait for it. */
static inline uint32_t link_look_for_answers(struct link *link)
{
	link_hear_answers(link, atomic_load(&link->out->answered));
	link->refused = atomic_load_explicit(&link->out->refused, memory_order_relaxed);
	return link_answers(link);
}

static inline bool link_oldest_may_be_refused(const struct link *link)
{
	return link->refused - link->settled - 1 < LINK_CELLS;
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
