/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* From a host and port to an address, and to an id that is bound to it. Failures exit. */
#include <stdio.h>
#include <strings.h>

#include "examples/cm/address.h"

struct rdma_addrinfo *look_up_remote(struct place place, struct rdma_addrinfo hints)
{
	bool datagrams = hints.ai_port_space == RDMA_PS_UDP || hints.ai_port_space == RDMA_PS_IPOIB;
	struct rdma_addrinfo *found;
	char service[16];

	if (!hints.ai_qp_type)
		hints.ai_qp_type = datagrams ? IBV_QPT_UD : IBV_QPT_RC;
	snprintf(service, sizeof(service), "%u", place.port);
	if (rdma_getaddrinfo(place.host, service, &hints, &found))
		die_why(0, "Couldn't look up %s", place.host ? place.host : "the wildcard address");
	return found;
}

struct rdma_addrinfo *look_up_local(struct place place, struct rdma_addrinfo hints)
{
	hints.ai_flags |= RAI_PASSIVE;
	return look_up_remote(place, hints);
}

struct rdma_addrinfo *look_up_source(const char *host, struct rdma_addrinfo hints)
{
	return host ? look_up_local((struct place){ host, 0 }, hints) : NULL;
}

void set_address_format(struct rdma_addrinfo *hints, const char *format)
{
	if (!strcasecmp(format, "name"))
		return;
	if (!strcasecmp(format, "ip"))
		hints->ai_family = AF_INET;
	else if (!strcasecmp(format, "ipv6"))
		hints->ai_family = AF_INET6;
	else if (!strcasecmp(format, "gid"))
		hints->ai_family = AF_IB;
	else
		die("--format is '%s'; use name, ip, ipv6 or gid", format);
	hints->ai_flags |= RAI_NUMERICHOST | RAI_FAMILY;
}

struct rdma_cm_id *create_id(struct rdma_event_channel *channel, enum rdma_port_space space,
			     void *context)
{
	struct rdma_cm_id *id;

	if (rdma_create_id(channel, &id, context, space))
		die_why(errno, "Couldn't create an id");
	return id;
}

void bind_id(struct rdma_cm_id *id, const struct rdma_addrinfo *local)
{
	if (rdma_bind_addr(id, local->ai_src_addr))
		die_why(errno, "Couldn't bind the address");
}

void listen_at(struct rdma_cm_id *id, struct place place, struct rdma_addrinfo hints)
{
	struct rdma_addrinfo *local = look_up_local(place, hints);

	bind_id(id, local);
	rdma_freeaddrinfo(local);
	if (rdma_listen(id, 0))
		die_why(errno, "Couldn't listen to port %u", place.port);
}
