/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A send WQE, decoded and checked. */
#ifndef SOFTHCA_ENGINE_REQUEST_H
#define SOFTHCA_ENGINE_REQUEST_H

#include "softhca/engine/qp.h"
#include "softhca/engine/spans.h"

struct request {
	enum wqe_opcode wqe_opcode;
	enum operation operation;
	uint8_t packet_flags;
	bool wants_cqe;
	bool fenced;
	bool uses_keys; /* not all of its data is inline */
	__be32 immediate;
	uint32_t length;
	uint16_t srq; /* for XRC; 0 if no SRQ can have its number */

	/* Those that the opcode and transport have. */
	const struct address_segment *remote;
	const struct atomic_segment *atomic;
	const struct datagram_segment *datagram;
	const void *local; /* a bind or invalidate segment */

	struct spans data;
};

/* A syndrome comes with the QP blamed. Nothing is kept: each piece checks the keys anew. */
enum syndrome request_decode(struct qp *qp, const struct control_segment *wqe,
			     struct request *request);

/* Narrows the request's data to one piece. */
static inline void request_cut(struct request *request, uint32_t offset, uint32_t length)
{
	if (unlikely(length != request->length))
		spans_cut(&request->data, offset, length);
}

#endif
