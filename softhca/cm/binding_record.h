/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A bound port, as the fabric's table of bindings records it. */
#ifndef SOFTHCA_CM_BINDING_RECORD_H
#define SOFTHCA_CM_BINDING_RECORD_H

#include "softhca/cm/address.h"
#include "softhca/fabric/layout.h"

/* The tag is a serial, these flags, the port space and the port. */
#define TAG_SERVICE_MASK UINT64_C(0xffffffff)
#define TAG_PENDING (UINT64_C(1) << 32)
#define TAG_LISTENING (UINT64_C(1) << 33)
#define TAG_REUSE (UINT64_C(1) << 34)
#define TAG_FAMILY_ONLY (UINT64_C(1) << 35)
#define TAG_SERIAL_SHIFT 36

struct claim {
	uint64_t communication_id;
	uint64_t network;
	struct host host;
};

struct binding {
	_Atomic uint64_t tag; /* 0 while the claim is not valid */
	struct claim claim;
};
_Static_assert(sizeof(struct binding) <= sizeof(struct table_record), "a table record");

#endif
