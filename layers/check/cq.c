/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* CQs, and whether they can hold what feeds them. */
#include <poll.h>

#include "layers/check/check.h"

void cq_creation_done(struct verbena_call *call)
{
	const struct cq_creation *creation = call->detail;
	struct ibv_cq *verbs = call->result;
	struct cq *cq = object_add(KIND_CQ, sizeof(*cq), context_of(call->context), verbs);

	if (!cq)
		return;
	object_name(&cq->object, "0x%x", verbs->handle);
	cq->object.uses[0] = creation->channel;
	cq->entries = verbs->cqe;
	if (call->id == VERBENA_CALL_create_cq_ex)
		wrap_extended_cq(cq);
}

void cq_resize_done(struct verbena_call *call)
{
	const struct ibv_cq *verbs = call->object;
	struct cq *cq = find(verbs);

	if (!cq)
		return;
	spin_lock(&cq->lock);
	cq->entries = verbs->cqe;
	spin_unlock(&cq->lock);
	cq->called_small = false;
	cq_check_size(cq);
}

void cq_check_size(struct cq *cq)
{
	if (cq->needed <= cq->entries || cq->called_small)
		return;
	cq->called_small = true;
	report("%s is smaller than the queues that feed it: it has %u entries, and they hold %" PRIu64
	       " requests, all of which complete after an error; create or resize it with cqe of at "
	       "least %" PRIu64,
	       cq->object.name, cq->entries, cq->fed, cq->needed);
}

void report_overrun(struct cq *cq)
{
	if (cq->called_overrun)
		return;
	cq->called_overrun = true;
	for_each_object(struct qp, qp, KIND_QP)
		qp->called_unseen |= qp->send_cq == cq || qp->recv_cq == cq;
	report("%s overran: more completions arrived than its %u entries hold, from queues of %" PRIu64
	       " requests, and some are lost; make it larger, or poll it sooner",
	       cq->object.name, cq->entries, cq->fed);
}

static bool has_requests(struct queue *queue)
{
	bool has;

	if (!queue->lock)
		return false;
	spin_lock(queue->lock);
	has = queue->head != queue->tail;
	spin_unlock(queue->lock);
	return has;
}

/* A QP in the error state flushes its requests, unless its CQ has failed. */
static bool has_lost_completions(struct qp *qp, const struct cq *cq)
{
	return !qp->quiet &&
	       ((qp->send_cq == cq && has_requests(&qp->sends)) ||
		(qp->recv_cq == cq && has_requests(receive_queue(qp)))) &&
	       qp_state(qp) == IBV_QPS_ERR;
}

/* For a program that reads no asynchronous events, and has just emptied a CQ that was full. */
void look_for_overrun(struct cq *cq)
{
	struct pollfd events = { .fd = cq->object.context->verbs->async_fd, .events = POLLIN };

	lock();
	if (cq->fed > cq->entries && !cq->called_overrun && poll(&events, 1, 0) > 0)
		for_each_object(struct qp, qp, KIND_QP)
			if (has_lost_completions(qp, cq))
				report_overrun(cq);
	unlock();
}
