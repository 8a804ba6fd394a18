/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What can be told of a QP's peer without the device's help. Most can, if it is in this process. */
#include <arpa/inet.h>

#include "layers/check/check.h"
#include "layers/check/remedy.h"

#define PSN_MASK 0xffffff
#define ENDLESS_RNR_RETRIES 7

/* The address that a QP sends from, in the form of the one that it sends to. */
struct address {
	bool by_gid;
	uint16_t lid;
	union ibv_gid gid;
};

static struct address own_address(const struct qp *qp)
{
	const struct ibv_ah_attr *path = &qp->attr.ah_attr;
	const struct context *context = qp->object.context;
	struct address own = { .by_gid = true };
	struct ibv_port_attr port = { 0 };

	context->bare->query_port(context->verbs, path->port_num, &port);
	if (port.link_layer != IBV_LINK_LAYER_ETHERNET)
		return (struct address){ .lid = port.lid };
	verbena_layer_bare_gid(context->verbs, path->port_num, path->grh.sgid_index, &own.gid);
	return own;
}

static bool sends_to(const struct qp *qp, const struct address *address)
{
	const struct ibv_ah_attr *path = &qp->attr.ah_attr;

	if (address->by_gid)
		return !memcmp(&path->grh.dgid, &address->gid, sizeof(address->gid));
	return path->dlid == address->lid;
}

static bool is_loopback(const struct qp *qp)
{
	struct address own = own_address(qp);

	return qp->attr.ah_attr.port_num && sends_to(qp, &own);
}

/* The QP of this process that has the peer's number, on the same device. */
static struct qp *namesake(const struct qp *qp)
{
	for_each_object(struct qp, other, KIND_QP)
		if (other->number == qp->attr.dest_qp_num &&
		    other->verbs->context->device == qp->verbs->context->device)
			return other;
	return NULL;
}

struct qp *local_peer(const struct qp *qp)
{
	struct qp *peer = namesake(qp);

	return peer && is_loopback(qp) ? peer : NULL;
}

static void say_address(struct text *text, const struct address *address)
{
	char gid[INET6_ADDRSTRLEN];

	if (address->by_gid)
		say(text, "GID %s", inet_ntop(AF_INET6, &address->gid, gid, sizeof(gid)));
	else
		say(text, "LID %u", address->lid);
}

void say_destination_address(struct text *text, const struct ibv_ah_attr *path)
{
	say_address(text, &(struct address){ path->is_global && !path->dlid, path->dlid,
					     path->grh.dgid });
}

static bool say_peer_mismatch(struct text *text, const struct qp *qp, const struct qp *peer)
{
	enum ibv_qp_state state = qp_state(peer);

	if (state == IBV_QPS_ERR)
		return say(text, "it is in the error state; " REMEDY_FOR_ERROR_STATE);
	if (state < IBV_QPS_RTR)
		return say(text, "it is in the %s state; " REMEDY_FOR_EARLY_STATE,
			   state_name(state));
	if (peer->attr.dest_qp_num != qp->number)
		return say(text,
			   "it is connected to QP 0x%x; correct dest_qp_num on the side that has "
			   "it wrong",
			   peer->attr.dest_qp_num);
	if ((peer->attr.rq_psn ^ qp->attr.sq_psn) & PSN_MASK)
		return say(text,
			   "its rq_psn is 0x%x, and sq_psn here is 0x%x; make the two PSNs equal",
			   peer->attr.rq_psn & PSN_MASK, qp->attr.sq_psn & PSN_MASK);
	return !is_loopback(peer) &&
	       say(text, "it answers to another address; correct the ah_attr of that QP");
}

/* A QP of this process that has @qp as its own peer. */
static const struct qp *suitor(const struct qp *qp)
{
	for_each_object(struct qp, other, KIND_QP)
		if (other != qp && other->attr.dest_qp_num == qp->number &&
		    other->verbs->context->device == qp->verbs->context->device &&
		    is_loopback(other))
			return other;
	return NULL;
}

static bool say_wrong_destination(struct text *text, const struct qp *qp, const struct address *own)
{
	const struct qp *meant = suitor(qp);

	if (!meant)
		return false;
	if (meant->number != qp->attr.dest_qp_num)
		return say(text, "the QP that is connected to this one is %s; correct dest_qp_num",
			   meant->object.name);
	if (sends_to(qp, own))
		return false;
	say(text, "that QP is at ");
	say_address(text, own);
	return say(text, "; correct %s", own->by_gid ? "ah_attr.grh.dgid" : "ah_attr.dlid");
}

