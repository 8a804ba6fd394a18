/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Acting on answers. A channel loses nothing, so every cell's fate is known: a retry goes back to
 * the very piece that was refused, and a responder never sees a duplicate.
 */
#include "softhca/engine/completer.h"

#include "softhca/engine/request.h"
#include "softhca/engine/requester.h"

#define ENDLESS_RNR_RETRIES 7
#define TIMEOUT_UNIT 4096 /* nanoseconds */

/* In units of 10 microseconds, by min_rnr_timer. */
static const uint32_t rnr_delays[32] = {
	65536, 1,    2,	   3,	 4,    6,     8,     12,    16,	   24,	  32,
	48,    64,   96,   128,	 192,  256,   384,   512,   768,   1024,  1536,
	2048,  3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768, 49152,
};

static const enum syndrome verdict_syndromes[VERDICTS] = {
	[VERDICT_INVALID_REQUEST] = SYNDROME_REMOTE_INVALID_REQUEST,
	[VERDICT_ACCESS_ERROR] = SYNDROME_REMOTE_ACCESS,
	[VERDICT_OPERATION_ERROR] = SYNDROME_REMOTE_OPERATION,
	[VERDICT_BAD_RESPONSE] = SYNDROME_BAD_RESPONSE,
};

void completer_advance(struct qp *qp, const struct flight *flight, uint32_t length)
{
	struct send_queue *sq = &qp->sq;
	const struct cqe cqe = {
		.qpn = htobe32(qp->number),
		.length = htobe32(flight->total),
		.wqe_index = htobe16(sq->done.index),
		.owner_opcode = CQE_IS_SEND | flight->wqe_opcode,
	};

	sq->retries = 0;
	sq->rnr_retries = 0;
	if (!position_advance(&sq->done, qp, length, flight->total))
		return;
	if (flight->wants_cqe)
		cq_add(sq->cq, &cqe, false);
	if (unlikely(sq->draining))
		qp_check_drained(qp);
}

void completer_rewind(struct qp *qp)
{
	struct send_queue *sq = &qp->sq;

	sq->next = sq->done;
	sq->held = false;
	sq->paused = false;
	sq->out_of_retries = false;
	list_remove(&sq->waiting);
	/* The others' cells count until they are settled, so that no direct copy overtakes them. */
	if (qp->type != IBV_QPT_RC)
		return;
	sq->epoch = ++qp->engine->epochs;
	sq->in_flight = 0;
	sq->reads_in_flight = 0;
}

static void complete_in_error(struct qp *qp, enum syndrome syndrome)
{
	struct send_queue *sq = &qp->sq;
	const struct cqe cqe = {
		.qpn = htobe32(qp->number),
		.wqe_index = htobe16(sq->done.index),
		.syndrome = syndrome,
		.owner_opcode = CQE_IS_SEND | CQE_ERROR,
	};

	sq->done.index++;
	sq->done.offset = 0;
	sq->next = sq->done;
	cq_add(sq->cq, &cqe, true);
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
	complete_in_error(qp, syndrome);
	if (qp->type == IBV_QPT_RC) {
		qp_fail(qp);
		return;
	}
	/* An unreliable QP goes on receiving. */
	qp->state = IBV_QPS_SQE;
	qp->sq.draining = false;
	completer_rewind(qp);
	completer_flush(qp);
}

static uint64_t ack_timeout(const struct qp *qp)
{
	return (uint64_t)TIMEOUT_UNIT << qp->attr.timeout;
}

static void blame_silence(struct qp *qp, const char *cause)
{
	qp_blame(qp, "no answer from QP %#x at LID %u after %u retries: %.*s", qp->attr.dest_qp_num,
		 qp->attr.ah_attr.dlid, qp->attr.retry_cnt, REASON_SIZE, cause);
}

void completer_retry(struct qp *qp, const char *cause)
{
	struct send_queue *sq = &qp->sq;

	completer_rewind(qp);
	sq->paused = true;
	sq->peer = NULL;
	sq->out_of_retries = sq->retries++ >= qp->attr.retry_cnt;
	if (sq->out_of_retries)
		blame_silence(qp, cause);
	/* A timeout of 0 waits for ever. */
	if (qp->attr.timeout)
		qp_start_timer(qp, ack_timeout(qp));
}

void completer_pause(struct qp *qp, uint64_t delay)
{
	completer_rewind(qp);
	qp->sq.paused = true;
	qp_start_timer(qp, delay);
}

