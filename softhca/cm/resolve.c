/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The commands that give an id its addresses: bind, listen and resolve. */
#include "softhca/cm/bindings.h"
#include "softhca/cm/commands.h"
#include "softhca/cm/events.h"
#include "softhca/fabric/port.h"

#define MAX_BACKLOG 1024

/* An InfiniBand address names its port space in its service id, as far as its mask says. */
static int choose_ib_port_space(const struct id *id, struct sockaddr_ib *address)
{
	static const uint16_t spaces[] = { RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_UDP };
	uint64_t mask = be64toh(address->sib_sid_mask);
	uint64_t service = be64toh(address->sib_sid) & mask;

	for (size_t i = 0; i < ARRAY_SIZE(spaces); i++) {
		uint64_t space = (uint64_t)spaces[i] << SERVICE_SPACE_SHIFT;

		if ((id->port_space != RDMA_PS_IB && id->port_space != spaces[i]) ||
		    (service & SERVICE_SPACE_MASK) != (space & mask))
			continue;
		address->sib_sid = htobe64(space | (service & SERVICE_PORT_MASK));
		address->sib_sid_mask = UINT64_MAX;
		return 0;
	}
	return refuse(EPROTONOSUPPORT, "sib_sid is %#llx, which is outside the id's port space",
		      (unsigned long long)service);
}

static int bind_id(struct id *id, union address address)
{
	int device = NO_DEVICE;
	int err = id_require(id, STATE(IDLE), "bind");

	if (!err && address.any.sa_family == AF_IB)
		err = choose_ib_port_space(id, &address.ib);
	if (!err && !address_is_wildcard(&address))
		err = address_find_device(&id->cm->fabric->ports, &address, id->cm->devices,
					  &device);
	if (err)
		return err;
	if (!id->family_only_set)
		id->family_only = address.any.sa_family == AF_INET;
	err = binding_take(id, &address);
	if (err)
		return err;
	id->source = address;
	id->destination.any.sa_family = address.any.sa_family;
	id->device = device;
	id_enter(id, ID_BOUND);
	return 0;
}

static int read_and_bind(struct id *id, const void *bytes, size_t size)
{
	union address address;
	int err = address_read("the address", bytes, size, &address);

	return err ? err : bind_id(id, address);
}

int cm_bind_ip(struct cm_call *call)
{
	const struct rdma_ucm_bind_ip *request = call->request;

	return read_and_bind(call->id, &request->addr, address_ip_size(&request->addr));
}

int cm_bind(struct cm_call *call)
{
	const struct rdma_ucm_bind *request = call->request;

	return read_and_bind(call->id, &request->addr, request->addr_size);
}

int cm_listen(struct cm_call *call)
{
	const struct rdma_ucm_listen *request = call->request;
	struct id *id = call->id;
	int err = id_require(id, STATE(IDLE) | STATE(BOUND), "listen");

	if (!err && id->state == ID_IDLE)
		err = bind_id(id, (union address){ .ip4.sin_family = AF_INET });
	if (!err)
		err = binding_listen(id);
	if (err)
		return err;
	id->reuse_address = false;
	id->backlog =
		request->backlog && request->backlog < MAX_BACKLOG ? request->backlog : MAX_BACKLOG;
	id_enter(id, ID_LISTENING);
	return 0;
}

static union address wildcard_for(const union address *destination)
{
	union address address = { .ib.sib_family = destination->any.sa_family };

	if (destination->any.sa_family == AF_IB) {
		address.ib.sib_pkey = destination->ib.sib_pkey;
		address.ib.sib_sid = destination->ib.sib_sid;
		address.ib.sib_sid_mask = htobe64(SERVICE_SPACE_MASK);
	}
	return address;
}

/* Every address of this host is on the fabric, and no other is. A group is reached from any. */
static int find_destination(const struct id *id, union address *destination, int *device)
{
	if (address_is_wildcard(destination) && address_is_wildcard(&id->source))
		address_set_loopback(&id->cm->fabric->ports, destination);
	else if (address_is_wildcard(destination))
		address_set_host(destination, &id->source);
	*device = 0;
	return address_is_multicast(destination) ?
		       0 :
		       address_find_device(&id->cm->fabric->ports, destination, MAX_DEVICES,
					   device);
}

static void choose_source(struct id *id)
{
	if (id->device != NO_DEVICE)
		return;
	id->device = id->remote_device < (int)id->cm->devices ? id->remote_device : 0;
	if (id->device == id->remote_device && !address_is_multicast(&id->destination))
		address_set_host(&id->source, &id->destination);
	else
		address_set_loopback(&id->cm->fabric->ports, &id->source);
}

static int resolve(struct id *id, const union address *source, union address destination)
{
	const union address *bound = id->state == ID_BOUND ? &id->source : source;
	int device, err = id_require(id, STATE(IDLE) | STATE(BOUND), "resolve an address");

	if (!err && bound && bound->any.sa_family != destination.any.sa_family)
		err = refuse(EINVAL, "the source has family %u and the destination %u",
			     bound->any.sa_family, destination.any.sa_family);
	if (!err && id->state == ID_IDLE)
		err = bind_id(id, source ? *source : wildcard_for(&destination));
	if (err)
		return err;
	err = find_destination(id, &destination, &device);
	if (err) {
		event_post_plain(id, CM_ADDR_ERROR, err == -EADDRNOTAVAIL ? -EHOSTUNREACH : err);
		return 0;
	}
	id->destination = destination;
	id->remote_device = device;
	choose_source(id);
	id_enter(id, ID_ADDR_RESOLVED);
	event_post_plain(id, CM_ADDR_RESOLVED, 0);
	return 0;
}

static int read_and_resolve(struct id *id, const void *source_bytes, size_t source_size,
			    const void *destination_bytes, size_t destination_size)
{
	union address source, destination;
	int err =
		address_read("the destination", destination_bytes, destination_size, &destination);

	if (!err && source_size)
		err = address_read("the source", source_bytes, source_size, &source);
	return err ? err : resolve(id, source_size ? &source : NULL, destination);
}

int cm_resolve_ip(struct cm_call *call)
{
	const struct rdma_ucm_resolve_ip *request = call->request;

	return read_and_resolve(
		call->id, &request->src_addr,
		request->src_addr.sin6_family ? address_ip_size(&request->src_addr) : 0,
		&request->dst_addr, address_ip_size(&request->dst_addr));
}

int cm_resolve_addr(struct cm_call *call)
{
	const struct rdma_ucm_resolve_addr *request = call->request;

	return read_and_resolve(call->id, &request->src_addr, request->src_size, &request->dst_addr,
				request->dst_size);
}

int cm_resolve_route(struct cm_call *call)
{
	const struct rdma_ucm_resolve_route *request = call->request;
	int err = id_require(call->id, STATE(ADDR_RESOLVED), "resolve a route");

	if (err)
		return err;
	if (!request->timeout_ms)
		return refuse(EINVAL, "timeout_ms is 0; it must be at least 1");
	id_enter(call->id, ID_ROUTE_RESOLVED);
	event_post_plain(call->id, CM_ROUTE_RESOLVED, 0);
	return 0;
}
