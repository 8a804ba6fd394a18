/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A thread that notices sends that do not complete, since the program may be asleep. */
#include <poll.h>
#include <time.h>

#include "layers/check/check.h"
#include "util/thread.h"

#define TICK_NS 250000000
#define TICKS_PER_SECOND (1000000000 / TICK_NS)

/* A correct program's send may wait a moment. A guess must wait longer, and for long messages. */
#define TICKS_IF_KNOWN 3
#define TICKS_IF_GUESSED (2 * TICKS_PER_SECOND)
#define SLOWEST_BYTES_PER_TICK (256 * 1024)

static bool running;

/* The send queue, as it is at a tick. */
struct backlog {
	uint32_t tail;
	uint64_t bytes;
	bool any, signalled, needs_receive;
	union request_copy oldest; /* of those that need a receive, if any does */
};

static void read_backlog(struct queue *queue, struct backlog *backlog)
{
	spin_lock(queue->lock);
	backlog->tail = queue->tail;
	backlog->signalled = queue->signalled;
	queue_for_each(request, queue) {
		if (!backlog->any || (!backlog->needs_receive && takes_receive(request)))
			request_copy(&backlog->oldest, request);
		backlog->any = true;
		backlog->needs_receive |= takes_receive(request);
		backlog->bytes += request->length;
	}
	spin_unlock(queue->lock);
}

/* Whether the program would have had a completion by now, had there been one. */
static bool is_awaited(const struct cq *cq)
{
	const struct ibv_comp_channel *channel = cq->object.uses[0];
	struct pollfd events = { .fd = channel ? channel->fd : -1, .events = POLLIN };

	return cq->drained || (channel && cq->armed && poll(&events, 1, 0) == 0);
}

static bool has_no_receive(struct qp *peer)
{
	struct queue *queue = receive_queue(peer);
	bool none;

	if (!queue->lock || peer->attr.qp_state < IBV_QPS_RTR || peer->srq)
		return false;
	spin_lock(queue->lock);
	none = queue->head == queue->tail;
	spin_unlock(queue->lock);
	return none;
}

static bool say_device_view(struct text *text, struct qp *qp)
{
	char reason[256];

	if (!device_says_waiting(qp, reason, sizeof(reason))) {
		qp->stalled_ticks = 0;
		return false;
	}
	return ++qp->stalled_ticks >= TICKS_IF_KNOWN &&
	       say(text, "%s; %s", reason,
		   strstr(reason, "receive") ? "post receives there before sending" :
					       "check the peer and the path to it");
}

static bool say_own_view(struct text *text, struct qp *qp, const struct backlog *backlog)
{
	uint64_t patience = backlog->bytes / SLOWEST_BYTES_PER_TICK;
	struct qp *peer;

	if (!backlog->signalled || !backlog->needs_receive || !qp->attr.rnr_retry ||
	    !is_awaited(qp->send_cq))
		return false;
	if (++qp->stalled_ticks < TICKS_IF_KNOWN + patience || qp_state(qp) != IBV_QPS_RTS)
		return false;
	peer = local_peer(qp);
	if (peer && has_no_receive(peer))
		return say_no_receive(text, qp);
	return qp->stalled_ticks >= TICKS_IF_GUESSED + patience &&
	       say(text, "unless the peer is unreachable, ") && say_no_receive(text, qp);
}

static void look_at(struct qp *qp)
{
	struct backlog backlog = { 0 };
	struct text text = { 0 };

	read_backlog(&qp->sends, &backlog);
	if (!backlog.any || backlog.tail != qp->seen_tail) {
		qp->seen_tail = backlog.tail;
		qp->stalled_ticks = 0;
		qp->called_stalled = false;
	}
	if (!backlog.any || qp->called_stalled)
		return;
	say_request(&text, &backlog.oldest.request);
	say(&text, " on %s is waiting: ", qp->object.name);
	qp->called_stalled = qp->object.context->backend->why_waiting ?
				     say_device_view(&text, qp) :
				     say_own_view(&text, qp, &backlog);
	if (qp->called_stalled)
		report_text(&text);
}

/* False when nothing is left to watch. */
static bool tick(void)
{
	bool needed = false;

	lock();
	for_each_object(struct qp, qp, KIND_QP) {
		if (!is_reliable_sender(qp) || !qp->sends.lock)
			continue;
		needed = true;
		look_at(qp);
	}
	for_each_object(struct cq, cq, KIND_CQ)
		cq->drained = false;
	running = needed;
	unlock();
	return needed;
}

static void watch(void *unused)
{
	do
		nanosleep(&(struct timespec){ .tv_nsec = TICK_NS }, NULL);
	while (tick());
}

/* If it cannot start, the next QP tries again. */
void watcher_start(void)
{
	if (!running)
		running = !thread_start((struct thread_job){ "verbena-check", .run = watch }, NULL);
}

void watcher_forget(void)
{
	running = false;
}
