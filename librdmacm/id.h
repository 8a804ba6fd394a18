/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the library keeps for an id, and the calls that its files share. */
#ifndef LIBRDMACM_ID_H
#define LIBRDMACM_ID_H

#include <infiniband/verbena.h>

#include "libibverbs/boundary.h"
#include "libibverbs/legacy_xrc.h"
#include "librdmacm/channel.h"
#include "librdmacm/device.h"

/*
 * How far a connection has come. The backend has the full state machine. This much lets a call in
 * the wrong state be refused before it has moved the QP, or made the backend reject the peer.
 */
enum cm_phase {
	CM_IDLE,       /* no request has been sent or received */
	CM_CONNECTING, /* active: the request is out */
	CM_RESPONDED,  /* active, with the caller's own QP: awaits rdma_establish() */
	CM_REQUESTED,  /* passive: awaits rdma_accept() or rdma_reject() */
	CM_CONNECTED,  /* accepted or established, so a DISCONNECTED is still to come */
	CM_CLOSED,     /* rejected, failed or disconnected */
};

struct cm_id {
	struct rdma_cm_id rdma;
	uint32_t handle;
	bool synchronous; /* the channel is its own */

	/*
	 * Held across a command and the changes that follow from it, and while an event is
	 * finished, since another thread can read the event before the command has returned.
	 */
	pthread_mutex_t mutex;
	int cancel_state; /* of the thread that holds it */
	pthread_cond_t acknowledgement;
	uint32_t acknowledged; /* events, its groups' included */

	struct cm_device *device;
	enum cm_phase phase;
	bool listening;
	bool unaccepted; /* passive, and so far unknown to the backend, which sends it no event */
	bool qp_failed;	 /* the library reported CONNECT_ERROR, and hides the aftermath */
	uint8_t asked_reads; /* the request's responder_resources and initiator_depth */
	uint8_t offered_reads;
	struct rdma_ucm_ece local_ece;
	struct rdma_ucm_ece remote_ece;
	uint32_t srq_depth;
	bool srq_has_cq; /* its XRC SRQ completes on rdma.recv_cq */
	struct ibv_sa_path_rec paths[2];
	struct list_node groups;
	struct cm_lookup *lookup;

	/* Saved by rdma_create_ep(). */
	struct legacy_qp_init_attr *request_qp_attr;
	struct ibv_pd *request_pd;
	void *connect_prefix;
	size_t connect_prefix_size;
};

struct cm_event {
	struct rdma_cm_event rdma;
	struct cm_id *owner; /* whose destruction waits for it, or NULL */
	struct cm_group *group;
	uint8_t private_data[RDMA_MAX_PRIVATE_DATA] __attribute__((aligned));
};

static inline struct cm_id *cm_id_of(struct rdma_cm_id *id)
{
	return container_of(id, struct cm_id, rdma);
}

static inline struct cm_event *cm_event_of(struct rdma_cm_event *event)
{
	return container_of(event, struct cm_event, rdma);
}

/* As the backend sees it: only RDMA_PS_IB takes the QP type from the program. */
static inline bool cm_is_datagram(const struct cm_id *id)
{
	if (id->rdma.ps == RDMA_PS_IB)
		return id->rdma.qp_type == IBV_QPT_UD;
	return id->rdma.ps != RDMA_PS_TCP;
}

/* Runs a command that has no reply. */
#define cm_command(id, command, request) \
	ucm_write((id)->rdma.channel, command, request, sizeof(*(request)), 0)

/* Runs one whose request has a response member. */
#define cm_query(id, command, request, reply)     \
	((request)->response = ptr_to_u64(reply), \
	 ucm_write((id)->rdma.channel, command, request, sizeof(*(request)), sizeof(*(reply))))

/* id.c */
int cm_create_id(struct rdma_event_channel *channel, void *context, enum rdma_port_space ps,
		 enum ibv_qp_type qp_type, struct cm_id **id);
int cm_adopt_request(struct cm_id *listener, struct rdma_event_channel *channel, uint32_t handle,
		     struct cm_id **id);
int cm_destroy_id(struct cm_id *id);
int cm_require_device(const struct cm_id *id);
void cm_lock(struct cm_id *id);
void cm_unlock(struct cm_id *id);
void cm_wait_for_acks(struct cm_id *id, const uint32_t *acknowledged, uint32_t reported);

/* address.c */
struct cm_address_text {
	char text[INET6_ADDRSTRLEN + sizeof(" port 65535")];
};
struct cm_address_text cm_address_text(const struct sockaddr *addr);
socklen_t cm_address_size(const struct sockaddr *addr); /* 0 for an unknown family */
int cm_check_address(const struct sockaddr *addr, const char *name);
int cm_refresh_route(struct cm_id *id); /* locked */

/* event.c */
int cm_get_event(struct rdma_event_channel *channel, struct rdma_cm_event **event);
void cm_settle_event(struct cm_event *event);

/* sync.c */
void cm_drop_event(struct cm_id *id);
int cm_get_solicited_event(struct rdma_event_channel *channel, struct rdma_cm_event **event);
int cm_unlock_and_await(struct cm_id *id, int err);

/* connect.c */
int cm_answer_response(struct cm_id *id); /* locked */

/* transition.c; all locked, and all do nothing to an id without a QP */
int cm_qp_start(struct cm_id *id);
int cm_qp_connect(struct cm_id *id, const struct rdma_ucm_conn_param *accepted);
int cm_qp_set_state(struct cm_id *id, enum ibv_qp_state state);

/* ece.c; likewise */
int cm_ece_take_from_qp(struct cm_id *id);
int cm_ece_give_to_qp(struct cm_id *id);

/* cq.c */
int cm_provide_send_cq(struct cm_id *id, uint32_t depth, struct ibv_cq **cq);
int cm_provide_recv_cq(struct cm_id *id, uint32_t depth, struct ibv_cq **cq);
void cm_destroy_idle_cqs(struct cm_id *id);

/* qp.c */
int cm_choose_pd(const struct cm_id *id, struct ibv_pd **pd);

/* multicast.c */
struct cm_id *cm_group_owner(struct cm_group *group);
void cm_group_finish_event(struct cm_event *event); /* locked */
void cm_group_count_ack(struct cm_group *group);    /* locked */
void cm_detach_groups(struct cm_id *id);	    /* locked */
void cm_free_groups(struct cm_id *id);

/* lookup.c */
void cm_lookup_finish_event(struct cm_id *id, struct rdma_cm_event *event); /* locked */
void cm_lookup_abandon(struct cm_id *id);

/* user_event.c */
int cm_check_event_writing(const struct cm_id *id);
int cm_write_event(struct cm_id *id, enum rdma_cm_event_type type, int status, uint64_t arg);

#endif
