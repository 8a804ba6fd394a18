/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection domains. */
#include <rdma/mlx4-abi.h>

#include "softhca/driver/command.h"
#include "softhca/driver/objects.h"
#include "softhca/fabric/table.h"

static void destroy_pd(struct context *context, struct object *object)
{
	table_free(context->file.engine->fabric, TABLE_PD, ((struct pd_object *)object)->number);
}

const struct object_kind pd_kind = { "PD", destroy_pd };

int command_alloc_pd(struct context *context, struct command *command)
{
	struct pd_object *pd;
	int err = object_create(context, &pd_kind, sizeof(*pd), &pd);

	if (err)
		return err;
	err = table_claim(context->file.engine->fabric, TABLE_PD, &pd->number);
	if (err) {
		object_free(context, &pd->object);
		return err;
	}
	((struct ib_uverbs_alloc_pd_resp *)command->reply)->pd_handle = pd->object.handle;
	((struct mlx4_ib_alloc_pd_resp *)command->driver_reply)->pdn = pd->number;
	return 0;
}

int command_dealloc_pd(struct context *context, struct command *command)
{
	const struct ib_uverbs_dealloc_pd *request = command->request;
	struct pd_object *pd;
	int err = object_find(context, &pd_kind, request->pd_handle, &pd);

	if (!err)
		err = object_check_unused(&pd->object, "memory regions, QPs or SRQs");
	if (!err)
		object_destroy(context, &pd->object);
	return err;
}
