/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection domains, and sharing them between processes. */
#include <rdma/mlx4-abi.h>

#include "softhca/driver/command.h"
#include "softhca/driver/objects.h"

static void destroy_pd(struct context *context, struct object *object)
{
	struct pd_object *pd = (struct pd_object *)object;

	relaxed_regions_flush(context, pd);
	pd_destroy(context->file.engine, &pd->pd);
}

const struct object_kind pd_kind = { "PD", sizeof(struct pd_object), destroy_pd,
				     "memory regions, memory windows, QPs or SRQs" };

/* A new domain, or with @sharing one more instance of an old one. */
static int create_pd(struct context *context, const struct extended_share_pd *sharing,
		     struct command *command)
{
	struct engine *engine = context->file.engine;
	struct pd_object *pd;
	int err = object_create(context, &pd_kind, command->user_handle, &pd);

	if (err)
		return err;
	err = sharing ? pd_join(engine, &pd->pd, context->device, sharing->shpd_handle,
				sharing->share_key) :
			pd_init(engine, &pd->pd);
	if (err) {
		object_free(context, &pd->object);
		return err;
	}
	list_init(&pd->unflushed);
	((struct ib_uverbs_alloc_pd_resp *)command->reply)->pd_handle = pd->object.handle;
	((struct mlx4_ib_alloc_pd_resp *)command->driver_reply)->pdn = pd->pd.number;
	return 0;
}

int command_alloc_pd(struct context *context, struct command *command)
{
	return create_pd(context, NULL, command);
}

int command_share_pd(struct context *context, struct command *command)
{
	return create_pd(context, command->request, command);
}

int command_alloc_shpd(struct context *context, struct command *command)
{
	const struct extended_alloc_shpd *request = command->request;
	struct pd_object *pd = command->subject;
	int err = pd_offer(context->file.engine, &pd->pd, context->device, request->share_key);

	if (err)
		return err;
	/* From now on nothing awaits a flush: see command_dereg_mr_relaxed(). */
	relaxed_regions_flush(context, pd);
	((struct extended_alloc_shpd_resp *)command->reply)->shpd_handle = pd->pd.shared;
	return 0;
}
