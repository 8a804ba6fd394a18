/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Making and ending the connection of a stream. */
#ifndef LIBRDMACM_RSOCKET_CONNECTION_H
#define LIBRDMACM_RSOCKET_CONNECTION_H

#include "librdmacm/rsocket/socket.h"
#include "librdmacm/rsocket/wire.h"

/* What handling an event made useless, and can be destroyed once the event is acknowledged. */
struct leftovers {
	struct rdma_cm_id *id;
	struct sock *sock;
};

/* These are called with the service's lock, and the first three with the socket's too. */
int connection_bind(struct sock *sock, const union ip_address *address);
struct rdma_conn_param connection_parameters(const struct sock *sock,
					     const uint8_t hello[HELLO_SIZE]);
void connection_note_addresses(struct sock *sock);
void connection_handle_event(const struct rdma_cm_event *event, struct leftovers *left);
void listener_handle_request(const struct rdma_cm_event *event, struct leftovers *left);
/* The handshake of @child has ended, well or badly. */
void listener_settle(struct sock *listener, struct sock *child, bool connected,
		     struct leftovers *left);

/* These are called with no lock. They reset connections that nobody has accepted. */
void listener_discard(struct sock *child);
void listener_discard_all(struct sock *listener);

#endif
