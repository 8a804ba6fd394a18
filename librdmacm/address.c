/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Binds ids, resolves addresses and routes, and copies the outcome into the id. */
#include <arpa/inet.h>
#include <infiniband/ib.h>
#include <infiniband/marshall.h>
#include <stdio.h>

#include "librdmacm/calls.h"

socklen_t cm_address_size(const struct sockaddr *addr)
{
	switch (addr->sa_family) {
	case AF_INET:
		return sizeof(struct sockaddr_in);
	case AF_INET6:
		return sizeof(struct sockaddr_in6);
	case AF_IB:
		return sizeof(struct sockaddr_ib);
	default:
		return 0;
	}
}

int cm_check_address(const struct sockaddr *addr, const char *name)
{
	if (!addr)
		return refuse(EINVAL, "%s is NULL", name);
	if (!cm_address_size(addr))
		return refuse(EINVAL, "%s has family %d; it must be AF_INET, AF_INET6 or AF_IB",
			      name, addr->sa_family);
	return 0;
}

union any_address {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_ib ib;
};

/* The caller's struct is as long as its family says, and aligned only for that. */
static union any_address copy_of(const struct sockaddr *addr)
{
	union any_address copy = { .ib = { 0 } };

	memcpy(&copy, addr, cm_address_size(addr));
	return copy;
}

static __be16 port_of(const struct sockaddr *addr)
{
	union any_address copy = copy_of(addr);

	if (addr->sa_family == AF_IB)
		return htobe16(be64toh(copy.ib.sib_sid) & RDMA_IB_IP_PORT_MASK);
	return addr->sa_family == AF_INET ? copy.in.sin_port : copy.in6.sin6_port;
}

__be16 rdma_get_src_port(struct rdma_cm_id *id)
{
	return port_of(rdma_get_local_addr(id));
}

__be16 rdma_get_dst_port(struct rdma_cm_id *id)
{
	return port_of(rdma_get_peer_addr(id));
}

struct cm_address_text cm_address_text(const struct sockaddr *addr)
{
	union any_address copy = copy_of(addr);
	struct cm_address_text result = { "no address" };
	char host[INET6_ADDRSTRLEN];

	if (addr->sa_family == AF_INET)
		inet_ntop(AF_INET, &copy.in.sin_addr, host, sizeof(host));
	else if (addr->sa_family == AF_INET6)
		inet_ntop(AF_INET6, &copy.in6.sin6_addr, host, sizeof(host));
	else if (addr->sa_family == AF_IB)
		inet_ntop(AF_INET6, &copy.ib.sib_addr, host, sizeof(host));
	else
		return result;
	snprintf(result.text, sizeof(result.text), "%s port %u", host, be16toh(port_of(addr)));
	return result;
}

/* Puts the address in front of the reason that a command left. */
static int failed_on(int err, const char *action, const struct sockaddr *addr)
{
	return refuse(-err, "cannot %s %s: %s", action, cm_address_text(addr).text, verbena_why());
}

static int take_device(struct cm_id *id, const struct rdma_ucm_query_route_resp *reply)
{
	int err;

	if (id->device || (!reply->node_guid && !reply->port_num))
		return 0;
	err = cm_device_get(reply->node_guid, (int)reply->ibdev_index, &id->device);
	if (err)
		return err;
	id->rdma.verbs = id->device->verbs;
	id->rdma.pd = id->device->pd;
	id->rdma.port_num = reply->port_num;
	return 0;
}

/* The first record has the GIDs and P_Key even while there is no path. */
static void take_route(struct cm_id *id, struct rdma_ucm_query_route_resp *reply)
{
	struct rdma_route *route = &id->rdma.route;
	struct rdma_ib_addr *ib = &route->addr.addr.ibaddr;

	memcpy(&route->addr.src_sin6, &reply->src_addr, sizeof(reply->src_addr));
	memcpy(&route->addr.dst_sin6, &reply->dst_addr, sizeof(reply->dst_addr));
	memcpy(&ib->sgid, reply->ib_route[0].sgid, sizeof(ib->sgid));
	memcpy(&ib->dgid, reply->ib_route[0].dgid, sizeof(ib->dgid));
	ib->pkey = reply->ib_route[0].pkey;

	route->num_paths = min(reply->num_paths, ARRAY_SIZE(id->paths));
	route->path_rec = route->num_paths ? id->paths : NULL;
	for (int i = 0; i < route->num_paths; i++)
		ibv_copy_path_rec_from_kern(&id->paths[i], &reply->ib_route[i]);
}

