/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* XRC domains, and handles of the receive QPs that live in them. */
#include "softhca/driver/command.h"
#include "softhca/driver/objects.h"

static void destroy_xrcd(struct context *context, struct object *object)
{
	xrc_domain_close(context->file.engine, &((struct xrcd_object *)object)->domain);
}

const struct object_kind xrcd_kind = { "XRC domain", sizeof(struct xrcd_object), destroy_xrcd,
				       "SRQs or receive QPs" };

int xrcd_find(struct context *context, uint32_t handle, struct xrcd_object **xrcd)
{
	return object_find(context, &xrcd_kind, handle, xrcd) ? -EINVAL : 0;
}

int command_open_xrcd(struct context *context, struct command *command)
{
	const struct ib_uverbs_open_xrcd *request = command->request;
	struct xrcd_object *xrcd;
	int err = object_create(context, &xrcd_kind, 0, &xrcd);

	if (err)
		return err;
	err = xrc_domain_open(context->file.engine, &xrcd->domain, context->device,
			      (int)request->fd, (int)request->oflags);
	if (err) {
		object_free(context, &xrcd->object);
		return err;
	}
	((struct ib_uverbs_open_xrcd_resp *)command->reply)->xrcd_handle = xrcd->object.handle;
	return 0;
}

static void report_event(struct xrc_target *target, enum ibv_event_type event)
{
	event_raise(&container_of(target, struct qp_object, target)->events, event);
}

/* For a new receive QP, or the one with the number at @qpn. */
static int make_handle(struct context *context, uint32_t xrcd_handle, uint64_t user_handle,
		       const uint32_t *qpn, struct ib_uverbs_create_qp_resp *reply)
{
	struct xrcd_object *xrcd;
	struct qp_object *qp;
	int err = xrcd_find(context, xrcd_handle, &xrcd);

	if (!err)
		err = object_create(context, &qp_kind, user_handle, &qp);
	if (err)
		return err;
	event_source_init(&qp->events, context->async_events, user_handle);
	qp->target = (struct xrc_target){ .raise = report_event, .engine = context->file.engine };
	err = qpn ? xrc_target_open(&qp->target, &xrcd->domain, *qpn) :
		    xrc_target_create(&qp->target, &xrcd->domain, context->device);
	if (err) {
		object_free(context, &qp->object);
		return err;
	}
	qp->xrcd = xrcd;
	xrcd->object.users++;
	reply->qp_handle = qp->object.handle;
	reply->qpn = qp->target.number;
	return 0;
}

/* Both requests have the domain's handle in place of a PD's. */
int xrc_receiver_create(struct context *context, const struct ib_uverbs_ex_create_qp *request,
			struct ib_uverbs_create_qp_resp *reply)
{
	return make_handle(context, request->pd_handle, request->user_handle, NULL, reply);
}

int command_open_qp(struct context *context, struct command *command)
{
	const struct ib_uverbs_open_qp *request = command->request;

	if (request->qp_type != IBV_QPT_XRC_RECV)
		return refuse(EINVAL, "qp_type is %u; only an XRC receive QP can be opened",
			      request->qp_type);
	return make_handle(context, request->pd_handle, request->user_handle, &request->qpn,
			   command->reply);
}
