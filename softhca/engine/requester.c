/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Turning a send queue's WQEs into cells and direct copies.
 *
 * Each step decodes the WQE at sq.next and moves one piece of it. No state is kept but that
 * position, so the requester can stop before any piece, and a retry is just a move back.
 */
#include "softhca/engine/requester.h"

#include <infiniband/verbena.h>

#include "softhca/engine/bind.h"
#include "softhca/engine/completer.h"
#include "softhca/engine/direct.h"
#include "softhca/engine/emit.h"
#include "softhca/engine/group.h"
#include "softhca/engine/retry.h"
#include "softhca/fabric/table.h"

/* What one QP may move before the others, and its caller, get their turn. */
#define SHARE DIRECT_MAX_COPY
#define STEP_COST 1024
/* From this size on, waking the peer early is worth more than doing so once. */
#define PIPELINE_SIZE 8192

#define WORTH_DRAINING (64 * 1024)

#define SHORTAGE_PAUSE (100 * MILLISECOND)

#ifdef __x86_64__
#define COPIES_LAND_IN_ORDER true
#else
#define COPIES_LAND_IN_ORDER false
#endif

struct run {
	struct qp *qp;
	struct peer *unannounced;
	int64_t share;
};

/* For a piece that needs no answer. */
static enum requester_state finish_piece(struct qp *qp, const struct request *request,
					 uint32_t length)
{
	const struct flight flight = flight_of(qp, request, 0);

	position_advance(&qp->sq.next, qp, length, request->length);
	completer_advance(qp, &flight, length);
	return REQUESTER_GOING;
}

static enum requester_state hold(struct qp *qp)
{
	qp->sq.held = true;
	return REQUESTER_IDLE;
}

/* Completions keep their order, so the requests before it finish first. */
static COLD enum requester_state fail_in_turn(struct qp *qp, enum syndrome syndrome)
{
	if (qp->reliable && qp->sq.in_flight)
		return hold(qp);
	completer_fail(qp, syndrome);
	return REQUESTER_IDLE;
}

/* The packets go out and nobody takes them. Only a reliable QP ever finds out. */
static COLD enum requester_state lose(struct qp *qp, const struct request *request,
				      const char *cause)
{
	if (!qp->reliable) {
		engine_count(qp->engine, COUNT_DROPS, 1);
		qp_note_lost(qp, cause);
		return finish_piece(qp, request, request->length - qp->sq.next.offset);
	}
	if (qp->sq.in_flight)
		return hold(qp);
	retry_after_timeout(qp, cause);
	return REQUESTER_IDLE;
}

static COLD enum requester_state lose_at_source(struct qp *qp, const struct request *request)
{
	if (qp_port_is_down(qp))
		return lose(qp, request, "an injected fault has taken its own port down");
	return lose(qp, request, "its own pkey_index names an empty entry");
}

static COLD enum requester_state lack_peer(struct qp *qp, const struct request *request, int err)
{
	if (err == -ENOENT)
		return lose(qp, request, "no living process has that QP");
	/* A shortage may pass, so RC retries. The others would lose the message without a word. */
	if (qp->reliable && qp->attr.timeout)
		return lose(qp, request, verbena_why());
	if (qp->reliable && qp->sq.in_flight)
		return hold(qp);
	if (qp->reliable) {
		retry_after_pause(qp, SHORTAGE_PAUSE);
		return REQUESTER_IDLE;
	}
	qp_blame(qp, "%s", verbena_why());
	return fail_in_turn(qp, SYNDROME_LOCAL_QP_OPERATION);
}

static bool is_dropped(const struct qp *qp, enum emission emission)
{
	return emission == EMIT_NO_ROOM && !qp->reliable &&
	       qp->sq.peer->silence >= SILENCE_BEFORE_DROPPING;
}

static COLD enum requester_state fail_to_emit(struct qp *qp, const struct request *request,
					      enum emission emission)
{
	if (emission == EMIT_FAULT)
		return fail_in_turn(qp, SYNDROME_LOCAL_PROTECTION);
	if (emission == EMIT_LATER) {
		list_append(&qp->engine->detoured, &qp->sq.waiting);
		return REQUESTER_IDLE;
	}
	if (is_dropped(qp, emission))
		return lose(qp, request, "its process is stopped");
	list_append(&qp->sq.peer->blocked, &qp->sq.waiting);
	return REQUESTER_NEEDS_ROOM;
}

static void announce(struct run *run)
{
	if (!run->unannounced)
		return;
	peer_announce(run->unannounced);
	peer_expect_reply(run->unannounced);
	run->unannounced = NULL;
}

