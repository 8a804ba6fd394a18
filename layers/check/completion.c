/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Explains an error completion, from what the checker has seen and what the device knows. */
#include <stdio.h>

#include "layers/check/check.h"

struct failure {
	struct qp *qp;
	enum ibv_wc_status status;
	const struct request *request; /* may be NULL */
	const char *reason;	       /* the device's; likewise */
};

/* What a status means where nothing more is known. */
static const char *const meanings[] = {
	[IBV_WC_LOC_LEN_ERR] =
		"it is longer than the port, or for a datagram the MTU, allows; shorten it",
	[IBV_WC_LOC_QP_OP_ERR] =
		"the QP cannot carry it out; check its opcode and flags against the QP's type",
	[IBV_WC_LOC_PROT_ERR] =
		"its memory cannot be reached with its lkey; keep the region registered and mapped",
	[IBV_WC_MW_BIND_ERR] =
		"the window cannot be bound; check the range, the PDs and IBV_ACCESS_MW_BIND",
	[IBV_WC_BAD_RESP_ERR] =
		"the peer's answer did not fit the request; check that the QPs are each other's peers",
	[IBV_WC_LOC_ACCESS_ERR] =
		"the peer's write with immediate named memory that it may not; check its rkey and address",
	[IBV_WC_REM_INV_REQ_ERR] =
		"the peer found it invalid; check the length of the peer's receive, its qp_access_flags and max_dest_rd_atomic, and an atomic's alignment",
	[IBV_WC_REM_ACCESS_ERR] =
		"the peer refused access; check that the region is registered on the peer QP's PD, has the remote access flag and covers the range",
	[IBV_WC_REM_OP_ERR] =
		"the peer could not carry it out; check the lkey and range of the peer's receive",
	[IBV_WC_FATAL_ERR] = "the device has failed; open it again",
};

static const char *meaning_of(enum ibv_wc_status status)
{
	if (status < ARRAY_SIZE(meanings) && meanings[status])
		return meanings[status];
	return "the device says no more; see the kernel's log";
}

static bool say_device_reason(struct text *text, const struct failure *failure)
{
	if (!failure->reason)
		return false;
	/* Or the reader would look for that lkey among the sender's. */
	if (failure->status == IBV_WC_REM_OP_ERR && strstr(failure->reason, "lkey"))
		say(text, "the peer's receive is at fault, and ");
	return say_with_remedy(text, failure->reason);
}

/* A flush counts, since rxe reports some faults so; but not a deregistration that came later. */
static bool say_own_memory(struct text *text, const struct failure *failure)
{
	const struct request *request = failure->request;
	const struct qp *qp = failure->qp;
	const struct context *context = qp->object.context;
	bool is_receive = request->opcode == OPCODE_RECEIVE;

	switch (failure->status) {
	case IBV_WC_WR_FLUSH_ERR:
		if (is_receive || request->epoch != context->epoch)
			return false;
		__attribute__((fallthrough));
	case IBV_WC_LOC_PROT_ERR:
	case IBV_WC_LOC_QP_OP_ERR:
	case IBV_WC_LOC_LEN_ERR:
	case IBV_WC_LOC_ACCESS_ERR:
		return say_local_fault(text, context, is_receive && qp->srq ? qp->srq->pd : qp->pd,
				       request, failure->status != IBV_WC_LOC_LEN_ERR);
	default:
		return false;
	}
}

static bool say_peer_memory(struct text *text, const struct failure *failure)
{
	const struct qp *peer;

	if (failure->status != IBV_WC_REM_ACCESS_ERR && failure->status != IBV_WC_REM_INV_REQ_ERR)
		return false;
	peer = local_peer(failure->qp);
	return peer && say_remote_fault(text, peer, failure->request);
}

static bool is_length_error(const struct failure *failure)
{
	if (failure->request->opcode == OPCODE_RECEIVE)
		return failure->status == IBV_WC_LOC_LEN_ERR ||
		       failure->status == IBV_WC_LOC_QP_OP_ERR;
	return failure->status == IBV_WC_REM_INV_REQ_ERR || failure->status == IBV_WC_REM_OP_ERR;
}

static bool say_cause(struct text *text, const struct failure *failure)
{
	const struct request *request = failure->request;
	struct qp *qp = failure->qp;

	if (is_injected(failure->reason))
		return say(text, "%s", failure->reason);
	if (request && (say_wrong_opcode(text, qp, request) || say_own_memory(text, failure) ||
			say_peer_memory(text, failure)))
		return true;
	if (failure->status == IBV_WC_RNR_RETRY_EXC_ERR) {
		say(text, "its %u RNR retries ran out, as ", qp->attr.rnr_retry);
		return say_device_reason(text, failure) || say_no_receive(text, qp);
	}
	/* The device cannot tell a wrong number from a peer that has gone. */
	if (failure->status == IBV_WC_RETRY_EXC_ERR &&
	    (!failure->reason || strstr(failure->reason, "no living process")))
		return say_unreachable(text, qp, failure->reason);
	if (say_device_reason(text, failure))
		return true;
	if (failure->status == IBV_WC_WR_FLUSH_ERR)
		return false;
	if (request && is_length_error(failure) && say_short_receive(text, qp, request))
		return true;
	if (request && failure->status == IBV_WC_REM_ACCESS_ERR)
		say(text, "at 0x%" PRIx64 " with rkey 0x%x, ", request->remote_addr, request->rkey);
	return say(text, "%s", meaning_of(failure->status));
}

