/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A link is an id with a QP, a CQ and one registered buffer.
 *
 * A step that fails for a local reason explains itself and exits. What a peer can cause only marks
 * the link, after which every wait on it returns false. So a server can outlive its clients.
 *
 * Links may share an event channel, within one thread: a wait on one notes the events of all.
 */
#ifndef EXAMPLES_CM_LINK_H
#define EXAMPLES_CM_LINK_H

#include "examples/cm/address.h"
#include "examples/cm/event.h"

struct link {
	/* Its context is the link. */
	struct rdma_cm_id *id;
	/* Set before link_create_queues(), if wanted. The id does not know an own QP. */
	bool own_qp;
	uint32_t create_flags;

	struct ibv_comp_channel *completions;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	void *buffer;

	/* A bit for each type of event so far. */
	unsigned int events;
	/* The cause has been printed. */
	bool failed;
	/* The QP is in the error state, which is how iWARP first shows a disconnect. */
	bool flushed;
	unsigned int sends_pending;
	unsigned int receives_pending;
	struct ibv_wc last_receive;

	/* Where datagrams go: from ESTABLISHED or MULTICAST_JOIN, or set by the caller. */
	struct rdma_ud_param destination;
	struct ibv_ah *ah;
};

/* link.c: setting up, in order. */

/* Gives the link its device. @local may be NULL. */
bool link_resolve_address(struct link *link, const struct rdma_addrinfo *local,
			  const struct rdma_addrinfo *remote);
bool link_resolve_route(struct link *link);
/* In place of those two, for a server. The id is for link_adopt(). */
struct rdma_cm_id *next_request(struct rdma_cm_id *listener);
void link_adopt(struct link *link, struct rdma_cm_id *id);

/* @depth requests each way, and a buffer of @size zeroes. */
void link_create_queues(struct link *link, unsigned int depth, size_t size, unsigned int access);
void link_connect(struct link *link, const struct rdma_addrinfo *remote);
void link_accept(struct link *link);
bool link_await_established(struct link *link);
/* Disconnects first, if need be. */
void link_destroy(struct link *link);

/* Waits for one event, and notes it in its link. A request that nobody awaits is turned away. */
void dispatch_event(struct rdma_event_channel *channel);
bool link_await_event(struct link *link, enum rdma_cm_event_type type);

static inline bool link_has_seen(const struct link *link, enum rdma_cm_event_type type)
{
	return link->events & 1u << type;
}

/* transfer.c: moving data, which lies in the link's buffer. */

void link_post_receive(struct link *link, void *data, size_t size);
/* @wr needs only its opcode and what goes with that. */
void link_post_send(struct link *link, struct ibv_send_wr wr, void *data, size_t size);
/* Until at most @pending are left. False if the link fails or is disconnected first. */
bool link_await_receives(struct link *link, unsigned int pending);
bool link_await_sends(struct link *link);

/* Exits unless @done, saying so if the link has not explained itself. */
void require(bool done, const struct link *link);

#endif
