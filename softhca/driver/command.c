/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Taking a written command apart, with the kernel's checks on its lengths. */
#include "softhca/driver/command.h"

#include <rdma/mlx4-abi.h>
#include <string.h>

#define COPY_SIZE 320

struct rule {
	const char *name;
	command_handler *handler; /* NULL for what this device lacks */
	/* The least that each part may have. */
	uint16_t request_size;
	uint16_t reply_size;
	uint16_t driver_request_size;
	uint16_t driver_reply_size;
};

#define CORE(name) sizeof(struct ib_uverbs_##name)
#define MLX4(name) sizeof(struct mlx4_ib_##name)
#define RULE(command, ...) [IB_USER_VERBS_CMD_##command] = { #command, __VA_ARGS__ }
#define EX_RULE(command, ...) [IB_USER_VERBS_EX_CMD_##command] = { #command, __VA_ARGS__ }

static const struct rule rules[] = {
	RULE(GET_CONTEXT, command_get_context, CORE(get_context), CORE(get_context_resp), 0,
	     MLX4(alloc_ucontext_resp)),
	RULE(QUERY_DEVICE, command_query_device, CORE(query_device), CORE(query_device_resp), 0, 0),
	RULE(QUERY_PORT, command_query_port, CORE(query_port), CORE(query_port_resp), 0, 0),
	RULE(ALLOC_PD, command_alloc_pd, CORE(alloc_pd), CORE(alloc_pd_resp), 0, sizeof(__u32)),
	RULE(DEALLOC_PD, command_dealloc_pd, CORE(dealloc_pd), 0, 0, 0),
	RULE(REG_MR, command_reg_mr, CORE(reg_mr), CORE(reg_mr_resp), 0, 0),
	RULE(DEREG_MR, command_dereg_mr, CORE(dereg_mr), 0, 0, 0),
	RULE(CREATE_COMP_CHANNEL, command_create_comp_channel, CORE(create_comp_channel),
	     CORE(create_comp_channel_resp), 0, 0),
	RULE(CREATE_CQ, command_create_cq, CORE(create_cq), CORE(create_cq_resp), MLX4(create_cq),
	     sizeof(__u32)),
	RULE(DESTROY_CQ, command_destroy_cq, CORE(destroy_cq), CORE(destroy_cq_resp), 0, 0),
	RULE(CREATE_QP, command_create_qp, CORE(create_qp), CORE(create_qp_resp),
	     offsetof(struct mlx4_ib_create_qp, inl_recv_sz), 0),
	RULE(QUERY_QP, command_query_qp, CORE(query_qp), CORE(query_qp_resp), 0, 0),
	RULE(MODIFY_QP, command_modify_qp, CORE(modify_qp), 0, 0, 0),
	RULE(DESTROY_QP, command_destroy_qp, CORE(destroy_qp), CORE(destroy_qp_resp), 0, 0),
	RULE(CREATE_SRQ, command_create_srq, CORE(create_srq), CORE(create_srq_resp),
	     MLX4(create_srq), sizeof(__u32)),
	RULE(CREATE_XSRQ, command_create_xsrq, CORE(create_xsrq), CORE(create_srq_resp),
	     MLX4(create_srq), sizeof(__u32)),
	RULE(MODIFY_SRQ, command_modify_srq, CORE(modify_srq), 0, 0, 0),
	RULE(QUERY_SRQ, command_query_srq, CORE(query_srq), CORE(query_srq_resp), 0, 0),
	RULE(DESTROY_SRQ, command_destroy_srq, CORE(destroy_srq), CORE(destroy_srq_resp), 0, 0),
	RULE(REREG_MR, NULL, 0, 0, 0, 0),
	RULE(ALLOC_MW, NULL, 0, 0, 0, 0),
	RULE(RESIZE_CQ, NULL, 0, 0, 0, 0),
	RULE(ATTACH_MCAST, NULL, 0, 0, 0, 0),
	RULE(DETACH_MCAST, NULL, 0, 0, 0, 0),
	RULE(OPEN_XRCD, NULL, 0, 0, 0, 0),
	RULE(OPEN_QP, NULL, 0, 0, 0, 0),
};

static const struct rule extended_rules[] = {
	EX_RULE(QUERY_DEVICE, command_query_device_ex, CORE(ex_query_device),
		offsetof(struct ib_uverbs_ex_query_device_resp, odp_caps), 0, 0),
	EX_RULE(CREATE_CQ, command_create_cq_ex, offsetof(struct ib_uverbs_ex_create_cq, flags),
		CORE(ex_create_cq_resp), MLX4(create_cq), sizeof(__u32)),
	EX_RULE(CREATE_QP, command_create_qp_ex,
		offsetof(struct ib_uverbs_ex_create_qp, rwq_ind_tbl_handle),
		CORE(ex_create_qp_resp), offsetof(struct mlx4_ib_create_qp, inl_recv_sz), 0),
	EX_RULE(MODIFY_QP, command_modify_qp_ex, CORE(modify_qp), CORE(ex_modify_qp_resp), 0, 0),
	EX_RULE(CREATE_FLOW, NULL, 0, 0, 0, 0),
	EX_RULE(CREATE_WQ, NULL, 0, 0, 0, 0),
	EX_RULE(CREATE_RWQ_IND_TBL, NULL, 0, 0, 0, 0),
	EX_RULE(MODIFY_CQ, NULL, 0, 0, 0, 0),
};

_Static_assert(CORE(ex_query_device_resp) <= COPY_SIZE, "the largest part of any command");

/* Where the parts lie in the caller's memory. Driver data follows core data in both directions. */
struct parts {
	const char *request;
	size_t request_size;
	size_t driver_request_size;
	char *reply;
	size_t reply_size;
	size_t driver_reply_size;
};

