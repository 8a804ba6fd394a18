/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A thread that notices sends that wait and QPs that fail, since the program may be asleep. */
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
	return ++qp->stalled_ticks >= TICKS_IF_KNOWN && say_with_remedy(text, reason);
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

static void look_for_stall(struct qp *qp)
{
	struct backlog backlog = { 0 };
	struct text text = { 0 };

	read_backlog(&qp->sends, &backlog);
	if (!backlog.any || backlog.tail != qp->seen_tail) {
		qp->seen_tail = backlog.tail;
		qp->still_ticks = 0;
		qp->stalled_ticks = 0;
		qp->called_stalled = false;
	}
	qp->still_ticks += backlog.any;
	if (!backlog.any || qp->called_stalled ||
	    (qp->type != IBV_QPT_RC && qp->type != IBV_QPT_XRC_SEND))
		return;
	say_request(&text, &backlog.oldest.request);
	say(&text, " on %s is waiting: ", qp->object.name);
	qp->called_stalled = qp->object.context->backend->why_waiting ?
				     say_device_view(&text, qp) :
				     say_own_view(&text, qp, &backlog);
	if (qp->called_stalled)
		report_text(&text);
}

/* Asking a kernel is slow, so that is done only while sends stand still, and ever less often. */
static bool is_worth_asking(const struct qp *qp)
{
	return qp->object.context->backend->find_trouble || qp->troubled_ticks ||
	       (qp->still_ticks > 1 && !(qp->still_ticks & (qp->still_ticks - 1)));
}

/* False if the device is stuck. A failure gets some time in which the program may poll it. */
static bool look_at(struct qp *qp)
{
	struct text text = { 0 };
	int found = is_worth_asking(qp) ? say_unseen(&text, qp) : 0;

	if (found == -EBUSY)
		return false;
	qp->troubled_ticks = found > 0 ? qp->troubled_ticks + 1 : 0;
	if (qp->troubled_ticks > TICKS_IF_KNOWN)
		return report_unseen(qp);
	if (qp->sends.lock)
		look_for_stall(qp);
	return true;
}

/* False when nothing is left to watch. */
static bool tick(void)
{
	bool needed = false, answers = true;

	lock();
	for_each_object(struct qp, qp, KIND_QP) {
		needed = true;
		answers = answers && look_at(qp);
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
	while (tick() && !thread_is_forsaken());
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
