/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Turning a send queue's WQEs into cells and direct copies.
 *
 * Each step decodes the WQE at sq.next and moves one piece of it. No state is kept but that
 * position, so the requester can stop before any piece, and a retry is just a move back.
 */
#include "softhca/engine/requester.h"

#include <infiniband/verbena.h>

#include "softhca/engine/completer.h"
#include "softhca/engine/direct.h"
#include "softhca/engine/peer.h"
#include "softhca/engine/request.h"

/* What one QP may move before the others, and its caller, get their turn. */
#define SHARE DIRECT_MAX_COPY
#define STEP_COST 1024
/* From this size on, waking the peer early is worth more than doing so once. */
#define PIPELINE_SIZE 8192

#define SHORTAGE_PAUSE (100 * MILLISECOND)

#define GRH_VERSION (6U << 28)
#define GRH_NEXT_IS_BTH 0x1b
#define UD_OVERHEAD 24 /* BTH, DETH and ICRC */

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

struct destination {
	uint32_t qpn;
	uint16_t lid;
	uint8_t sl;
	const uint8_t *gid; /* NULL without a GRH */
};

static struct destination destination_of(const struct qp *qp, const struct request *request)
{
	const struct datagram_segment *datagram = request->datagram;
	const struct ibv_ah_attr *path = &qp->attr.ah_attr;

	if (!datagram)
		return (struct destination){ qp->attr.dest_qp_num, path->dlid, path->sl,
					     path->is_global ? path->grh.dgid.raw : NULL };
	return (struct destination){
		be32toh(datagram->qpn) & QPN_MASK,
		be16toh(datagram->dlid),
		be32toh(datagram->sl_class_flow) >> 28,
		datagram->grh_path_bits & DATAGRAM_HAS_GRH ? datagram->dgid : NULL,
	};
}

/* NULL if packets get there. */
static const char *path_fault(const struct qp *qp, const struct destination *to)
{
	union ibv_gid gid;

	if (unlikely(device_of_lid(to->lid) >= MAX_DEVICES))
		return "no port has that LID";
	if (unlikely(qp->attr.pkey_index))
		return "its own pkey_index names an empty entry";
	if (!to->gid)
		return NULL;
	gid = port_gid(device_of_lid(to->lid));
	return memcmp(to->gid, &gid, sizeof(gid)) ? "that port does not have the destination GID" :
						    NULL;
}

static struct flight flight_of(const struct qp *qp, const struct request *request, uint32_t length)
{
	return (struct flight){
		.qpn = qp->number,
		.epoch = qp->sq.epoch,
		.total = request->length,
		.length = length,
		.wqe_opcode = request->wqe_opcode,
		.wants_cqe = request->wants_cqe,
		.brings_data = brings_data_back(request->operation),
	};
}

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
static enum requester_state fail_in_turn(struct qp *qp, enum syndrome syndrome)
{
	if (qp->type == IBV_QPT_RC && qp->sq.in_flight)
		return hold(qp);
	completer_fail(qp, syndrome);
	return REQUESTER_IDLE;
}

/* The packets go out and nobody takes them. Only RC ever finds out. */
static COLD enum requester_state lose(struct qp *qp, const struct request *request,
				      const char *cause)
{
	if (qp->type != IBV_QPT_RC)
		return finish_piece(qp, request, request->length - qp->sq.next.offset);
	if (qp->sq.in_flight)
		return hold(qp);
	completer_retry(qp, cause);
	return REQUESTER_IDLE;
}

static COLD enum requester_state lack_peer(struct qp *qp, const struct request *request, int err)
{
	if (err == -ENOENT)
		return lose(qp, request, "no living process has that QP");
	/* A shortage may pass, so RC retries. The others would lose the message without a word. */
	if (qp->type == IBV_QPT_RC && qp->attr.timeout)
		return lose(qp, request, verbena_why());
	if (qp->type == IBV_QPT_RC) {
		completer_pause(qp, SHORTAGE_PAUSE);
		return REQUESTER_IDLE;
	}
	qp_blame(qp, "%s", verbena_why());
	return fail_in_turn(qp, SYNDROME_LOCAL_QP_OPERATION);
}

static COLD enum requester_state lack_room(struct qp *qp, const struct request *request)
{
	struct peer *peer = qp->sq.peer;

	if (qp->type != IBV_QPT_RC && peer->silence >= SILENCE_BEFORE_DROPPING)
		return lose(qp, request, "its process is stopped");
	list_append(&peer->blocked, &qp->sq.waiting);
	return REQUESTER_NEEDS_ROOM;
}

static void write_grh(const struct qp *qp, const struct request *request, unsigned char *payload)
{
	const struct datagram_segment *datagram = request->datagram;
	uint32_t immediate = request->packet_flags & PACKET_IMMEDIATE ? sizeof(uint32_t) : 0;
	union ibv_gid source = port_gid(qp->device);
	struct grh grh = {
		.version_class_flow =
			htobe32(GRH_VERSION | (be32toh(datagram->sl_class_flow) & 0xfffffff)),
		.payload_length = htobe16(UD_OVERHEAD + immediate + align_up(request->length, 4)),
		.next_header = GRH_NEXT_IS_BTH,
		.hop_limit = datagram->hop_limit,
	};

	memcpy(grh.sgid, &source, sizeof(grh.sgid));
	memcpy(grh.dgid, datagram->dgid, sizeof(grh.dgid));
	memcpy(payload, &grh, sizeof(grh));
}

