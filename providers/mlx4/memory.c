/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Allocates a queue's buffer and doorbell records for the driver to pin, or maps the driver's. */
#include <stdlib.h>

#include "libibverbs/extensions.h"
#include "providers/mlx4/memory.h"
#include "util/reason.h"

/* A queue's records have a line to themselves: different threads' queues must not share one. */
#define RECORD_STRIDE CACHE_LINE

struct mlx4_record_page {
	struct list_node entry;
	struct mlx4_buffer buffer;
	unsigned int users;
	uint64_t map_offset;   /* of a driver's page */
	uint16_t free_slots[]; /* of our own: a stack whose top is at `users` */
};

static unsigned int records_per_page(const struct mlx4_allocator *allocator)
{
	return allocator->page_size / RECORD_STRIDE;
}

static struct mlx4_record_page *add_own_page(struct mlx4_allocator *allocator, int *err)
{
	unsigned int count = records_per_page(allocator);
	struct mlx4_record_page *page =
		calloc(1, sizeof(*page) + count * sizeof(page->free_slots[0]));

	*err = page ? mlx4_buffer_alloc(&page->buffer, allocator->page_size, &allocator->lender,
					NULL) :
		      refuse(ENOMEM, "no memory for a page of doorbell records");
	if (*err) {
		free(page);
		return NULL;
	}
	for (unsigned int i = 0; i < count; i++)
		page->free_slots[i] = i;
	list_append(&allocator->own_pages, &page->entry);
	return page;
}

/* The caller holds the mutex, here and below. */
static int alloc_records(struct mlx4_allocator *allocator, struct mlx4_memory *memory,
			 unsigned int count)
{
	struct mlx4_record_page *page =
		list_first(&allocator->own_pages, struct mlx4_record_page, entry);
	__be32 *words;
	size_t slot;
	int err = 0;

	if (!page)
		page = add_own_page(allocator, &err);
	if (!page)
		return err;
	slot = page->free_slots[page->users++];
	if (page->users == records_per_page(allocator))
		list_remove(&page->entry);
	words = memset(page->buffer.base + slot * RECORD_STRIDE, 0, RECORD_STRIDE);
	memory->records[0] = (struct mlx4_record){ words, page };
	if (count > 1)
		memory->records[1].word = words + 1;
	return 0;
}

static struct mlx4_record_page *find_driver_page(struct mlx4_allocator *allocator, uint64_t offset,
						 size_t length)
{
	list_for_each(struct mlx4_record_page, page, &allocator->driver_pages, entry)
		if (page->map_offset == offset && page->buffer.length == length)
			return page;
	return NULL;
}

static struct mlx4_record_page *add_driver_page(struct mlx4_allocator *allocator, uint64_t offset,
						size_t length, int *err)
{
	struct mlx4_record_page *page = calloc(1, sizeof(*page));

	*err = page ? mlx4_buffer_map(&page->buffer, length, allocator->cmd_fd, offset, NULL) :
		      refuse(ENOMEM, "no memory for a page of doorbell records");
	if (*err) {
		free(page);
		return NULL;
	}
	page->map_offset = offset;
	/* At the front, since the driver's next record is most likely in its newest page. */
	list_append(allocator->driver_pages.next, &page->entry);
	return page;
}

static int check_mapping(const struct mlx4_allocator *allocator, const char *what, uint64_t offset,
			 uint64_t length, uint64_t used)
{
	if (offset % allocator->page_size || offset > INT64_MAX || length > INT64_MAX - offset)
		return refuse(
			EPROTO,
			"the driver's %s has map_offset %#lx and map_length %lu; it must start a page and end by 2^63",
			what, offset, length);
	if (used > length)
		return refuse(EPROTO, "the driver's %s has map_length %lu; it must hold %lu bytes",
			      what, length, used);
	return 0;
}

static int map_record(struct mlx4_allocator *allocator, struct mlx4_record *record,
		      const struct extended_record *place)
{
	size_t length = align_up(place->map_length, allocator->page_size);
	int err = check_mapping(allocator, "doorbell record", place->map_offset, place->map_length,
				place->offset + sizeof(*record->word));
	struct mlx4_record_page *page;

	if (err)
		return err;
	if (place->offset % sizeof(*record->word))
		return refuse(EPROTO, "the driver's doorbell record has the unaligned offset %u",
			      place->offset);
	page = find_driver_page(allocator, place->map_offset, length);
	if (!page)
		page = add_driver_page(allocator, place->map_offset, length, &err);
	if (!page)
		return err;
	page->users++;
	*record = (struct mlx4_record){ (__be32 *)(page->buffer.base + place->offset), page };
	return 0;
}

