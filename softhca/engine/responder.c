/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Answering an arrival, and what follows from the answer for the QP and its receives. */
#include "softhca/engine/responder.h"

#include "softhca/engine/arrival.h"
#include "softhca/engine/mail.h"

static void complete_receive(const struct arrival *arrival)
{
	const struct packet *packet = &arrival->packet;
	bool has_immediate = packet->flags & PACKET_IMMEDIATE;
	struct qp *qp = arrival->qp;
	const struct cqe cqe = {
		.qpn = htobe32(qp->number),
		.immediate = has_immediate ? packet->immediate : htobe32(qp->attr.pkey_index),
		.source = htobe32((packet->source_qpn & QPN_MASK) |
				  (packet->flags & PACKET_GRH ? CQE_HAS_GRH : 0)),
		.sl = htobe16(packet->sl << 12),
		.slid = htobe16(lid_of_device(packet->source_device)),
		.length = htobe32(qp->received),
		.wqe_index = htobe16(qp->receive.index),
		.owner_opcode = packet->operation != OP_SEND ? CQE_RECEIVED_WRITE_IMMEDIATE :
				has_immediate		     ? CQE_RECEIVED_SEND_IMMEDIATE :
							       CQE_RECEIVED_SEND,
	};

	qp->receive.segments = NULL;
	cq_add(qp->receive_cq, &cqe, packet->flags & PACKET_SOLICITED);
}

static void fail_receive(struct qp *qp, enum syndrome syndrome)
{
	const struct cqe cqe = {
		.qpn = htobe32(qp->number),
		.wqe_index = htobe16(qp->receive.index),
		.syndrome = syndrome,
		.owner_opcode = CQE_ERROR,
	};

	qp->receive.segments = NULL;
	cq_add(qp->receive_cq, &cqe, true);
}

bool responder_flush(struct qp *qp)
{
	bool any = false;

	while (qp->receive.segments ||
	       (!qp->rq->shared && receive_queue_take(qp->rq, &qp->receive))) {
		fail_receive(qp, SYNDROME_FLUSHED);
		any = true;
	}
	return any;
}

/* No direct copy runs beside a cell of its QP, so the gate is ours alone for now. */
static void advance(const struct arrival *arrival)
{
	struct qp *qp = arrival->qp;
	uint64_t gate = atomic_load_explicit(&qp->record->gate, memory_order_relaxed);

	qp->received += arrival->length;
	if (qp->type == IBV_QPT_UD)
		return;
	gate = (gate & ~(uint64_t)PSN_MASK) |
	       psn_after(arrival->packet.psn, arrival->length, arrival->packet.mtu);
	/* link_answer() publishes it. */
	atomic_store_explicit(&qp->record->gate, gate, memory_order_relaxed);
}

static void write_refusal(const struct arrival *arrival, enum verdict verdict)
{
	struct packet *answer = arrival->parcel.header;

	answer->verdict = verdict;
	if (verdict == VERDICT_NOT_READY)
		answer->rnr_timer = arrival->qp->attr.min_rnr_timer;
	else
		memcpy(parcel_note(&arrival->parcel), arrival->note, strlen(arrival->note) + 1);
}

static void suffer(const struct arrival *arrival, enum verdict verdict)
{
	struct qp *qp = arrival->qp;

	qp->refusing = true;
	/* The unreliable transports drop a bad request, and fail only for a bad receive. */
	if (verdict == VERDICT_NOT_READY || verdict == VERDICT_BAD_RESPONSE ||
	    (qp->type != IBV_QPT_RC && !arrival->syndrome))
		return;
	qp_blame(qp, "a request from QP %#x failed: %s", arrival->packet.source_qpn, arrival->note);
	if (arrival->syndrome)
		fail_receive(qp, arrival->syndrome);
	else
		qp->raise(qp, verdict == VERDICT_ACCESS_ERROR ? IBV_EVENT_QP_ACCESS_ERR :
								IBV_EVENT_QP_REQ_ERR);
	qp_fail(qp);
}

static COLD void refuse_arrival(struct link *link, const struct arrival *arrival,
				enum verdict verdict)
{
	write_refusal(arrival, verdict);
	link_answer(link);
	if (arrival->qp)
		suffer(arrival, verdict);
}

static enum verdict judge(struct peer *peer, struct arrival *arrival)
{
	enum verdict verdict;

	arrival->link = &peer->link;
	arrival->qp = NULL;
	arrival->syndrome = SYNDROME_NONE;
	if (unlikely(!link_arrival(&peer->link, &arrival->parcel)))
		return arrival_refuse(arrival, VERDICT_IGNORED,
				      "the cell was damaged in the fabric");
	arrival->packet = *(const struct packet *)arrival->parcel.header;
	/* Keeps the compiler from reading the shared header again after it has been checked. */
	atomic_signal_fence(memory_order_seq_cst);
	if (unlikely(arrival->packet.operation == OP_MAIL)) {
		mail_deliver(peer, &arrival->parcel);
		return VERDICT_DONE;
	}
	verdict = arrival_admit(peer->engine, arrival);
	if (unlikely(verdict))
		return verdict;
	if (unlikely(!arrival->qp->established) && arrival->qp->type != IBV_QPT_UD)
		qp_establish(arrival->qp);
	return arrival_execute(arrival);
}

void responder_receive(struct peer *peer)
{
	struct arrival arrival;
	enum verdict verdict = judge(peer, &arrival);

	if (unlikely(verdict)) {
		refuse_arrival(&peer->link, &arrival, verdict);
		return;
	}
	if (unlikely(!arrival.qp)) {
		link_answer(&peer->link);
		return;
	}
	advance(&arrival);
	/* Before the CQE, or a receiver that exits on seeing it would fail a good send. */
	link_answer(&peer->link);
	if (arrival.packet.operation != OP_SEND && !(arrival.packet.flags & PACKET_IMMEDIATE))
		peer->engine->tally.one_sided++;
	else if (arrival_is_last(&arrival))
		complete_receive(&arrival);
}
