/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Answering an arrival, and what follows from the answer for the QP and its receives. */
#include "softhca/engine/responder.h"

#include "softhca/engine/arrival.h"
#include "softhca/engine/detour.h"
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

/* Lets go of the receive in hand. NULL on an overrun. */
static struct cqe *begin_completion(struct qp *qp)
{
	struct cqe *cqe = cq_begin(qp->receive_cq);

	qp->receive.segments = NULL;
	if (likely(cqe)) {
		cqe->qpn = htobe32(qp->number);
		cqe->wqe_index = htobe16(qp->receive.index);
	}
	return cqe;
}

void responder_complete(struct qp *qp, const struct packet *packet)
{
	uint32_t source = unlikely(qp->srq_number) ? qp->srq_number : packet->source_qpn & QPN_MASK;
	bool ethernet = port_is_ethernet(qp->port);
	struct cqe *cqe = begin_completion(qp);

	if (unlikely(!cqe))
		return;
	/* Or else the P_Key index, which is 0 in any QP that gets this far. */
	if (packet->flags & (PACKET_IMMEDIATE | PACKET_INVALIDATE))
		cqe->immediate = packet->immediate;
	cqe->source = htobe32(source | (packet->flags & PACKET_GRH ? CQE_HAS_GRH : 0));
	cqe->sl = htobe16(packet_sl(packet) << (ethernet ? 13 : 12));
	cqe->slid = ethernet ? 0 : htobe16(lid_of_device(packet_source_port(packet)));
	cqe->length = htobe32(qp->received);
	engine_count(qp->engine, COUNT_RECEIVES, 1);
	cq_commit(qp->receive_cq, cqe, opcode_of(packet), packet->flags & PACKET_SOLICITED);
}

static COLD void fail_receive(struct qp *qp, enum syndrome syndrome)
{
	struct cqe *cqe = begin_completion(qp);

	if (!cqe)
		return;
	cqe->source = htobe32(qp->srq_number);
	cqe->syndrome = syndrome;
	engine_count(qp->engine, COUNT_ERRORS, syndrome != SYNDROME_FLUSHED);
	cq_commit(qp->receive_cq, cqe, CQE_ERROR, true);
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

static void advance(const struct arrival *arrival)
{
	const struct packet *packet = &arrival->packet;
	struct qp *qp = arrival->qp;

	qp->received += arrival->length;
	if (unlikely(qp_is_stand_in(qp)))
		stand_in_advance(qp, psn_after(packet->psn, arrival->length, packet_mtu(packet)));
	else if (qp->type != IBV_QPT_UD)
		qp_expect_psn(qp, psn_after(packet->psn, arrival->length, packet_mtu(packet)));
}

static void write_refusal(const struct arrival *arrival, enum verdict verdict)
{
	struct packet *answer = arrival->parcel.header;

	answer->verdict = verdict;
	if (verdict == VERDICT_NOT_READY)
		answer->rnr_timer = arrival->qp->attr.min_rnr_timer |
				    (arrival->qp->rq && arrival->qp->rq->in_use ? RNR_RAN_DRY : 0);
	else
		memcpy(parcel_note(&arrival->parcel), arrival->note, strlen(arrival->note) + 1);
}

static void suffer(const struct arrival *arrival, enum verdict verdict)
{
	struct qp *qp = arrival->qp;

	qp->refusing = true;
	/* The unreliable transports drop a bad request, and fail only for a bad receive. */
	if (verdict == VERDICT_NOT_READY || verdict == VERDICT_BUSY ||
	    verdict == VERDICT_BAD_RESPONSE || (!qp->reliable && !arrival->syndrome))
		return;
	qp_blame(qp, "a request from QP %#x failed: %s", arrival->packet.source_qpn, arrival->note);
	if (arrival->syndrome)
		fail_receive(qp, arrival->syndrome);
	else
		qp->raise(qp, verdict == VERDICT_ACCESS_ERROR ? IBV_EVENT_QP_ACCESS_ERR :
								IBV_EVENT_QP_REQ_ERR);
	qp_fail(qp);
}

/* A member of a group need not want its messages, and a failed QP has a better story. */
static void count_drop(struct engine *engine, const struct arrival *arrival, enum verdict verdict)
{
	struct qp *qp = qp_find(engine, arrival->packet.dest_qpn);

	engine_count(engine, COUNT_DROPS, 1);
	if (qp && !qp->groups && !arrival->syndrome && qp->state != IBV_QPS_ERR)
		qp_note_dropped(qp, arrival->packet.source_qpn,
				verdict == VERDICT_NOT_READY ? "it had no receive posted" :
							       arrival->note);
}

static COLD void refuse_arrival(struct peer *peer, const struct arrival *arrival,
				enum verdict verdict)
{
	write_refusal(arrival, verdict);
	link_refuse(&peer->link);
	if ((arrival->packet.transport == IBV_QPT_UD || arrival->packet.transport == IBV_QPT_UC) &&
	    arrival->packet.flags & PACKET_FIRST)
		count_drop(peer->engine, arrival, verdict);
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
	arrival->packet = packet_read(arrival->parcel.header);
	if (unlikely(!whole))
		return arrival_refuse(arrival, VERDICT_IGNORED,
				      "the cell was damaged in the fabric");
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

FLATTEN NOINLINE bool responder_receive(struct peer *peer)
{
	struct arrival arrival;
	enum verdict verdict = judge(peer, &arrival);

	if (unlikely(verdict == VERDICT_LATER)) {
		if (!detour_give_up(arrival.qp, &peer->link))
			return false;
		verdict = arrival_refuse(&arrival, VERDICT_BUSY, "the memory's process is silent");
	}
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
		responder_complete(arrival.qp, &arrival.packet);
	return true;
}
