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
	for (uint32_t i = 0; i <= table->mask / MLX4_TABLE_LEAF; i++)
		free(table->leaves[i]);
	free(table->leaves);
	pthread_mutex_destroy(&table->mutex);
}

int mlx4_table_insert(struct mlx4_table *table, uint32_t number, void *object)
{
	uint32_t slot = number & table->mask;
	void **leaf = table->leaves[slot / MLX4_TABLE_LEAF];

	if (mlx4_table_find(table, number))
		return refuse(EEXIST, "the driver issued number %#x, which is in use modulo %#x",
			      number, table->mask + 1);
	if (!leaf) {
		leaf = calloc(MLX4_TABLE_LEAF, sizeof(*leaf));
		if (!leaf)
			return refuse(ENOMEM, "no memory to enter queue %#x in its table", number);
		__atomic_store_n(&table->leaves[slot / MLX4_TABLE_LEAF], leaf, __ATOMIC_RELEASE);
	}
	__atomic_store_n(&leaf[slot % MLX4_TABLE_LEAF], object, __ATOMIC_RELEASE);
	return 0;
}

void mlx4_table_remove(struct mlx4_table *table, uint32_t number)
{
	uint32_t slot = number & table->mask;
	void **leaf = table->leaves[slot / MLX4_TABLE_LEAF];

	__atomic_store_n(&leaf[slot % MLX4_TABLE_LEAF], NULL, __ATOMIC_RELAXED);
}
