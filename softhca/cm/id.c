/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The manager, its channels, and the life of an id. */
#include "softhca/cm/id.h"

#include <sys/stat.h>

#include "softhca/cm/bindings.h"
#include "softhca/cm/events.h"
#include "softhca/cm/protocol.h"
#include "softhca/fabric/clock.h"
#include "softhca/fabric/folder.h"
#include "softhca/fabric/port.h"

/* As long as the kernel's 16 tries of 4.3 seconds, and its time-wait on a usual subnet. */
#define REPLY_TIMEOUT (69 * SECOND)
#define TIMEWAIT (2 * SECOND)

static const struct state_rule {
	const char *description;
	uint64_t timeout;
} state_rules[] = {
	[ID_IDLE] = { "has no address", 0 },
	[ID_BOUND] = { "is bound, with no destination", 0 },
	[ID_LISTENING] = { "is listening", 0 },
	[ID_ADDR_RESOLVED] = { "has its address resolved, but no route", 0 },
	[ID_ROUTE_RESOLVED] = { "has its route resolved, but no connection", 0 },
	[ID_REQ_SENT] = { "waits for a reply to its request", REPLY_TIMEOUT },
	[ID_REQ_RECEIVED] = { "has a request to answer", 0 },
	[ID_REP_SENT] = { "has accepted, and waits for the other side", REPLY_TIMEOUT },
	[ID_REP_RECEIVED] = { "has a reply, and waits to be established", 0 },
	[ID_ESTABLISHED] = { "is connected", 0 },
	[ID_DREQ_SENT] = { "is disconnecting", REPLY_TIMEOUT },
	[ID_DREQ_RECEIVED] = { "has been disconnected by the other side", 0 },
	[ID_TIMEWAIT] = { "is disconnected", TIMEWAIT },
	[ID_CLOSED] = { "has had its connection answered, rejected or ended", 0 },
};

int id_require(const struct id *id, unsigned int states, const char *action)
{
	if (id_is_in(id, states))
		return 0;
	return refuse(EINVAL, "cannot %s: the id %s", action, state_rules[id->state].description);
}

void id_enter(struct id *id, enum id_state state)
{
	id->state = state;
	free(id->held_request);
	id->held_request = NULL;
	list_remove(&id->timer);
	if (!state_rules[state].timeout)
		return;
	id->deadline = clock_now() + state_rules[state].timeout;
	list_append(&id->cm->timers, &id->timer);
}

/* As in the kernel, each network namespace has its own ports. */
static uint64_t network_namespace(void)
{
	struct stat status;

	return stat("/proc/thread-self/ns/net", &status) ? 0 : status.st_ino;
}

int id_create(struct cm_channel *channel, uint16_t port_space, enum ibv_qp_type qp_type,
	      struct id **created)
{
	struct id *id = malloc(sizeof(*id));
	struct cm *cm = channel->cm;
	int handle;

	if (!id)
		return refuse(ENOMEM, "no memory for another id");
	handle = sparse_add(&cm->handles, &cm->first_free_handle, id);
	if (handle < 0) {
		free(id);
		return handle;
	}
	*id = (struct id){
		.cm = cm,
		.channel = channel,
		.communication_id = (uint64_t)(++cm->serial | 1U << 31) << 32 | handle,
		.port_space = port_space,
		.qp_type = qp_type,
		.network = network_namespace(),
		.device = NO_DEVICE,
		.remote_device = NO_DEVICE,
		.route.mtu = PORT_MTU,
		.remote_slot = NO_SLOT,
		.psn = fabric_random() & NUMBER_MASK,
	};
	list_init(&id->groups);
	list_init(&id->overflow);
	list_init(&id->timer);
	list_append(&cm->ids, &id->node);
	*created = id;
	return 0;
}

void id_destroy(struct id *id)
{
	binding_release(id);
	protocol_abandon(id);
	events_withdraw_for(id);
	groups_free(id);
	sparse_remove(&id->cm->handles, &id->cm->first_free_handle, id_handle(id));
	list_remove(&id->timer);
	list_remove(&id->node);
	free(id->held_request);
	free(id);
}

int id_find(const struct cm_channel *channel, uint32_t handle, struct id **found)
{
	struct id *id = sparse_get(&channel->cm->handles, handle);

	if (!id || id->listener)
		return refuse(ENOENT, "this process has no id with handle %u", handle);
	if (id->channel != channel)
		return refuse(EINVAL, "id %u belongs to another event channel", handle);
	*found = id;
	return 0;
}

struct id *id_by_communication_id(const struct cm *cm, uint64_t communication_id)
{
	struct id *id = sparse_get(&cm->handles, (uint32_t)communication_id);

	return id && id->communication_id == communication_id ? id : NULL;
}

void cm_channel_open(struct cm_channel *channel, struct mailbox *mailbox, int fd,
		     void (*count_event)(struct cm_channel *channel, bool added))
{
	*channel = (struct cm_channel){ .cm = container_of(mailbox, struct cm, mailbox),
					.fd = fd,
					.count_event = count_event };
	list_init(&channel->events);
}

void cm_channel_close(struct cm_channel *channel)
{
	struct list_node doomed = LIST_INITIALIZER(doomed);

	/* A listener takes its unreported ids with it, so pick the others out first. */
	list_for_each_safe(struct id, id, &channel->cm->ids, node) {
		if (id->channel != channel || id->listener)
			continue;
		list_remove(&id->node);
		list_append(&doomed, &id->node);
	}
	list_for_each_safe(struct id, id, &doomed, node)
		id_destroy(id);
}

static void free_cm(struct mailbox *mailbox)
{
	struct cm *cm = container_of(mailbox, struct cm, mailbox);

	sparse_free(&cm->handles);
	sparse_free(&cm->groups);
	free(cm);
}

int cm_create(struct fabric *fabric, unsigned int devices, struct mailbox **mailbox)
{
	struct cm *cm = calloc(1, sizeof(*cm));

	if (!cm)
		return refuse(ENOMEM, "no memory for the connection manager");
	cm->mailbox = (struct mailbox){
		.receive = protocol_receive,
		.member_gone = protocol_member_gone,
		.tick = protocol_tick,
		.free = free_cm,
	};
	cm->fabric = fabric;
	cm->devices = devices;
	cm->serial = fabric->cookie;
	list_init(&cm->ids);
	list_init(&cm->timers);
	*mailbox = &cm->mailbox;
	return 0;
}
