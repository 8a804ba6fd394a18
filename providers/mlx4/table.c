/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Maintains the table from queue numbers to objects. */
#include <stdlib.h>

#include "providers/mlx4/table.h"
#include "util/reason.h"

#define NUMBERS (1U << 24)

int mlx4_table_init(struct mlx4_table *table, uint32_t size)
{
	uint32_t slots;

	if (!size || size > NUMBERS)
		return refuse(EINVAL, "the driver's qp_tab_size is %u; it must be 1 to %u", size,
			      NUMBERS);
	slots = pow2_up(max(size, MLX4_TABLE_LEAF));
	table->leaves = calloc(slots / MLX4_TABLE_LEAF, sizeof(*table->leaves));
	if (!table->leaves)
		return refuse(ENOMEM, "no memory for a table of %u queues", slots);
	table->mask = slots - 1;
	pthread_mutex_init(&table->mutex, NULL);
	return 0;
}

void mlx4_table_destroy(struct mlx4_table *table)
{
	if (!table->leaves)
		return;
	for (uint32_t i = 0; i <= table->mask / MLX4_TABLE_LEAF; i++)
		free(table->leaves[i]);
	free(table->leaves);
	pthread_mutex_destroy(&table->mutex);
}

static int insert(struct mlx4_table *table, struct mlx4_entry *entry)
{
	uint32_t slot = entry->number & table->mask;
	struct mlx4_entry **leaf = table->leaves[slot / MLX4_TABLE_LEAF];

	if (mlx4_table_holder(table, entry->number))
		return refuse(EEXIST, "the driver issued number %#x, which is in use modulo %#x",
			      entry->number, table->mask + 1);
	if (!leaf) {
		leaf = calloc(MLX4_TABLE_LEAF, sizeof(void *));
		if (!leaf)
			return refuse(ENOMEM, "no memory to enter queue %#x in its table",
				      entry->number);
		__atomic_store_n(&table->leaves[slot / MLX4_TABLE_LEAF], leaf, __ATOMIC_RELEASE);
	}
	__atomic_store_n(&leaf[slot % MLX4_TABLE_LEAF], entry, __ATOMIC_RELEASE);
	return 0;
}

static void evict(struct mlx4_table *table, struct mlx4_entry *entry)
{
	uint32_t slot = entry->number & table->mask;
	struct mlx4_entry **leaf = table->leaves[slot / MLX4_TABLE_LEAF];

	/* Once its CQEs are gone, no poller has a reason to look the queue up. */
	entry->clean(entry);
	__atomic_store_n(&leaf[slot % MLX4_TABLE_LEAF], NULL, __ATOMIC_RELAXED);
}

/* The driver reissues a number at once, while its last holder may still be in a destroy call. */
int mlx4_table_enter(struct mlx4_table *table, struct mlx4_entry *entry)
{
	struct mlx4_entry *holder;
	int err;

	pthread_mutex_lock(&table->mutex);
	holder = mlx4_table_holder(table, entry->number);
	if (holder && holder->leaving)
		evict(table, holder);
	err = insert(table, entry);
	pthread_mutex_unlock(&table->mutex);
	return err;
}

void mlx4_table_leave(struct mlx4_table *table, struct mlx4_entry *entry)
{
	pthread_mutex_lock(&table->mutex);
	if (mlx4_table_holder(table, entry->number) == entry)
		evict(table, entry);
	pthread_mutex_unlock(&table->mutex);
}
