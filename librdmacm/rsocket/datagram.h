/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A datagram socket: the kernel's UDP socket, and a UD queue pair for each local address in use.
 *
 * UDP carries a datagram whenever UD cannot: the peer's QPN is unknown or stale, the datagram
 * exceeds the MTU, the send queue is full, or no RDMA device has the address.
 */
#ifndef LIBRDMACM_RSOCKET_DATAGRAM_H
#define LIBRDMACM_RSOCKET_DATAGRAM_H

#include "librdmacm/rsocket/resources.h"
#include "librdmacm/rsocket/wire.h"

/* The size of a peer's receive buffers, header included. */
#define MAX_UD_MESSAGE 2048

/* The queue pair of one local address. */
struct ud_port {
	struct list_node node;
	union ip_address address;
	struct rdma_cm_id *id; /* NULL if RDMA cannot serve the address */
	struct alarm_cq alarm; /* receives */
	struct ibv_cq *send_cq;
	struct region memory; /* a buffer for each send slot, then for each receive */
	uint32_t slots, free_slots, next_slot;
	uint32_t inline_size;
	bool failed; /* the queue pair is in error, so peers are told to use UDP */
};

struct ud_peer {
	union ip_address address; /* first, as the key */
	struct list_node node;	  /* in order of use */
	struct ud_port *port;
	uint32_t qpn;
	uint64_t confirmed; /* when it last showed that it has that QPN */
	struct ibv_ah *ah;
	uint32_t max_message;
	bool unroutable;
};

struct datagrams {
	int epoll; /* of the UDP socket and each port's channel */
	struct list_node ports;
	void *peer_tree;
	struct list_node peers;
	unsigned int peer_count;
	struct list_node queue; /* received and unread */
	size_t queued_bytes;
	uint8_t udp_buffer[UINT16_MAX];
};

int datagram_init(struct sock *sock);

/* Queues a datagram for the application. */
void datagram_deliver(struct sock *sock, const union ip_address *source, const void *data,
		      size_t size);

/* Finds or makes the port of a local address. NULL only for lack of memory. */
struct ud_port *ud_port_get(struct sock *sock, const union ip_address *address);
void ud_port_destroy(struct ud_port *port);
/* Takes its channel's event, if there is one. */
void ud_port_disarm(struct sock *sock, struct ud_port *port);
/* Waits a moment for the sends in flight, which refer to address handles. */
void ud_port_flush(struct ud_port *port);
/* Delivers one batch of arrivals, and returns whether there may be more. */
bool ud_port_receive(struct sock *sock, struct ud_port *port);
/* Returns false, and leaves @data alone, if UD cannot take it now. */
bool ud_port_send(struct ud_port *port, const struct ud_peer *peer, struct cursor data);

static inline uint32_t ud_port_qpn(const struct ud_port *port)
{
	return port->id && !port->failed ? port->id->qp->qp_num : 0;
}

struct ud_peer *ud_peer_find(struct datagrams *datagrams, const union ip_address *address);
int ud_peer_get(struct sock *sock, const union ip_address *address, struct ud_peer **found);
/* Whether its QPN is fresh and it has an address handle, which this makes on first need. */
bool ud_peer_is_reachable(struct ud_peer *peer);
void ud_peer_forget_all(struct datagrams *datagrams);

#endif
