/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The short way for plain sends, with the checks that follow from the connection made ahead. */
#include "softhca/engine/shortcut.h"

#include "softhca/engine/emit.h"
#include "softhca/engine/region.h"
#include "softhca/engine/responder.h"
#include "util/memcheck.h"

/* Larger ones are paced by their copies, and gain nothing. */
#define MOST_BYTES 4096
#define MOST_SENDS 64
#define VARYING_FLAGS (PACKET_RESTART | PACKET_IMMEDIATE | PACKET_SOLICITED)

static struct packet_start start_of(const struct qp *qp, bool outgoing)
{
	const struct packet packet = {
		.operation = OP_SEND,
		.flags = PACKET_FIRST,
		.transport = IBV_QPT_RC,
		.sl_mtu = halves(qp->path.sl, qp->mtu),
		.ports = outgoing ? halves(qp->port, qp->path.port) :
				    halves(qp->path.port, qp->port),
		.source_qpn = outgoing ? qp->number : qp->path.qpn,
		.dest_qpn = outgoing ? qp->path.qpn : qp->number,
	};
	struct packet_start start;

	memcpy(&start, &packet, sizeof(start));
	return start;
}

void shortcut_prepare(struct qp *qp)
{
	qp->is_plain = qp->type == IBV_QPT_RC && qp->established && !qp->path.fault &&
		       !qp->is_cut_off && (qp->state == IBV_QPS_RTR || qp->state == IBV_QPS_RTS);
	qp->outgoing = start_of(qp, true);
	qp->incoming = start_of(qp, false);
}

/* The WQE's data, if it is one segment that the QP may read. */
static bool find_data(const struct qp *qp, const struct control_segment *wqe, void **data,
		      uint32_t *length)
{
	const struct data_segment *segment = (const void *)(wqe + 1);
	uint32_t size = (wqe->fence_size & CONTROL_SIZE_MASK) * SEGMENT_SIZE - sizeof(*wqe);
	uint32_t word = be32toh(segment->length);

	*length = word & ~DATA_INLINE;
	if (word & DATA_INLINE) {
		*data = (char *)segment + sizeof(word);
		return size == align_up(sizeof(word) + *length, SEGMENT_SIZE) &&
		       size < 1U << qp->sq.stride_shift;
	}
	return size == sizeof(*segment) && word - 1 < MOST_BYTES &&
	       key_resolve(qp->engine,
			   &(struct key_use){ be32toh(segment->lkey), qp->pd, ACCESS_LOCAL_READ, 0,
					      be64toh(segment->address), word },
			   data);
}

static bool send_one(struct qp *qp, struct peer *peer, const struct control_segment *wqe)
{
	unsigned int opcode = read_handover(&wqe->owner_opcode) % WQE_OPCODES;
	uint32_t flags = be32toh(wqe->flags), length, packets;
	struct send_queue *sq = &qp->sq;
	struct packet *packet;
	struct parcel parcel;
	void *data;

	if ((opcode != WQE_SEND && opcode != WQE_SEND_IMMEDIATE) ||
	    wqe->fence_size & CONTROL_FENCE || !find_data(qp, wqe, &data, &length) ||
	    !link_prepare(&peer->link, length, &parcel))
		return false;
	copy_bytes(parcel.payload, data, length);
	memcheck_defined(parcel.payload, length);
	packet = memcpy(parcel.header, &qp->outgoing, sizeof(qp->outgoing));
	packet->flags = PACKET_FIRST | (sq->in_flight ? 0 : PACKET_RESTART) |
			(opcode == WQE_SEND ? 0 : PACKET_IMMEDIATE) |
			(flags & CONTROL_SOLICITED ? PACKET_SOLICITED : 0);
	packet->psn = sq->next.psn;
	packet->remaining = length;
	packet->immediate = wqe->immediate;
	link_send(&peer->link);

	/* The rest is done while the cell travels. */
	peer->flights[(peer->link.sent - 1) % LINK_CELLS] = (struct flight){
		qp->number, sq->epoch, length,
		length,	    opcode,    .wants_cqe = (flags & CONTROL_WANTS_CQE) == CONTROL_WANTS_CQE
	};
	packets = packets_in(length, qp->mtu);
	sq->next.psn = (sq->next.psn + packets) & PSN_MASK;
	sq->next.index++;
	sq->in_flight++;
	engine_count_traffic(qp->engine, qp->device, device_of_port(qp->path.port), length,
			     packets);
	return true;
}

bool shortcut_send(struct qp *qp)
{
	const struct send_queue *sq = &qp->sq;
	const struct control_segment *wqe;
	struct peer *peer = sq->peer;
	int sent = 0;

	if (!qp->is_plain || qp->state != IBV_QPS_RTS || !peer || sq->paused || sq->held ||
	    sq->next.offset || list_linked(&sq->waiting))
		return false;
	while ((wqe = send_queue_peek(sq, sq->next.index)) && sent < MOST_SENDS &&
	       send_one(qp, peer, wqe))
		sent++;
	if (sent) {
		peer_activate(peer);
		peer_announce(peer);
		peer_expect_reply(peer);
	}
	return !wqe;
}

static bool is_next_for(const struct qp *qp, const struct packet *packet, uint32_t length)
{
	static const struct packet varying = { .flags = VARYING_FLAGS };
	struct packet_start start, mask;

	memcpy(&start, packet, sizeof(start));
	memcpy(&mask, &varying, sizeof(mask));
	return qp->is_plain && (start.words[0] & ~mask.words[0]) == qp->incoming.words[0] &&
	       start.words[1] == qp->incoming.words[1] && !qp->refusing &&
	       packet->psn == qp_expected_psn(qp) && packet->remaining == length;
}

/* Where the next receive's first buffer is, if that alone takes @length bytes. */
static bool find_buffer(const struct qp *qp, uint32_t length, void **buffer)
{
	const struct data_segment *segment;

	if (qp->receive.segments || !receive_queue_posted(qp->rq))
		return false;
	segment = receive_queue_peek(qp->rq);
	return be32toh(segment->length) >= length &&
	       key_resolve(qp->engine,
			   &(struct key_use){ be32toh(segment->lkey), qp->rq->pd,
					      IBV_ACCESS_LOCAL_WRITE, 0, be64toh(segment->address),
					      length },
			   buffer);
}

bool shortcut_receive(struct peer *peer)
{
	struct packet packet;
	struct parcel parcel;
	struct qp *qp;
	void *buffer;

	if (!link_arrival(&peer->link, &parcel))
		return false;
	packet = packet_read(parcel.header);
	qp = qp_find(peer->engine, packet.dest_qpn);
	if (!qp || !is_next_for(qp, &packet, parcel.length) ||
	    !find_buffer(qp, parcel.length, &buffer))
		return false;
	receive_queue_advance(qp->rq, &qp->receive);
	copy_bytes(buffer, parcel.payload, parcel.length);
	qp->received = parcel.length;
	qp_expect_psn(qp, psn_after(packet.psn, parcel.length, qp->mtu));
	/* Before the CQE, as on the general way. */
	link_answer(&peer->link);
	responder_complete(qp, &packet);
	return true;
}