/* The traffic counters see a piece as it leaves, each time that it does. */
static void count_piece(struct run *run, const struct request *request, const struct path *to,
			uint32_t length)
{
	const struct qp *qp = run->qp;
	unsigned int there = device_of_port(to->port);
	bool inward = request->operation == OP_READ;

	engine_count_traffic(qp->engine, inward ? there : qp->device, inward ? qp->device : there,
			     length, packets_in(length, qp->mtu));
	run->share -= length;
}

static enum emission send_cell(struct run *run, struct request *request, const struct path *to,
			       uint32_t length)
{
	struct peer *peer = run->qp->sq.peer;
	enum emission emission = emit(run->qp, request, to, length);

	if (unlikely(emission))
		return emission;
	if (run->unannounced != peer)
		announce(run);
	run->unannounced = peer;
	if (length >= PIPELINE_SIZE)
		announce(run);
	count_piece(run, request, to, length);
	return EMITTED;
}

static uint32_t piece_length(const struct qp *qp, const struct request *request, uint32_t most)
{
	uint32_t remaining = request->length - qp->sq.next.offset;

	/* A write's last word must land last. Between pieces there is a barrier. */
	if (!COPIES_LAND_IN_ORDER && request->operation == OP_WRITE && remaining > sizeof(uint64_t))
		remaining -= sizeof(uint64_t);
	return min(remaining, most);
}

/* A direct copy cannot take a receive or an atomic's turn. */
static bool may_copy_directly(const struct qp *qp, const struct request *request)
{
	return request->remote && !request->atomic && !(request->packet_flags & PACKET_IMMEDIATE) &&
	       request->length && qp->sq.peer->direct != DIRECT_REFUSED && !request->data.foreign &&
	       qp->type != IBV_QPT_XRC_SEND;
}

static enum requester_state move_piece(struct run *run, struct request *request,
				       const struct path *to)
{
	struct qp *qp = run->qp;
	enum emission emission;
	uint32_t length;

	if (may_copy_directly(qp, request)) {
		length = piece_length(qp, request, DIRECT_MAX_COPY);
		/* It must not overtake a cell, but a large one is worth waiting for them. */
		if (qp->sq.in_flight) {
			if (length >= WORTH_DRAINING && hunch_try(&qp->sq.goes_direct))
				return hold(qp);
		} else if (direct_copy(qp, request, length)) {
			hunch_was_right(&qp->sq.goes_direct);
			count_piece(run, request, to, length);
			return finish_piece(qp, request, length);
		} else {
			hunch_was_wrong(&qp->sq.goes_direct);
		}
	}
	length = piece_length(qp, request, link_piece_size(&qp->sq.peer->link, request->length));
	emission = send_cell(run, request, to, length);
	if (unlikely(emission))
		return fail_to_emit(qp, request, emission);
	if (!qp->reliable)
		return finish_piece(qp, request, length);
	position_advance(&qp->sq.next, qp, length, request->length);
	/* Its result may have to wait for the memory's owner, and answers are taken in order. */
	if (unlikely(request->data.foreign) && brings_data_back(request->operation))
		return hold(qp);
	return REQUESTER_GOING;
}

/* One cell for each member. Where the search stands is part of the queue's position. */
static NOINLINE enum requester_state multicast(struct run *run, struct request *request,
					       struct path *to)
{
	const struct datagram_segment *datagram = request->datagram;
	struct qp *qp = run->qp;

	if (!(request->packet_flags & PACKET_GRH))
		return lose(qp, request, "a multicast needs a GRH");
	for (uint32_t *entry = &qp->sq.group_entry;
	     (to->qpn = group_next_member(qp, datagram->dgid, be16toh(datagram->dlid), entry,
					  &to->port));
	     ++*entry) {
		int err = to->qpn == qp->number && qp->blocks_own_multicast ?
				  -ENOENT :
				  peer_of_qp(qp->engine, to->qpn, &qp->sq.peer);
		enum emission emission =
			err ? EMITTED : send_cell(run, request, to, request->length);

		if (err && err != -ENOENT)
			return lack_peer(qp, request, err);
		if (is_dropped(qp, emission))
			engine_count(qp->engine, COUNT_DROPS, 1);
		else if (emission)
			return fail_to_emit(qp, request, emission);
	}
	qp->sq.group_entry = 0;
	return finish_piece(qp, request, request->length);
}

