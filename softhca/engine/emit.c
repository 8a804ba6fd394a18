/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Putting one piece of a request in a cell. */
#include "softhca/engine/emit.h"

#include "softhca/engine/detour.h"
#include "softhca/fabric/update.h"
#include "util/memcheck.h"

#define GRH_VERSION (6U << 28)
#define GRH_NEXT_IS_BTH 0x1b
#define UD_OVERHEAD 24 /* BTH, DETH and ICRC */

static void write_grh(const struct qp *qp, const struct request *request, unsigned char *payload)
{
	const struct datagram_segment *datagram = request->datagram;
	uint32_t immediate = request->packet_flags & PACKET_IMMEDIATE ? sizeof(uint32_t) : 0;
	union ibv_gid source = { 0 };
	struct grh grh = {
		.version_class_flow =
			htobe32(GRH_VERSION | (be32toh(datagram->sl_class_flow) & 0xfffffff)),
		.payload_length = htobe16(UD_OVERHEAD + immediate + align_up(request->length, 4)),
		.next_header = GRH_NEXT_IS_BTH,
		.hop_limit = datagram->hop_limit,
	};

	/* Like a card, it sends an empty entry as it is. */
	port_gid_at(&qp->engine->fabric->ports, qp->device, datagram->gid_index, &source);
	memcpy(grh.sgid, &source, sizeof(grh.sgid));
	memcpy(grh.dgid, datagram->dgid, sizeof(grh.dgid));
	memcpy(payload, &grh, sizeof(grh));
}

/* Field by field: a copy from the stack would wait for the payload to reach the other processor. */
static void write_packet(struct packet *restrict packet, const struct qp *qp,
			 const struct request *request, const struct path *to)
{
	const struct send_queue *sq = &qp->sq;

	packet->operation = request->operation;
	packet->flags = request->packet_flags | (sq->next.offset ? 0 : PACKET_FIRST) |
			(sq->in_flight ? 0 : PACKET_RESTART);
	packet->verdict = VERDICT_DONE;
	packet->transport = qp->type == IBV_QPT_XRC_SEND ? IBV_QPT_XRC_RECV : qp->type;
	packet->sl_mtu = halves(to->sl, qp->mtu);
	packet->ports = halves(qp->port, to->port);
	packet->srq = request->srq;
	packet->source_qpn = qp->number;
	packet->dest_qpn = to->qpn;
	packet->psn = sq->next.psn;
	packet->remaining = request->length - sq->next.offset;
	packet->immediate = request->immediate;
	if (request->remote) {
		packet->key = be32toh(request->remote->rkey);
		packet->address = be64toh(request->remote->address) + sq->next.offset;
	} else if (request->datagram) {
		uint32_t qkey = be32toh(request->datagram->qkey);

		packet->key = qkey & QKEY_USE_OWN ? qp->attr.qkey : qkey;
	}
}

static enum copy_result fill_payload(struct qp *qp, struct request *request, unsigned char *payload,
				     uint32_t length)
{
	const struct link *link = &qp->sq.peer->link;
	/* Only a send made by the application's own thread may fault, as its memcpy() would. */
	bool guarded = request->uses_keys && (request->remote || qp->engine->in_thread);

	if (request->atomic) {
		const struct update_operands operands = { be64toh(request->atomic->operand),
							  be64toh(request->atomic->compare) };

		memcpy(payload, &operands, sizeof(operands));
	}
	if (brings_data_back(request->operation))
		return COPY_DONE;
	request_cut(request, qp->sq.next.offset, length);
	if (unlikely(request->data.foreign))
		return detour_copy(&(struct piece){ qp, DETOUR_SEND, OP_READ, link, payload, qp->pd,
						    ACCESS_LOCAL_READ },
				   &request->data);
	return spans_gather(&request->data, link, payload, length, guarded) ? COPY_DONE :
									      COPY_FAULT;
}

enum emission emit(struct qp *qp, struct request *request, const struct path *to, uint32_t length)
{
	struct peer *peer = qp->sq.peer;
	uint32_t prefix = request->packet_flags & PACKET_GRH ? sizeof(struct grh) : 0;
	uint32_t size = request->atomic ? sizeof(struct update_operands) : prefix + length;
	enum copy_result result;
	struct parcel parcel;

	if (unlikely(!link_prepare(&peer->link, size, &parcel)))
		return EMIT_NO_ROOM;
	if (prefix)
		write_grh(qp, request, parcel.payload);
	result = fill_payload(qp, request, parcel.payload + prefix, length);
	if (unlikely(result == COPY_LATER))
		return EMIT_LATER;
	if (unlikely(result == COPY_FAULT)) {
		qp_blame(qp, "the request's memory is registered, but no longer mapped");
		return EMIT_FAULT;
	}
	write_packet(parcel.header, qp, request, to);
	peer->flights[peer->link.sent % LINK_CELLS] = flight_of(qp, request, length);
	/* Whatever is copied out of a channel then counts as defined. */
	memcheck_defined(parcel.payload, size);
	link_send(&peer->link);
	peer_activate(peer);
	qp->sq.in_flight++;
	qp->sq.reads_in_flight += brings_data_back(request->operation);
	return EMITTED;
}
