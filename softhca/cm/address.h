/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* IPv4, IPv6 and InfiniBand socket addresses, and which device each belongs to. */
#ifndef SOFTHCA_CM_ADDRESS_H
#define SOFTHCA_CM_ADDRESS_H

#include <arpa/inet.h>
#include <infiniband/ib.h>
#include <netinet/in.h>
#include <stdbool.h>

#include "softhca/fabric/binding.h"

#define NO_DEVICE (-1)
/* A service id is a port space above a port. */
#define SERVICE_SPACE_SHIFT 16
#define SERVICE_PORT_MASK UINT64_C(0xffff)
#define SERVICE_SPACE_MASK (~SERVICE_PORT_MASK)

union address {
	struct sockaddr any;
	struct sockaddr_in ip4;
	struct sockaddr_in6 ip6;
	struct sockaddr_ib ib;
};

struct address_text {
	char text[INET6_ADDRSTRLEN];
};

/* 0 for an unknown family. */
size_t address_size(const union address *address);
/* The commands for IP have room for IPv6, and no field for the size. */
size_t address_ip_size(const struct sockaddr_in6 *address);
/* Copies the @size bytes at @bytes, which must be just what their family has. */
int address_read(const char *field, const void *bytes, size_t size, union address *address);
uint16_t address_port(const union address *address);
void address_set_port(union address *address, uint16_t port);
/* The port space above the port. An InfiniBand address carries its own. */
uint64_t address_service_id(const union address *address, uint16_t port_space);
struct host address_host(const union address *address);
/* Keeps the port. */
void address_set_host(union address *address, const union address *from);
struct address_text address_text(const union address *address);

/* As on Ethernet, where an IPv4 address is mapped into IPv6. */
union ibv_gid host_gid(const struct host *host);
bool host_is_wildcard(const struct host *host);
bool address_is_wildcard(const union address *address);
bool address_is_multicast(const union address *address);
void address_set_loopback(const struct ports *ports, union address *address);

/* Gives -EADDRNOTAVAIL unless it is an address of this host, or a GID of one of @devices. */
int address_find_device(const struct ports *ports, const union address *address,
			unsigned int devices, int *device);

#endif
