/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writing completions, and the events that an armed CQ gives. */
#ifndef SOFTHCA_ENGINE_CQ_H
#define SOFTHCA_ENGINE_CQ_H

#include <string.h>

#include "softhca/engine/engine.h"
#include "softhca/engine/format.h"

#define DEVICE_CLOCK_KHZ 250000
#define DEVICE_CLOCK_MASK ((UINT64_C(1) << 48) - 1)

struct cq {
	struct engine *engine;
	char *ring;
	const __be32 *consumed; /* the two doorbell records */
	const __be32 *arm;
	uint32_t count;
	uint32_t entry_size;
	bool timestamps;
	void (*notify)(struct cq *cq);
	void (*overran)(struct cq *cq);

	/* Free-running indices. */
	uint32_t produced;
	uint32_t announced;	/* entries before this have had their event */
	uint32_t solicited_end; /* just past the last solicited entry */

	uint32_t arm_word; /* as last read from the record */
	enum arm_command armed;
	bool broken;

	/* Unless one is 0, an event waits for this many entries or this many microseconds. */
	uint16_t moderation_count;
	uint16_t moderation_period;
	uint32_t awaited_from;
	struct timer moderation;

	/* Each resize uses up an index, which the provider may report only with its next poll. */
	uint32_t consumed_at_resize;
	uint32_t unreported;
};

/* With the fields up to @overran set. */
void cq_init(struct cq *cq);
void cq_destroy(struct cq *cq);
/* Goes on in another ring of @count entries. On failure nothing has changed. */
int cq_resize(struct cq *cq, char *ring, uint32_t count);
/* Acts on the arm word of the doorbell record. */
NOINLINE void cq_arm(struct cq *cq);
/* For a ring that looks full. False if it has room after all. */
COLD bool cq_overruns(struct cq *cq);
NOINLINE void cq_stamp(struct cqe *cqe);
/* An armed CQ has what it was armed for. */
NOINLINE void cq_signal(struct cq *cq);

static inline uint64_t device_clock(void)
{
	return clock_now() / (MILLISECOND / DEVICE_CLOCK_KHZ) & DEVICE_CLOCK_MASK;
}

/* For programs that arm through the hardware, with no call to the library. */
static inline bool cq_armed_unannounced(struct cq *cq)
{
	if (likely(read_handover(cq->arm) == cq->arm_word))
		return false;
	cq_arm(cq);
	return true;
}

static inline struct cqe *cq_entry(const struct cq *cq, uint32_t index)
{
	size_t slot = index & (cq->count - 1);

	/* A 64-byte CQE has these bytes in its second half. */
	return (struct cqe *)(cq->ring + (slot + 1) * cq->entry_size) - 1;
}

/* The next entry, zeroed, to fill in and then commit. NULL on an overrun. */
static inline struct cqe *cq_begin(struct cq *cq)
{
	uint32_t unpolled = (cq->produced - read_handover(cq->consumed)) & CQ_INDEX_MASK;
	struct cqe *cqe = cq_entry(cq, cq->produced);

	if (unlikely(unpolled >= cq->count || cq->broken) && cq_overruns(cq))
		return NULL;
	memset(cqe, 0, offsetof(struct cqe, reserved));
	return cqe;
}

static inline void cq_hand_over(struct cq *cq, struct cqe *cqe, uint8_t opcode)
{
	tsan_hand_over(&cqe->owner_opcode);
	/* Pairs with the provider's read of the owner bit. */
	__atomic_store_n(&cqe->owner_opcode, opcode | (cq->produced & cq->count ? CQE_OWNER : 0),
			 __ATOMIC_RELEASE);
	cq->produced++;
}

static inline void cq_commit(struct cq *cq, struct cqe *cqe, uint8_t opcode, bool solicited)
{
	if (unlikely(cq->timestamps))
		cq_stamp(cqe);
	cq_hand_over(cq, cqe, opcode);
	if (solicited)
		cq->solicited_end = cq->produced;
	cq_armed_unannounced(cq);
	if (unlikely(cq->armed) && (solicited || cq->armed == ARM_ANY))
		cq_signal(cq);
}

#endif