/* @is_absent if the device knows that there is no such QP. */
bool say_unreachable(struct text *text, const struct qp *qp, bool is_absent)
{
	const struct ibv_qp_attr *attr = &qp->attr;
	struct address own = own_address(qp);
	struct address to = { own.by_gid, attr->ah_attr.dlid, attr->ah_attr.grh.dgid };
	const struct qp *peer = local_peer(qp);

	say(text, "no answer from QP 0x%x at ", attr->dest_qp_num);
	say_address(text, &to);
	say(text, " after %u retries: ", attr->retry_cnt);
	if (say_wrong_destination(text, qp, &own) || (peer && say_peer_mismatch(text, qp, peer)))
		return true;
	if (qp->has_sent || qp->has_received)
		return say(text,
			   "it used to answer, so its process is dead or has %s; keep the peer "
			   "until its requests are done, or expect this error",
			   is_absent ? "destroyed it" :
				       "destroyed or stopped it, or the link is down");
	if (is_absent)
		return say(text, "no living process has that QP, and it never answered; correct "
				 "dest_qp_num, or keep the peer alive");
	return say(text,
		   "the device does not say why; check that the peer is alive and in RTR, that "
		   "this is its address and number, that its rq_psn is 0x%x, and that timeout (%u) "
		   "is long enough",
		   attr->sq_psn & PSN_MASK, attr->timeout);
}

/* In microseconds. From code 2 on, each is half or a third again as long as the one before. */
static unsigned int rnr_delay(unsigned int code)
{
	if (code <= 1)
		return code ? 10 : 655360;
	return (code & 1 ? 15U : 10U) << (code & 31) / 2;
}

bool say_no_receive(struct text *text, const struct qp *qp)
{
	const struct qp *peer = local_peer(qp);

	say(text, "the peer, QP 0x%x, has no receive posted, and ", qp->attr.dest_qp_num);
	if (peer)
		say(text, "its RNR timer (min_rnr_timer %u) spaces retries by %.2f ms",
		    peer->attr.min_rnr_timer, rnr_delay(peer->attr.min_rnr_timer) / 1000.0);
	else
		say(text,
		    "its RNR timer (min_rnr_timer, which is %u on this side) spaces the retries",
		    qp->attr.min_rnr_timer);
	return say(text, "; post receives there before sending%s",
		   qp->attr.rnr_retry < ENDLESS_RNR_RETRIES ?
			   ", or raise rnr_retry (7 is endless)" :
			   "");
}

static bool is_message(const struct request *request)
{
	return takes_receive(request) && request->opcode != IBV_WR_RDMA_WRITE_WITH_IMM;
}

/* The length of the queue's request that failed, if it has been polled, or else of its oldest. */
static bool length_at_fault(struct queue *queue, uint64_t *length)
{
	bool found;

	if (!queue->lock)
		return false;
	spin_lock(queue->lock);
	found = queue->failed_length;
	*length = queue->failed_length - 1;
	queue_for_each(request, queue) {
		if (!found && (is_message(request) || request->opcode == OPCODE_RECEIVE)) {
			*length = request->length;
			found = true;
		}
	}
	spin_unlock(queue->lock);
	return found;
}

/* A datagram's sender is not told, so its request may be retired, and is the last in its ring. */
static bool length_of_datagram(const struct qp *receiver, uint64_t *length)
{
	bool found = false;

	for_each_object(struct qp, qp, KIND_QP) {
		const struct request *last;

		if (qp->type != IBV_QPT_UD || !qp->sends.lock || found)
			continue;
		spin_lock(qp->sends.lock);
		last = queue_at(&qp->sends, qp->sends.head - 1);
		found = is_message(last) && last->rkey == receiver->number;
		*length = last->length;
		spin_unlock(qp->sends.lock);
	}
	return found;
}

static bool say_lengths(struct text *text, uint64_t room, uint64_t message, bool is_ud)
{
	uint64_t needed = message + (is_ud ? GRH_BYTES : 0);

	return needed > room && say(text,
				    "the receive has %" PRIu64 " bytes; the message needs %" PRIu64
				    "%s; post a larger receive",
				    room, needed, is_ud ? ", 40 of them for the GRH" : "");
}

bool say_short_receive(struct text *text, struct qp *qp, const struct request *request)
{
	bool is_ud = qp->type == IBV_QPT_UD;
	struct qp *peer = is_ud ? NULL : local_peer(qp);
	uint64_t other = 0;

	if (request->opcode != OPCODE_RECEIVE)
		return peer && is_message(request) &&
		       length_at_fault(receive_queue(peer), &other) &&
		       say_lengths(text, other, request->length, false);
	if ((is_ud ? length_of_datagram(qp, &other) :
		     peer && length_at_fault(&peer->sends, &other)) &&
	    say_lengths(text, request->length, other, is_ud))
		return true;
	return say(text,
		   "the message was longer than the receive's %" PRIu64 " bytes%s; post a larger "
		   "receive",
		   request->length, is_ud ? ", of which 40 go to the GRH" : "");
}
