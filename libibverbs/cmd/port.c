/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Queries for a port's attributes and GIDs. */
#include "libibverbs/cmd/method.h"

_Static_assert(sizeof(struct ibv_gid_entry) == sizeof(struct ib_uverbs_gid_entry),
	       "the kernel writes GID entries straight into the caller's");

/* The method's reply is longer than the command's, which it starts with. */
static int query_port_method(struct ibv_context *context, const struct command *command)
{
	const struct ib_uverbs_query_port *request = command->request.bytes;
	struct ib_uverbs_query_port_resp_ex *reply = command->reply.bytes;
	struct method method;

	method_start(&method, METHOD_QUERY_PORT, NULL);
	method_u64(&method, UVERBS_ATTR_QUERY_PORT_PORT_NUM, request->port_num);
	method_out(&method, UVERBS_ATTR_QUERY_PORT_RESP, SPAN(*reply));
	return method_try(context, &method);
}

static void unpack_port(struct ibv_port_attr *attr, const struct ib_uverbs_query_port_resp *reply)
{
	attr->state = reply->state;
	attr->max_mtu = reply->max_mtu;
	attr->active_mtu = reply->active_mtu;
	attr->gid_tbl_len = reply->gid_tbl_len;
	attr->port_cap_flags = reply->port_cap_flags;
	attr->max_msg_sz = reply->max_msg_sz;
	attr->bad_pkey_cntr = reply->bad_pkey_cntr;
	attr->qkey_viol_cntr = reply->qkey_viol_cntr;
	attr->pkey_tbl_len = reply->pkey_tbl_len;
	attr->lid = reply->lid;
	attr->sm_lid = reply->sm_lid;
	attr->lmc = reply->lmc;
	attr->max_vl_num = reply->max_vl_num;
	attr->sm_sl = reply->sm_sl;
	attr->subnet_timeout = reply->subnet_timeout;
	attr->init_type_reply = reply->init_type_reply;
	attr->active_width = reply->active_width;
	attr->active_speed = reply->active_speed;
	attr->phys_state = reply->phys_state;
	attr->link_layer = reply->link_layer;
	attr->flags = reply->flags;
}

int ibv_cmd_query_port(struct ibv_context *context, uint8_t port_num,
		       struct ibv_port_attr *port_attr, struct ibv_query_port *cmd, size_t cmd_size)
{
	struct ib_uverbs_query_port request = { .port_num = port_num };
	struct ib_uverbs_query_port_resp_ex reply = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_QUERY_PORT,
		.request = SPAN(request),
		.reply = { &reply, sizeof(reply.legacy_resp) },
		.as_method = query_port_method,
	};
	int err = cmd_execute(context, &command);

	if (err)
		return as_errno(err);
	unpack_port(port_attr, &reply.legacy_resp);
	port_attr->port_cap_flags2 = reply.port_cap_flags2;
	return 0;
}

/* Gives no reason for a missing method, since the caller goes on to sysfs. */
static int try_gid_method(struct ibv_context *context, struct method *method)
{
	int err = method_try(context, method);

	return err == -EPROTONOSUPPORT ? -EOPNOTSUPP : err;
}

int cmd_query_gid_entry(struct ibv_context *context, uint32_t port_num, uint32_t index,
			uint32_t flags, struct ibv_gid_entry *entry, size_t entry_size)
{
	struct method method;

	/* Memcheck does not see the kernel's stores, and a build need not have its annotations. */
	memset(entry, 0, entry_size);
	method_start(&method, METHOD_QUERY_GID_ENTRY, NULL);
	method_u64(&method, UVERBS_ATTR_QUERY_GID_ENTRY_PORT, port_num);
	method_u64(&method, UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX, index);
	method_u32(&method, UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS, flags);
	method_out(&method, UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY,
		   (struct span){ entry, entry_size });
	return try_gid_method(context, &method);
}

int cmd_query_gid_table(struct ibv_context *context, uint32_t flags, struct ibv_gid_entry *entries,
			size_t max_entries, size_t entry_size, size_t *count)
{
	size_t fitting = entry_size ? min(max_entries, UINT16_MAX / entry_size) : 0;
	uint64_t filled = 0;
	struct method method;
	int err;

	method_start(&method, METHOD_QUERY_GID_TABLE, NULL);
	method_u64(&method, UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE, entry_size);
	method_u32(&method, UVERBS_ATTR_QUERY_GID_TABLE_FLAGS, flags);
	method_out(&method, UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES,
		   (struct span){ entries, fitting * entry_size });
	method_out(&method, UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, SPAN(filled));
	err = try_gid_method(context, &method);

	/* The table may fit the caller's array, though not an attribute's 16-bit length. */
	if (err == -EINVAL && fitting && fitting < max_entries)
		return -EOPNOTSUPP;
	if (!err)
		*count = filled;
	return err;
}
