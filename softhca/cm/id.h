/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An rdma_cm id, and the manager that holds all of a process's ids. */
#ifndef SOFTHCA_CM_ID_H
#define SOFTHCA_CM_ID_H

#include <infiniband/verbs.h>

#include "softhca/cm/cm.h"
#include "softhca/cm/message.h"
#include "util/sparse.h"

#define NO_SLOT (-1)
/* The most that an id gets before its next command: ESTABLISHED and DISCONNECTED, say. */
#define EVENTS_PER_COMMAND 2

/* The kernel's numbers, which its UAPI headers leave to the library. */
enum cm_event_type {
	CM_ADDR_RESOLVED = 0,
	CM_ADDR_ERROR = 1,
	CM_ROUTE_RESOLVED = 2,
	CM_CONNECT_REQUEST = 4,
	CM_CONNECT_RESPONSE = 5,
	CM_UNREACHABLE = 7,
	CM_REJECTED = 8,
	CM_ESTABLISHED = 9,
	CM_DISCONNECTED = 10,
	CM_MULTICAST_JOIN = 12,
	CM_MULTICAST_ERROR = 13,
	CM_TIMEWAIT_EXIT = 15,
	CM_USER = 18,
	CM_INTERNAL = 19,
};

enum id_state {
	ID_IDLE,	   /* has no address */
	ID_BOUND,	   /* has a port, and a device unless its address is the wildcard */
	ID_LISTENING,	   /* makes an id for each request */
	ID_ADDR_RESOLVED,  /* has a device and a destination */
	ID_ROUTE_RESOLVED, /* may connect */
	ID_REQ_SENT,	   /* waits for a reply */
	ID_REQ_RECEIVED,   /* waits for the application to accept or reject */
	ID_REP_SENT,	   /* waits for the RTU, or for word of a first packet */
	ID_REP_RECEIVED,   /* waits for the application to bring its QP up */
	ID_ESTABLISHED,	   /* either side may disconnect */
	ID_DREQ_SENT,	   /* waits for the other side to disconnect too */
	ID_DREQ_RECEIVED,  /* waits for the application to disconnect too */
	ID_TIMEWAIT,	   /* waits for packets to drain */
	ID_CLOSED,	   /* can only be destroyed */
};

#define STATE(name) (1U << ID_##name)

struct cm {
	struct mailbox mailbox;
	struct fabric *fabric;
	unsigned int devices;
	uint32_t serial; /* tells the uses of a handle apart */
	uint32_t first_free_handle;
	struct list_node ids;
	struct list_node timers;
	struct sparse handles;
	uint32_t first_free_group;
	struct sparse groups;
};

struct id {
	struct cm *cm;
	struct cm_channel *channel;
	struct list_node node;
	uint64_t communication_id; /* the serial above the handle */
	uint64_t uid;		   /* 0 until a request is accepted: events are dropped till then */
	uint32_t events_queued;
	uint32_t events_reported;
	struct event *spare_events[EVENTS_PER_COMMAND];

	enum id_state state;
	uint16_t port_space;
	enum ibv_qp_type qp_type;
	uint64_t network; /* namespace */
	union address source;
	union address destination;
	int device;
	int remote_device;
	struct route route;

	bool reuse_address;
	bool family_only;
	bool family_only_set;
	bool ack_timeout_set;
	uint8_t ack_timeout;
	uint32_t binding; /* index in the fabric's table, or 0 */
	struct list_node groups;

	uint32_t backlog;	   /* requests that may yet be queued */
	struct list_node overflow; /* events for those beyond it */
	struct id *listener;	   /* until the application has been told of this id */

	struct held_request *held_request; /* in ID_REQ_SENT, while nobody listens */
	int remote_slot;
	uint64_t remote_id;
	uint32_t psn;
	uint32_t qkey;
	struct offer remote;
	uint8_t responder_resources;
	uint8_t initiator_depth;
	uint8_t retry_count;

	struct list_node timer;
	uint64_t deadline;
};

int id_create(struct cm_channel *channel, uint16_t port_space, enum ibv_qp_type qp_type,
	      struct id **id);
/* Tells the other side, if there is one. */
void id_destroy(struct id *id);
int id_find(const struct cm_channel *channel, uint32_t handle, struct id **id);
/* NULL if that id has gone. */
struct id *id_by_communication_id(const struct cm *cm, uint64_t communication_id);
/* Gives -EINVAL, naming @action, unless the id is in one of @states. */
int id_require(const struct id *id, unsigned int states, const char *action);
/* Starts the new state's timer, if it has one. */
void id_enter(struct id *id, enum id_state state);

static inline bool id_is_in(const struct id *id, unsigned int states)
{
	return states & 1U << id->state;
}

static inline uint32_t id_handle(const struct id *id)
{
	return (uint32_t)id->communication_id;
}

static inline bool id_is_on_ethernet(const struct id *id)
{
	return id->cm->fabric->ports.ethernet;
}

static inline bool id_is_datagram(const struct id *id)
{
	return id->qp_type == IBV_QPT_UD;
}

#endif
