/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Queue buffers and doorbell records that the driver allocates, in the command descriptor's file.
 *
 * A slab is a stretch of the file with up to 64 blocks of one size, which the driver maps as a
 * whole while any is in use. Queues come in few sizes, since each is one or two powers of two.
 */
#include "softhca/driver/heap.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "softhca/fabric/storage.h"
#include "util/reason.h"

#define MOST_BLOCKS 64
/* What a slab spans at most, unless one block is larger. Its unused blocks have no pages. */
#define SLAB_SPAN (4 << 20)

struct block_size {
	struct list_node node;
	size_t bytes;
	unsigned int per_slab;
	struct list_node partial_slabs;
	struct list_node empty_slabs; /* they keep only their place in the file */
};

struct slab {
	struct list_node node; /* on no list while it is full */
	struct block_size *size;
	uint64_t offset;
	char *start;
	uint64_t free; /* a bit for each block */
};

static int reserve_pages(const struct heap *heap, uint64_t offset, size_t length)
{
	struct rlimit limit;
	int err;

	/* Growing a file past the limit raises SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < offset + length)
		return refuse(
			ENOMEM,
			"the file that holds this context's queues needs %zu bytes; ulimit -f allows %zu",
			(size_t)(offset + length), (size_t)limit.rlim_cur);
	do
		err = fallocate(heap->fd, 0, (off_t)offset, (off_t)length);
	while (err && errno == EINTR);
	return err ? refuse(ENOMEM, "cannot get %zu bytes of memory for queues: %m", length) : 0;
}

int heap_init(struct heap *heap, int fd, size_t reserved)
{
	heap->fd = fd;
	heap->end = reserved;
	list_init(&heap->sizes);
	return reserve_pages(heap, 0, reserved);
}

void heap_destroy(struct heap *heap)
{
	list_for_each_safe(struct block_size, size, &heap->sizes, node) {
		list_for_each_safe(struct slab, slab, &size->empty_slabs, node)
			free(slab);
		free(size);
	}
	list_init(&heap->sizes);
}

static size_t span_of(const struct block_size *size)
{
	return size->bytes * size->per_slab;
}

static uint64_t all_blocks(const struct block_size *size)
{
	return UINT64_MAX >> (MOST_BLOCKS - size->per_slab);
}

/* Records share a page, which comes and goes with their slab. */
static bool has_own_pages(const struct block_size *size)
{
	return size->bytes >= (size_t)getpagesize();
}

static struct block_size *find_size(struct heap *heap, size_t bytes)
{
	struct block_size *added;

	list_for_each(struct block_size, size, &heap->sizes, node)
		if (size->bytes == bytes)
			return size;
	added = malloc(sizeof(*added));
	if (!added)
		return NULL;
	added->bytes = bytes;
	added->per_slab = min(max(SLAB_SPAN / bytes, 1), MOST_BLOCKS);
	list_init(&added->partial_slabs);
	list_init(&added->empty_slabs);
	list_append(&heap->sizes, &added->node);
	return added;
}

static struct slab *find_slab(struct heap *heap, struct block_size *size)
{
	struct slab *slab = list_first(&size->partial_slabs, struct slab, node);

	if (!slab)
		slab = list_first(&size->empty_slabs, struct slab, node);
	if (slab)
		return slab;
	slab = malloc(sizeof(*slab));
	if (!slab)
		return NULL;
	*slab = (struct slab){ .size = size, .offset = heap->end, .free = all_blocks(size) };
	heap->end += span_of(size);
	list_append(&size->empty_slabs, &slab->node);
	return slab;
}

static int map_slab(const struct heap *heap, struct slab *slab)
{
	size_t span = span_of(slab->size);
	void *start;

	if (storage_map(heap->fd, (off_t)slab->offset, span, &start))
		return refuse(ENOMEM, "cannot map %zu bytes for queues: %m", span);
	slab->start = start;
	return 0;
}

/* Puts a slab where its free blocks say that it belongs. */
static void file_slab(struct slab *slab)
{
	struct block_size *size = slab->size;

	if (slab->free == all_blocks(size)) {
		munmap(slab->start, span_of(size));
		slab->start = NULL;
	}
	list_remove(&slab->node);
	/* At the head, so that one slab fills before the next is begun. */
	if (slab->free)
		list_append((slab->start ? &size->partial_slabs : &size->empty_slabs)->next,
			    &slab->node);
}

static int reserve_block(const struct heap *heap, const struct slab *slab, unsigned int index)
{
	const struct block_size *size = slab->size;

	if (has_own_pages(size))
		return reserve_pages(heap, slab->offset + index * size->bytes, size->bytes);
	if (slab->free == all_blocks(size))
		return reserve_pages(heap, slab->offset, span_of(size));
	memset(slab->start + index * size->bytes, 0, size->bytes);
	return 0;
}

static int take(struct heap *heap, size_t bytes, struct block *block)
{
	struct block_size *size = find_size(heap, bytes);
	struct slab *slab = size ? find_slab(heap, size) : NULL;
	unsigned int index;
	int err;

	if (!slab)
		return refuse(ENOMEM, "no memory to keep track of another queue");
	err = slab->start ? 0 : map_slab(heap, slab);
	if (err)
		return err;
	/*
	 * The highest first. The provider's mappings come at falling addresses, and the kernel
	 * merges those whose offsets fall in step, so they count once against vm.max_map_count.
	 */
	index = MOST_BLOCKS - 1 - __builtin_clzll(slab->free);
	err = reserve_block(heap, slab, index);
	if (!err) {
		slab->free &= ~(UINT64_C(1) << index);
		*block = (struct block){ slab, slab->start + index * bytes };
	}
	file_slab(slab);
	return err;
}

int heap_take_buffer(struct heap *heap, size_t size, struct block *block)
{
	return take(heap, align_up(size, getpagesize()), block);
}

/* Each gets at least a cache line, since different threads write them. */
int heap_take_record(struct heap *heap, struct block *block)
{
	return take(heap, getpagesize() / MOST_BLOCKS, block);
}

static size_t place_in_slab(const struct block *block)
{
	return (char *)block->start - block->slab->start;
}

void heap_release(struct heap *heap, struct block *block)
{
	struct slab *slab = block->slab;
	const struct block_size *size;

	if (!slab)
		return;
	size = slab->size;
	slab->free |= UINT64_C(1) << place_in_slab(block) / size->bytes;
	if (has_own_pages(size))
		storage_release(heap->fd, (off_t)(slab->offset + place_in_slab(block)),
				size->bytes);
	else if (slab->free == all_blocks(size))
		storage_release(heap->fd, (off_t)slab->offset, span_of(size));
	file_slab(slab);
	*block = (struct block){ 0 };
}

struct extended_buffer block_as_buffer(const struct block *block)
{
	return (struct extended_buffer){
		.revision = EXTENDED_QUEUE_REVISION,
		.map_offset = block->slab->offset + place_in_slab(block),
		.map_length = block->slab->size->bytes,
	};
}

struct extended_record block_as_record(const struct block *block)
{
	if (!block->slab)
		return (struct extended_record){ 0 };
	return (struct extended_record){ block->slab->offset, span_of(block->slab->size),
					 place_in_slab(block) };
}
