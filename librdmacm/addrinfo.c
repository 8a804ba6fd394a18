/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rdma_getaddrinfo(): the host's resolver, with port spaces, QP types and AF_IB. */
#include "librdmacm/addrinfo.h"

#include <infiniband/ib.h>
#include <netdb.h>
#include <stdlib.h>

#include "libibverbs/layer/call.h"
#include "librdmacm/id.h"

#define DEFAULT_PKEY 0xffff

struct rdma_addrinfo *cm_addrinfo_new(const struct rdma_addrinfo *hints)
{
	struct rdma_addrinfo *info = calloc(1, sizeof(*info));
	int ps = hints->ai_port_space;

	if (!info)
		return as_null(refuse(ENOMEM, "no memory for an rdma_addrinfo"));
	info->ai_flags = hints->ai_flags;
	info->ai_family = hints->ai_family;
	info->ai_qp_type = hints->ai_qp_type;
	if (!info->ai_qp_type)
		info->ai_qp_type =
			ps == RDMA_PS_UDP || ps == RDMA_PS_IPOIB ? IBV_QPT_UD : IBV_QPT_RC;
	if (!ps)
		ps = info->ai_qp_type == IBV_QPT_UD ? RDMA_PS_UDP : RDMA_PS_TCP;
	info->ai_port_space = ps;
	return info;
}

static int copy_address(struct sockaddr **copy, socklen_t *copy_size, const void *addr,
			socklen_t size)
{
	/* Whatever length is claimed, a reader goes by the family. */
	struct sockaddr_storage *storage = calloc(1, sizeof(*storage));

	if (!storage)
		return refuse(ENOMEM, "no memory for an address");
	*copy_size = min(size, sizeof(*storage));
	*copy = memcpy(storage, addr, *copy_size);
	return 0;
}

static int set_source(struct rdma_addrinfo *info, const void *addr, socklen_t size)
{
	return copy_address(&info->ai_src_addr, &info->ai_src_len, addr, size);
}

int cm_addrinfo_set_destination(struct rdma_addrinfo *info, const void *addr, socklen_t size)
{
	return copy_address(&info->ai_dst_addr, &info->ai_dst_len, addr, size);
}

int cm_addrinfo_inherit(struct rdma_addrinfo *info, const struct rdma_addrinfo *hints)
{
	int err = 0;

	if (!info->ai_src_addr && hints->ai_src_addr && hints->ai_src_len)
		err = set_source(info, hints->ai_src_addr, hints->ai_src_len);
	if (!err && !info->ai_dst_addr && hints->ai_dst_addr && hints->ai_dst_len)
		err = cm_addrinfo_set_destination(info, hints->ai_dst_addr, hints->ai_dst_len);
	return err;
}

static bool wants_gids(const struct rdma_addrinfo *hints)
{
	return hints->ai_flags & RAI_FAMILY && hints->ai_family == AF_IB;
}

/* A GID is written as an IPv6 address is. Port 0 leaves that part of the service ID open. */
static struct sockaddr_ib gid_address(const struct addrinfo *host, uint64_t port_space)
{
	struct sockaddr_in6 in6;
	struct sockaddr_ib ib = { .sib_family = AF_IB, .sib_pkey = htobe16(DEFAULT_PKEY) };

	memcpy(&in6, host->ai_addr, sizeof(in6));
	memcpy(&ib.sib_addr, &in6.sin6_addr, sizeof(ib.sib_addr));
	ib.sib_flowinfo = in6.sin6_flowinfo;
	ib.sib_scope_id = in6.sin6_scope_id;
	ib.sib_sid = htobe64(port_space << 16 | be16toh(in6.sin6_port));
	ib.sib_sid_mask = htobe64(RDMA_IB_IP_PS_MASK | (in6.sin6_port ? RDMA_IB_IP_PORT_MASK : 0));
	return ib;
}

static int set_host(struct rdma_addrinfo *info, const struct addrinfo *host,
		    const struct rdma_addrinfo *hints)
{
	const void *addr = host->ai_addr;
	socklen_t size = host->ai_addrlen;
	struct sockaddr_ib ib;

	info->ai_family = host->ai_family;
	if (wants_gids(hints)) {
		ib = gid_address(host, info->ai_port_space);
		info->ai_family = AF_IB;
		addr = &ib;
		size = sizeof(ib);
	}
	if (hints->ai_flags & RAI_PASSIVE)
		return set_source(info, addr, size);
	return cm_addrinfo_set_destination(info, addr, size);
}

/* One entry for each of @hosts, or with none, a single one from the hints. */
static int build_list(const struct addrinfo *hosts, const struct rdma_addrinfo *hints,
		      struct rdma_addrinfo **tail)
{
	do {
		struct rdma_addrinfo *info = cm_addrinfo_new(hints);
		int err;

		if (!info)
			return -ENOMEM;
		*tail = info;
		tail = &info->ai_next;
		err = hosts ? set_host(info, hosts, hints) : 0;
		if (!err)
			err = cm_addrinfo_inherit(info, hints);
		if (err)
			return err;
	} while (hosts && (hosts = hosts->ai_next));
	return 0;
}

