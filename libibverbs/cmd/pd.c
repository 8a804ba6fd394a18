/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands for protection domains. */
#include "libibverbs/cmd/command.h"

int ibv_cmd_alloc_pd(struct ibv_context *context, struct ibv_pd *pd, struct ibv_alloc_pd *cmd,
		     size_t cmd_size, struct ib_uverbs_alloc_pd_resp *resp, size_t resp_size)
{
	struct ib_uverbs_alloc_pd request = { 0 };
	struct ib_uverbs_alloc_pd_resp reply = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_ALLOC_PD,
		.request = SPAN(request),
		.reply = SPAN(reply),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};
	int err = cmd_execute(context, &command);

	if (err)
		return as_errno(err);
	pd->context = context;
	pd->handle = reply.pd_handle;
	return 0;
}

int ibv_cmd_dealloc_pd(struct ibv_pd *pd)
{
	struct ib_uverbs_dealloc_pd request = { .pd_handle = pd->handle };

	return cmd_destroy(pd->context, IB_USER_VERBS_CMD_DEALLOC_PD, SPAN(request), NO_REPLY);
}
