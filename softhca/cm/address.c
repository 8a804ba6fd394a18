/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* IPv4, IPv6 and InfiniBand socket addresses, and which device each belongs to. */
#include "softhca/cm/address.h"

#include <string.h>
#include <unistd.h>

#include "util/reason.h"

size_t address_size(const union address *address)
{
	switch (address->any.sa_family) {
	case AF_INET:
		return sizeof(address->ip4);
	case AF_INET6:
		return sizeof(address->ip6);
	case AF_IB:
		return sizeof(address->ib);
	default:
		return 0;
	}
}

size_t address_ip_size(const struct sockaddr_in6 *address)
{
	return address->sin6_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(*address);
}

int address_read(const char *field, const void *bytes, size_t size, union address *address)
{
	memset(address, 0, sizeof(*address));
	memcpy(address, bytes, min(size, sizeof(*address)));
	if (!address_size(address))
		return refuse(EINVAL, "%s has family %u, which is not AF_INET, AF_INET6 or AF_IB",
			      field, address->any.sa_family);
	if (size != address_size(address))
		return refuse(EINVAL, "%s has %zu bytes; its family has %zu", field, size,
			      address_size(address));
	return 0;
}

uint16_t address_port(const union address *address)
{
	if (address->any.sa_family == AF_IB)
		return be64toh(address->ib.sib_sid & address->ib.sib_sid_mask);
	return ntohs(address->any.sa_family == AF_INET ? address->ip4.sin_port :
							 address->ip6.sin6_port);
}

void address_set_port(union address *address, uint16_t port)
{
	if (address->any.sa_family == AF_INET) {
		address->ip4.sin_port = htons(port);
	} else if (address->any.sa_family == AF_INET6) {
		address->ip6.sin6_port = htons(port);
	} else {
		address->ib.sib_sid =
			htobe64((be64toh(address->ib.sib_sid) & SERVICE_SPACE_MASK) | port);
		address->ib.sib_sid_mask = UINT64_MAX;
	}
}

uint64_t address_service_id(const union address *address, uint16_t port_space)
{
	if (address->any.sa_family == AF_IB)
		return be64toh(address->ib.sib_sid);
	return (uint64_t)port_space << SERVICE_SPACE_SHIFT | address_port(address);
}

struct host address_host(const union address *address)
{
	struct host host = { .family = address->any.sa_family };

	if (host.family == AF_INET)
		memcpy(host.bytes, &address->ip4.sin_addr, sizeof(address->ip4.sin_addr));
	else if (host.family == AF_INET6)
		memcpy(host.bytes, &address->ip6.sin6_addr, sizeof(host.bytes));
	else
		memcpy(host.bytes, &address->ib.sib_addr, sizeof(host.bytes));
	return host;
}

void address_set_host(union address *address, const union address *from)
{
	if (from->any.sa_family == AF_INET) {
		address->ip4.sin_addr = from->ip4.sin_addr;
	} else if (from->any.sa_family == AF_INET6) {
		address->ip6.sin6_addr = from->ip6.sin6_addr;
		address->ip6.sin6_scope_id = from->ip6.sin6_scope_id;
	} else {
		address->ib.sib_addr = from->ib.sib_addr;
	}
}

struct address_text address_text(const union address *address)
{
	struct host host = address_host(address);
	struct address_text result;

	inet_ntop(host.family == AF_INET ? AF_INET : AF_INET6, host.bytes, result.text,
		  sizeof(result.text));
	return result;
}

union ibv_gid host_gid(const struct host *host)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	if (host->family == AF_INET)
		memcpy(&gid.raw[12], host->bytes, sizeof(struct in_addr));
	else
		memcpy(gid.raw, host->bytes, sizeof(gid.raw));
	return gid;
}

bool host_is_wildcard(const struct host *host)
{
	return !memcmp(host->bytes, &in6addr_any, sizeof(host->bytes));
}

bool address_is_wildcard(const union address *address)
{
	struct host host = address_host(address);

	return host_is_wildcard(&host);
}

bool address_is_multicast(const union address *address)
{
	struct host host = address_host(address);

	return host.family == AF_INET ? host.bytes[0] >> 4 == 0xe : host.bytes[0] == 0xff;
}

void address_set_loopback(const struct ports *ports, union address *address)
{
	union ibv_gid gid;

	port_gid_at(ports, 0, 0, &gid);
	if (address->any.sa_family == AF_INET)
		address->ip4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	else if (address->any.sa_family == AF_INET6)
		address->ip6.sin6_addr = in6addr_loopback;
	else
		memcpy(&address->ib.sib_addr, &gid, sizeof(gid));
}

/* The kernel knows best what is local. Nothing is sent. */
static int check_local(union address address)
{
	int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int err = 0;

	if (fd < 0)
		return refuse(errno == EAFNOSUPPORT ? EADDRNOTAVAIL : errno,
			      "cannot make a socket to check %s: %m", address_text(&address).text);
	address_set_port(&address, 0);
	if (bind(fd, &address.any, address_size(&address)))
		err = refuse(errno == EINVAL ? EINVAL : EADDRNOTAVAIL,
			     "%s is not an address of this host: %m", address_text(&address).text);
	close(fd);
	return err;
}

int address_find_device(const struct ports *ports, const union address *address,
			unsigned int devices, int *device)
{
	struct host host = address_host(address);
	int err;

	if (host.family == AF_IB) {
		bool loopback = !memcmp(host.bytes, &in6addr_loopback, sizeof(host.bytes));

		*device = loopback ? 0 : (int)device_of_gid(ports, host.bytes);
		if (*device < (int)devices)
			return 0;
		return refuse(EADDRNOTAVAIL, "no software device has the GID %s",
			      address_text(address).text);
	}
	if (address_is_multicast(address) ||
	    (host.family == AF_INET && address->ip4.sin_addr.s_addr == htonl(INADDR_BROADCAST)))
		return refuse(EADDRNOTAVAIL, "%s is not one host's address",
			      address_text(address).text);
	err = check_local(*address);
	*device = 0;
	return err;
}