void completer_resume(struct qp *qp)
{
	qp->sq.paused = false;
	if (qp->sq.out_of_retries)
		completer_fail(qp, SYNDROME_RETRIES_EXCEEDED);
	else
		requester_run(qp);
}

static void retry_when_ready(struct qp *qp, uint32_t rnr_timer)
{
	struct send_queue *sq = &qp->sq;

	if (qp->attr.rnr_retry != ENDLESS_RNR_RETRIES && sq->rnr_retries++ >= qp->attr.rnr_retry) {
		qp_blame(qp, "QP %#x has no receive posted, and rnr_retry is %u",
			 qp->attr.dest_qp_num, qp->attr.rnr_retry);
		completer_fail(qp, SYNDROME_RNR_RETRIES_EXCEEDED);
		return;
	}
	sq->retries = 0;
	completer_pause(qp, 10 * MICROSECOND * rnr_delays[rnr_timer % ARRAY_SIZE(rnr_delays)]);
}

static COLD void take_refusal(struct qp *qp, const struct parcel *answer)
{
	const struct packet packet = *(const struct packet *)answer->header;
	char note[CELL_INLINE_SIZE + 1] = "";

	memcpy(note, parcel_note(answer), CELL_INLINE_SIZE);
	if (packet.verdict == VERDICT_NOT_READY) {
		retry_when_ready(qp, packet.rnr_timer);
	} else if (packet.verdict == VERDICT_IGNORED) {
		completer_retry(qp, note);
	} else if (packet.verdict < VERDICTS && verdict_syndromes[packet.verdict]) {
		qp_blame(qp, "QP %#x refused the request: %s", qp->attr.dest_qp_num, note);
		completer_fail(qp, verdict_syndromes[packet.verdict]);
	} else {
		qp_blame(qp, "the answer from QP %#x is damaged", qp->attr.dest_qp_num);
		completer_fail(qp, SYNDROME_BAD_RESPONSE);
	}
}

static enum syndrome take_result(struct qp *qp, const struct link *link,
				 const struct flight *flight, const struct parcel *answer)
{
	const struct control_segment *wqe = send_queue_peek(&qp->sq, qp->sq.done.index);
	struct request request;
	enum syndrome syndrome = wqe ? request_decode(qp, wqe, &request) : SYNDROME_NONE;

	if (unlikely(syndrome))
		return syndrome;
	if (unlikely(!wqe || !brings_data_back(request.operation) ||
		     request.length != flight->total)) {
		qp_blame(qp, "the WQE changed while its request was in flight");
		return SYNDROME_LOCAL_QP_OPERATION;
	}
	request_cut(&request, qp->sq.done.offset, flight->length);
	if (likely(spans_scatter(&request.data, link, answer->payload, flight->length, true)))
		return SYNDROME_NONE;
	qp_blame(qp, "the memory for the result is registered, but no longer mapped for writing");
	return SYNDROME_LOCAL_PROTECTION;
}

static void take_answer(struct qp *qp, const struct link *link, const struct flight *flight,
			const struct parcel *answer)
{
	enum syndrome syndrome = SYNDROME_NONE;

	if (unlikely(!answer)) {
		completer_retry(qp, "its process has ended");
		return;
	}
	if (unlikely(((const struct packet *)answer->header)->verdict != VERDICT_DONE)) {
		take_refusal(qp, answer);
		return;
	}
	if (flight->brings_data) {
		qp->sq.reads_in_flight--;
		syndrome = take_result(qp, link, flight, answer);
	}
	if (unlikely(syndrome))
		completer_fail(qp, syndrome);
	else
		completer_advance(qp, flight, flight->length);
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
	qp->sq.in_flight--;
	if (qp->type == IBV_QPT_RC)
		take_answer(qp, &peer->link, flight, answer);
	if (unlikely(qp->sq.held) && !qp->sq.in_flight) {
		qp->sq.held = false;
		qp_schedule(qp);
	}
}

void completer_check_overdue(struct qp *qp, uint64_t silence)
{
	if (!qp->attr.timeout ||
	    silence < SILENCE_BEFORE_RETRYING + ack_timeout(qp) * (qp->attr.retry_cnt + 1))
		return;
	blame_silence(qp, "its process is stopped");
	completer_fail(qp, SYNDROME_RETRIES_EXCEEDED);
}
