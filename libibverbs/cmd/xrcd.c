/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands for XRC domains. */
#include "libibverbs/cmd/command.h"

#define FILE_BITS (IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS)

static int check_xrcd(const struct ibv_xrcd_init_attr *attr, int size)
{
	int err = check_bits(EOPNOTSUPP, "comp_mask", attr->comp_mask, FILE_BITS);

	if (err)
		return err;
	if (attr->comp_mask != FILE_BITS)
		return refuse(EINVAL, "comp_mask is %#x; an XRC domain needs both fd and oflags",
			      attr->comp_mask);
	if (size < (int)sizeof(struct verbs_xrcd))
		return refuse(EINVAL, "the provider's verbs_xrcd has %d bytes; it needs %zu", size,
			      sizeof(struct verbs_xrcd));
	return 0;
}

int ibv_cmd_open_xrcd(struct ibv_context *context, struct verbs_xrcd *xrcd, int vxrcd_size,
		      struct ibv_xrcd_init_attr *attr, struct ibv_open_xrcd *cmd, size_t cmd_size,
		      struct ib_uverbs_open_xrcd_resp *resp, size_t resp_size)
{
	struct ib_uverbs_open_xrcd request = { .fd = attr->fd, .oflags = attr->oflags };
	struct ib_uverbs_open_xrcd_resp reply = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_OPEN_XRCD,
		.request = SPAN(request),
		.reply = SPAN(reply),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};
	int err = check_xrcd(attr, vxrcd_size);

	if (!err)
		err = cmd_execute(context, &command);
	if (err)
		return as_errno(err);
	xrcd->xrcd.context = context;
	xrcd->comp_mask = VERBS_XRCD_HANDLE;
	xrcd->handle = reply.xrcd_handle;
	return 0;
}

int ibv_cmd_close_xrcd(struct verbs_xrcd *xrcd)
{
	struct ib_uverbs_close_xrcd request = { .xrcd_handle = xrcd->handle };

	return cmd_destroy(xrcd->xrcd.context, IB_USER_VERBS_CMD_CLOSE_XRCD, xrcd, SPAN(request),
			   NO_REPLY);
}
