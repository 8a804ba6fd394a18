/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Arming a CQ, and what happens when it overruns. */
#include "softhca/engine/cq.h"

void cq_init(struct cq *cq)
{
	/* To the provider a zeroed ring is full. */
	memset(cq->ring, CQE_INVALID_FILL, (size_t)cq->count * cq->entry_size);
	cq->arm_word = read_handover(&cq->record->arm);
}

void cq_announce(struct cq *cq)
{
	cq->armed = ARM_NONE;
	cq->announced = cq->produced;
	cq->notify(cq);
}

void cq_arm(struct cq *cq)
{
	uint32_t word = read_handover(&cq->record->arm);
	/* Counted back from the producer, since the word has only 24 bits of the index. */
	uint32_t unpolled = (cq->produced - word) & CQ_INDEX_MASK;
	uint32_t fresh = min(unpolled, cq->produced - cq->announced);

	cq->arm_word = word;
	/* Asking for solicited events does not take back a request for any. */
	if (ARM_COMMAND(word) == ARM_ANY || (ARM_COMMAND(word) == ARM_SOLICITED && !cq->armed))
		cq->armed = ARM_COMMAND(word);
	if (cq->armed == ARM_ANY ? fresh : cq->armed && cq->produced - cq->solicited_end < fresh)
		cq_announce(cq);
}

void cq_overrun(struct cq *cq)
{
	/* Its QPs are failed later, as one of them is in the middle of a step. */
	cq->engine->cq_overran = true;
	if (cq->broken)
		return;
	cq->broken = true;
	cq->overran(cq);
}