static void free_record(struct mlx4_allocator *allocator, const struct mlx4_record *record,
			bool from_driver)
{
	struct mlx4_record_page *page = record->page;

	if (!page)
		return;
	page->users--;
	if (!from_driver)
		page->free_slots[page->users] =
			((char *)record->word - page->buffer.base) / RECORD_STRIDE;
	if (!list_linked(&page->entry))
		list_append(&allocator->own_pages, &page->entry);
	if (page->users)
		return;
	list_remove(&page->entry);
	mlx4_buffer_free(&page->buffer);
	free(page);
}

void mlx4_allocator_init(struct mlx4_allocator *allocator, struct ibv_context *context,
			 size_t page_size)
{
	pthread_mutex_init(&allocator->mutex, NULL);
	list_init(&allocator->own_pages);
	list_init(&allocator->driver_pages);
	allocator->page_size = page_size;
	allocator->cmd_fd = context->cmd_fd;
	allocator->driver_can_allocate = verbena_is_extended(context);
}

void mlx4_allocator_destroy(struct mlx4_allocator *allocator)
{
	pthread_mutex_destroy(&allocator->mutex);
}

void mlx4_allocator_set_lender(struct mlx4_allocator *allocator,
			       const struct mlx4dv_ctx_allocators *lender)
{
	pthread_mutex_lock(&allocator->mutex);
	allocator->lender = *lender;
	pthread_mutex_unlock(&allocator->mutex);
}

int mlx4_memory_provide(struct mlx4_allocator *allocator, struct mlx4_memory *memory,
			struct mlx4_memory_need need)
{
	struct mlx4dv_ctx_allocators lender;
	int err = 0;

	pthread_mutex_lock(&allocator->mutex);
	lender = allocator->lender;
	memory->from_driver =
		allocator->driver_can_allocate && !need.driver_request && !lender.alloc;
	if (!memory->from_driver && need.records)
		err = alloc_records(allocator, memory, need.records);
	pthread_mutex_unlock(&allocator->mutex);
	if (err || memory->from_driver || !need.length)
		return err;
	return mlx4_buffer_alloc(&memory->buffer, align_up(need.length, allocator->page_size),
				 &lender, NULL);
}

int mlx4_memory_provide_next(struct mlx4_allocator *allocator, const struct mlx4_memory *memory,
			     struct mlx4_buffer *next, size_t length,
			     struct mlx4_vacancies *vacancies)
{
	if (memory->from_driver)
		return 0;
	return mlx4_buffer_alloc(next, align_up(length, allocator->page_size),
				 &memory->buffer.lender, vacancies);
}

int mlx4_memory_adopt_next(struct mlx4_allocator *allocator, struct mlx4_buffer *next,
			   const struct extended_buffer *buffer, uint64_t used,
			   struct mlx4_vacancies *vacancies)
{
	int err;

	if (next->base)
		return 0;
	if (buffer->revision != EXTENDED_QUEUE_REVISION)
		return refuse(EPROTO, "the driver's queue has revision %u; this provider knows %d",
			      buffer->revision, EXTENDED_QUEUE_REVISION);
	err = check_mapping(allocator, "queue", buffer->map_offset, buffer->map_length, used);
	if (err)
		return err;
	return mlx4_buffer_map(next, align_up(buffer->map_length, allocator->page_size),
			       allocator->cmd_fd, buffer->map_offset, vacancies);
}

int mlx4_memory_adopt(struct mlx4_allocator *allocator, struct mlx4_memory *memory,
		      const struct extended_buffer *buffer, uint64_t used,
		      const struct extended_record *first, const struct extended_record *second)
{
	struct mlx4_record *records = memory->records;
	int err;

	if (!memory->from_driver)
		return 0;
	err = mlx4_memory_adopt_next(allocator, &memory->buffer, buffer, used, NULL);
	pthread_mutex_lock(&allocator->mutex);
	if (!err && first)
		err = map_record(allocator, &records[0], first);
	if (!err && second)
		err = map_record(allocator, &records[1], second);
	pthread_mutex_unlock(&allocator->mutex);
	if (!err && second && records[0].word == records[1].word)
		return refuse(EPROTO, "the driver's two doorbell records both have offset %u",
			      second->offset);
	return err;
}

void mlx4_memory_free(struct mlx4_allocator *allocator, struct mlx4_memory *memory)
{
	pthread_mutex_lock(&allocator->mutex);
	for (size_t i = 0; i < ARRAY_SIZE(memory->records); i++)
		free_record(allocator, &memory->records[i], memory->from_driver);
	pthread_mutex_unlock(&allocator->mutex);
	mlx4_buffer_free(&memory->buffer);
}

int mlx4_check_power(const char *field, uint32_t value, uint32_t least, uint32_t most)
{
	if (value < least || value > most || value != pow2_up(value))
		return refuse(EPROTO,
			      "the driver's %s is %u; it must be a power of two from %u to %u",
			      field, value, least, most);
	return 0;
}
