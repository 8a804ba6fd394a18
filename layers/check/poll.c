/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Matches each completion with its request, which it retires. */
#include "layers/check/check.h"

/* These need the CQ's lock. */

static ALWAYS_INLINE struct qp *qp_of(const struct cq *cq, uint32_t qp_num)
{
	return layer_map_get(&cq->qps, (uintptr_t)qp_num + 1);
}

/* A send's completion is also that of all before it. @copy may be NULL. */
static ALWAYS_INLINE bool retire(struct qp *qp, bool is_receive, uint64_t wr_id, unsigned int flags,
				 union request_copy *copy)
{
	struct queue *queue = is_receive ? receive_queue(qp) : &qp->sends;
	bool is_shared = is_receive && qp->srq;
	uint32_t index;
	bool found;

	if (unlikely(!queue->lock))
		return false;
	if (is_shared)
		spin_lock(queue->lock);
	index = queue_find(queue, wr_id, flags);
	found = index != queue->head;
	if (found && copy) {
		request_copy(copy, queue_at(queue, index));
		if (!queue->failed_length)
			queue->failed_length = copy->request.length + 1;
	}
	if (found && is_receive)
		queue_take(queue, index);
	else if (found)
		queue_advance(queue, index + 1);
	if (is_shared)
		spin_unlock(queue->lock);
	return found;
}

static ALWAYS_INLINE void note_success(struct cq *cq, uint32_t qp_num, uint64_t wr_id,
				       enum ibv_wc_opcode opcode)
{
	struct qp *qp = qp_of(cq, qp_num);

	if (unlikely(!qp))
		return;
	if (opcode & IBV_WC_RECV && qp->recv_cq == cq) {
		atomic_store_explicit(&qp->has_received, true, memory_order_relaxed);
		retire(qp, true, wr_id, 0, NULL);
	} else if (qp->send_cq == cq) {
		atomic_store_explicit(&qp->has_sent, true, memory_order_relaxed);
		retire(qp, false, wr_id, IBV_SEND_SIGNALED, NULL);
	}
}

/* An error completion has no opcode, and a send and a receive may have the same wr_id. */
static bool retire_failed(struct cq *cq, const struct ibv_wc *wc, union request_copy *copy)
{
	struct qp *qp = qp_of(cq, wc->qp_num);
	bool receive_first =
		wc->status == IBV_WC_LOC_LEN_ERR || wc->status == IBV_WC_LOC_ACCESS_ERR;

	if (!qp)
		return false;
	if (receive_first && qp->recv_cq == cq && retire(qp, true, wc->wr_id, 0, copy))
		return true;
	return (qp->send_cq == cq && retire(qp, false, wc->wr_id, 0, copy)) ||
	       (qp->recv_cq == cq && retire(qp, true, wc->wr_id, 0, copy));
}

/* Drops the lock meanwhile. */
static COLD void note_failure(struct cq *cq, const struct ibv_wc *wc, unsigned int reasons)
{
	union request_copy copy;
	bool found = retire_failed(cq, wc, &copy);

	spin_unlock(&cq->lock);
	explain_completion(cq, wc, found ? &copy.request : NULL, reasons);
	spin_lock(&cq->lock);
}

static ALWAYS_INLINE void count_completions(struct cq *cq, unsigned int count)
{
	unsigned int run = atomic_load_explicit(&cq->run, memory_order_relaxed) + count;

	atomic_store_explicit(&cq->run, run, memory_order_relaxed);
	if (unlikely(run >= cq->entries))
		atomic_store_explicit(&cq->was_full, true, memory_order_relaxed);
}

/* Without the lock. */
static ALWAYS_INLINE void note_empty(struct cq *cq)
{
	atomic_store_explicit(&cq->drained, true, memory_order_relaxed);
	atomic_store_explicit(&cq->run, 0, memory_order_relaxed);
	if (unlikely(atomic_load_explicit(&cq->was_full, memory_order_relaxed))) {
		cq->was_full = false;
		look_for_overrun(cq);
	}
}

static COLD void report_failed_poll(struct cq *cq, const char *call, int result,
				    unsigned int reasons)
{
	lock();
	report("%s on %s failed with %d: %s", call, cq->object.name, result,
	       fresh_reason(reasons) ?:
				       "the provider found an entry that is for no QP of this "
				       "context; do not use a CQ after it has overrun");
	unlock();
}

static int poll_cq(struct ibv_cq *verbs, int entries, struct ibv_wc *wc)
{
	const struct context *context = context_of(verbs->context);
	unsigned int reasons = verbena_why_count();
	struct cq *cq = find(verbs);
	int count;

	check_fork(context, "ibv_poll_cq");
	count = context->layer.below.poll_cq(verbs, entries, wc);
	if (unlikely(!cq))
		return count;
	if (count > 0) {
		spin_lock(&cq->lock);
		count_completions(cq, count);
		for (const struct ibv_wc *end = wc + count; wc < end; wc++) {
			if (likely(!wc->status))
				note_success(cq, wc->qp_num, wc->wr_id, wc->opcode);
			else
				note_failure(cq, wc, reasons);
		}
		spin_unlock(&cq->lock);
	}
	if (unlikely(count < 0))
		report_failed_poll(cq, "ibv_poll_cq", count, reasons);
	else if (count < entries)
		note_empty(cq);
	return count;
}

static int note_current(struct cq *cq, struct ibv_cq_ex *verbs, int result, unsigned int reasons)
{
	struct ibv_wc wc;

	if (result == ENOENT)
		note_empty(cq);
	else if (unlikely(result))
		report_failed_poll(cq, "ibv_start_poll or ibv_next_poll", result, reasons);
	if (result)
		return result;
	wc.status = verbs->status;
	wc.wr_id = verbs->wr_id;
	wc.qp_num = cq->below.read_qp_num(verbs);
	wc.opcode = wc.status ? 0 : cq->below.read_opcode(verbs);
	spin_lock(&cq->lock);
	count_completions(cq, 1);
	if (likely(!wc.status))
		note_success(cq, wc.qp_num, wc.wr_id, wc.opcode);
	else
		note_failure(cq, &wc, reasons);
	spin_unlock(&cq->lock);
	return 0;
}

static int start_poll(struct ibv_cq_ex *verbs, struct ibv_poll_cq_attr *attr)
{
	unsigned int reasons = verbena_why_count();
	struct cq *cq = find(verbs);

	check_fork(cq->object.context, "ibv_start_poll");
	return note_current(cq, verbs, cq->below.start_poll(verbs, attr), reasons);
}

static int next_poll(struct ibv_cq_ex *verbs)
{
	unsigned int reasons = verbena_why_count();
	struct cq *cq = find(verbs);

	return note_current(cq, verbs, cq->below.next_poll(verbs), reasons);
}

void wrap_extended_cq(struct cq *cq)
{
	static const struct ibv_cq_ex wrappers = { .start_poll = start_poll,
						   .next_poll = next_poll };
	struct ibv_cq_ex *verbs = cq->object.address;

	if (verbs->read_qp_num && verbs->read_opcode)
		layer_wrap_cq(verbs, &cq->below, &wrappers);
}

static int req_notify_cq(struct ibv_cq *verbs, int solicited_only)
{
	struct cq *cq = find(verbs);

	if (cq && !solicited_only)
		atomic_store_explicit(&cq->armed, true, memory_order_relaxed);
	return layer_every_op.req_notify_cq(verbs, solicited_only);
}

void wrap_polls(struct verbs_context_ops *ops)
{
	ops->poll_cq = poll_cq;
	ops->req_notify_cq = req_notify_cq;
}
