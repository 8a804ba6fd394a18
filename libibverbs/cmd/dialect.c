/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where older kernels and the extended dialect lay a command out differently from uverbs ABI 6. */
#include "libibverbs/cmd/dialect.h"
#include "libibverbs/backend.h"
#include "libibverbs/extended_abi.h"
#include "libibverbs/extensions.h"

static const struct difference {
	uint32_t up_to_abi;
	uint32_t number;
	struct wire_layout layout; /* a size of 0 is as in ABI 6 */
} differences[] = {
	/* The first row that applies wins, so the oldest come first. */
	{ 3,
	  IB_USER_VERBS_CMD_MODIFY_SRQ,
	  { .request_size = 24,
	    .gap_offset = offsetof(struct ib_uverbs_modify_srq, srq_limit),
	    .gap_size = sizeof(uint32_t) /* max_sge */ } },
	{ 3,
	  IB_USER_VERBS_CMD_CREATE_QP,
	  { .reply_size = offsetof(struct ib_uverbs_create_qp_resp, max_send_wr) } },
	{ 4,
	  IB_USER_VERBS_CMD_CREATE_QP,
	  { .reply_size = offsetof(struct ib_uverbs_create_qp_resp, reserved) } },
	{ 5,
	  IB_USER_VERBS_CMD_CREATE_SRQ,
	  { .reply_size = offsetof(struct ib_uverbs_create_srq_resp, max_wr) } },
};

/* The commands to which the extended dialect adds user_handle. */
static const uint32_t with_object[] = {
	IB_USER_VERBS_CMD_ALLOC_PD,	 IB_USER_VERBS_CMD_DEALLOC_PD,
	EXTENDED_CMD_ALLOC_SHPD,	 EXTENDED_CMD_SHARE_PD,
	EXTENDED_CMD_FLUSH_RELAXED_MR,	 IB_USER_VERBS_CMD_REG_MR,
	IB_USER_VERBS_CMD_DEREG_MR,	 EXTENDED_CMD_REG_MR_RELAXED,
	EXTENDED_CMD_DEREG_MR_RELAXED,	 IB_USER_VERBS_CMD_POLL_CQ,
	IB_USER_VERBS_CMD_REQ_NOTIFY_CQ, IB_USER_VERBS_CMD_RESIZE_CQ,
	IB_USER_VERBS_CMD_DESTROY_CQ,	 IB_USER_VERBS_CMD_MODIFY_SRQ,
	IB_USER_VERBS_CMD_QUERY_SRQ,	 IB_USER_VERBS_CMD_DESTROY_SRQ,
	IB_USER_VERBS_CMD_QUERY_QP,	 IB_USER_VERBS_CMD_MODIFY_QP,
	EX_COMMAND(MODIFY_QP),		 IB_USER_VERBS_CMD_DESTROY_QP,
	IB_USER_VERBS_CMD_ATTACH_MCAST,	 IB_USER_VERBS_CMD_DETACH_MCAST,
	IB_USER_VERBS_CMD_DESTROY_AH,
};

bool verbena_is_extended(struct ibv_context *context)
{
	const struct verbena_backend *backend;

	return !verbena_get_backend(&backend) && backend->is_extended && backend->is_extended();
}

bool dialect_has_methods(struct ibv_context *context)
{
	return cmd_state_of(context)->uverbs_abi >= UVERBS_ABI_NEWEST &&
	       !verbena_is_extended(context);
}

static void extend(struct wire_layout *layout, uint32_t number)
{
	layout->reply_size = align_up(layout->reply_size, 8);
	for (size_t i = 0; i < ARRAY_SIZE(with_object); i++)
		if (with_object[i] == number)
			layout->ends_with_object = true;
	if (layout->ends_with_object)
		layout->request_size = align_up(layout->request_size, 8) + sizeof(uint64_t);
}

struct wire_layout wire_layout_of(struct ibv_context *context, const struct command *command)
{
	const struct cmd_state *state = cmd_state_of(context);
	struct wire_layout layout = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(differences); i++) {
		if (differences[i].number == command->number &&
		    state->uverbs_abi <= differences[i].up_to_abi) {
			layout = differences[i].layout;
			break;
		}
	}
	if (!layout.request_size)
		layout.request_size = command->request.size;
	if (!layout.reply_size)
		layout.reply_size = command->reply.size;
	if (verbena_is_extended(context))
		extend(&layout, command->number);
	return layout;
}
