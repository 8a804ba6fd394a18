/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds the queue that a CQE names, by its number and without a lock. */
#ifndef MLX4_TABLE_H
#define MLX4_TABLE_H

#include <pthread.h>

#include "util/base.h"

#define MLX4_TABLE_LEAF 256

/* Part of a QP, a work queue or an XRC SRQ. */
struct mlx4_entry {
	uint32_t number;
	_Atomic bool leaving; /* set before the destroy command; pairs with mlx4_table_enter() */
	void (*clean)(struct mlx4_entry *entry); /* removes the CQEs that name it */
};

/*
 * The driver keeps numbers unique modulo the table's size. Leaves are made on first use and last
 * as long as the table, so that a reader never meets freed memory.
 */
struct mlx4_table {
	pthread_mutex_t mutex; /* never held across a command */
	uint32_t mask;
	struct mlx4_entry ***leaves;
};

int mlx4_table_init(struct mlx4_table *table, uint32_t size);
void mlx4_table_destroy(struct mlx4_table *table); /* also of a zeroed one */

int mlx4_table_enter(struct mlx4_table *table, struct mlx4_entry *entry);
/* For a queue that the driver has destroyed. It need not be in the table. */
void mlx4_table_leave(struct mlx4_table *table, struct mlx4_entry *entry);

/* Both loads pair with the stores in mlx4_table_enter(). */
static inline struct mlx4_entry *mlx4_table_holder(const struct mlx4_table *table, uint32_t number)
{
	uint32_t slot = number & table->mask;
	struct mlx4_entry **leaf =
		__atomic_load_n(&table->leaves[slot / MLX4_TABLE_LEAF], __ATOMIC_ACQUIRE);

	return leaf ? __atomic_load_n(&leaf[slot % MLX4_TABLE_LEAF], __ATOMIC_ACQUIRE) : NULL;
}

static inline struct mlx4_entry *mlx4_table_find(const struct mlx4_table *table, uint32_t number)
{
	struct mlx4_entry *entry = mlx4_table_holder(table, number);

	return likely(entry && entry->number == number) ? entry : NULL;
}

#endif
