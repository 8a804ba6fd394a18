/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Resolves a next hop through the kernel's routing and neighbour tables. */
#include "libibverbs/neighbour.h"

#include <arpa/inet.h>
#include <netlink/msg.h>
#include <netlink/route/link.h>
#include <netlink/route/link/vlan.h>
#include <netlink/route/neighbour.h>
#include <unistd.h>

#include "util/reason.h"

#define DISCARD_PORT 9
#define FIRST_WAIT_US 250
#define LONGEST_WAIT_US 100000
#define TIME_LIMIT_US 3000000 /* the kernel's default: three probes, a second apart */
#define NUD_USABLE (NUD_PERMANENT | NUD_NOARP | NUD_REACHABLE | NUD_PROBE | NUD_STALE | NUD_DELAY)

/* Addresses are kept as GIDs. An IPv4 one is the last four bytes. */
struct route {
	int family;
	union ibv_gid source;
	union ibv_gid next; /* the destination, until a gateway replaces it */
	int ifindex;
	bool local;
	bool roce_v1;
	char name[INET6_ADDRSTRLEN]; /* of the destination */
};

static int family_of(const union ibv_gid *gid)
{
	static const uint8_t mapped[12] = { [10] = 0xff, [11] = 0xff };

	return memcmp(gid->raw, mapped, sizeof(mapped)) == 0 ? AF_INET : AF_INET6;
}

static int address_size(const struct route *route)
{
	return route->family == AF_INET ? 4 : 16;
}

static uint8_t *address_in(const struct route *route, union ibv_gid *gid)
{
	return gid->raw + sizeof(gid->raw) - address_size(route);
}

static int on_route(struct nl_msg *reply, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(reply);
	const struct rtmsg *answer = nlmsg_data(header);
	struct nlattr *gateway = nlmsg_find_attr(header, sizeof(*answer), RTA_GATEWAY);
	struct nlattr *interface = nlmsg_find_attr(header, sizeof(*answer), RTA_OIF);
	struct route *route = context;

	route->local = answer->rtm_type == RTN_LOCAL;
	if (gateway)
		nla_memcpy(address_in(route, &route->next), gateway, address_size(route));
	if (interface && !route->ifindex)
		route->ifindex = (int)nla_get_u32(interface);
	return NL_OK;
}

/* Gives one of libnl's codes. */
static int send_route_request(struct nl_sock *sock, struct route *route)
{
	struct nl_msg *request = nlmsg_alloc_simple(RTM_GETROUTE, 0);
	int size = address_size(route);
	struct rtmsg header = {
		.rtm_family = route->family,
		.rtm_dst_len = size * 8,
		.rtm_src_len = size * 8,
	};
	int code = -NLE_NOMEM;

	if (request && !nlmsg_append(request, &header, sizeof(header), NLMSG_ALIGNTO) &&
	    !nla_put(request, RTA_DST, size, address_in(route, &route->next)) &&
	    !nla_put(request, RTA_SRC, size, address_in(route, &route->source)) &&
	    !nla_put_u32(request, RTA_OIF, route->ifindex))
		code = nl_send_auto(sock, request);
	nlmsg_free(request);
	return code;
}

static int find_route(struct nl_sock *sock, struct route *route)
{
	int code = send_route_request(sock, route);

	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, on_route, route);
	if (code >= 0)
		code = nl_recvmsgs_default(sock);
	if (code >= 0)
		code = nl_wait_for_ack(sock);
	return code < 0 ? refuse(ENETUNREACH, "no route to %s", route->name) : 0;
}

static bool take_mac(struct nl_addr *address, struct next_hop *hop)
{
	if (!address || nl_addr_get_len(address) != sizeof(hop->mac))
		return false;
	memcpy(hop->mac, nl_addr_get_binary_addr(address), sizeof(hop->mac));
	return true;
}

/* Gives the interface's VLAN, and its own address, which is the answer for a local route. */
static int read_link(struct nl_sock *sock, const struct route *route, struct next_hop *hop)
{
	struct rtnl_link *link;
	int code = rtnl_link_get_kernel(sock, route->ifindex, NULL, &link);
	bool is_ethernet;

	if (code < 0)
		return refuse(ENODEV, "cannot read interface %d: %s", route->ifindex,
			      nl_geterror(code));
	hop->vlan = rtnl_link_is_vlan(link) ? rtnl_link_vlan_get_id(link) : NO_VLAN;
	is_ethernet = take_mac(rtnl_link_get_addr(link), hop);
	rtnl_link_put(link);
	return is_ethernet ? 0 : refuse(EINVAL, "interface %d is not Ethernet", route->ifindex);
}

/* A group's MAC address follows from its IP address (RFC 1112, RFC 2464). */
static bool map_multicast(const struct route *route, struct next_hop *hop)
{
	const uint8_t *ip = route->next.raw;

	if (route->family == AF_INET && ip[12] >> 4 == 0xe)
		memcpy(hop->mac, (uint8_t[]){ 1, 0, 0x5e, ip[13] & 0x7f, ip[14], ip[15] },
		       sizeof(hop->mac));
	else if (route->family == AF_INET6 && ip[0] == 0xff)
		memcpy(hop->mac, (uint8_t[]){ 0x33, 0x33, ip[12], ip[13], ip[14], ip[15] },
		       sizeof(hop->mac));
	else
		return false;
	return true;
}

