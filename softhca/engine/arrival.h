/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A cell on its way through the responder: first admitted to a QP, then carried out. */
#ifndef SOFTHCA_ENGINE_ARRIVAL_H
#define SOFTHCA_ENGINE_ARRIVAL_H

#include "softhca/engine/qp.h"
#include "softhca/fabric/link.h"

struct arrival {
	struct packet packet; /* a copy, which the sender cannot change */
	struct parcel parcel;
	const struct link *link;
	struct qp *qp;
	uint32_t length;	/* of the message's bytes in this piece */
	enum syndrome syndrome; /* with a refusal that is the fault of the receive in hand */
	char note[CELL_INLINE_SIZE];
};

/* Notes why, and gives @verdict. */
PRINTF_LIKE(3, 4)
COLD enum verdict arrival_refuse(struct arrival *arrival, enum verdict verdict, const char *format,
				 ...);

/* Sets arrival->qp if the packet is in sequence for a QP that listens to its sender. */
enum verdict arrival_admit(struct engine *engine, struct arrival *arrival);
enum verdict arrival_execute(struct arrival *arrival);

static inline bool arrival_is_last(const struct arrival *arrival)
{
	return arrival->length == arrival->packet.remaining;
}

#endif
