/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection domains and memory regions. */
#include <stdlib.h>

#include "providers/mlx4/mlx4.h"

struct ibv_pd *mlx4_alloc_pd(struct ibv_context *context)
{
	MLX4_REPLY(ib_uverbs_alloc_pd_resp, mlx4_ib_alloc_pd_resp) reply = { 0 };
	struct mlx4_pd *pd = calloc(1, sizeof(*pd));
	struct ibv_alloc_pd request;
	int err;

	if (!pd)
		return mlx4_fail(refuse(ENOMEM, "no memory for a PD"));
	err = -ibv_cmd_alloc_pd(context, &pd->ibv, &request, sizeof(request), &reply.core,
				sizeof(reply));
	if (err) {
		free(pd);
		return mlx4_fail(err);
	}
	pd->pdn = reply.driver.pdn;
	return &pd->ibv;
}

int mlx4_dealloc_pd(struct ibv_pd *pd)
{
	int error = ibv_cmd_dealloc_pd(pd);

	if (!error)
		free(mlx4_pd_of(pd));
	return error;
}

struct ibv_mr *mlx4_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	struct ib_uverbs_reg_mr_resp reply;
	struct ibv_reg_mr request;
	int err;

	if (!mr)
		return mlx4_fail(refuse(ENOMEM, "no memory for an MR"));
	err = -ibv_cmd_reg_mr(pd, addr, length, iova, access, mr, &request, sizeof(request), &reply,
			      sizeof(reply));
	if (err) {
		free(mr);
		return mlx4_fail(err);
	}
	return &mr->ibv_mr;
}

int mlx4_dereg_mr(struct verbs_mr *mr)
{
	int error = ibv_cmd_dereg_mr(mr);

	if (!error)
		free(mr);
	return error;
}
