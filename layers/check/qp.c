/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The checker's part in the lives of QPs and SRQs. */
#include <stdlib.h>

#include "layers/check/check.h"

#define TRIALS_OF_A_SEARCH 3

void srq_creation_done(struct verbena_call *call)
{
	const struct srq_creation *creation = call->detail;
	struct ibv_srq *verbs = call->result;
	struct srq *srq = object_add(KIND_SRQ, sizeof(*srq), context_of(call->context), verbs);

	if (!srq)
		return;
	object_name(&srq->object, "0x%x", verbs->handle);
	srq->object.uses[0] = creation->pd;
	srq->object.uses[1] = creation->xrcd;
	srq->object.uses[2] = creation->cq;
	srq->pd = creation->pd;
	srq->asked_depth = creation->asked.max_wr;
	queue_init(&srq->queue, &srq->lock, creation->granted->max_wr, creation->granted->max_sge);
}

/* What the QP's receives add to their CQ. An SRQ counts once, however many QPs it serves there. */
static uint32_t receives_fed(const struct qp *qp)
{
	if (!qp->srq)
		return qp->asked_receives;
	for_each_object(struct qp, other, KIND_QP)
		if (other != qp && other->srq == qp->srq && other->recv_cq == qp->recv_cq)
			return 0;
	return qp->srq->asked_depth;
}

/* A program that never receives still asks for a queue of one. */
static uint32_t receives_needed(const struct qp *qp)
{
	uint32_t fed = receives_fed(qp);

	return fed > 1 ? fed : 0;
}

/* Libraries find a device's limits with QPs that stay in RESET, on a CQ of one entry. */
static void check_cq(const struct qp *qp, struct cq *cq)
{
	if (cq && (cq->entries > 1 || qp->attr.qp_state != IBV_QPS_RESET))
		cq_check_size(cq);
}

void qp_check_cqs(const struct qp *qp)
{
	check_cq(qp, qp->recv_cq);
	check_cq(qp, qp->send_cq);
}

/* A queue whose completions could not be found would seem outstanding for ever. */
static void join_cq(struct qp *qp, struct cq *cq, struct queue *queue, uint32_t depth, uint32_t sge)
{
	if (!layer_map_put(&cq->qps, (uintptr_t)qp->number + 1, qp) && queue)
		queue_init(queue, &cq->lock, depth, sge);
}

static void join_cqs(struct qp *qp, const struct ibv_qp_cap *cap)
{
	if (qp->send_cq) {
		join_cq(qp, qp->send_cq, &qp->sends, cap->max_send_wr, cap->max_send_sge);
		qp->send_cq->fed += qp->asked_sends;
		qp->send_cq->needed += qp->needed_sends;
	}
	if (qp->recv_cq) {
		join_cq(qp, qp->recv_cq, qp->srq ? NULL : &qp->receives, cap->max_recv_wr,
			cap->max_recv_sge);
		qp->recv_cq->fed += receives_fed(qp);
		qp->recv_cq->needed += receives_needed(qp);
	}
	qp_check_cqs(qp);
}

static void note_uses(struct qp *qp, const struct qp_creation *creation)
{
	const struct ibv_qp_init_attr *asked = &creation->asked;
	const void **uses = qp->object.uses;

	if (qp->type == IBV_QPT_XRC_RECV) {
		uses[0] = creation->xrcd;
		return;
	}
	uses[0] = qp->pd = creation->pd;
	uses[1] = asked->send_cq;
	qp->send_cq = asked->send_cq ? find(asked->send_cq) : NULL;
	if (qp->type == IBV_QPT_XRC_SEND)
		return;
	uses[2] = asked->recv_cq;
	uses[3] = asked->srq;
	qp->recv_cq = asked->recv_cq ? find(asked->recv_cq) : NULL;
	qp->srq = asked->srq ? find(asked->srq) : NULL;
}

