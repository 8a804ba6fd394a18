/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* From a RoCE destination to the Ethernet address of its next hop. */
#ifndef LIBIBVERBS_NEIGHBOUR_H
#define LIBIBVERBS_NEIGHBOUR_H

#include <infiniband/verbs.h>

#define NO_VLAN 0xffff

struct next_hop {
	uint8_t mac[ETHERNET_LL_SIZE];
	uint16_t vlan;
};

/* @ifindex is the source's interface, or 0 to let the routing table choose. Can take seconds. */
int neighbour_resolve(const union ibv_gid *source, const union ibv_gid *destination, int ifindex,
		      struct next_hop *hop);

#endif
