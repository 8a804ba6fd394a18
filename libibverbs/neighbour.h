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

/* If @source has no interface, the routing table chooses one. Can take seconds. */
int neighbour_resolve(const struct ibv_gid_entry *source, const union ibv_gid *destination,
		      struct next_hop *hop);

#endif
