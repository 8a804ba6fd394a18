/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection domains that span processes. Only the extended dialect has them. */
#include "libibverbs/boundary.h"
#include "libibverbs/context.h"
#include "libibverbs/ops.h"

static int check_sharing(struct ibv_context *context, const struct ibv_shpd *shpd)
{
	if (!verbena_is_extended(context))
		return refuse(
			EOPNOTSUPP,
			"%s speaks the mainline dialect, which has no shared PDs; pass cmd_fd to the other process, and use ibv_import_device and ibv_import_pd",
			context->device->name);
	if (!private_of(context)->extensions.share_pd)
		return refuse(EOPNOTSUPP, "%s: the provider %s has no shared PDs",
			      context->device->name, verbs_device_of(context->device)->ops->name);
	return shpd ? 0 : refuse(EINVAL, "shpd is NULL");
}

struct ibv_shpd *ibv_alloc_shpd(struct ibv_pd *pd, uint64_t share_key, struct ibv_shpd *shpd)
{
	int err = check_sharing(pd->context, shpd);
	struct pd_notes *notes;

	if (err)
		return as_null(err);
	notes = pd_notes_get(pd);
	if (!notes)
		return NULL;
	err = use_pd(pd);
	if (!err)
		err = cmd_alloc_shpd(pd, share_key, &shpd->handle);
	if (err)
		return as_null(err);
	notes->shared = true;
	return shpd;
}

struct ibv_pd *ibv_share_pd(struct ibv_context *context, struct ibv_shpd *shpd, uint64_t share_key)
{
	int err = check_sharing(context, shpd);
	struct pd_notes *notes;
	struct ibv_pd *pd;

	if (err)
		return as_null(err);
	pd = private_of(context)->extensions.share_pd(context, shpd->handle, share_key);
	if (!pd)
		return NULL;
	notes = pd_notes_get(pd);
	if (!notes) {
		call_dealloc_pd(pd);
		return as_null(-ENOMEM);
	}
	notes->shared = true;
	return pd;
}

bool verbena_pd_is_shared(struct ibv_pd *pd)
{
	const struct pd_notes *notes = pd_notes_find(pd);

	return notes && notes->shared;
}
