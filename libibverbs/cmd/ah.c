/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands for address handles. */
#include "libibverbs/cmd/command.h"

static void pack_address(struct ib_uverbs_ah_attr *to, const struct ibv_ah_attr *from)
{
	memcpy(to->grh.dgid, from->grh.dgid.raw, sizeof(to->grh.dgid));
	to->grh.flow_label = from->grh.flow_label;
	to->grh.sgid_index = from->grh.sgid_index;
	to->grh.hop_limit = from->grh.hop_limit;
	to->grh.traffic_class = from->grh.traffic_class;
	to->dlid = from->dlid;
	to->sl = from->sl;
	to->src_path_bits = from->src_path_bits;
	to->static_rate = from->static_rate;
	to->is_global = from->is_global;
	to->port_num = from->port_num;
}

int ibv_cmd_create_ah(struct ibv_pd *pd, struct ibv_ah *ah, struct ibv_ah_attr *attr,
		      struct ib_uverbs_create_ah_resp *resp, size_t resp_size)
{
	struct ib_uverbs_create_ah request = { .user_handle = ptr_to_u64(ah),
					       .pd_handle = pd->handle };
	struct ib_uverbs_create_ah_resp reply = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_CREATE_AH,
		.request = SPAN(request),
		.reply = SPAN(reply),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};
	int err;

	pack_address(&request.attr, attr);
	err = cmd_execute(pd->context, &command);
	if (err)
		return as_errno(err);
	ah->context = pd->context;
	ah->handle = reply.ah_handle;
	return 0;
}

int ibv_cmd_destroy_ah(struct ibv_ah *ah)
{
	struct ib_uverbs_destroy_ah request = { .ah_handle = ah->handle };

	return cmd_destroy(ah->context, IB_USER_VERBS_CMD_DESTROY_AH, ah, SPAN(request), NO_REPLY);
}
