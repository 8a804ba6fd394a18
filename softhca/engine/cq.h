/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writing completions, and the events that an armed CQ gives. */
#ifndef SOFTHCA_ENGINE_CQ_H
#define SOFTHCA_ENGINE_CQ_H

#include <string.h>

#include "softhca/engine/engine.h"
#include "softhca/engine/format.h"

struct cq {
	struct engine *engine;
	char *ring;
	struct cq_record *record;
	uint32_t count;
	uint32_t entry_size;
	void (*notify)(struct cq *cq);
	void (*overran)(struct cq *cq);

	/* Free-running indices. */
	uint32_t produced;
	uint32_t announced;	/* entries before this have had their event */
	uint32_t solicited_end; /* just past the last solicited entry */

	uint32_t arm_word; /* as last read from the record */
	enum arm_command armed;
	bool broken;
};

/* With the fields up to @overran set. */
void cq_init(struct cq *cq);
/* Acts on the arm word of the doorbell record. */
void cq_arm(struct cq *cq);
void cq_overrun(struct cq *cq);
void cq_announce(struct cq *cq);

/* For programs that arm through the hardware, with no call to the library. */
static inline bool cq_armed_unannounced(struct cq *cq)
{
	if (likely(read_handover(&cq->record->arm) == cq->arm_word))
		return false;
	cq_arm(cq);
	return true;
}

/* @entry has no owner bit. */
static inline void cq_add(struct cq *cq, const struct cqe *entry, bool solicited)
{
	uint32_t unpolled = (cq->produced - read_handover(&cq->record->consumed)) & CQ_INDEX_MASK;
	size_t slot = cq->produced & (cq->count - 1);
	/* A 64-byte CQE has these bytes in its second half. */
	struct cqe *cqe = (struct cqe *)(cq->ring + (slot + 1) * cq->entry_size) - 1;

	if (unlikely(unpolled >= cq->count || cq->broken)) {
		cq_overrun(cq);
		return;
	}
	memcpy(cqe, entry, offsetof(struct cqe, owner_opcode));
	/* Pairs with the provider's read of the owner bit. */
	__atomic_store_n(&cqe->owner_opcode,
			 entry->owner_opcode | (cq->produced & cq->count ? CQE_OWNER : 0),
			 __ATOMIC_RELEASE);
	cq->produced++;
	if (solicited)
		cq->solicited_end = cq->produced;
	cq_armed_unannounced(cq);
	if (unlikely(cq->armed) && (solicited || cq->armed == ARM_ANY))
		cq_announce(cq);
}

#endif
