/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where older kernels lay a command out differently from uverbs ABI 6. */
#include "libibverbs/cmd/dialect.h"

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

struct wire_layout wire_layout_of(const struct cmd_state *state, const struct command *command)
{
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
	return layout;
}
