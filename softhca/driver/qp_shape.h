/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The sizes of a QP's two queues, and where they lie in its buffer. */
#ifndef SOFTHCA_DRIVER_QP_SHAPE_H
#define SOFTHCA_DRIVER_QP_SHAPE_H

#include <infiniband/verbs.h>
#include <rdma/mlx4-abi.h>

#include "libibverbs/extended_abi.h"
#include "util/base.h"

struct qp_shape {
	struct extended_ring sq;
	struct extended_ring rq;
	uint32_t sq_headroom; /* 0 if only the provider knows it */
	size_t size;
	struct ibv_qp_cap cap; /* as granted */
};

/* @given has the provider's send queue, or is NULL if the driver is to size that too. */
int qp_shape_work_out(const struct ib_uverbs_ex_create_qp *request,
		      const struct mlx4_ib_create_qp *given, struct qp_shape *shape);

#endif
