/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Allocates queue buffers and doorbell records in this process, for the driver to pin. */
#include <stdlib.h>
#include <sys/mman.h>

#include "libibverbs/driver.h"
#include "providers/mlx4/memory.h"
#include "util/reason.h"

/* A record has 4 or 8 bytes, but a line to itself: different threads' queues must not share one. */
#define RECORD_STRIDE CACHE_LINE

struct mlx4_record_page {
	struct list_node entry;
	char *base;
	unsigned int free_count;
	uint16_t free_slots[];
};

static int map_pages(size_t length, char **pages)
{
	void *base = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		return refuse(ENOMEM, "cannot map %zu bytes for a queue: %m", length);
	if (ibv_dontfork_range(base, length)) {
		munmap(base, length);
		return refuse(ENOMEM, "cannot keep a queue of %zu bytes out of child processes",
			      length);
	}
	*pages = base;
	return 0;
}

static void unmap_pages(char *pages, size_t length)
{
	ibv_dofork_range(pages, length);
	munmap(pages, length);
}

static unsigned int records_per_page(const struct mlx4_allocator *allocator)
{
	return allocator->page_size / RECORD_STRIDE;
}

static int add_record_page(struct mlx4_allocator *allocator)
{
	unsigned int count = records_per_page(allocator);
	struct mlx4_record_page *page = malloc(sizeof(*page) + count * sizeof(page->free_slots[0]));
	int err;

	if (!page)
		return refuse(ENOMEM, "no memory for a page of doorbell records");
	err = map_pages(allocator->page_size, &page->base);
	if (err) {
		free(page);
		return err;
	}
	page->free_count = count;
	for (unsigned int i = 0; i < count; i++)
		page->free_slots[i] = count - 1 - i;
	list_append(&allocator->pages, &page->entry);
	return 0;
}

static void remove_record_page(struct mlx4_allocator *allocator, struct mlx4_record_page *page)
{
	list_remove(&page->entry);
	unmap_pages(page->base, allocator->page_size);
	free(page);
}

static void take_record(struct mlx4_record_page *page, struct mlx4_queue_memory *memory)
{
	size_t slot = page->free_slots[--page->free_count];

	memory->record_page = page;
	memory->record = memset(page->base + slot * RECORD_STRIDE, 0, RECORD_STRIDE);
	if (!page->free_count)
		list_remove(&page->entry);
}

static int alloc_record(struct mlx4_allocator *allocator, struct mlx4_queue_memory *memory)
{
	int err = 0;

	pthread_mutex_lock(&allocator->mutex);
	if (list_empty(&allocator->pages))
		err = add_record_page(allocator);
	if (!err)
		take_record(container_of(allocator->pages.next, struct mlx4_record_page, entry),
			    memory);
	pthread_mutex_unlock(&allocator->mutex);
	return err;
}

static void free_record(struct mlx4_allocator *allocator, const struct mlx4_queue_memory *memory)
{
	struct mlx4_record_page *page = memory->record_page;

	pthread_mutex_lock(&allocator->mutex);
	if (!page->free_count)
		list_append(&allocator->pages, &page->entry);
	page->free_slots[page->free_count++] =
		((char *)memory->record - page->base) / RECORD_STRIDE;
	if (page->free_count == records_per_page(allocator))
		remove_record_page(allocator, page);
	pthread_mutex_unlock(&allocator->mutex);
}

void mlx4_allocator_init(struct mlx4_allocator *allocator, size_t page_size)
{
	pthread_mutex_init(&allocator->mutex, NULL);
	list_init(&allocator->pages);
	allocator->page_size = page_size;
}

void mlx4_allocator_destroy(struct mlx4_allocator *allocator)
{
	pthread_mutex_destroy(&allocator->mutex);
}

int mlx4_queue_memory_alloc(struct mlx4_allocator *allocator, struct mlx4_queue_memory *memory,
			    size_t length, bool with_record)
{
	int err;

	*memory = (struct mlx4_queue_memory){ .length = align_up(length, allocator->page_size) };
	err = map_pages(memory->length, &memory->buffer);
	if (err || !with_record)
		return err;
	err = alloc_record(allocator, memory);
	if (err)
		unmap_pages(memory->buffer, memory->length);
	return err;
}

void mlx4_queue_memory_free(struct mlx4_allocator *allocator, struct mlx4_queue_memory *memory)
{
	if (memory->record)
		free_record(allocator, memory);
	unmap_pages(memory->buffer, memory->length);
}