static int find_rule(uint32_t code, const struct rule **found)
{
	bool extended = code & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	uint32_t number = code & ~IB_USER_VERBS_CMD_FLAG_EXTENDED;
	const struct rule *table = extended ? extended_rules : rules;

	if (number > IB_USER_VERBS_CMD_COMMAND_MASK)
		return refuse(EINVAL, "command code %#x has unknown flags", code);
	if (number >= (extended ? ARRAY_SIZE(extended_rules) : ARRAY_SIZE(rules)) ||
	    !table[number].name)
		return refuse(EOPNOTSUPP, "the software device does not support command %#x", code);
	if (!table[number].handler)
		return refuse(EOPNOTSUPP, "the software device does not support %s",
			      table[number].name);
	*found = &table[number];
	return 0;
}

static int wrong_length(const struct rule *rule, size_t length, size_t announced)
{
	return refuse(EINVAL, "%s has %zu bytes, but its header counts %zu", rule->name, length,
		      announced);
}

static int split_plain(const struct rule *rule, const struct ib_uverbs_cmd_hdr *header,
		       const char *bytes, size_t length, struct parts *parts)
{
	size_t in = length - sizeof(*header), out = (size_t)header->out_words * 4;
	uint64_t reply = 0;

	if (length != (size_t)header->in_words * 4)
		return wrong_length(rule, length, (size_t)header->in_words * 4);
	parts->request = bytes + sizeof(*header);
	parts->request_size = min(in, rule->request_size);
	parts->driver_request_size = in - parts->request_size;
	if (rule->reply_size && in >= sizeof(reply))
		memcpy(&reply, parts->request, sizeof(reply));
	parts->reply = u64_to_ptr(reply);
	parts->reply_size = min(out, rule->reply_size);
	parts->driver_reply_size = rule->reply_size ? out - parts->reply_size : 0;
	return 0;
}

static int split_extended(const struct rule *rule, const struct ib_uverbs_cmd_hdr *header,
			  const char *bytes, size_t length, struct parts *parts)
{
	struct ib_uverbs_ex_cmd_hdr extension = { 0 };
	size_t headers = sizeof(*header) + sizeof(extension);

	if (length >= headers)
		memcpy(&extension, bytes + sizeof(*header), sizeof(extension));
	*parts = (struct parts){
		.request = bytes + min(headers, length),
		.request_size = (size_t)header->in_words * 8,
		.driver_request_size = (size_t)extension.provider_in_words * 8,
		.reply = u64_to_ptr(extension.response),
		.reply_size = (size_t)header->out_words * 8,
		.driver_reply_size = (size_t)extension.provider_out_words * 8,
	};
	if (length != headers + parts->request_size + parts->driver_request_size)
		return wrong_length(rule, length,
				    headers + parts->request_size + parts->driver_request_size);
	if (extension.cmd_hdr_reserved)
		return refuse(EINVAL, "%s has a reserved header word that is not 0", rule->name);
	return 0;
}

static int check_parts(const struct rule *rule, const struct parts *parts)
{
	if (parts->request_size < rule->request_size ||
	    parts->driver_request_size < rule->driver_request_size)
		return refuse(ENOSPC, "%s has %zu + %zu bytes of request; it needs %u + %u",
			      rule->name, parts->request_size, parts->driver_request_size,
			      rule->request_size, rule->driver_request_size);
	if (parts->reply_size < rule->reply_size ||
	    parts->driver_reply_size < rule->driver_reply_size)
		return refuse(ENOSPC, "%s has room for %zu + %zu bytes of reply; it needs %u + %u",
			      rule->name, parts->reply_size, parts->driver_reply_size,
			      rule->reply_size, rule->driver_reply_size);
	if (parts->reply_size && !parts->reply)
		return refuse(EFAULT, "%s has no address for its reply", rule->name);
	return 0;
}

/* What the device does not know of a longer reply reads as zeros. */
static void copy_reply(char *to, size_t size, const void *from)
{
	memset(to, 0, size);
	memcpy(to, from, min(size, COPY_SIZE));
}

static int run_on_copies(struct context *context, const struct rule *rule,
			 const struct parts *parts)
{
	uint64_t copies[4][COPY_SIZE / sizeof(uint64_t)] = { 0 };
	struct command command = { copies[0], copies[1],	 copies[2],
				   copies[3], parts->reply_size, parts->driver_reply_size };
	int err;

	memcpy(copies[0], parts->request, min(parts->request_size, COPY_SIZE));
	memcpy(copies[1], parts->request + parts->request_size,
	       min(parts->driver_request_size, COPY_SIZE));
	err = rule->handler(context, &command);
	if (err || !parts->reply_size)
		return err;
	copy_reply(parts->reply, parts->reply_size, command.reply);
	copy_reply(parts->reply + parts->reply_size, parts->driver_reply_size,
		   command.driver_reply);
	return 0;
}

int command_run(struct context *context, const void *bytes, size_t length)
{
	struct ib_uverbs_cmd_hdr header;
	const struct rule *rule;
	struct parts parts;
	int err;

	if (length < sizeof(header))
		return refuse(EINVAL, "a command of %zu bytes is shorter than its header", length);
	memcpy(&header, bytes, sizeof(header));
	err = find_rule(header.command, &rule);
	if (err)
		return err;
	if (!context->async_events != (rule->handler == command_get_context))
		return refuse(EINVAL, "%s is out of place: GET_CONTEXT comes first, and once",
			      rule->name);
	if (header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		err = split_extended(rule, &header, bytes, length, &parts);
	else
		err = split_plain(rule, &header, bytes, length, &parts);
	if (!err)
		err = check_parts(rule, &parts);
	return err ? err : run_on_copies(context, rule, &parts);
}
