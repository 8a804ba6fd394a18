/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The parts of a queue's record that are off the data path. */
#include "layers/check/queue.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int queue_init(struct queue *queue, struct spin *lock, uint32_t depth, uint32_t max_sge)
{
	uint64_t slots = pow2_up(2 * (uint64_t)depth);

	queue->depth = depth;
	queue->max_sge = max_sge;
	/* Some providers take an entry or two more than they granted. */
	queue->max_kept = min(max(max_sge, 2U), (uint32_t)MAX_KEPT);
	queue->stride = sizeof(struct request) + queue->max_kept * sizeof(struct ibv_sge);
	queue->slots = calloc(slots, queue->stride);
	if (!queue->slots)
		return -ENOMEM;
	queue->mask = slots - 1;
	queue->lock = lock;
	return 0;
}

void request_copy(union request_copy *copy, const struct request *request)
{
	memcpy(copy, request, sizeof(*request) + request->kept * sizeof(struct ibv_sge));
}

bool queue_copy(struct queue *queue, uint32_t skip, union request_copy *copy)
{
	bool found;

	spin_lock(queue->lock);
	found = skip < queue->head - queue->tail;
	if (found)
		request_copy(copy, queue_at(queue, queue->tail + skip));
	spin_unlock(queue->lock);
	return found;
}

void queue_withdraw(struct queue *queue, uint32_t first, uint32_t end)
{
	spin_lock(queue->lock);
	for (uint32_t at = first; at != end; at++) {
		if (at - queue->tail >= queue->head - queue->tail)
			continue;
		if (queue->unsignalled)
			queue->unsignalled--;
		queue_retire(queue, queue_at(queue, at));
	}
	while (queue->head != queue->tail && queue_at(queue, queue->head - 1)->flags & REQUEST_GONE)
		queue->head--;
	spin_unlock(queue->lock);
}
