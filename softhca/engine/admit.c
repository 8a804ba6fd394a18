/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which packets a QP takes. A card drops the others without a word. */
#include <stdarg.h>
#include <stdio.h>

#include "softhca/engine/arrival.h"
#include "softhca/engine/xrc_receive.h"
#include "softhca/fabric/update.h"

#define ignore(arrival, ...) arrival_refuse(arrival, VERDICT_IGNORED, __VA_ARGS__)

enum verdict arrival_refuse(struct arrival *arrival, enum verdict verdict, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(arrival->note, sizeof(arrival->note), format, arguments);
	va_end(arguments);
	return verdict;
}

/* Also works out how many of the message's bytes the piece has. */
static bool is_well_formed(struct arrival *arrival)
{
	const struct packet *packet = &arrival->packet;
	uint32_t size = arrival->parcel.length;

	if (packet->transport == IBV_QPT_UD) {
		arrival->length = size - (packet->flags & PACKET_GRH ? sizeof(struct grh) : 0);
		return arrival->length <= size && arrival_is_last(arrival) &&
		       packet->operation == OP_SEND && packet->flags & PACKET_FIRST;
	}
	arrival->length = is_atomic(packet->operation) ? sizeof(uint64_t) : size;
	return packet->operation <= (packet->transport == IBV_QPT_UC ? OP_WRITE : OP_FETCH_ADD) &&
	       packet->transport != IBV_QPT_XRC_SEND &&
	       (!is_atomic(packet->operation) || size == sizeof(struct update_operands)) &&
	       arrival->length <= packet->remaining && !(packet->flags & PACKET_GRH) &&
	       packet_mtu(packet) >= IBV_MTU_256 && packet_mtu(packet) <= PORT_MTU;
}

static COLD enum verdict ignore_for_port(struct arrival *arrival, const char *relation,
					 uint8_t port)
{
	if (port == NO_PORT)
		return ignore(arrival, "%s an address that no port has", relation);
	if (port_is_ethernet(port) != port_is_ethernet(packet_source_port(&arrival->packet)))
		return ignore(arrival, "%s a port with another VERBENA_LINK", relation);
	if (port_is_ethernet(port))
		return ignore(arrival, "%s a GID of mlx4_%u", relation, device_of_port(port));
	return ignore(arrival, "%s LID %u", relation, lid_of_device(device_of_port(port)));
}

static COLD enum verdict ignore_when_cut_off(struct arrival *arrival, const struct qp *qp)
{
	if (qp_port_is_down(qp))
		return ignore(arrival, "an injected fault has taken its port down");
	return ignore(arrival, "its pkey_index, %u, names an empty entry", qp->attr.pkey_index);
}

static enum verdict check_destination(struct arrival *arrival, const struct qp *qp)
{
	static const char *const closed_states[] = {
		[IBV_QPS_RESET] = "RESET",
		[IBV_QPS_INIT] = "INIT",
		[IBV_QPS_ERR] = "error",
	};

	if (unlikely(!qp))
		return ignore(arrival, "there is no such QP");
	if (unlikely(qp->port != packet_dest_port(&arrival->packet)))
		return ignore_for_port(arrival, "that QP is at", qp->port);
	if (unlikely(closed_states[qp->state]))
		return ignore(arrival, "it is in the %s state", closed_states[qp->state]);
	if (unlikely(qp->type != arrival->packet.transport))
		return ignore(arrival, "it has another transport");
	if (unlikely(qp->is_cut_off))
		return ignore_when_cut_off(arrival, qp);
	return VERDICT_DONE;
}

static enum verdict check_source(struct arrival *arrival, const struct qp *qp)
{
	const struct packet *packet = &arrival->packet;

	if (qp->type == IBV_QPT_UD)
		return packet->key == qp->attr.qkey ? VERDICT_DONE :
						      ignore(arrival, "its Q_Key is %#x, not %#x",
							     qp->attr.qkey, packet->key);
	if (unlikely(qp->path.port != packet_source_port(packet)))
		return ignore_for_port(arrival, "it is connected to", qp->path.port);
	/* On the wire only the acknowledgements would go astray, with the same end. */
	if (unlikely(qp->path.qpn != packet->source_qpn) && qp->reliable)
		return ignore(arrival, "it is connected to QP %#x", qp->attr.dest_qp_num);
	return VERDICT_DONE;
}

static enum verdict check_sequence(struct arrival *arrival, struct qp *qp)
{
	const struct packet *packet = &arrival->packet;
	bool rc = qp->reliable;

	/* The unreliable transports start afresh with each message. */
	if (!rc && packet->flags & PACKET_FIRST) {
		qp->refusing = false;
		return VERDICT_DONE;
	}
	/* Its requester has stopped listening for the answer, so spare the note. */
	if (unlikely(qp->refusing) &&
	    !(packet->flags & PACKET_RESTART && (rc || packet->operation == OP_WRITE))) {
		arrival->note[0] = '\0';
		return VERDICT_IGNORED;
	}
	qp->refusing = packet->psn != qp_expected_psn(qp);
	if (unlikely(qp->refusing))
		return ignore(arrival, "it expects PSN %#x, not %#x", qp_expected_psn(qp),
			      packet->psn);
	return VERDICT_DONE;
}

enum verdict arrival_admit(struct engine *engine, struct arrival *arrival)
{
	uint32_t qpn = arrival->packet.dest_qpn;
	struct qp *qp = unlikely(qpn & QPN_XRC) ? stand_in_for(engine, qpn) : qp_find(engine, qpn);
	enum verdict verdict;

	if (unlikely(!is_well_formed(arrival)))
		return ignore(arrival, "the packet was damaged in the fabric");
	verdict = check_destination(arrival, qp);
	if (!verdict)
		verdict = check_source(arrival, qp);
	if (!verdict)
		verdict = check_sequence(arrival, qp);
	if (!verdict)
		arrival->qp = qp;
	return verdict;
}
