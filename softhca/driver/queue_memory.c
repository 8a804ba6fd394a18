/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where a queue's buffer and doorbell records lie: in the provider's memory, or in the driver's. */
#include "softhca/driver/queue_memory.h"

#include "softhca/driver/mapping.h"

int queue_memory_allocate(struct heap *heap, struct queue_memory *memory, size_t size,
			  unsigned int records)
{
	int err = heap_take_buffer(heap, size, &memory->buffer);

	for (unsigned int i = 0; !err && i < records; i++)
		err = heap_take_record(heap, &memory->records[i]);
	if (err)
		queue_memory_release(heap, memory);
	return err;
}

int queue_memory_adopt(struct queue_memory *memory, uint64_t buffer, size_t size,
		       uint64_t first_record, unsigned int records)
{
	int err = mapping_check_queue(buffer, size, first_record, records * sizeof(__be32));

	if (err)
		return err;
	memory->buffer.start = u64_to_ptr(buffer);
	for (unsigned int i = 0; i < records; i++)
		memory->records[i].start = u64_to_ptr(first_record + i * sizeof(__be32));
	return 0;
}

void queue_memory_release(struct heap *heap, struct queue_memory *memory)
{
	heap_release(heap, &memory->buffer);
	for (unsigned int i = 0; i < MOST_RECORDS; i++)
		heap_release(heap, &memory->records[i]);
}
