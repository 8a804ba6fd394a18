/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Answering an arrival, and what follows from the answer for the QP and its receives. */
#include "softhca/engine/responder.h"

#include "softhca/engine/arrival.h"
#include "softhca/engine/mail.h"
#include "softhca/engine/xrc_receive.h"

static enum cqe_opcode opcode_of(const struct packet *packet)
{
	if (packet->operation != OP_SEND)
		return CQE_RECEIVED_WRITE_IMMEDIATE;
	if (packet->flags & PACKET_IMMEDIATE)
		return CQE_RECEIVED_SEND_IMMEDIATE;
	return packet->flags & PACKET_INVALIDATE ? CQE_RECEIVED_SEND_INVALIDATE : CQE_RECEIVED_SEND;
}

static void complete_receive(const struct arrival *arrival)
{
	const struct packet *packet = &arrival->packet;
	struct qp *qp = arrival->qp;
	uint32_t source = unlikely(qp->srq_number) ? qp->srq_number : packet->source_qpn & QPN_MASK;
	bool ethernet = port_is_ethernet(qp->port);
	const struct cqe cqe = {
		.qpn = htobe32(qp->number),
		/* Or the P_Key index, which is 0 in any QP that gets this far. */
		.immediate = packet->flags & (PACKET_IMMEDIATE | PACKET_INVALIDATE) ?
				     packet->immediate :
				     0,
		.source = htobe32(source | (packet->flags & PACKET_GRH ? CQE_HAS_GRH : 0)),
		.sl = htobe16(packet->sl << (ethernet ? 13 : 12)),
		.slid = ethernet ? 0 : htobe16(lid_of_device(packet->source_port)),
		.length = htobe32(qp->received),
		.wqe_index = htobe16(qp->receive.index),
		.owner_opcode = opcode_of(packet),
	};

	qp->receive.segments = NULL;
	engine_count(qp->engine, COUNT_RECEIVES, 1);
	cq_add(qp->receive_cq, &cqe, packet->flags & PACKET_SOLICITED);
}

static void fail_receive(struct qp *qp, enum syndrome syndrome)
{
	const struct cqe cqe = {
		.qpn = htobe32(qp->number),
		.source = htobe32(qp->srq_number),
		.wqe_index = htobe16(qp->receive.index),
		.syndrome = syndrome,
		.owner_opcode = CQE_ERROR,
	};

	qp->receive.segments = NULL;
	engine_count(qp->engine, COUNT_ERRORS, syndrome != SYNDROME_FLUSHED);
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
	uint32_t psn = psn_after(arrival->packet.psn, arrival->length, arrival->packet.mtu);

	qp->received += arrival->length;
	if (unlikely(qp->type == IBV_QPT_XRC_RECV))
		stand_in_advance(qp, psn);
	else if (qp->type != IBV_QPT_UD) /* link_answer() publishes it. */
		atomic_store_explicit(&qp->record->gate, (gate & ~(uint64_t)PSN_MASK) | psn,
				      memory_order_relaxed);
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
	    (!qp->reliable && !arrival->syndrome))
		return;
	qp_blame(qp, "a request from QP %#x failed: %s", arrival->packet.source_qpn, arrival->note);
	if (arrival->syndrome)
		fail_receive(qp, arrival->syndrome);
	else
		qp->raise(qp, verdict == VERDICT_ACCESS_ERROR ? IBV_EVENT_QP_ACCESS_ERR :
								IBV_EVENT_QP_REQ_ERR);
	qp_fail(qp);
}

static COLD void refuse_arrival(struct peer *peer, const struct arrival *arrival,
				enum verdict verdict)
{
	write_refusal(arrival, verdict);
	link_answer(&peer->link);
	if (arrival->packet.transport == IBV_QPT_UD || arrival->packet.transport == IBV_QPT_UC)
		engine_count(peer->engine, COUNT_DROPS, arrival->packet.flags & PACKET_FIRST);
	if (arrival->qp)
		suffer(arrival, verdict);
}

static enum verdict judge(struct peer *peer, struct arrival *arrival)
{
	enum verdict verdict;
	bool whole;

	arrival->link = &peer->link;
	arrival->qp = NULL;
	arrival->syndrome = SYNDROME_NONE;
	whole = link_arrival(&peer->link, &arrival->parcel);
	arrival->packet = *(const struct packet *)arrival->parcel.header;
	if (unlikely(!whole))
		return arrival_refuse(arrival, VERDICT_IGNORED,
				      "the cell was damaged in the fabric");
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

bool responder_receive(struct peer *peer)
{
	struct arrival arrival;
	enum verdict verdict = judge(peer, &arrival);

	if (unlikely(verdict == VERDICT_LATER))
		return false;
	if (unlikely(verdict)) {
		refuse_arrival(peer, &arrival, verdict);
		return true;
	}
	if (unlikely(!arrival.qp)) {
		link_answer(&peer->link);
		return true;
	}
	advance(&arrival);
	/* Before the CQE, or a receiver that exits on seeing it would fail a good send. */
	link_answer(&peer->link);
	if (arrival.packet.operation != OP_SEND && !(arrival.packet.flags & PACKET_IMMEDIATE))
		peer->engine->tally.one_sided++;
	else if (arrival_is_last(&arrival))
		complete_receive(&arrival);
	return true;
}
