/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection domains and memory regions. */
#include <stdlib.h>

#include "providers/mlx4/mlx4.h"
#include "util/cancel.h"

/* No driver gives this out, so a command that skipped mlx4_use_pd() cannot hit another PD. */
#define NO_HANDLE UINT32_MAX

struct ibv_pd *mlx4_defer_pd(struct ibv_context *context)
{
	struct mlx4_pd *pd = calloc(1, sizeof(*pd));

	if (!pd)
		return mlx4_fail(refuse(ENOMEM, "no memory for a PD"));
	pd->ibv.context = context;
	pd->ibv.handle = NO_HANDLE;
	pthread_mutex_init(&pd->mutex, NULL);
	return &pd->ibv;
}

static int create_in_driver(struct mlx4_pd *pd)
{
	MLX4_REPLY(ib_uverbs_alloc_pd_resp, mlx4_ib_alloc_pd_resp) reply = { 0 };
	struct ibv_alloc_pd request;
	struct ibv_pd created; /* other threads are reading the real one's context */
	int err = -ibv_cmd_alloc_pd(pd->ibv.context, &created, &request, sizeof(request),
				    &reply.core, sizeof(reply));

	if (err)
		return err;
	pd->ibv.handle = created.handle;
	pd->pdn = reply.driver.pdn;
	/* Pairs with the load in is_in_driver(). */
	atomic_store_explicit(&pd->in_driver, true, memory_order_release);
	return 0;
}

static bool is_in_driver(struct mlx4_pd *pd)
{
	return atomic_load_explicit(&pd->in_driver, memory_order_acquire);
}

int mlx4_use_pd(struct ibv_pd *ibv_pd)
{
	struct mlx4_pd *pd = mlx4_pd_of(ibv_pd);
	int cancel_state, err;

	if (is_in_driver(pd))
		return 0;
	cancel_state = lock_uncancellable(&pd->mutex);
	err = is_in_driver(pd) ? 0 : create_in_driver(pd);
	unlock_uncancellable(&pd->mutex, cancel_state);
	return err;
}

struct ibv_pd *mlx4_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = mlx4_defer_pd(context);
	int err;

	if (!pd)
		return NULL;
	err = mlx4_use_pd(pd);
	if (err) {
		mlx4_dealloc_pd(pd);
		return mlx4_fail(err);
	}
	return pd;
}

int mlx4_dealloc_pd(struct ibv_pd *ibv_pd)
{
	struct mlx4_pd *pd = mlx4_pd_of(ibv_pd);
	int error = is_in_driver(pd) ? ibv_cmd_dealloc_pd(ibv_pd) : 0;

	if (error)
		return error;
	pthread_mutex_destroy(&pd->mutex);
	free(pd);
	return 0;
}

struct ibv_mr *mlx4_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	struct ib_uverbs_reg_mr_resp reply;
	struct ibv_reg_mr request;
	int err;

	if (!mr)
		return mlx4_fail(refuse(ENOMEM, "no memory for an MR"));
	err = mlx4_use_pd(pd);
	if (!err)
		err = -ibv_cmd_reg_mr(pd, addr, length, iova, access, mr, &request, sizeof(request),
				      &reply, sizeof(reply));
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
