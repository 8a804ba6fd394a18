/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where a queue's buffer and doorbell records lie: in the provider's memory, or in the driver's. */
#ifndef SOFTHCA_DRIVER_QUEUE_MEMORY_H
#define SOFTHCA_DRIVER_QUEUE_MEMORY_H

#include "softhca/driver/heap.h"

#define MOST_RECORDS 2

/* The provider's memory has no slab, so releasing it does nothing. */
struct queue_memory {
	struct block buffer;
	struct block records[MOST_RECORDS]; /* of 4 bytes each */
};

/* For a zeroed @memory, which a failure leaves so. */
int queue_memory_allocate(struct heap *heap, struct queue_memory *memory, size_t size,
			  unsigned int records);
/* The same for what the provider has passed. Its records are adjacent. */
int queue_memory_adopt(struct queue_memory *memory, uint64_t buffer, size_t size,
		       uint64_t first_record, unsigned int records);
void queue_memory_release(struct heap *heap, struct queue_memory *memory);

#endif
