/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The ports' GID tables.
 *
 * Entry 0 is the port's own. On Ethernet the first device stands behind all of the host's
 * interfaces, so each of their addresses follows there, once: a ConnectX-3 has only RoCE v1.
 */
#include "softhca/fabric/port.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#include "util/reason.h"

#define LOOPBACK_NAME "lo"
/* IFF_LOWER_UP, from a header that clashes with the C library's. IFF_RUNNING lags behind it. */
#define HAS_CARRIER (1U << 16)

/* The order in the table. Programs that take the first address want one that others can reach. */
enum rank {
	RANK_IPV4,
	RANK_IPV6,
	RANK_LOOPBACK_IPV4,
	RANK_LOOPBACK_IPV6,
	RANK_LINK_LOCAL,
	RANK_NO_CARRIER,
	RANK_NONE,
};

static const struct in6_addr *ipv6_of(const struct ifaddrs *entry)
{
	return &((const struct sockaddr_in6 *)(const void *)entry->ifa_addr)->sin6_addr;
}

static enum rank rank_of(const struct ifaddrs *entry)
{
	int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;

	if (!(entry->ifa_flags & IFF_UP) || (family != AF_INET && family != AF_INET6))
		return RANK_NONE;
	if (entry->ifa_flags & IFF_LOOPBACK)
		return family == AF_INET ? RANK_LOOPBACK_IPV4 : RANK_LOOPBACK_IPV6;
	if (!(entry->ifa_flags & HAS_CARRIER))
		return RANK_NO_CARRIER;
	if (family == AF_INET)
		return RANK_IPV4;
	return IN6_IS_ADDR_LINKLOCAL(ipv6_of(entry)) ? RANK_LINK_LOCAL : RANK_IPV6;
}

static void add_address(struct ports *ports, const struct ifaddrs *entry)
{
	struct port_address *address = &ports->addresses[ports->address_count++];
	const struct sockaddr_in *ipv4 = (const void *)entry->ifa_addr;

	if (ipv4->sin_family == AF_INET) {
		memset(&address->gid.raw[10], 0xff, 2);
		memcpy(&address->gid.raw[12], &ipv4->sin_addr, sizeof(ipv4->sin_addr));
	} else {
		memcpy(address->gid.raw, ipv6_of(entry), sizeof(address->gid));
	}
	/* An IPv4 address can have a label, as in eth0:1. */
	snprintf(address->interface, sizeof(address->interface), "%.*s",
		 (int)strcspn(entry->ifa_name, ":"), entry->ifa_name);
}

int ports_init(struct ports *ports, bool ethernet)
{
	unsigned int room = ethernet ? ARRAY_SIZE(ports->addresses) : 1;
	struct ifaddrs *list = NULL;

	memset(ports, 0, sizeof(*ports));
	ports->ethernet = ethernet;
	/* A sandbox that forbids the question still has the ports' own GIDs. */
	if (getifaddrs(&list) && ethernet &&
	    (errno == ENOMEM || errno == EMFILE || errno == ENFILE))
		return refuse(errno, "cannot list this host's addresses: %m");
	for (enum rank rank = 0; rank < RANK_NONE; rank++)
		for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next)
			if (rank_of(entry) == rank && ports->address_count < room)
				add_address(ports, entry);
	if (list)
		freeifaddrs(list);
	snprintf(ports->interface, sizeof(ports->interface), "%s",
		 ports->address_count ? ports->addresses[0].interface : LOOPBACK_NAME);
	if (!ethernet)
		ports->address_count = 0;
	return 0;
}

/* On Ethernet it is the link-local address of the MAC 00:02:c9:53:4f:DEVICE. */
static union ibv_gid own_gid(const struct ports *ports, unsigned int device)
{
	if (!ports->ethernet)
		return port_gid(device);
	return (union ibv_gid){ .global = { htobe64(PORT_SUBNET_PREFIX),
					    htobe64(UINT64_C(0x0202c9fffe534f00) + device) } };
}

unsigned int port_gid_count(const struct ports *ports, unsigned int device)
{
	return 1 + (device ? 0 : ports->address_count);
}

bool port_gid_at(const struct ports *ports, unsigned int device, unsigned int index,
		 union ibv_gid *gid)
{
	if (index >= port_gid_count(ports, device))
		return false;
	*gid = index ? ports->addresses[index - 1].gid : own_gid(ports, device);
	return true;
}

const char *port_gid_interface(const struct ports *ports, unsigned int index)
{
	return index ? ports->addresses[index - 1].interface : ports->interface;
}

unsigned int port_index_of_address(const struct ports *ports, const void *gid)
{
	for (unsigned int i = 0; i < ports->address_count; i++)
		if (!memcmp(gid, &ports->addresses[i].gid, sizeof(union ibv_gid)))
			return i + 1;
	return 0;
}

unsigned int device_of_gid(const struct ports *ports, const void *gid)
{
	unsigned int device = 0;

	if (port_index_of_address(ports, gid))
		return 0;
	for (; device < MAX_DEVICES; device++) {
		union ibv_gid own = own_gid(ports, device);

		if (!memcmp(gid, &own, sizeof(own)))
			break;
	}
	return device;
}
