/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Putting one piece of a request in a cell. */
#ifndef SOFTHCA_ENGINE_EMIT_H
#define SOFTHCA_ENGINE_EMIT_H

#include "softhca/engine/peer.h"
#include "softhca/engine/request.h"

enum emission {
	EMITTED,
	EMIT_NO_ROOM,
	EMIT_LATER, /* its bytes are on their way from another process */
	EMIT_FAULT, /* with the QP blamed */
};

/* Sends the @length bytes at sq.next to sq.peer, unannounced. That position stays as it is. */
enum emission emit(struct qp *qp, struct request *request, const struct path *to, uint32_t length);

static inline struct flight flight_of(const struct qp *qp, const struct request *request,
				      uint32_t length)
{
	return (struct flight){
		.qpn = qp->number,
		.epoch = qp->sq.epoch,
		.total = request->length,
		.length = length,
		.wqe_opcode = request->wqe_opcode,
		.wants_cqe = request->wants_cqe,
		.brings_data = brings_data_back(request->operation),
	};
}

#endif
