/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Taking a written command apart, and the commands that concern channels. */
#include "softhca/cm/commands.h"

#include <string.h>

#include "softhca/cm/events.h"

#define COPY_SIZE 640
#define NONE UINT16_MAX

static int create_id(struct cm_call *call)
{
	const struct rdma_ucm_create_id *request = call->request;
	enum ibv_qp_type qp_type;
	struct id *id;
	int err;

	if (request->ps == RDMA_PS_TCP)
		qp_type = IBV_QPT_RC;
	else if (request->ps == RDMA_PS_UDP || request->ps == RDMA_PS_IPOIB)
		qp_type = IBV_QPT_UD;
	else if (request->ps == RDMA_PS_IB)
		qp_type = request->qp_type;
	else
		return refuse(EINVAL, "the port space is %#x, which is not TCP, UDP, IPOIB or IB",
			      request->ps);
	err = id_create(call->channel, request->ps, qp_type, &id);
	if (err)
		return err;
	id->uid = request->uid;
	((struct rdma_ucm_create_id_resp *)call->reply)->id = id_handle(id);
	return 0;
}

static int destroy_id(struct cm_call *call)
{
	((struct rdma_ucm_destroy_id_resp *)call->reply)->events_reported =
		call->id->events_reported;
	id_destroy(call->id);
	return 0;
}

static int get_event(struct cm_call *call)
{
	return event_take(call->channel, call->reply) ? 0 : CM_NO_EVENT;
}

/* It is written to the new channel, and names the old one. */
static int migrate_id(struct cm_call *call)
{
	const struct rdma_ucm_migrate_id *request = call->request;
	struct id *id = sparse_get(&call->channel->cm->handles, request->id);

	if (!id || id->listener || id->channel->fd != (int)request->fd)
		return refuse(ENOENT, "channel %u has no id with handle %u", request->fd,
			      request->id);
	events_migrate(id, call->channel);
	((struct rdma_ucm_migrate_resp *)call->reply)->events_reported = id->events_reported;
	return 0;
}

/* Linux 6.18's command, which older kernel headers lack. */
#define WRITE_CM_EVENT 24
struct write_cm_event {
	uint32_t id, reserved, event, status;
	uint64_t arg;
};

static int write_event(struct cm_call *call)
{
	const struct write_cm_event *request = call->request;
	struct rdma_ucm_event_resp record = { .event = request->event, .status = request->status };

	if (request->event != CM_USER && request->event != CM_INTERNAL)
		return refuse(EINVAL, "event is %u; only USER and INTERNAL can be written",
			      request->event);
	memcpy(&record.param, &request->arg, sizeof(request->arg));
	return event_post_written(call->id, &record);
}

static const struct rule {
	const char *name;
	cm_handler *handler;
	uint16_t request_size; /* the least */
	uint16_t id_at;
	uint16_t response_at;
	uint16_t reply_size;
	uint16_t least_reply_size;
	bool leads_to_events;
} rules[] = {
#define SIZE(type) sizeof(struct rdma_ucm_##type)
#define AT(type, field) offsetof(struct rdma_ucm_##type, field)
#define RULE(command, ...) [RDMA_USER_CM_CMD_##command] = { #command, __VA_ARGS__ }
#define ON_ID(type) SIZE(type), AT(type, id)
#define REPLY(type, reply) AT(type, response), SIZE(reply), SIZE(reply), false
#define NO_REPLY NONE, 0, 0, false
#define EVENTS NONE, 0, 0, true
	RULE(CREATE_ID, create_id, SIZE(create_id), NONE, REPLY(create_id, create_id_resp)),
	RULE(DESTROY_ID, destroy_id, ON_ID(destroy_id), REPLY(destroy_id, destroy_id_resp)),
	RULE(BIND_IP, cm_bind_ip, ON_ID(bind_ip), NO_REPLY),
	RULE(BIND, cm_bind, ON_ID(bind), NO_REPLY),
	RULE(LISTEN, cm_listen, ON_ID(listen), NO_REPLY),
	RULE(RESOLVE_IP, cm_resolve_ip, ON_ID(resolve_ip), EVENTS),
	RULE(RESOLVE_ADDR, cm_resolve_addr, ON_ID(resolve_addr), EVENTS),
	RULE(RESOLVE_ROUTE, cm_resolve_route, ON_ID(resolve_route), EVENTS),
	RULE(CONNECT, cm_connect, AT(connect, ece), AT(connect, id), EVENTS),
	RULE(ACCEPT, cm_accept, AT(accept, ece), AT(accept, id), EVENTS),
	RULE(REJECT, cm_reject, ON_ID(reject), NO_REPLY),
	RULE(DISCONNECT, cm_disconnect, ON_ID(disconnect), EVENTS),
	RULE(NOTIFY, cm_notify, ON_ID(notify), EVENTS),
	RULE(SET_OPTION, cm_set_option, ON_ID(set_option), EVENTS),
	RULE(QUERY_ROUTE, cm_query_route, ON_ID(query), AT(query, response), SIZE(query_route_resp),
	     AT(query_route_resp, ibdev_index), false),
	RULE(QUERY, cm_query, ON_ID(query), AT(query, response), SIZE(query_addr_resp),
	     SIZE(query_path_resp), false),
	RULE(INIT_QP_ATTR, cm_init_qp_attr, ON_ID(init_qp_attr), AT(init_qp_attr, response),
	     sizeof(struct ib_uverbs_qp_attr), sizeof(struct ib_uverbs_qp_attr), false),
	RULE(GET_EVENT, get_event, SIZE(get_event), NONE, AT(get_event, response), SIZE(event_resp),
	     AT(event_resp, reserved), false),
	RULE(MIGRATE_ID, migrate_id, SIZE(migrate_id), NONE, REPLY(migrate_id, migrate_resp)),
	RULE(JOIN_IP_MCAST, cm_join_ip, ON_ID(join_ip_mcast), REPLY(join_ip_mcast, create_id_resp)),
	RULE(JOIN_MCAST, cm_join, ON_ID(join_mcast), REPLY(join_mcast, create_id_resp)),
	RULE(LEAVE_MCAST, cm_leave, SIZE(destroy_id), NONE, REPLY(destroy_id, destroy_id_resp)),
	[WRITE_CM_EVENT] = { "WRITE_CM_EVENT", write_event, sizeof(struct write_cm_event),
			     offsetof(struct write_cm_event, id), NO_REPLY },
};

