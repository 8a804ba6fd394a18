/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection domains that span processes. Only the extended dialect has them. */
#include "libibverbs/boundary.h"
#include "libibverbs/context.h"
#include "libibverbs/layer/call.h"
#include "libibverbs/ops.h"

static int check_sharing(struct ibv_context *context, const struct ibv_shpd *shpd)
{
	if (!verbena_is_extended(context))
		return refuse(
			EOPNOTSUPP,
			"%s speaks the mainline dialect, which has no shared PDs; its nearest means is ibv_import_pd, which some providers have and mlx4 has not",
			context->device->name);
	if (!private_of(context)->extensions.share_pd)
		return refuse(EOPNOTSUPP, "%s: the provider %s has no shared PDs",
			      context->device->name, verbs_device_of(context->device)->ops->name);
	return shpd ? 0 : refuse(EINVAL, "shpd is NULL");
}

static int alloc_shpd(struct ibv_pd *pd, uint64_t share_key, struct ibv_shpd *shpd)
{
	int err = check_sharing(pd->context, shpd);
	struct pd_notes *notes;

	if (!err)
		err = pd_notes_get(pd, &notes);
	if (!err)
		err = use_pd(pd);
	if (!err)
		err = cmd_alloc_shpd(pd, share_key, &shpd->handle);
	if (!err)
		notes->shared = true;
	return err;
}

struct ibv_shpd *ibv_alloc_shpd(struct ibv_pd *pd, uint64_t share_key, struct ibv_shpd *shpd)
{
	struct verbena_call call = VERBENA_CALL(alloc_shpd, pd->context, pd);
	int err = verbena_announce(&call, alloc_shpd(pd, share_key, shpd));

	return err ? as_null(err) : shpd;
}

static int share_pd(struct ibv_context *context, const struct ibv_shpd *shpd, uint64_t share_key,
		    void **result)
{
	int err = check_sharing(context, shpd);
	struct pd_notes *notes;
	struct ibv_pd *pd;

	if (err)
		return err;
	pd = private_of(context)->extensions.share_pd(context, shpd->handle, share_key);
	if (!pd)
		return -errno;
	err = pd_notes_get(pd, &notes);
	if (err) {
		call_dealloc_pd(pd);
		return err;
	}
	notes->shared = true;
	*result = pd;
	return 0;
}

struct ibv_pd *ibv_share_pd(struct ibv_context *context, struct ibv_shpd *shpd, uint64_t share_key)
{
	struct verbena_call call = VERBENA_CALL(share_pd, context, context);
	int err = verbena_announce(&call, share_pd(context, shpd, share_key, &call.result));

	return err ? as_null(err) : call.result;
}

bool verbena_pd_is_shared(struct ibv_pd *pd)
{
	const struct pd_notes *notes = pd_notes_find(pd);

	return notes && notes->shared;
}