static struct packet packet_of(const struct qp *qp, const struct request *request,
			       const struct destination *to)
{
	const struct send_queue *sq = &qp->sq;
	struct packet packet = {
		.operation = request->operation,
		.flags = request->packet_flags | (sq->next.offset ? 0 : PACKET_FIRST) |
			 (sq->in_flight ? 0 : PACKET_RESTART),
		.transport = qp->type,
		.mtu = qp->attr.path_mtu,
		.sl = to->sl,
		.source_device = qp->device,
		.dest_device = device_of_lid(to->lid),
		.source_qpn = qp->number,
		.dest_qpn = to->qpn,
		.psn = sq->next.psn,
		.remaining = request->length - sq->next.offset,
		.immediate = request->immediate,
	};

	if (request->remote) {
		packet.key = be32toh(request->remote->rkey);
		packet.address = be64toh(request->remote->address) + sq->next.offset;
	} else if (request->datagram) {
		packet.key = be32toh(request->datagram->qkey);
		if (packet.key & QKEY_USE_OWN)
			packet.key = qp->attr.qkey;
		if (to->gid)
			packet.flags |= PACKET_GRH;
	}
	return packet;
}

static bool fill_payload(struct qp *qp, struct request *request, unsigned char *payload,
			 uint32_t length)
{
	/* Only a send made by the application's own thread may fault, as its memcpy() would. */
	bool guarded = request->uses_keys && (request->remote || qp->engine->in_thread);

	if (request->atomic) {
		const struct atomic_payload operands = { be64toh(request->atomic->operand),
							 be64toh(request->atomic->compare) };

		memcpy(payload, &operands, sizeof(operands));
	}
	if (brings_data_back(request->operation))
		return true;
	request_cut(request, qp->sq.next.offset, length);
	return spans_gather(&request->data, &qp->sq.peer->link, payload, length, guarded);
}

static void announce(struct run *run)
{
	if (run->unannounced)
		peer_announce(run->unannounced);
	run->unannounced = NULL;
}

static void launch(struct run *run, const struct request *request, uint32_t length)
{
	struct qp *qp = run->qp;
	struct peer *peer = qp->sq.peer;

	peer->flights[peer->link.sent % LINK_CELLS] = flight_of(qp, request, length);
	link_send(&peer->link);
	peer_activate(peer);
	if (run->unannounced != peer)
		announce(run);
	run->unannounced = peer;
	if (length >= PIPELINE_SIZE)
		announce(run);
	qp->sq.in_flight++;
	qp->sq.reads_in_flight += brings_data_back(request->operation);
	if (qp->type == IBV_QPT_RC)
		position_advance(&qp->sq.next, qp, length, request->length);
	else
		finish_piece(qp, request, length);
}

static uint32_t piece_length(const struct qp *qp, const struct request *request, uint32_t most)
{
	uint32_t remaining = request->length - qp->sq.next.offset;

	/* A write's last word must land last. Between pieces there is a barrier. */
	if (!COPIES_LAND_IN_ORDER && request->operation == OP_WRITE && remaining > sizeof(uint64_t))
		remaining -= sizeof(uint64_t);
	return min(remaining, most);
}

static enum requester_state send_cell(struct run *run, struct request *request,
				      const struct destination *to)
{
	struct qp *qp = run->qp;
	uint32_t length = piece_length(qp, request, LINK_MAX_PAYLOAD);
	uint32_t prefix = request->datagram && to->gid ? sizeof(struct grh) : 0;
	uint32_t size = request->atomic ? sizeof(struct atomic_payload) : prefix + length;
	struct parcel parcel;

	if (unlikely(!link_prepare(&qp->sq.peer->link, size, &parcel)))
		return lack_room(qp, request);
	if (prefix)
		write_grh(qp, request, parcel.payload);
	if (unlikely(!fill_payload(qp, request, parcel.payload + prefix, length))) {
		qp_blame(qp, "the request's memory is registered, but no longer mapped");
		return fail_in_turn(qp, SYNDROME_LOCAL_PROTECTION);
	}
	*(struct packet *)parcel.header = packet_of(qp, request, to);
	launch(run, request, length);
	run->share -= length;
	return REQUESTER_GOING;
}

/* A direct copy must not overtake a cell, and cannot take a receive or an atomic's turn. */
static bool may_copy_directly(const struct qp *qp, const struct request *request)
{
	return request->remote && !request->atomic && !(request->packet_flags & PACKET_IMMEDIATE) &&
	       request->length && !qp->sq.in_flight && qp->sq.peer->direct != DIRECT_REFUSED;
}

static enum requester_state transmit(struct run *run, struct request *request)
{
	struct qp *qp = run->qp;
	const struct destination to = destination_of(qp, request);
	const char *fault = path_fault(qp, &to);

	if (unlikely(fault))
		return lose(qp, request, fault);
	/* RC keeps its peer until a retry. The others would never learn that the QP has moved. */
	if (qp->type != IBV_QPT_RC || unlikely(!qp->sq.peer)) {
		int err = peer_of_qp(qp->engine, to.qpn, &qp->sq.peer);

		if (unlikely(err))
			return lack_peer(qp, request, err);
	}
	if (may_copy_directly(qp, request)) {
		uint32_t length = piece_length(qp, request, DIRECT_MAX_COPY);

		if (direct_copy(qp, request, length)) {
			run->share -= length;
			return finish_piece(qp, request, length);
		}
	}
	return send_cell(run, request, &to);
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
	if (unlikely(request.fenced) && qp->sq.reads_in_flight && !qp->sq.next.offset)
		return hold(qp);
	return transmit(run, &request);
}

enum requester_state requester_run(struct qp *qp)
{
	struct run run = { .qp = qp, .share = SHARE };
	enum requester_state state;

	if (unlikely(list_linked(&qp->sq.waiting)))
		list_remove(&qp->sq.waiting);
	if (unlikely(qp->state != IBV_QPS_RTS))
		qp_flush(qp);
	do
		state = step(&run);
	while (state == REQUESTER_GOING);
	announce(&run);
	return state;
}
