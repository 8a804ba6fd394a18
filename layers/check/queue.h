/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What has been posted to a work queue, until its completion is polled. */
#ifndef LAYERS_CHECK_QUEUE_H
#define LAYERS_CHECK_QUEUE_H

#include <infiniband/verbs.h>
#include <sched.h>
#include <stdatomic.h>

#include "util/base.h"

/* Held for a few stores at a time, and never across a call into a device. */
struct spin {
	atomic_bool taken; /* the exchange pairs with the releasing store */
};

static inline void spin_lock(struct spin *spin)
{
	while (unlikely(atomic_exchange_explicit(&spin->taken, true, memory_order_acquire)))
		sched_yield();
}

static inline void spin_unlock(struct spin *spin)
{
	atomic_store_explicit(&spin->taken, false, memory_order_release);
}

/* A request's opcode is an enum ibv_wr_opcode, or this. */
#define OPCODE_RECEIVE UINT8_MAX

/* Its flags are enum ibv_send_flags, and this: it has completed, or its post failed. */
#define REQUEST_GONE (1 << 7)

struct request {
	uint64_t wr_id;
	uint64_t length;
	uint64_t remote_addr; /* or a datagram's address handle */
	uint32_t rkey;	      /* or a datagram's destination QP */
	uint32_t epoch;	      /* how many regions the context had deregistered */
	int num_sge;	      /* as posted */
	uint8_t opcode;
	uint8_t flags;
	uint16_t kept; /* entries in sge[] */
	struct ibv_sge sge[];
};

#define MAX_KEPT 64

/* A request that can be looked at without its queue's lock. */
union request_copy {
	struct request request;
	char room[sizeof(struct request) + MAX_KEPT * sizeof(struct ibv_sge)];
};

/*
 * A request is entered before it is posted, since another thread may poll its completion at once.
 * The ring has room to spare for that. If it fills all the same, the oldest is forgotten.
 */
struct queue {
	struct spin *lock; /* its CQ's, or its SRQ's. NULL if nothing is recorded */
	char *slots;
	uint32_t stride, mask, max_kept;
	uint32_t head, tail;
	uint32_t depth, max_sge; /* as granted */
	uint32_t signalled;	 /* sends in the ring that will give a completion */
	uint32_t unsignalled;	 /* sends since the last signalled one */
	uint64_t failed_length;	 /* of the first request that failed, plus 1 */
};

int queue_init(struct queue *queue, struct spin *lock, uint32_t depth, uint32_t max_sge);
void request_copy(union request_copy *copy, const struct request *request);

/* Copies the request that has @skip older ones before it. False if there is none. */
bool queue_copy(struct queue *queue, uint32_t skip, union request_copy *copy);

/* Takes back the requests from @first up to @end, which were not posted after all. */
void queue_withdraw(struct queue *queue, uint32_t first, uint32_t end);

/* All the rest need the queue's lock. */

static inline struct request *queue_at(const struct queue *queue, uint32_t index)
{
	return (void *)(queue->slots + (size_t)(index & queue->mask) * queue->stride);
}

/* Declares @request, for each one that is outstanding, the oldest first. */
#define queue_for_each(request, queue)                                  \
	for (uint32_t at_ = (queue)->tail; at_ != (queue)->head; at_++) \
		for (struct request *request = queue_at(queue, at_);    \
		     request && !(request->flags & REQUEST_GONE); request = NULL)

static inline void queue_retire(struct queue *queue, struct request *request)
{
	if ((request->flags & (IBV_SEND_SIGNALED | REQUEST_GONE)) == IBV_SEND_SIGNALED)
		queue->signalled--;
	request->flags |= REQUEST_GONE;
}

/* Retires every request before @end. */
static inline void queue_advance(struct queue *queue, uint32_t end)
{
	while (queue->tail != end)
		queue_retire(queue, queue_at(queue, queue->tail++));
}

static inline struct request *queue_push(struct queue *queue)
{
	if (unlikely(queue->head - queue->tail > queue->mask))
		queue_advance(queue, queue->tail + 1);
	return queue_at(queue, queue->head++);
}

/* The index of the oldest outstanding request with @wr_id and all of @flags, or else the head. */
static inline uint32_t queue_find(const struct queue *queue, uint64_t wr_id, unsigned int flags)
{
	uint32_t at = queue->tail;

	for (; at != queue->head; at++) {
		const struct request *request = queue_at(queue, at);

		if (request->wr_id == wr_id && (request->flags & (flags | REQUEST_GONE)) == flags)
			break;
	}
	return at;
}

/* Retires one request, and no earlier one: an SRQ's complete in any order. */
static inline void queue_take(struct queue *queue, uint32_t index)
{
	queue_retire(queue, queue_at(queue, index));
	while (queue->tail != queue->head && queue_at(queue, queue->tail)->flags & REQUEST_GONE)
		queue->tail++;
}

static inline void request_set_list(const struct queue *queue, struct request *request,
				    const struct ibv_sge *list, int count)
{
	uint32_t kept = (uint32_t)count <= queue->max_kept ? (uint32_t)count : 0;
	uint64_t length = 0;

	for (uint32_t i = 0; i < kept; i++) {
		request->sge[i] = list[i];
		length += list[i].length;
	}
	request->length = length;
	request->num_sge = count;
	request->kept = kept;
}

static inline bool takes_receive(const struct request *request)
{
	return request->opcode == IBV_WR_SEND || request->opcode == IBV_WR_SEND_WITH_IMM ||
	       request->opcode == IBV_WR_SEND_WITH_INV ||
	       request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline bool is_atomic(unsigned int opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

#endif
