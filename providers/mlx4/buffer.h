/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Whole pages that the card can reach: ours, the application's or the driver's. */
#ifndef MLX4_BUFFER_H
#define MLX4_BUFFER_H

#include <infiniband/mlx4dv.h>

#include "util/list.h"

/* Zeroed at first, and kept out of child processes. */
struct mlx4_buffer {
	char *base; /* or NULL */
	size_t length;
	struct mlx4dv_ctx_allocators lender; /* zero unless the pages are the application's */
};

/*
 * A list of buffers that have been given up, but whose addresses a thread that holds no lock may
 * still read. A later buffer of the same length moves in, so the list stays short.
 */
struct mlx4_vacancies {
	struct list_node list;
};

/* @length is whole pages. @vacancies may be NULL. */
int mlx4_buffer_alloc(struct mlx4_buffer *buffer, size_t length,
		      const struct mlx4dv_ctx_allocators *lender, struct mlx4_vacancies *vacancies);
int mlx4_buffer_map(struct mlx4_buffer *buffer, size_t length, int fd, uint64_t offset,
		    struct mlx4_vacancies *vacancies);
void mlx4_buffer_free(struct mlx4_buffer *buffer);

/* Apart from its use, because vacating comes when it is too late to fail. */
struct mlx4_vacancy {
	struct list_node entry;
	struct mlx4_buffer buffer;
};

/* Gives up the pages but not their addresses. Takes @vacancy, which is from malloc(). */
void mlx4_buffer_vacate(struct mlx4_buffer *buffer, struct mlx4_vacancy *vacancy,
			struct mlx4_vacancies *vacancies);
void mlx4_vacancies_free(struct mlx4_vacancies *vacancies);

#endif
