/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A port that a connection manager's id is bound to, as the table of bindings records it. */
#ifndef SOFTHCA_FABRIC_BINDING_H
#define SOFTHCA_FABRIC_BINDING_H

#include "softhca/fabric/layout.h"

/* The tag is a serial, these flags, the port space and the port. */
#define TAG_SERVICE_MASK UINT64_C(0xffffffff)
#define TAG_PENDING (UINT64_C(1) << 32) /* its owner is still looking for rivals */
#define TAG_LISTENING (UINT64_C(1) << 33)
#define TAG_REUSE (UINT64_C(1) << 34)
#define TAG_FAMILY_ONLY (UINT64_C(1) << 35)
#define TAG_SERIAL_SHIFT 36

/* An address without its port. All-zero bytes are the wildcard. */
struct host {
	uint16_t family;
	uint8_t bytes[16];
};

struct claim {
	uint64_t communication_id;
	uint64_t network; /* the inode of its namespace */
	struct host host;
};

struct binding {
	/* Stored after the claim, and 0 while that is invalid. Load it before and after. */
	_Atomic uint64_t tag;
	struct claim claim;
};
_Static_assert(sizeof(struct binding) <= sizeof(struct table_record), "a table record");

static inline uint16_t binding_port(uint64_t tag)
{
	return (uint16_t)tag;
}

static inline uint16_t binding_space(uint64_t tag)
{
	return (uint16_t)(tag >> 16);
}

#endif
