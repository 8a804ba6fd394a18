/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Acting on answers. A channel loses nothing, so every cell's fate is known: a retry goes back to
 * the very piece that was refused, and a responder never sees a duplicate.
 */
#include "softhca/engine/completer.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "softhca/engine/detour.h"
#include "softhca/engine/request.h"
#include "softhca/engine/requester.h"

#define ENDLESS_RNR_RETRIES 7
#define RNR_GRACE (250 * MILLISECOND)
#define RNR_GRACE_LEAST_PAUSE (20 * MICROSECOND)
#define TIMEOUT_UNIT 4096 /* nanoseconds */
#define BUSY_PAUSE (200 * MILLISECOND)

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

static uint64_t ack_timeout(const struct qp *qp)
{
	return (uint64_t)TIMEOUT_UNIT << qp->attr.timeout;
}

static void blame_silence(struct qp *qp, const char *cause)
{
	char place[sizeof("GID ") + INET6_ADDRSTRLEN] = "GID ";

	if (port_is_ethernet(qp->port))
		inet_ntop(AF_INET6, &qp->attr.ah_attr.grh.dgid, place + strlen(place),
			  INET6_ADDRSTRLEN);
	else
		snprintf(place, sizeof(place), "LID %u", qp->attr.ah_attr.dlid);
	qp_blame(qp, "no answer from QP %#x at %s after %u retries: %.*s", qp->attr.dest_qp_num,
		 place, min(qp->sq.retries, qp->attr.retry_cnt), REASON_SIZE, cause);
}

void completer_retry(struct qp *qp, const char *cause)
{
	struct send_queue *sq = &qp->sq;

	completer_rewind(qp);
	sq->paused = true;
	sq->peer = NULL;
	sq->out_of_retries = sq->retries++ >= qp->attr.retry_cnt;
	qp_set_wait(qp, QP_WAITS_FOR_ANSWER);
	engine_count(qp->engine, COUNT_RETRIES, 1);
	blame_silence(qp, cause);
	/* A timeout of 0 waits for ever. */
	if (qp->attr.timeout)
		timer_start(qp->engine, &qp->timer, ack_timeout(qp));
}

void completer_pause(struct qp *qp, uint64_t delay)
{
	completer_rewind(qp);
	qp->sq.paused = true;
	timer_start(qp->engine, &qp->timer, delay);
}

void completer_resume(struct qp *qp)
{
	qp->sq.paused = false;
	if (qp->sq.out_of_retries)
		completer_fail(qp, SYNDROME_RETRIES_EXCEEDED);
	else
		requester_run(qp);
}

static uint64_t rnr_delay(const struct qp *qp)
{
	return 10 * MICROSECOND * rnr_delays[qp->sq.rnr_timer];
}

static void describe_rnr(const struct qp *qp, char *text, size_t size)
{
	snprintf(
		text, size,
		"QP %#x has no receive posted; its min_rnr_timer of %u makes each try wait %.2f ms, and rnr_retry is %u",
		qp->attr.dest_qp_num, qp->sq.rnr_timer, (double)rnr_delay(qp) / MILLISECOND,
		qp->attr.rnr_retry);
}

bool qp_explain_wait(const struct qp *qp, char *text, size_t size)
{
	const struct send_queue *sq = &qp->sq;

	if (sq->wait == QP_WAITS_FOR_RECEIVE)
		describe_rnr(qp, text, size);
	else if (sq->wait == QP_WAITS_FOR_ANSWER && qp->reason)
		snprintf(text, size, "%s%s", qp->reason,
			 qp->attr.timeout ? "" : "; a timeout of 0 waits for ever");
	else if (sq->landing.brings_data)
		snprintf(
			text, size,
			"its result is for another process's memory, and that process may be stopped");
	else if (sq->in_flight && sq->peer && sq->peer->silence >= SILENCE_BEFORE_DROPPING)
		snprintf(text, size, "process %d has not answered for %u s, and may be stopped",
			 sq->peer->link.peer->pid, (unsigned int)(sq->peer->silence / SECOND));
	else
		return false;
	return true;
}

/*
 * A card leaves the receiver a processor of its own. Here a sender can keep it from running, and
 * so from replacing the receives that it has used. The last try is therefore held back for a while,
 * as if the network were slow. Gives the time until the next look, or 0.
 */
static uint64_t grace_for_receiver(struct send_queue *sq, uint32_t rnr_timer)
{
	uint64_t now = clock_now();

	if (!(rnr_timer & RNR_RAN_DRY))
		return 0;
	if (sq->wait != QP_WAITS_FOR_RECEIVE || !sq->grace_began)
		sq->grace_began = now;
	if (now - sq->grace_began >= RNR_GRACE)
		return 0;
	return max((now - sq->grace_began) / 4, RNR_GRACE_LEAST_PAUSE);
}

static void retry_when_ready(struct qp *qp, uint32_t rnr_timer)
{
	struct send_queue *sq = &qp->sq;
	uint64_t delay;

	sq->rnr_timer = rnr_timer % ARRAY_SIZE(rnr_delays);
	if (qp->attr.rnr_retry == ENDLESS_RNR_RETRIES || sq->rnr_retries < qp->attr.rnr_retry) {
		sq->rnr_retries += qp->attr.rnr_retry != ENDLESS_RNR_RETRIES;
		sq->grace_began = 0;
		delay = rnr_delay(qp);
	} else {
		delay = grace_for_receiver(sq, rnr_timer);
	}
	if (!delay) {
		char reason[REASON_SIZE];

		describe_rnr(qp, reason, sizeof(reason));
		qp_blame(qp, "%s", reason);
		completer_fail(qp, SYNDROME_RNR_RETRIES_EXCEEDED);
		return;
	}
	sq->retries = 0;
	qp_set_wait(qp, QP_WAITS_FOR_RECEIVE);
	engine_count(qp->engine, COUNT_RNR_WAITS, 1);
	completer_pause(qp, delay);
}

static COLD void take_refusal(struct qp *qp, const struct parcel *answer)
{
	const struct packet packet = *(const struct packet *)answer->header;
	char note[CELL_INLINE_SIZE + 1] = "";

	memcpy(note, parcel_note(answer), CELL_INLINE_SIZE);
	if (packet.verdict == VERDICT_NOT_READY) {
		retry_when_ready(qp, packet.rnr_timer);
	} else if (packet.verdict == VERDICT_BUSY) {
		completer_pause(qp, BUSY_PAUSE);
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
		completer_retry(qp, "its process has ended");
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

void completer_check_overdue(struct qp *qp, uint64_t silence)
{
	if (!qp->attr.timeout ||
	    silence < SILENCE_BEFORE_RETRYING + ack_timeout(qp) * (qp->attr.retry_cnt + 1))
		return;
	qp->sq.retries = qp->attr.retry_cnt;
	blame_silence(qp, "its process is stopped");
	completer_fail(qp, SYNDROME_RETRIES_EXCEEDED);
}
