/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A reliable request that has to wait: for an answer, for a receive, or for a shortage to end. */
#include "softhca/engine/retry.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "softhca/engine/completer.h"
#include "softhca/engine/requester.h"

#define ENDLESS_RNR_RETRIES 7
#define RNR_GRACE (250 * MILLISECOND)
#define RNR_GRACE_LEAST_PAUSE (20 * MICROSECOND)
#define TIMEOUT_UNIT 4096 /* nanoseconds */

/* In units of 10 microseconds, by min_rnr_timer. */
static const uint32_t rnr_delays[32] = {
	65536, 1,    2,	   3,	 4,    6,     8,     12,    16,	   24,	  32,
	48,    64,   96,   128,	 192,  256,   384,   512,   768,   1024,  1536,
	2048,  3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768, 49152,
};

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

void retry_after_timeout(struct qp *qp, const char *cause)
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

void retry_after_pause(struct qp *qp, uint64_t delay)
{
	completer_rewind(qp);
	qp->sq.paused = true;
	timer_start(qp->engine, &qp->timer, delay);
}

void retry_now(struct qp *qp)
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

void retry_when_ready(struct qp *qp, uint32_t rnr_timer)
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
	retry_after_pause(qp, delay);
}

void retry_check_overdue(struct qp *qp, uint64_t silence)
{
	if (!qp->attr.timeout ||
	    silence < SILENCE_BEFORE_RETRYING + ack_timeout(qp) * (qp->attr.retry_cnt + 1))
		return;
	qp->sq.retries = qp->attr.retry_cnt;
	blame_silence(qp, "its process is stopped");
	completer_fail(qp, SYNDROME_RETRIES_EXCEEDED);
}