static int errno_for(int code)
{
	switch (code) {
	case EAI_SYSTEM:
		return errno;
	case EAI_MEMORY:
		return ENOMEM;
	case EAI_AGAIN:
		return EAGAIN;
	case EAI_FAMILY:
		return EAFNOSUPPORT;
	case EAI_BADFLAGS:
	case EAI_SERVICE:
		return EINVAL;
	default:
		return EADDRNOTAVAIL;
	}
}

static int ask_resolver(const char *node, const char *service, const struct rdma_addrinfo *hints,
			struct addrinfo **hosts)
{
	bool datagram = hints->ai_qp_type == IBV_QPT_UD || hints->ai_port_space == RDMA_PS_UDP ||
			hints->ai_port_space == RDMA_PS_IPOIB;
	struct addrinfo wanted = { .ai_socktype = datagram ? SOCK_DGRAM : SOCK_STREAM };
	int code;

	if (hints->ai_flags & RAI_PASSIVE)
		wanted.ai_flags |= AI_PASSIVE;
	if (hints->ai_flags & RAI_NUMERICHOST)
		wanted.ai_flags |= AI_NUMERICHOST;
	if (hints->ai_flags & RAI_FAMILY)
		wanted.ai_family = wants_gids(hints) ? AF_INET6 : hints->ai_family;
	code = getaddrinfo(node, service, &wanted, hosts);
	if (code)
		errno = -refuse(errno_for(code), "cannot look up node %s, service %s: %s",
				node ? node : "(none)", service ? service : "(none)",
				gai_strerror(code));
	return code;
}

/* Returns as rdma_getaddrinfo() does. */
static int look_up(const char *node, const char *service, const struct rdma_addrinfo *hints,
		   struct rdma_addrinfo **res)
{
	struct rdma_addrinfo *list = NULL;
	struct addrinfo *hosts = NULL;
	int err;

	if (node || service) {
		int code = ask_resolver(node, service, hints, &hosts);

		if (code)
			return code;
	}
	err = build_list(hosts, hints, &list);
	if (hosts)
		freeaddrinfo(hosts);
	if (err)
		rdma_freeaddrinfo(list);
	else
		*res = list;
	return as_minus_one(err);
}

/*
 * Both wildcards, IPv4 first. Asked for both at once, the resolver would order them by the host's
 * routes, and a server takes the first: which family it listened on would vary from host to host.
 */
static int list_wildcards(const char *service, const struct rdma_addrinfo *hints,
			  struct rdma_addrinfo **res)
{
	struct rdma_addrinfo one = *hints, *list;
	int code;

	one.ai_flags |= RAI_FAMILY;
	one.ai_family = AF_INET;
	code = look_up(NULL, service, &one, &list);
	if (code)
		return code;
	one.ai_family = AF_INET6;
	code = look_up(NULL, service, &one, &list->ai_next);
	if (code) {
		rdma_freeaddrinfo(list);
		return code;
	}
	for (struct rdma_addrinfo *info = list; info; info = info->ai_next)
		info->ai_flags = hints->ai_flags;
	*res = list;
	return 0;
}

static int get_addresses(const char *node, const char *service, const struct rdma_addrinfo *hints,
			 struct rdma_addrinfo **res)
{
	static const struct rdma_addrinfo no_hints;

	if (!res)
		return as_minus_one(refuse(EINVAL, "res is NULL"));
	if (!node && !service && !hints)
		return as_minus_one(refuse(EINVAL, "node, service and hints are all NULL"));
	if (!hints)
		hints = &no_hints;
	if (!node && service && (hints->ai_flags & (RAI_PASSIVE | RAI_FAMILY)) == RAI_PASSIVE &&
	    hints->ai_family != AF_IB)
		return list_wildcards(service, hints, res);
	return look_up(node, service, hints, res);
}

int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
		     struct rdma_addrinfo **res)
{
	struct verbena_call call = VERBENA_CALL(rdma_getaddrinfo, NULL, NULL);
	int code;

	/* Often a program's first call. A layer that does not load fails a later one. */
	verbena_layers_load();
	code = as_minus_one(verbena_call_begin(&call)) ?: get_addresses(node, service, hints, res);
	verbena_call_end(&call, code ? -errno : 0);
	return code;
}

void rdma_freeaddrinfo(struct rdma_addrinfo *res)
{
	while (res) {
		struct rdma_addrinfo *next = res->ai_next;

		free(res->ai_src_addr);
		free(res->ai_dst_addr);
		free(res->ai_src_canonname);
		free(res->ai_dst_canonname);
		free(res->ai_route);
		free(res->ai_connect);
		free(res);
		res = next;
	}
}
