/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds the object that a CQE names, by its number and without a lock. */
#ifndef MLX4_TABLE_H
#define MLX4_TABLE_H

#include <pthread.h>

#include "util/base.h"

#define MLX4_TABLE_LEAF 256

/*
 * The driver keeps numbers unique modulo the table's size. Leaves are made on first use and last
 * as long as the table, so that a reader never meets freed memory.
 */
struct mlx4_table {
	pthread_mutex_t mutex; /* never held across a command */
	uint32_t mask;
	void ***leaves;
};

int mlx4_table_init(struct mlx4_table *table, uint32_t size);
void mlx4_table_destroy(struct mlx4_table *table);

/* The caller holds the mutex. */
int mlx4_table_insert(struct mlx4_table *table, uint32_t number, void *object);
void mlx4_table_remove(struct mlx4_table *table, uint32_t number);

/* Both loads pair with the stores in mlx4_table_insert(). */
static inline void *mlx4_table_find(const struct mlx4_table *table, uint32_t number)
{
	uint32_t slot = number & table->mask;
	void **leaf = __atomic_load_n(&table->leaves[slot / MLX4_TABLE_LEAF], __ATOMIC_ACQUIRE);

	return leaf ? __atomic_load_n(&leaf[slot % MLX4_TABLE_LEAF], __ATOMIC_ACQUIRE) : NULL;
}

#endif