static void follow_datagram(const struct qp *qp, const struct request *request, struct path *to)
{
	const struct datagram_segment *datagram = request->datagram;
	const struct ports *ports = &qp->engine->fabric->ports;

	to->qpn = be32toh(datagram->qpn) & QPN_MASK;
	to->sl = be32toh(datagram->sl_class_flow) >> (ports->ethernet ? 29 : 28);
	path_follow(to, ports, be16toh(datagram->dlid),
		    request->packet_flags & PACKET_GRH ? datagram->dgid : NULL);
}

/* With no process for the SRQ, our own responder gives the refusal. */
static int peer_of_srq(struct engine *engine, uint32_t srq, struct peer **peer)
{
	int slot = table_owner(engine->fabric, TABLE_SRQ, srq);
	int err = likely(slot >= 0) ? peer_of_slot(engine, slot, peer) : -ENOENT;

	return likely(err != -ENOENT) ? err : peer_of_slot(engine, engine->fabric->slot, peer);
}

static enum requester_state transmit(struct run *run, struct request *request)
{
	struct qp *qp = run->qp;
	struct peer *peer = qp->sq.peer;
	struct path to = qp->path;
	int err = 0;

	if (request->datagram)
		follow_datagram(qp, request, &to);
	if (unlikely(qp->is_cut_off))
		return lose_at_source(qp, request);
	if (request->datagram && unlikely(to.qpn == QPN_MULTICAST))
		return multicast(run, request, &to);
	if (unlikely(to.fault))
		return lose(qp, request, to.fault);
	/* RC keeps its peer until a retry. The others would never learn that the QP has moved. */
	if (unlikely(qp->type == IBV_QPT_XRC_SEND))
		err = peer_of_srq(qp->engine, request->srq, &peer);
	else if (!qp->reliable || unlikely(!peer))
		err = peer_of_qp(qp->engine, to.qpn, &peer);
	if (unlikely(err))
		return lack_peer(qp, request, err);
	/* Only one link keeps its cells in order. */
	if (unlikely(peer != qp->sq.peer) && qp->reliable && qp->sq.in_flight)
		return hold(qp);
	qp->sq.peer = peer;
	return move_piece(run, request, &to);
}

/* Binds and invalidations put nothing on the wire, and come after all that is before them. */
static COLD enum requester_state act_locally(struct qp *qp, const struct request *request)
{
	const struct flight flight = flight_of(qp, request, 0);
	enum syndrome syndrome;

	if (qp->reliable && qp->sq.in_flight)
		return hold(qp);
	syndrome = request->operation == OP_BIND ? bind_window(qp, request->local) :
						   invalidate_locally(qp, request->local);
	if (syndrome)
		return fail_in_turn(qp, syndrome);
	qp->sq.next.index++;
	qp->sq.done.index++;
	completer_succeed(qp, &flight);
	return REQUESTER_GOING;
}

static bool may_send(const struct qp *qp)
{
	/* A draining queue finishes what it has begun. */
	if (unlikely(qp->state != IBV_QPS_RTS) &&
	    !(qp->sq.draining && qp->sq.next.index != qp->sq.drain_end))
		return false;
	return !qp->sq.paused && !qp->sq.held;
}

static enum requester_state step(struct run *run)
{
	struct qp *qp = run->qp;
	const struct control_segment *wqe;
	struct request request;
	enum syndrome syndrome;

	if (!may_send(qp) || !(wqe = send_queue_peek(&qp->sq, qp->sq.next.index)))
		return REQUESTER_IDLE;
	if (unlikely(run->share <= 0)) {
		qp_schedule(qp);
		return REQUESTER_YIELDED;
	}
	run->share -= STEP_COST;
	syndrome = request_decode(qp, wqe, &request);
	if (unlikely(syndrome))
		return fail_in_turn(qp, syndrome);
	if (unlikely(request.local))
		return act_locally(qp, &request);
	if (unlikely(request.fenced) && qp->sq.reads_in_flight && !qp->sq.next.offset)
		return hold(qp);
	return transmit(run, &request);
}

FLATTEN NOINLINE enum requester_state requester_run(struct qp *qp)
{
	struct run run = { .qp = qp, .share = SHARE };
	enum requester_state state;

	if (unlikely(list_linked(&qp->sq.waiting)))
		list_remove(&qp->sq.waiting);
	if (unlikely(qp->sq.landing.brings_data))
		completer_land(qp);
	if (unlikely(qp->state != IBV_QPS_RTS))
		qp_flush(qp);
	do
		state = step(&run);
	while (state == REQUESTER_GOING);
	announce(&run);
	return state;
}