/* A region that has gone since the post may have gone after the request was done. */
static bool is_surely_faulty(struct failure failure, const struct request *request)
{
	struct text unused = { 0 };

	failure.request = request;
	return request->epoch == failure.qp->object.context->epoch &&
	       (say_wrong_opcode(&unused, failure.qp, request) ||
		say_own_memory(&unused, &failure) || say_peer_memory(&unused, &failure));
}

/* Of the statuses that a send and a receive can both have, the one that is tried as a send's. */
static bool may_be_of_a_receive(const struct failure *failure, union request_copy *copy)
{
	struct qp *qp = failure->qp;

	return failure->status == IBV_WC_LOC_PROT_ERR && qp->recv_cq == qp->send_cq &&
	       receive_queue(qp)->lock && queue_copy(receive_queue(qp), 0, copy) &&
	       copy->request.wr_id == failure->request->wr_id;
}

/*
 * A poll finds the oldest send with the wr_id, but many programs give all requests the same one,
 * and an unsignalled send that succeeds leaves no trace. Gives NULL if several could be the one.
 */
static const struct request *find_culprit(const struct failure *failure, union request_copy *copy)
{
	const struct request *oldest = failure->request;
	bool has_rivals = false, is_last = oldest->flags & IBV_SEND_SIGNALED;

	if (oldest->opcode == OPCODE_RECEIVE || is_surely_faulty(*failure, oldest))
		return oldest;
	for (uint32_t skip = 0; !is_last && queue_copy(&failure->qp->sends, skip, copy); skip++) {
		is_last = copy->request.flags & IBV_SEND_SIGNALED;
		if (copy->request.wr_id != oldest->wr_id)
			continue;
		if (is_surely_faulty(*failure, &copy->request))
			return &copy->request;
		has_rivals = true;
	}
	return has_rivals || may_be_of_a_receive(failure, copy) ? NULL : oldest;
}

/* One poll leaves one reason, which begins by naming its QP. */
static const char *reason_for(const char *reason, uint32_t qp_num)
{
	char start[32];
	int length = snprintf(start, sizeof(start), "QP %#x", qp_num);
	const char *rest;

	if (!reason || is_injected(reason))
		return reason;
	if (strncmp(reason, start, length) != 0 || !strchr(": ", reason[length]))
		return NULL;
	rest = strstr(reason, ": ");
	return rest ? rest + 2 : NULL;
}

static void explain(const struct ibv_wc *wc, struct failure *failure)
{
	struct text text = { 0 };

	if (failure->request)
		say_request(&text, failure->request);
	else
		say(&text, "a request (wr_id 0x%" PRIx64 ")", wc->wr_id);
	say(&text, " on QP 0x%x completed with %s (status %d): ", wc->qp_num,
	    status_name(wc->status), wc->status);
	if (failure->qp) {
		failure->qp->called_unseen = true;
		if (!say_cause(&text, failure))
			return;
		failure->qp->quiet = true;
	} else if (!say_device_reason(&text, failure)) {
		say(&text, "%s", meaning_of(wc->status));
	}
	report_text(&text);
}

/* An XRC receive QP completes on the CQs of SRQs, which it is not tied to. */
static void note_seen_through_srq(const struct cq *cq, uint32_t qp_num)
{
	for_each_object(struct qp, qp, KIND_QP)
		if (qp->number == qp_num && qp->object.context == cq->object.context)
			qp->called_unseen = true;
}

/* A flush gets a line only if it is the first sign of a fault, and the fault is known. */
void explain_completion(struct cq *cq, const struct ibv_wc *wc, const struct request *request,
			unsigned int reasons)
{
	struct failure failure = { .status = wc->status, .request = request };
	struct verbena_qp_trouble trouble;
	union request_copy culprit;

	lock();
	failure.qp = layer_map_get(&cq->qps, (uintptr_t)wc->qp_num + 1);
	failure.reason = reason_for(fresh_reason(reasons), wc->qp_num);
	if (failure.qp && failure.qp->object.dying)
		failure.qp = NULL;
	if (wc->status != IBV_WC_WR_FLUSH_ERR || (failure.qp && !failure.qp->quiet)) {
		/* The poll may have had errors for several QPs. */
		if (!failure.reason && failure.qp && !ask_device(failure.qp, &trouble) &&
		    trouble.failure[0])
			failure.reason = trouble.failure;
		if (!failure.qp)
			note_seen_through_srq(cq, wc->qp_num);
		else if (request)
			failure.request = find_culprit(&failure, &culprit);
		explain(wc, &failure);
	}
	unlock();
}
