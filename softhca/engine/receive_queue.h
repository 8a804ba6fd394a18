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

static inline bool receive_queue_take(struct receive_queue *queue, struct receive *receive)
{
	uint16_t index = queue->shared ? queue->next : queue->taken;
	const void *wqe =
		queue->ring + ((size_t)(index & (queue->count - 1)) << queue->stride_shift);

	if (!receive_queue_posted(queue))
		return false;
	queue->taken++;
	*receive = (struct receive){ wqe, (1U << queue->stride_shift) / SEGMENT_SIZE, index };
	if (queue->shared) {
		/* A posted WQE is never the list's last, so its link is final. */
		queue->next = be16toh(((const struct srq_segment *)wqe)->next) & (queue->count - 1);
		receive->segments++;
		receive->segment_count--;
		if (unlikely(queue->limit))
			receive_queue_check_limit(queue);
	}
	return true;
}

#endif
