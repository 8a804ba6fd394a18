/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Acting on answers. A channel loses nothing, so every cell's fate is known: a retry goes back to
 * the very piece that was refused, and a responder never sees a duplicate.
 */
#include "softhca/engine/completer.h"

#include "softhca/engine/detour.h"
#include "softhca/engine/request.h"
#include "softhca/engine/requester.h"
#include "softhca/engine/retry.h"

#define BUSY_PAUSE (200 * MILLISECOND)

static const enum syndrome verdict_syndromes[VERDICTS] = {
	[VERDICT_INVALID_REQUEST] = SYNDROME_REMOTE_INVALID_REQUEST,
	[VERDICT_ACCESS_ERROR] = SYNDROME_REMOTE_ACCESS,
	[VERDICT_OPERATION_ERROR] = SYNDROME_REMOTE_OPERATION,
	[VERDICT_BAD_RESPONSE] = SYNDROME_BAD_RESPONSE,
};

void completer_succeed(struct qp *qp, const struct flight *flight)
{
	struct send_queue *sq = &qp->sq;
	struct cqe *cqe = flight->wants_cqe ? cq_begin(sq->cq) : NULL;

	engine_count(qp->engine, COUNT_REQUESTS, 1);
	engine_count(qp->engine, COUNT_BYTES, flight->total);
	if (cqe) {
		cqe->qpn = htobe32(qp->number);
		cqe->length = htobe32(flight->total);
		cqe->wqe_index = htobe16(sq->done.index - 1);
		cq_commit(sq->cq, cqe, CQE_IS_SEND | flight->wqe_opcode, false);
	}
	if (unlikely(sq->draining))
		qp_check_drained(qp);
}

void completer_advance(struct qp *qp, const struct flight *flight, uint32_t length)
{
	struct send_queue *sq = &qp->sq;

	if (unlikely(sq->wait)) {
		sq->retries = 0;
		sq->rnr_retries = 0;
		sq->grace_began = 0;
		qp_set_wait(qp, QP_NOT_WAITING);
	}
	if (position_advance(&sq->done, qp, length, flight->total))
		completer_succeed(qp, flight);
}

void completer_rewind(struct qp *qp)
{
	struct send_queue *sq = &qp->sq;

	sq->next = sq->done;
	sq->group_entry = 0;
	sq->held = false;
	sq->paused = false;
	sq->out_of_retries = false;
	sq->landing.brings_data = false;
	list_remove(&sq->waiting);
	/* The others' cells count until they are settled, so that no direct copy overtakes them. */
	if (!qp->reliable)
		return;
	sq->epoch = ++qp->engine->epochs;
	sq->in_flight = 0;
	sq->reads_in_flight = 0;
}

static void complete_in_error(struct qp *qp, enum syndrome syndrome)
{
	struct send_queue *sq = &qp->sq;
	struct cqe *cqe = cq_begin(sq->cq);

	sq->done.index++;
	sq->done.offset = 0;
	sq->next = sq->done;
	if (!cqe)
		return;
	cqe->qpn = htobe32(qp->number);
	cqe->wqe_index = htobe16(sq->done.index - 1);
	cqe->syndrome = syndrome;
	cq_commit(sq->cq, cqe, CQE_IS_SEND | CQE_ERROR, true);
}

bool completer_flush(struct qp *qp)
{
	uint32_t first = qp->sq.done.index;

	while (qp->sq.done.index - first < qp->sq.count &&
	       send_queue_peek(&qp->sq, qp->sq.done.index))
		complete_in_error(qp, SYNDROME_FLUSHED);
	return qp->sq.done.index != first;
}

void completer_fail(struct qp *qp, enum syndrome syndrome)
{
	engine_count(qp->engine, COUNT_ERRORS, 1);
	complete_in_error(qp, syndrome);
	if (qp->reliable) {
		qp_fail(qp);
		return;
	}
	/* An unreliable QP goes on receiving. */
	qp_set_state(qp, IBV_QPS_SQE);
	qp->sq.draining = false;
	completer_rewind(qp);
	completer_flush(qp);
}

static COLD void take_refusal(struct qp *qp, const struct parcel *answer)
{
	const struct packet packet = *(const struct packet *)answer->header;
	char note[CELL_INLINE_SIZE + 1] = "";

	memcpy(note, parcel_note(answer), CELL_INLINE_SIZE);
	if (packet.verdict == VERDICT_NOT_READY) {
		retry_when_ready(qp, packet.rnr_timer);
	} else if (packet.verdict == VERDICT_BUSY) {
		retry_after_pause(qp, BUSY_PAUSE);
	} else if (packet.verdict == VERDICT_IGNORED) {
		retry_after_timeout(qp, note);
	} else if (packet.verdict < VERDICTS && verdict_syndromes[packet.verdict]) {
		qp_blame(qp, "QP %#x refused the request: %s", qp->attr.dest_qp_num, note);
		completer_fail(qp, verdict_syndromes[packet.verdict]);
	} else {
		qp_blame(qp, "the answer from QP %#x is damaged", qp->attr.dest_qp_num);
		completer_fail(qp, SYNDROME_BAD_RESPONSE);
	}
}