void qp_creation_done(struct verbena_call *call)
{
	const struct qp_creation *creation = call->detail;
	struct ibv_qp *verbs = call->result;
	struct qp *qp = object_add(KIND_QP, sizeof(*qp), context_of(call->context), verbs);

	if (!qp)
		return;
	object_name(&qp->object, "0x%x", verbs->qp_num);
	qp->verbs = verbs;
	qp->number = verbs->qp_num;
	qp->type = verbs->qp_type;
	qp->max_inline = creation->granted->max_inline_data;
	qp->asked_inline = creation->asked.cap.max_inline_data;
	qp->asked_sends = creation->asked.cap.max_send_wr;
	qp->asked_receives = creation->asked.cap.max_recv_wr;
	qp->always = creation->asked.sq_sig_all ? IBV_SEND_SIGNALED : 0;
	/* An iWARP QP is made ready by the kernel, unseen. */
	qp->unready = call->context->device->transport_type == IBV_TRANSPORT_IB;
	note_uses(qp, creation);
	/* A CQ for nothing but the sends that a program chooses to signal is judged as it posts. */
	qp->needed_sends = qp->always || qp->send_cq == qp->recv_cq ? qp->asked_sends : 0;
	join_cqs(qp, creation->granted);
	if (call->id == VERBENA_CALL_create_qp_ex && qp->sends.lock)
		wrap_builder(qp);
	watcher_start();
}

static void clear_queue(struct queue *queue)
{
	if (!queue->lock)
		return;
	spin_lock(queue->lock);
	queue_advance(queue, queue->head);
	queue->unsignalled = 0;
	queue->failed_length = 0;
	spin_unlock(queue->lock);
}

/* Its unpolled completions are dropped, and with them any knowledge of what its SRQ still holds. */
void qp_clear(struct qp *qp)
{
	qp->has_sent = false;
	qp->has_received = false;
	qp->called_unseen = false;
	clear_queue(&qp->sends);
	clear_queue(receive_queue(qp));
}

/* A poller that has found the QP holds the spin lock. */
static void leave_cq(const struct qp *qp, struct cq *cq, uint32_t fed, uint32_t needed)
{
	layer_map_remove_value(&cq->qps, (uintptr_t)qp->number + 1, qp);
	spin_lock(&cq->lock);
	spin_unlock(&cq->lock);
	cq->fed -= min(fed, cq->fed);
	cq->needed -= min(needed, cq->needed);
}

static void count_trial(struct cq *cq, const struct qp *qp)
{
	bool is_trial = qp->attr.qp_state == IBV_QPS_RESET && qp->asked_inline > cq->tried_inline;

	cq->trials = is_trial ? cq->trials + 1 : 0;
	cq->tried_inline = is_trial ? qp->asked_inline : 0;
}

/* No query gives that limit, so whoever needs it asks for more and more. */
bool is_search_for_inline_limit(const struct verbena_call *call)
{
	const struct qp_creation *creation = call->detail;
	const struct cq *cq;

	if ((call->id != VERBENA_CALL_create_qp && call->id != VERBENA_CALL_create_qp_ex) ||
	    call->err != -EINVAL || !creation || !creation->asked.send_cq)
		return false;
	cq = find(creation->asked.send_cq);
	return cq && cq->trials >= TRIALS_OF_A_SEARCH &&
	       creation->asked.cap.max_inline_data > cq->tried_inline;
}

void qp_release(struct qp *qp)
{
	if (qp->send_cq) {
		count_trial(qp->send_cq, qp);
		leave_cq(qp, qp->send_cq, qp->asked_sends, qp->needed_sends);
	}
	if (qp->recv_cq)
		leave_cq(qp, qp->recv_cq, receives_fed(qp), receives_needed(qp));
	qp_clear(qp);
	free(qp->sends.slots);
	free(qp->receives.slots);
}

/* A QP can go to an error state by itself. */
enum ibv_qp_state qp_state(const struct qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	if (qp->object.context->bare->query_qp(qp->verbs, &attr, IBV_QP_STATE, &init))
		return qp->attr.qp_state;
	return attr.qp_state;
}

bool device_says_waiting(const struct qp *qp, char *reason, size_t size)
{
	const struct context *context = qp->object.context;

	return context->backend->why_waiting &&
	       context->backend->why_waiting(context->verbs->cmd_fd, qp->number, reason, size);
}