_Static_assert(SIZE(reject) <= COPY_SIZE && SIZE(accept) <= COPY_SIZE &&
		       SIZE(event_resp) <= COPY_SIZE && SIZE(query_addr_resp) <= COPY_SIZE &&
		       SIZE(resolve_addr) <= COPY_SIZE,
	       "the largest requests and replies");

static int find_rule(const struct rdma_ucm_cmd_hdr *header, size_t length,
		     const struct rule **found)
{
	const struct rule *rule;

	if (header->cmd >= ARRAY_SIZE(rules))
		return refuse(EINVAL, "%u is no command of the connection manager", header->cmd);
	rule = &rules[header->cmd];
	if (!rule->handler)
		return refuse(ENOSYS, "the connection manager does not have command %u",
			      header->cmd);
	if (header->in > length || header->in < rule->request_size)
		return refuse(EINVAL, "%s has %zu bytes, and its header counts %u; it needs %u",
			      rule->name, length, header->in, rule->request_size);
	if (header->out < rule->least_reply_size)
		return refuse(ENOSPC, "%s has room for %u bytes of reply; it needs %u", rule->name,
			      header->out, rule->least_reply_size);
	*found = rule;
	return 0;
}

static int run(const struct rule *rule, struct cm_call *call)
{
	const char *request = call->request;
	uint64_t response = 0;
	int err = 0;

	if (rule->response_at != NONE) {
		response = *(const uint64_t *)(const void *)(request + rule->response_at);
		if (!response)
			return refuse(EFAULT, "%s has no address for its reply", rule->name);
	}
	if (rule->id_at != NONE)
		err = id_find(call->channel,
			      *(const uint32_t *)(const void *)(request + rule->id_at), &call->id);
	if (!err && rule->leads_to_events)
		err = events_reserve(call->id);
	if (!err)
		err = rule->handler(call);
	if (!err && response)
		memcpy(u64_to_ptr(response), call->reply, min(call->reply_size, call->reply_room));
	return err;
}

int cm_command(struct cm_channel *channel, const void *bytes, size_t length)
{
	uint64_t request[COPY_SIZE / sizeof(uint64_t)] = { 0 }, reply[ARRAY_SIZE(request)] = { 0 };
	struct rdma_ucm_cmd_hdr header;
	const struct rule *rule;
	int err;

	if (length < sizeof(header))
		return refuse(EINVAL, "a command of %zu bytes is shorter than its header", length);
	memcpy(&header, bytes, sizeof(header));
	err = find_rule(&header, length - sizeof(header), &rule);
	if (err)
		return err;
	memcpy(request, (const char *)bytes + sizeof(header), min(header.in, sizeof(request)));
	return run(rule, &(struct cm_call){ channel, NULL, request, reply, header.out,
					    rule->reply_size });
}
