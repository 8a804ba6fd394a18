/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection domains and XRC domains. */
#include <stdlib.h>

#include "libibverbs/extensions.h"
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
	MLX4_REPLY(ib_uverbs_alloc_pd_resp, struct mlx4_ib_alloc_pd_resp) reply = { 0 };
	struct ibv_alloc_pd request;
	int err = -ibv_cmd_alloc_pd(pd->ibv.context, &pd->ibv, &request, sizeof(request),
				    &reply.core, sizeof(reply));

	if (err)
		return err;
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

struct ibv_pd *mlx4_share_pd(struct ibv_context *context, uint32_t shpd_handle, uint64_t share_key)
{
	MLX4_REPLY(ib_uverbs_alloc_pd_resp, struct mlx4_ib_alloc_pd_resp) reply = { .driver = {} };
	struct ibv_pd *pd = mlx4_defer_pd(context);
	int err;

	if (!pd)
		return NULL;
	err = -verbena_cmd_share_pd(context, pd, shpd_handle, share_key, &reply.core,
				    sizeof(reply));
	if (err) {
		mlx4_dealloc_pd(pd);
		return mlx4_fail(err);
	}
	mlx4_pd_of(pd)->pdn = reply.driver.pdn;
	mlx4_pd_of(pd)->in_driver = true;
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

struct ibv_xrcd *mlx4_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	struct verbs_xrcd *xrcd = calloc(1, sizeof(*xrcd));
	struct ib_uverbs_open_xrcd_resp reply;
	struct ibv_open_xrcd request;

	if (!xrcd)
		return mlx4_fail(refuse(ENOMEM, "no memory for an XRC domain"));
	return mlx4_created(xrcd, ibv_cmd_open_xrcd(context, xrcd, sizeof(*xrcd), attr, &request,
						    sizeof(request), &reply, sizeof(reply)));
}

int mlx4_close_xrcd(struct ibv_xrcd *xrcd)
{
	return mlx4_destroyed(verbs_xrcd_of(xrcd), ibv_cmd_close_xrcd(verbs_xrcd_of(xrcd)));
}
