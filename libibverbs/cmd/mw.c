/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands for memory windows. */
#include "libibverbs/cmd/command.h"

int ibv_cmd_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw *mw,
		     struct ibv_alloc_mw *cmd, size_t cmd_size,
		     struct ib_uverbs_alloc_mw_resp *resp, size_t resp_size)
{
	struct ib_uverbs_alloc_mw request = { .pd_handle = pd->handle, .mw_type = type };
	struct ib_uverbs_alloc_mw_resp reply = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_ALLOC_MW,
		.request = SPAN(request),
		.reply = SPAN(reply),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};
	int err = check_byte("the window's type", type);

	if (!err)
		err = cmd_execute(pd->context, &command);
	if (err)
		return as_errno(err);
	mw->context = pd->context;
	mw->pd = pd;
	mw->rkey = reply.rkey;
	mw->handle = reply.mw_handle;
	mw->type = type;
	return 0;
}

int ibv_cmd_dealloc_mw(struct ibv_mw *mw)
{
	struct ib_uverbs_dealloc_mw request = { .mw_handle = mw->handle };

	return cmd_destroy(mw->context, IB_USER_VERBS_CMD_DEALLOC_MW, mw, SPAN(request), NO_REPLY);
}
