/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands for protection domains. */
#include "libibverbs/cmd/command.h"
#include "libibverbs/extended_abi.h"
#include "libibverbs/extensions.h"
#include "util/memcheck.h"

/* Runs a command whose reply is that of ALLOC_PD. */
static int obtain_pd(struct ibv_context *context, struct ibv_pd *pd, struct command command)
{
	struct ib_uverbs_alloc_pd_resp reply = { 0 };
	int err;

	command.object = pd;
	command.reply = SPAN(reply);
	err = cmd_execute(context, &command);
	if (err)
		return as_errno(err);
	/* A deferred PD has had its context all along, and other threads are reading it. */
	memcheck_defined(&pd->context, sizeof(void *));
	if (pd->context != context)
		pd->context = context;
	pd->handle = reply.pd_handle;
	return 0;
}

int ibv_cmd_alloc_pd(struct ibv_context *context, struct ibv_pd *pd, struct ibv_alloc_pd *cmd,
		     size_t cmd_size, struct ib_uverbs_alloc_pd_resp *resp, size_t resp_size)
{
	struct ib_uverbs_alloc_pd request = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_ALLOC_PD,
		.request = SPAN(request),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};

	return obtain_pd(context, pd, command);
}

int verbena_cmd_share_pd(struct ibv_context *context, struct ibv_pd *pd, uint32_t shpd_handle,
			 uint64_t share_key, struct ib_uverbs_alloc_pd_resp *resp, size_t resp_size)
{
	struct extended_share_pd request = { .shpd_handle = shpd_handle, .share_key = share_key };
	struct command command = {
		.number = EXTENDED_CMD_SHARE_PD,
		.request = SPAN(request),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};

	return obtain_pd(context, pd, command);
}

int cmd_alloc_shpd(struct ibv_pd *pd, uint64_t share_key, uint32_t *shpd_handle)
{
	struct extended_alloc_shpd request = { .pd_handle = pd->handle, .share_key = share_key };
	struct extended_alloc_shpd_resp reply = { 0 };
	struct command command = {
		.number = EXTENDED_CMD_ALLOC_SHPD,
		.object = pd,
		.request = SPAN(request),
		.reply = SPAN(reply),
	};
	int err = cmd_execute(pd->context, &command);

	if (!err)
		*shpd_handle = reply.shpd_handle;
	return err;
}

int ibv_cmd_dealloc_pd(struct ibv_pd *pd)
{
	struct ib_uverbs_dealloc_pd request = { .pd_handle = pd->handle };

	return cmd_destroy(pd->context, IB_USER_VERBS_CMD_DEALLOC_PD, pd, SPAN(request), NO_REPLY);
}
