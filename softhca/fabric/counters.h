/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading and adding to the counters that each slot keeps. */
#ifndef SOFTHCA_FABRIC_COUNTERS_H
#define SOFTHCA_FABRIC_COUNTERS_H

#include "softhca/fabric/fabric.h"

/* The local route and base transport headers, and the invariant CRC. */
#define PACKET_OVERHEAD 24

/* Only a slot's member adds to its counters, so this needs no locked instruction. */
static inline void counter_add(_Atomic uint64_t *counter, uint64_t amount)
{
	atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
			      memory_order_relaxed);
}

/* What has gone through a device's port since the fabric was made. Needs no slot of our own. */
static inline uint64_t port_count(const struct fabric *fabric, unsigned int device,
				  enum port_counter counter)
{
	uint64_t sum = 0;

	for (unsigned int slot = 0; slot < fabric_member_slots(fabric); slot++)
		sum += atomic_load(&fabric_member(fabric, slot)->counters.ports[device][counter]);
	return sum;
}

/* As a card counts data: in words of four bytes, headers included. */
static inline uint64_t port_words(uint64_t bytes, uint64_t packets)
{
	return (bytes + packets * PACKET_OVERHEAD) / 4;
}

#endif