static COLD enum copy_result fault(struct qp *qp, enum syndrome *syndrome, enum syndrome value,
				   const char *reason)
{
	qp_blame(qp, "%s", reason);
	*syndrome = value;
	return COPY_FAULT;
}

/* @payload is NULL if a detour has it already. With COPY_FAULT, *@syndrome is set. */
static NOINLINE enum copy_result take_result(struct qp *qp, const struct flight *flight,
					     const struct link *link, unsigned char *payload,
					     enum syndrome *syndrome)
{
	const struct control_segment *wqe = send_queue_peek(&qp->sq, qp->sq.done.index);
	struct request request;
	enum copy_result result = COPY_DONE;

	*syndrome = wqe ? request_decode(qp, wqe, &request) : SYNDROME_NONE;
	if (unlikely(*syndrome))
		return COPY_FAULT;
	/* The requester sends nothing behind a piece whose result may take a detour. */
	if (unlikely(!wqe || !brings_data_back(request.operation) ||
		     request.length != flight->total ||
		     (request.data.foreign && qp->sq.in_flight > 1)))
		return fault(qp, syndrome, SYNDROME_LOCAL_QP_OPERATION,
			     "the WQE changed while its request was in flight");
	request_cut(&request, qp->sq.done.offset, flight->length);
	if (unlikely(request.data.foreign || !payload))
		result = detour_copy(&(struct piece){ qp, DETOUR_RESULT, OP_WRITE, link, payload,
						      qp->pd, IBV_ACCESS_LOCAL_WRITE },
				     &request.data);
	else if (unlikely(!spans_scatter(&request.data, link, payload, flight->length, true)))
		result = COPY_FAULT;
	if (unlikely(result == COPY_FAULT))
		return fault(
			qp, syndrome, SYNDROME_LOCAL_PROTECTION,
			"the memory for the result is registered, but no longer mapped for writing");
	return result;
}

static void finish_fetch(struct qp *qp, const struct flight *flight, const struct link *link,
			 unsigned char *payload)
{
	struct send_queue *sq = &qp->sq;
	enum syndrome syndrome;

	if (unlikely(take_result(qp, flight, link, payload, &syndrome) == COPY_LATER)) {
		sq->landing = *flight;
		sq->held = true;
		list_remove(&sq->waiting);
		list_append(&qp->engine->detoured, &sq->waiting);
		return;
	}
	sq->reads_in_flight--;
	sq->in_flight--;
	if (unlikely(syndrome))
		completer_fail(qp, syndrome);
	else
		completer_advance(qp, flight, flight->length);
}

void completer_land(struct qp *qp)
{
	const struct flight flight = qp->sq.landing;

	qp->sq.landing.brings_data = false;
	finish_fetch(qp, &flight, NULL, NULL);
	qp->sq.held = qp->sq.in_flight;
}

static void take_answer(struct qp *qp, const struct link *link, const struct flight *flight,
			const struct parcel *answer)
{
	if (unlikely(!answer)) {
		retry_after_timeout(qp, "its process has ended");
	} else if (unlikely(link_oldest_may_be_refused(link)) &&
		   ((const struct packet *)answer->header)->verdict != VERDICT_DONE) {
		take_refusal(qp, answer);
	} else if (flight->brings_data) {
		finish_fetch(qp, flight, link, answer->payload);
	} else {
		qp->sq.in_flight--;
		completer_advance(qp, flight, flight->length);
	}
}

struct qp *completer_sender(const struct peer *peer, const struct flight *flight)
{
	struct qp *qp = qp_find(peer->engine, flight->qpn);

	return qp && qp->sq.epoch == flight->epoch ? qp : NULL;
}

void completer_settle(struct peer *peer, const struct flight *flight, const struct parcel *answer)
{
	struct qp *qp = completer_sender(peer, flight);

	if (unlikely(!qp))
		return;
	if (qp->reliable)
		take_answer(qp, &peer->link, flight, answer);
	else
		qp->sq.in_flight--;
	if (unlikely(qp->sq.held) && !qp->sq.in_flight) {
		qp->sq.held = false;
		qp_schedule(qp);
	}
}
