/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Buffers that each end of a stream has mapped for the other to write. */
#ifndef LIBRDMACM_RSOCKET_IOMAP_H
#define LIBRDMACM_RSOCKET_IOMAP_H

#include "librdmacm/rsocket/socket.h"
#include "librdmacm/rsocket/wire.h"

struct iomap {
	struct list_node read_only; /* our mappings that the peer is not told of */
	struct iomap_slot *slots; /* ours, one for each entry of the peer's table; made on demand */
	unsigned int slot_count;
	unsigned int unpublished;   /* slots that differ from the peer's table */
	struct iomap_entry *theirs; /* copied out of our table when the peer says so */
	unsigned int their_count;
};

int iomap_init(struct iomap *iomap, unsigned int size);
void iomap_destroy(struct iomap *iomap);

/* The peer has written entry @index of @table. */
int iomap_learn(struct iomap *iomap, const struct window_table *table, uint32_t index);

/* Tells the peer of as many changes as there are credits for. */
void iomap_publish(struct sock *sock);

#endif
