/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* From a host and port to an address, and to an id that is bound to it. Failures exit. */
#ifndef EXAMPLES_CM_ADDRESS_H
#define EXAMPLES_CM_ADDRESS_H

#include <rdma/rdma_cma.h>

#include "examples/choices.h"

#define RESOLVE_TIMEOUT_MS 2000

/* A host of NULL is any address, and a port of 0 any port. */
struct place {
	const char *host;
	unsigned int port;
};

/* @hints has at least the port space, which implies RC or UD unless it has a QP type too. */
struct rdma_addrinfo *look_up_remote(struct place place, struct rdma_addrinfo hints);
struct rdma_addrinfo *look_up_local(struct place place, struct rdma_addrinfo hints);
/* Where a client's connections come from, or NULL with no @host. */
struct rdma_addrinfo *look_up_source(const char *host, struct rdma_addrinfo hints);

/* Makes @hints accept only addresses written as @format says: name, ip, ipv6 or gid. */
void set_address_format(struct rdma_addrinfo *hints, const char *format);

struct rdma_cm_id *create_id(struct rdma_event_channel *channel, enum rdma_port_space space,
			     void *context);
void bind_id(struct rdma_cm_id *id, const struct rdma_addrinfo *local);

/* Binds @id to @place, and listens. */
void listen_at(struct rdma_cm_id *id, struct place place, struct rdma_addrinfo hints);

#endif
