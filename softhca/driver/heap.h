/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Queue buffers and doorbell records that the driver cuts from the command descriptor's file. */
#ifndef SOFTHCA_DRIVER_HEAP_H
#define SOFTHCA_DRIVER_HEAP_H

#include "libibverbs/extended_abi.h"
#include "util/list.h"

struct heap {
	int fd;
	uint64_t end; /* of the offsets that have a purpose */
	struct list_node sizes;
};

/* All zero while it holds nothing. */
struct block {
	struct slab *slab;
	void *start; /* in the driver's own mapping */
};

/* Gives the first @reserved bytes of the file their pages, and keeps clear of them. */
int heap_init(struct heap *heap, int fd, size_t reserved);
/* After every block has been released. */
void heap_destroy(struct heap *heap);

/* Both give zeroed memory that has its pages, so that touching it cannot raise SIGBUS. */
int heap_take_buffer(struct heap *heap, size_t size, struct block *block);
int heap_take_record(struct heap *heap, struct block *block);
/* Gives the pages back to the system. Does nothing to a block that holds nothing. */
void heap_release(struct heap *heap, struct block *block);

struct extended_buffer block_as_buffer(const struct block *block);
struct extended_record block_as_record(const struct block *block);

#endif
