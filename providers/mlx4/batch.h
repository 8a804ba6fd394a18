/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the calls that begin a request in a batch share with those that complete it. */
#ifndef MLX4_BATCH_H
#define MLX4_BATCH_H

#include "providers/mlx4/post.h"

/* mlx4_batch.lacks: what the newest request must still be given. */
enum {
	LACKS_AH = 1 << 0,
	LACKS_SRQN = 1 << 1,
	LACKS_FRAME = 1 << 2,
	FAILED = 1 << 3, /* nothing can complete it */
};

/* What comes before the data in a WQE. */
enum {
	CONTROL = sizeof(struct mlx4_wqe_ctrl_seg),
	RDMA_HEADER = CONTROL + sizeof(struct mlx4_wqe_raddr_seg),
	ATOMIC_HEADER = RDMA_HEADER + sizeof(struct mlx4_wqe_atomic_seg),
};

static inline struct mlx4_qp *qp_of(struct ibv_qp_ex *qp)
{
	return mlx4_qp_of(&qp->qp_base);
}

/* The first refusal stands, with its reason: every later call finds FAILED and does nothing. */
static inline void fail(struct mlx4_batch *batch, int err)
{
	batch->err = err;
	batch->lacks = FAILED;
	batch->data = NULL;
}

void mlx4_init_setters(struct ibv_qp_ex *qp_ex);

#endif