/* RoCE v1 is not IP, and a link-local GID is made from the MAC address (RFC 4291, appendix A). */
static bool map_link_local(const struct route *route, struct next_hop *hop)
{
	static const uint8_t prefix[8] = { 0xfe, 0x80 };
	const uint8_t *ip = route->next.raw;

	if (!route->roce_v1 || memcmp(ip, prefix, sizeof(prefix)) != 0)
		return false;
	memcpy(hop->mac, (uint8_t[]){ ip[8] ^ 2, ip[9], ip[10], ip[13], ip[14], ip[15] },
	       sizeof(hop->mac));
	return true;
}

static bool look_up(struct nl_sock *sock, struct route *route, struct next_hop *hop)
{
	struct nl_addr *address =
		nl_addr_build(route->family, address_in(route, &route->next), address_size(route));
	struct rtnl_neigh *neighbour = NULL;
	struct nl_cache *table = NULL;
	bool found;

	if (address && rtnl_neigh_alloc_cache(sock, &table) == 0)
		neighbour = rtnl_neigh_get(table, route->ifindex, address);
	found = neighbour && (rtnl_neigh_get_state(neighbour) & NUD_USABLE) &&
		take_mac(rtnl_neigh_get_lladdr(neighbour), hop);
	rtnl_neigh_put(neighbour);
	nl_cache_free(table);
	nl_addr_put(address);
	return found;
}

/* Without privilege, the way to start ARP or neighbour discovery is to send something. */
static int provoke_resolution(struct route *route)
{
	struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons(DISCARD_PORT) };
	struct sockaddr_in6 ipv6 = {
		.sin6_family = AF_INET6,
		.sin6_port = htons(DISCARD_PORT),
		.sin6_scope_id = route->ifindex,
	};
	int fd = socket(route->family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	__be32 interface = htonl(route->ifindex);
	ssize_t sent;
	int err;

	if (fd < 0)
		return refuse(errno, "cannot make a socket to resolve %s: %m", route->name);
	if (route->family == AF_INET) {
		memcpy(&ipv4.sin_addr, address_in(route, &route->next), sizeof(ipv4.sin_addr));
		setsockopt(fd, IPPROTO_IP, IP_UNICAST_IF, &interface, sizeof(interface));
		sent = sendto(fd, "", 0, 0, (struct sockaddr *)&ipv4, sizeof(ipv4));
	} else {
		memcpy(&ipv6.sin6_addr, route->next.raw, sizeof(ipv6.sin6_addr));
		setsockopt(fd, IPPROTO_IPV6, IPV6_UNICAST_IF, &interface, sizeof(interface));
		sent = sendto(fd, "", 0, 0, (struct sockaddr *)&ipv6, sizeof(ipv6));
	}
	err = sent < 0 ? refuse(errno, "cannot send towards %s: %m", route->name) : 0;
	close(fd);
	return err;
}

static int find_neighbour(struct nl_sock *sock, struct route *route, struct next_hop *hop)
{
	unsigned int wait = FIRST_WAIT_US;
	int err;

	if (look_up(sock, route, hop))
		return 0;
	err = provoke_resolution(route);
	if (err)
		return err;
	for (unsigned int waited = 0; waited < TIME_LIMIT_US; waited += wait) {
		wait = min(2 * wait, LONGEST_WAIT_US);
		usleep(wait);
		if (look_up(sock, route, hop))
			return 0;
	}
	return refuse(ETIMEDOUT, "the next hop to %s did not answer in %d s", route->name,
		      TIME_LIMIT_US / 1000000);
}

/* For an address that needs no route. One is sought only to learn the source's interface. */
static int find_vlan(struct nl_sock *sock, struct route *route, struct next_hop *hop)
{
	struct next_hop own = { .vlan = NO_VLAN };
	int err = 0;

	if (route->ifindex ||
	    (family_of(&route->source) == route->family && find_route(sock, route) == 0))
		err = read_link(sock, route, &own);
	hop->vlan = own.vlan;
	return err;
}

static int resolve(struct nl_sock *sock, struct route *route, struct next_hop *hop)
{
	int code = nl_connect(sock, NETLINK_ROUTE);
	int err;

	if (code < 0)
		return refuse(EIO, "cannot reach the routing table: %s", nl_geterror(code));
	if (map_multicast(route, hop) || map_link_local(route, hop))
		return find_vlan(sock, route, hop);
	if (family_of(&route->source) != route->family)
		return refuse(EINVAL, "dgid %s and the source GID are of different IP versions",
			      route->name);
	err = find_route(sock, route);
	if (!err)
		err = read_link(sock, route, hop);
	if (err || route->local)
		return err;
	return find_neighbour(sock, route, hop);
}

int neighbour_resolve(const struct ibv_gid_entry *source, const union ibv_gid *destination,
		      struct next_hop *hop)
{
	struct route route = {
		.family = family_of(destination),
		.source = source->gid,
		.next = *destination,
		.ifindex = (int)source->ndev_ifindex,
		.roce_v1 = source->gid_type != IBV_GID_TYPE_ROCE_V2,
	};
	struct nl_sock *sock;
	int err;

	inet_ntop(route.family, address_in(&route, &route.next), route.name, sizeof(route.name));
	sock = nl_socket_alloc();
	if (!sock)
		return refuse(ENOMEM, "no memory for a netlink socket");
	err = resolve(sock, &route, hop);
	nl_socket_free(sock);
	return err;
}
