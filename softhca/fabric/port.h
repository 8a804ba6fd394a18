/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The addresses and limits of a device's one port. Every member of a fabric sees the same ports. */
#ifndef SOFTHCA_FABRIC_PORT_H
#define SOFTHCA_FABRIC_PORT_H

#include <endian.h>
#include <infiniband/verbs.h>
#include <stdbool.h>

#define MAX_DEVICES 8
#define PORT_NUMBER 1
#define PORT_MTU IBV_MTU_4096
#define PORT_MAX_MESSAGE (1U << 30)
#define PORT_GIDS 128
#define PORT_PKEYS 128 /* only the first is set; on Ethernet there is no other */
#define PORT_DEFAULT_PKEY 0xffff
#define PORT_SUBNET_PREFIX UINT64_C(0xfe80000000000000)
#define INTERFACE_NAME_SIZE 16

struct port_address {
	union ibv_gid gid;
	char interface[INTERFACE_NAME_SIZE];
};

/* The ports as this process has them. They never change once they are set up. */
struct ports {
	bool ethernet;
	char interface[INTERFACE_NAME_SIZE]; /* the one that passes for the devices' own */
	unsigned int address_count;	     /* 0 on InfiniBand */
	struct port_address addresses[PORT_GIDS - 1];
};

int ports_init(struct ports *ports, bool ethernet);
/* The entries that are set come first. */
unsigned int port_gid_count(const struct ports *ports, unsigned int device);
/* False if the entry is empty. @index may be any number. */
bool port_gid_at(const struct ports *ports, unsigned int device, unsigned int index,
		 union ibv_gid *gid);
/* For an entry that is set, on Ethernet. */
const char *port_gid_interface(const struct ports *ports, unsigned int index);
/* Where the first device has the IP address at @gid, or 0. */
unsigned int port_index_of_address(const struct ports *ports, const void *gid);
/* MAX_DEVICES if no port has the 16 bytes at @gid. It is on the path of every datagram's GRH. */
unsigned int device_of_gid(const struct ports *ports, const void *gid);

/* Names a port across a fabric. Processes with different links never reach each other. */
static inline uint8_t port_id(const struct ports *ports, unsigned int device)
{
	return device + (ports->ethernet ? MAX_DEVICES : 0);
}

static inline unsigned int device_of_port(uint8_t port)
{
	return port % MAX_DEVICES;
}

static inline bool port_is_ethernet(uint8_t port)
{
	return port >= MAX_DEVICES;
}

static inline unsigned int mtu_shift(enum ibv_mtu mtu)
{
	return 7 + mtu;
}

static inline uint16_t lid_of_device(unsigned int device)
{
	return device + 1;
}

/* MAX_DEVICES or more if no port has @lid. */
static inline unsigned int device_of_lid(uint16_t lid)
{
	return lid - 1U;
}

/* The vendor's prefix, then "SOFT" in ASCII. */
static inline uint64_t node_guid(unsigned int device)
{
	return UINT64_C(0x0002c9534f465400) + device * UINT64_C(0x10);
}

/* On InfiniBand. */
static inline union ibv_gid port_gid(unsigned int device)
{
	return (union ibv_gid){ .global = { htobe64(PORT_SUBNET_PREFIX),
					    htobe64(node_guid(device) + PORT_NUMBER) } };
}

#endif
