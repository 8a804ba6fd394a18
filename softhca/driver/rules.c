/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What each command looks like, and which function carries it out. */
#include "softhca/driver/rules.h"

#include <rdma/mlx4-abi.h>

#include "softhca/driver/objects.h"

#define RULE(command, ...) [IB_USER_VERBS_CMD_##command] = { #command, __VA_ARGS__ }
#define EX_RULE(command, ...) [IB_USER_VERBS_EX_CMD_##command] = { #command, __VA_ARGS__ }
#define DIALECT_RULE(command, ...) \
	[EXTENDED_CMD_##command] = { #command, __VA_ARGS__, USER_HANDLE, .only_extended = true }

#define CORE(name) struct ib_uverbs_##name
#define ADDED(name) struct extended_##name

#define TAKES(type) .request_size = sizeof(type)
#define TAKES_UP_TO(type, field) .request_size = offsetof(type, field)
#define ACTS_ON(object, type) \
	TAKES(type), .subject = &object##_kind, .subject_at = offsetof(type, object##_handle)
#define GIVES(type) .reply_size = sizeof(type)
#define USER_HANDLE .ends_with_user_handle = true

#define GIVES_NUMBER .driver_reply_size = sizeof(__u32)
#define QUEUE(name)                                           \
	.driver_request_size = sizeof(struct mlx4_ib_##name), \
	.allocating_reply_size = sizeof(ADDED(name##_resp))
#define QP_QUEUES                                                               \
	.driver_request_size = offsetof(struct mlx4_ib_create_qp, inl_recv_sz), \
	.allocating_reply_size = sizeof(ADDED(create_qp_resp)), .may_lack_queue = true

static const struct rule rules[] = {
	RULE(GET_CONTEXT, command_get_context, TAKES(CORE(get_context)),
	     GIVES(CORE(get_context_resp)),
	     .driver_reply_size = sizeof(struct mlx4_ib_alloc_ucontext_resp)),
	RULE(QUERY_DEVICE, command_query_device, TAKES(CORE(query_device)),
	     GIVES(CORE(query_device_resp))),
	RULE(QUERY_PORT, command_query_port, TAKES(CORE(query_port)), GIVES(CORE(query_port_resp))),

	RULE(ALLOC_PD, command_alloc_pd, TAKES(CORE(alloc_pd)), GIVES(CORE(alloc_pd_resp)),
	     GIVES_NUMBER, USER_HANDLE),
	RULE(DEALLOC_PD, command_destroy, ACTS_ON(pd, CORE(dealloc_pd)), USER_HANDLE),
	DIALECT_RULE(ALLOC_SHPD, command_alloc_shpd, ACTS_ON(pd, ADDED(alloc_shpd)),
		     GIVES(ADDED(alloc_shpd_resp))),
	DIALECT_RULE(SHARE_PD, command_share_pd, TAKES(ADDED(share_pd)), GIVES(CORE(alloc_pd_resp)),
		     GIVES_NUMBER),

	RULE(REG_MR, command_reg_mr, TAKES(CORE(reg_mr)), GIVES(CORE(reg_mr_resp)), USER_HANDLE),
	RULE(REREG_MR, command_rereg_mr, ACTS_ON(mr, CORE(rereg_mr)), GIVES(CORE(rereg_mr_resp))),
	RULE(DEREG_MR, command_dereg_mr, ACTS_ON(mr, CORE(dereg_mr)), USER_HANDLE),
	DIALECT_RULE(REG_MR_RELAXED, command_reg_mr_relaxed, TAKES(CORE(reg_mr)),
		     GIVES(CORE(reg_mr_resp))),
	DIALECT_RULE(DEREG_MR_RELAXED, command_dereg_mr_relaxed, TAKES(CORE(dereg_mr)),
		     .subject = &relaxed_mr_kind,
		     .subject_at = offsetof(CORE(dereg_mr), mr_handle)),
	DIALECT_RULE(FLUSH_RELAXED_MR, command_flush_relaxed_mr,
		     ACTS_ON(pd, ADDED(flush_relaxed_mr))),
	RULE(ALLOC_MW, command_alloc_mw, TAKES(CORE(alloc_mw)), GIVES(CORE(alloc_mw_resp))),
	RULE(DEALLOC_MW, command_destroy, ACTS_ON(mw, CORE(dealloc_mw))),

	RULE(CREATE_COMP_CHANNEL, command_create_comp_channel, TAKES(CORE(create_comp_channel)),
	     GIVES(CORE(create_comp_channel_resp))),
	RULE(CREATE_CQ, command_create_cq, TAKES(CORE(create_cq)), GIVES(CORE(create_cq_resp)),
	     QUEUE(create_cq), GIVES_NUMBER),
	RULE(RESIZE_CQ, command_resize_cq, ACTS_ON(cq, CORE(resize_cq)),
	     GIVES(CORE(resize_cq_resp)), QUEUE(resize_cq), USER_HANDLE),
	RULE(DESTROY_CQ, command_destroy_cq, ACTS_ON(cq, CORE(destroy_cq)),
	     GIVES(CORE(destroy_cq_resp)), USER_HANDLE),

	RULE(CREATE_QP, command_create_qp, TAKES(CORE(create_qp)), GIVES(CORE(create_qp_resp)),
	     QP_QUEUES),
	RULE(QUERY_QP, command_query_qp, ACTS_ON(qp, CORE(query_qp)), GIVES(CORE(query_qp_resp)),
	     USER_HANDLE),
	RULE(MODIFY_QP, command_modify_qp, ACTS_ON(qp, CORE(modify_qp)), USER_HANDLE),
	RULE(ATTACH_MCAST, command_attach_mcast, ACTS_ON(qp, CORE(attach_mcast)), USER_HANDLE),
	RULE(DETACH_MCAST, command_detach_mcast, ACTS_ON(qp, CORE(detach_mcast)), USER_HANDLE),
	RULE(DESTROY_QP, command_destroy_qp, ACTS_ON(qp, CORE(destroy_qp)),
	     GIVES(CORE(destroy_qp_resp)), USER_HANDLE),

	RULE(CREATE_SRQ, command_create_srq, TAKES(CORE(create_srq)), GIVES(CORE(create_srq_resp)),
	     QUEUE(create_srq), GIVES_NUMBER),
	RULE(CREATE_XSRQ, command_create_xsrq, TAKES(CORE(create_xsrq)),
	     GIVES(CORE(create_srq_resp)), QUEUE(create_srq), GIVES_NUMBER),
	RULE(MODIFY_SRQ, command_modify_srq, ACTS_ON(srq, CORE(modify_srq)), USER_HANDLE),
	RULE(QUERY_SRQ, command_query_srq, ACTS_ON(srq, CORE(query_srq)),
	     GIVES(CORE(query_srq_resp)), USER_HANDLE),
	RULE(DESTROY_SRQ, command_destroy_srq, ACTS_ON(srq, CORE(destroy_srq)),
	     GIVES(CORE(destroy_srq_resp)), USER_HANDLE),

	RULE(OPEN_XRCD, command_open_xrcd, TAKES(CORE(open_xrcd)), GIVES(CORE(open_xrcd_resp))),
	RULE(CLOSE_XRCD, command_destroy, ACTS_ON(xrcd, CORE(close_xrcd))),
	RULE(OPEN_QP, command_open_qp, TAKES(CORE(open_qp)), GIVES(CORE(create_qp_resp))),
};

/* The commands with a second header, which both dialects have. */
static const struct rule ex_rules[] = {
	EX_RULE(QUERY_DEVICE, command_query_device_ex, TAKES(CORE(ex_query_device)),
		.reply_size = offsetof(CORE(ex_query_device_resp), odp_caps)),
	EX_RULE(CREATE_CQ, command_create_cq_ex, TAKES_UP_TO(CORE(ex_create_cq), flags),
		GIVES(CORE(ex_create_cq_resp)), QUEUE(create_cq), GIVES_NUMBER),
	EX_RULE(MODIFY_CQ, command_modify_cq, ACTS_ON(cq, CORE(ex_modify_cq))),
	EX_RULE(CREATE_QP, command_create_qp_ex,
		TAKES_UP_TO(CORE(ex_create_qp), rwq_ind_tbl_handle), GIVES(CORE(ex_create_qp_resp)),
		QP_QUEUES),
	EX_RULE(MODIFY_QP, command_modify_qp_ex, ACTS_ON(qp, CORE(modify_qp)),
		GIVES(CORE(ex_modify_qp_resp)), USER_HANDLE),
	EX_RULE(CREATE_FLOW, .handler = NULL),
	EX_RULE(CREATE_WQ, .handler = NULL),
	EX_RULE(CREATE_RWQ_IND_TBL, .handler = NULL),
};

int rule_find(uint32_t code, bool extended_dialect, const struct rule **found)
{
	bool ex = code & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	uint32_t number = code & ~IB_USER_VERBS_CMD_FLAG_EXTENDED;
	const struct rule *rule = NULL;

	if (number > IB_USER_VERBS_CMD_COMMAND_MASK)
		return refuse(EINVAL, "command code %#x has unknown flags", code);
	if (number < (ex ? ARRAY_SIZE(ex_rules) : ARRAY_SIZE(rules)))
		rule = ex ? &ex_rules[number] : &rules[number];
	if (!rule || !rule->name)
		return refuse(EOPNOTSUPP, "the software device does not support command %#x", code);
	if (!rule->handler)
		return refuse(EOPNOTSUPP, "the software device does not support %s", rule->name);
	if (rule->only_extended && !extended_dialect)
		return refuse(EOPNOTSUPP, "%s needs the extended dialect; this is mainline",
			      rule->name);
	*found = rule;
	return 0;
}
