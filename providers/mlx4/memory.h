/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The memory that a queue shares with the card. Only this module knows who allocates it. */
#ifndef MLX4_MEMORY_H
#define MLX4_MEMORY_H

#include <pthread.h>

#include "util/list.h"

struct mlx4_record_page;

/* A context's supply of doorbell records. */
struct mlx4_allocator {
	pthread_mutex_t mutex;
	struct list_node pages; /* those with a free record */
	size_t page_size;
};

/* Zeroed at first, and kept out of child processes. */
struct mlx4_queue_memory {
	char *buffer; /* whole pages */
	size_t length;
	void *record; /* the doorbell record, or NULL */
	struct mlx4_record_page *record_page;
};

void mlx4_allocator_init(struct mlx4_allocator *allocator, size_t page_size);
void mlx4_allocator_destroy(struct mlx4_allocator *allocator);

int mlx4_queue_memory_alloc(struct mlx4_allocator *allocator, struct mlx4_queue_memory *memory,
			    size_t length, bool with_record);
void mlx4_queue_memory_free(struct mlx4_allocator *allocator, struct mlx4_queue_memory *memory);

#endif
