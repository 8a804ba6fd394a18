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

const struct object_kind pd_kind = { "PD", sizeof(struct pd_object), destroy_pd,
				     "memory regions, QPs or SRQs" };

int command_alloc_pd(struct context *context, struct command *command)
{
	struct pd_object *pd;
	int err = object_create(context, &pd_kind, command->user_handle, &pd);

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
