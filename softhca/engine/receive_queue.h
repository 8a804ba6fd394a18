/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Taking receive WQEs, from a QP's own queue or a shared one. */
#ifndef SOFTHCA_ENGINE_RECEIVE_QUEUE_H
#define SOFTHCA_ENGINE_RECEIVE_QUEUE_H

#include "softhca/engine/format.h"
#include "util/base.h"

struct receive_queue {
	char *ring;
	const __be32 *record;
	uint32_t count;
	uint8_t stride_shift;
	bool shared;
	uint32_t pd;
	uint16_t taken; /* free-running, like the record */
	bool in_use;	/* one has been taken */

	/* Only when shared. */
	uint16_t next;
	uint32_t limit; /* 0 when not armed */
	void (*limit_reached)(struct receive_queue *queue);
};

struct receive {
	const struct data_segment *segments; /* NULL if none is held */
	uint16_t segment_count;
	uint16_t index;
};

static inline uint16_t receive_queue_posted(const struct receive_queue *queue)
{
	return read_handover(queue->record) - queue->taken;
}

static inline void receive_queue_check_limit(struct receive_queue *queue)
{
	if (receive_queue_posted(queue) >= queue->limit)
		return;
	queue->limit = 0;
	queue->limit_reached(queue);
}

static inline uint16_t receive_queue_index(const struct receive_queue *queue)
{
	return queue->shared ? queue->next : queue->taken;
}

/* The first data segment of the WQE that is next, once one is posted. */
static inline const struct data_segment *receive_queue_peek(const struct receive_queue *queue)
{
	size_t slot = receive_queue_index(queue) & (queue->count - 1);

	return (const struct data_segment *)(queue->ring + (slot << queue->stride_shift)) +
	       queue->shared;
}

/* Only if one is posted. */
static inline void receive_queue_advance(struct receive_queue *queue, struct receive *receive)
{
	receive->segments = receive_queue_peek(queue);
	receive->segment_count = (1U << queue->stride_shift) / SEGMENT_SIZE - queue->shared;
	receive->index = receive_queue_index(queue);
	queue->taken++;
	queue->in_use = true;
	if (!queue->shared)
		return;
	/* A posted WQE is never the list's last, so its link is final. */
	queue->next = be16toh(((const struct srq_segment *)receive->segments - 1)->next) &
		      (queue->count - 1);
	if (unlikely(queue->limit))
		receive_queue_check_limit(queue);
}

static inline bool receive_queue_take(struct receive_queue *queue, struct receive *receive)
{
	if (!receive_queue_posted(queue))
		return false;
	receive_queue_advance(queue, receive);
	return true;
}

#endif
