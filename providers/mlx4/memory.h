/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The memory that a queue shares with the card. Only this module decides who allocates it.
 *
 * A queue works out its own layout in the form of the extended dialect's reply, and calls
 * mlx4_memory_provide() before its create command and mlx4_memory_adopt() after it. One of the two
 * does the work. If it is the second, the driver's reply has replaced the layout.
 */
#ifndef MLX4_MEMORY_H
#define MLX4_MEMORY_H

#include <pthread.h>

#include "libibverbs/extended_abi.h"
#include "providers/mlx4/buffer.h"

struct mlx4_record_page;

/* A context's supply of memory. */
struct mlx4_allocator {
	pthread_mutex_t mutex;
	struct list_node own_pages; /* those with a free record */
	struct list_node driver_pages;
	struct mlx4dv_ctx_allocators lender;
	size_t page_size;
	int cmd_fd;
	bool driver_can_allocate;
};

struct mlx4_record {
	__be32 *word; /* or NULL */
	struct mlx4_record_page *page;
};

/* Starts zeroed, and can be freed at any stage. */
struct mlx4_memory {
	struct mlx4_buffer buffer;
	struct mlx4_record records[2]; /* only a CQ has the second */
	bool from_driver;
};

struct mlx4_memory_need {
	size_t length;
	unsigned int records;
	bool driver_request; /* the command carries settings that only a driver request can */
};

/* The size of a struct of a `core` and a `driver` request, less the latter if it is not sent. */
#define MLX4_REQUEST_SIZE(request, memory) \
	((memory)->from_driver ? sizeof((request).core) : sizeof(request))

void mlx4_allocator_init(struct mlx4_allocator *allocator, struct ibv_context *context,
			 size_t page_size);
void mlx4_allocator_destroy(struct mlx4_allocator *allocator);
void mlx4_allocator_set_lender(struct mlx4_allocator *allocator,
			       const struct mlx4dv_ctx_allocators *lender);

int mlx4_memory_provide(struct mlx4_allocator *allocator, struct mlx4_memory *memory,
			struct mlx4_memory_need need);
/* The queues end @used bytes into @buffer. Either record may be NULL. */
int mlx4_memory_adopt(struct mlx4_allocator *allocator, struct mlx4_memory *memory,
		      const struct extended_buffer *buffer, uint64_t used,
		      const struct extended_record *first, const struct extended_record *second);
void mlx4_memory_free(struct mlx4_allocator *allocator, struct mlx4_memory *memory);

/* The same two steps, for a buffer that will replace that of @memory. */
int mlx4_memory_provide_next(struct mlx4_allocator *allocator, const struct mlx4_memory *memory,
			     struct mlx4_buffer *next, size_t length,
			     struct mlx4_vacancies *vacancies);
int mlx4_memory_adopt_next(struct mlx4_allocator *allocator, struct mlx4_buffer *next,
			   const struct extended_buffer *buffer, uint64_t used,
			   struct mlx4_vacancies *vacancies);

/* Checks a count or stride in a layout: a power of two from @least to @most. */
int mlx4_check_power(const char *field, uint32_t value, uint32_t least, uint32_t most);

#endif
