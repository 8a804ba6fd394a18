/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A CQ's rarer moments: arming, moderation, resizing and overrun. */
#include "softhca/engine/cq.h"

static void announce(struct cq *cq)
{
	timer_stop(&cq->moderation);
	cq->armed = ARM_NONE;
	cq->announced = cq->produced;
	cq->notify(cq);
}

static void end_moderation(struct timer *timer)
{
	announce(container_of(timer, struct cq, moderation));
}

void cq_init(struct cq *cq)
{
	/* To the provider a zeroed ring is full. */
	memset(cq->ring, CQE_INVALID_FILL, (size_t)cq->count * cq->entry_size);
	cq->arm_word = read_handover(cq->arm);
	timer_init(&cq->moderation, end_moderation);
}

void cq_destroy(struct cq *cq)
{
	timer_stop(&cq->moderation);
}

void cq_signal(struct cq *cq)
{
	if (!cq->moderation_period || cq->produced - cq->awaited_from >= cq->moderation_count)
		announce(cq);
	else if (!timer_is_running(&cq->moderation))
		timer_start(cq->engine, &cq->moderation, cq->moderation_period * MICROSECOND);
}

void cq_arm(struct cq *cq)
{
	uint32_t word = read_handover(cq->arm);
	/* Counted back from the producer, since the word has only 24 bits of the index. */
	uint32_t unpolled = (cq->produced - word) & CQ_INDEX_MASK;
	uint32_t fresh = min(unpolled, cq->produced - cq->announced);

	cq->arm_word = word;
	if (!cq->armed)
		cq->awaited_from = cq->produced - fresh;
	/* Asking for solicited events does not take back a request for any. */
	if (ARM_COMMAND(word) == ARM_ANY || (ARM_COMMAND(word) == ARM_SOLICITED && !cq->armed))
		cq->armed = ARM_COMMAND(word);
	if (cq->armed == ARM_ANY ? fresh : cq->armed && cq->produced - cq->solicited_end < fresh)
		cq_signal(cq);
}

void cq_stamp(struct cqe *cqe)
{
	/* Providers take a low half of 0 to be a card's late carry, and add it. */
	uint64_t clock = device_clock();
	__be32 high;

	if (!(clock & 0xffff))
		clock--;
	high = htobe32(clock >> 16);
	memcpy((char *)cqe + offsetof(struct cqe, sl), &high, sizeof(high));
	cqe->clock_low[0] = clock >> 8;
	cqe->clock_low[1] = clock;
}

static uint32_t count_unpolled(struct cq *cq)
{
	uint32_t consumed = read_handover(cq->consumed);

	if (consumed != cq->consumed_at_resize)
		cq->unreported = 0;
	cq->consumed_at_resize = consumed;
	return (cq->produced - consumed - cq->unreported) & CQ_INDEX_MASK;
}

bool cq_overruns(struct cq *cq)
{
	if (!cq->broken && count_unpolled(cq) < cq->count)
		return false;
	/* Its QPs are failed later, as one of them is in the middle of a step. */
	cq->engine->cq_overran = true;
	if (!cq->broken) {
		cq->broken = true;
		cq->overran(cq);
	}
	return true;
}

int cq_resize(struct cq *cq, char *ring, uint32_t count)
{
	uint32_t unpolled = count_unpolled(cq);

	if (cq->broken)
		return refuse(EINVAL, "the CQ has overrun, and can only be destroyed");
	/* The old ring needs a slot for the mark. */
	if (unpolled >= min(count, cq->count))
		return refuse(EINVAL, "the CQ has %u unpolled completions, and %s holds %u",
			      unpolled, count < cq->count ? "the new size" : "only",
			      min(count, cq->count) - 1);
	memset(cq_entry(cq, cq->produced), 0, offsetof(struct cqe, owner_opcode));
	cq_hand_over(cq, cq_entry(cq, cq->produced), CQE_RESIZE);
	cq->unreported++;
	/* The provider moves each unpolled entry up by one. */
	cq->announced++;
	cq->solicited_end++;
	cq->awaited_from++;

	cq->ring = ring;
	cq->count = count;
	memset(ring, CQE_INVALID_FILL, (size_t)count * cq->entry_size);
	for (uint32_t index = cq->produced; index - cq->produced < count; index++)
		if (index & count)
			cq_entry(cq, index)->owner_opcode &= ~CQE_OWNER;
	return 0;
}