/* QUERY_ROUTE has room only for IP addresses. */
static int take_ib_addresses(struct cm_id *id)
{
	struct rdma_ucm_query request = { .id = id->handle, .option = RDMA_USER_CM_QUERY_ADDR };
	struct rdma_ucm_query_addr_resp reply = { 0 };
	struct rdma_addr *addr = &id->rdma.route.addr;
	int err = cm_query(id, RDMA_USER_CM_CMD_QUERY, &request, &reply);
	struct sockaddr_ib source, destination;

	if (err)
		return err;
	memcpy(&source, &reply.src_addr, sizeof(source));
	memcpy(&destination, &reply.dst_addr, sizeof(destination));
	memcpy(&addr->src_storage, &source, sizeof(source));
	memcpy(&addr->dst_storage, &destination, sizeof(destination));
	if (!id->rdma.route.num_paths) {
		memcpy(&addr->addr.ibaddr.sgid, &source.sib_addr, sizeof(union ibv_gid));
		memcpy(&addr->addr.ibaddr.dgid, &destination.sib_addr, sizeof(union ibv_gid));
	}
	return 0;
}

int cm_refresh_route(struct cm_id *id)
{
	struct rdma_ucm_query request = { .id = id->handle };
	/* A kernel that knows no index leaves the member alone. */
	struct rdma_ucm_query_route_resp reply = { .ibdev_index = (__u32)CM_NO_DEVICE_INDEX };
	int err = cm_query(id, RDMA_USER_CM_CMD_QUERY_ROUTE, &request, &reply);

	if (err)
		return err;
	take_route(id, &reply);
	if (reply.src_addr.sin6_family == AF_IB)
		err = take_ib_addresses(id);
	return err ? err : take_device(id, &reply);
}

static int bind_address(struct cm_id *id, const struct sockaddr *addr)
{
	struct rdma_ucm_bind request = { .id = id->handle, .addr_size = cm_address_size(addr) };
	int err;

	memcpy(&request.addr, addr, request.addr_size);
	err = cm_command(id, RDMA_USER_CM_CMD_BIND, &request);
	return err ? failed_on(err, "bind to", addr) : cm_refresh_route(id);
}

int cm_bind_addr(struct cm_id *id, struct sockaddr *addr)
{
	int err = cm_check_address(addr, "addr");

	if (err)
		return err;
	cm_lock(id);
	err = bind_address(id, addr);
	cm_unlock(id);
	return err;
}

static int resolve_address(struct cm_id *id, const struct sockaddr *src, const struct sockaddr *dst,
			   int timeout_ms)
{
	struct rdma_ucm_resolve_addr request = {
		.id = id->handle,
		.timeout_ms = timeout_ms,
		.dst_size = cm_address_size(dst),
	};
	int err;

	memcpy(&request.dst_addr, dst, request.dst_size);
	if (src) {
		request.src_size = cm_address_size(src);
		memcpy(&request.src_addr, src, request.src_size);
	}
	err = cm_command(id, RDMA_USER_CM_CMD_RESOLVE_ADDR, &request);
	if (err)
		return failed_on(err, "resolve", dst);
	/* So that a program can say which address an ADDR_ERROR is about. */
	memcpy(&id->rdma.route.addr.dst_storage, &request.dst_addr, request.dst_size);
	return 0;
}

int cm_resolve_addr(struct cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
		    int timeout_ms)
{
	int err = cm_check_address(dst_addr, "dst_addr");

	if (!err && src_addr && src_addr->sa_family != AF_UNSPEC)
		err = cm_check_address(src_addr, "src_addr");
	if (err)
		return err;
	cm_lock(id);
	err = resolve_address(id, src_addr, dst_addr, timeout_ms);
	return cm_unlock_and_await(id, err);
}

int cm_resolve_route(struct cm_id *id, int timeout_ms)
{
	struct rdma_ucm_resolve_route request = { .id = id->handle, .timeout_ms = timeout_ms };

	cm_lock(id);
	return cm_unlock_and_await(id, cm_command(id, RDMA_USER_CM_CMD_RESOLVE_ROUTE, &request));
}

int cm_listen(struct cm_id *id, int backlog)
{
	struct rdma_ucm_listen request = { .id = id->handle, .backlog = backlog };
	int err;

	cm_lock(id);
	err = cm_command(id, RDMA_USER_CM_CMD_LISTEN, &request);
	if (!err)
		id->listening = true;
	/* An id that was not bound has just been given a port. */
	if (!err && !rdma_get_src_port(&id->rdma))
		err = cm_refresh_route(id);
	cm_unlock(id);
	return err;
}
