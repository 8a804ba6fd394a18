/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the requester keeps of a cell, out of the peer's reach. */
#ifndef SOFTHCA_ENGINE_FLIGHT_H
#define SOFTHCA_ENGINE_FLIGHT_H

#include <stdbool.h>
#include <stdint.h>

struct flight {
	uint32_t qpn;
	uint32_t epoch;
	uint32_t total; /* the message's length */
	uint32_t length;
	uint8_t wqe_opcode;
	bool wants_cqe;
	bool brings_data;
};

#endif
