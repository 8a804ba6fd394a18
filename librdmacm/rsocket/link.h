/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The queue pair under a stream: it carries writes, each with or without a 32-bit message.
 * This is the only layer that knows that iWARP has no immediate data.
 */
#ifndef LIBRDMACM_RSOCKET_LINK_H
#define LIBRDMACM_RSOCKET_LINK_H

#include "librdmacm/rsocket/resources.h"
#include "librdmacm/rsocket/wire.h"

/*
 * Receives beyond the credits. While we make no call, the peer can send at most two windows, two
 * grants of credit, a shutdown and a disconnect. With room for them, iWARP needs no RNR retry.
 */
#define CONTROL_RECEIVES 8

/* The device reads a small payload or an iWARP message from here. There is one for each slot. */
struct link_scratch {
	uint8_t payload[sizeof(struct iomap_entry)];
	uint32_t message;
};

struct link {
	struct ibv_qp *qp;
	struct alarm_cq alarm;
	struct region memory; /* holds @scratch, @inbox and @ring */
	bool iwarp;
	uint32_t inline_size;

	/* A post takes one slot, and perhaps bytes of the ring. Both come back in order. */
	struct link_scratch *scratch;
	uint32_t slots, free_slots, next_slot;
	uint8_t *ring;
	uint32_t ring_size, ring_free, ring_head;
	uint32_t unsignalled_slots, unsignalled_bytes;

	uint32_t *inbox; /* iWARP: the message of each receive */
	uint32_t receives;
};

struct link_write {
	uint64_t address;
	uint32_t key;
	uint32_t length;
	struct cursor *data; /* goes through the ring; otherwise @payload is copied */
	const void *payload;
	bool has_message;
	uint32_t message;
	bool signalled; /* even if the link would not ask for a completion yet */
};

struct link_message {
	uint32_t message;
	int written; /* bytes in the write that came with it, or -1 if the transport does not say */
};

#define LINK_BATCH 32

struct link_news {
	struct link_message messages[LINK_BATCH];
	unsigned int count;
	int error; /* negative once the queue pair has failed, with a reason */
};

/* Lowers the sizes in @options to what the device allows. link_destroy() undoes a failure too. */
int link_create(struct link *link, struct rdma_cm_id *id, struct sock_options *options);
void link_destroy(struct link *link, struct rdma_cm_id *id);

/* The caller has seen a free slot, and for data, link_room(). */
int link_post(struct link *link, const struct link_write *write);

/* Returns how many completions it handled; LINK_BATCH means that there may be more. */
int link_poll(struct link *link, struct link_news *news);

/* The most data that one post can carry now. */
static inline uint32_t link_room(const struct link *link)
{
	/* Waiting for a completion is better than dribbling into the last free bytes. */
	if (link->free_slots <= CONTROL_SLOTS || link->ring_free < link->ring_size / 8)
		return 0;
	return min(link->ring_free, link->ring_size - link->ring_head);
}

/* The peer's device has acknowledged all posts, given that the last one was signalled. */
static inline bool link_is_idle(const struct link *link)
{
	return link->free_slots == link->slots;
}

#endif
