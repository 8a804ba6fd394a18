/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What an id does when a message comes, when its time runs out, and when either end goes. */
#include "softhca/cm/protocol.h"

#include <string.h>

#include "softhca/cm/events.h"
#include "softhca/cm/request.h"
#include "softhca/cm/route.h"
#include "softhca/fabric/port.h"

#define CONNECTING (STATE(REQ_SENT) | STATE(REQ_RECEIVED) | STATE(REP_SENT) | STATE(REP_RECEIVED))

static struct cm *cm_of(struct mailbox *mailbox)
{
	return container_of(mailbox, struct cm, mailbox);
}

int protocol_send(const struct id *id, struct message *message)
{
	struct mailbox *mailbox = &id->cm->mailbox;

	if (id->remote_slot == NO_SLOT)
		return 0;
	message->from = id->communication_id;
	message->to = message->to ? message->to : id->remote_id;
	return mailbox->send(mailbox, id->remote_slot, message, sizeof(*message));
}

/* For a message that no id takes. */
static void reply(struct cm *cm, unsigned int slot, const struct message *to,
		  enum message_kind kind, uint8_t reason)
{
	const struct message message = {
		.from = to->to, .to = to->from, .kind = kind, .reason = reason
	};

	cm->mailbox.send(&cm->mailbox, slot, &message, sizeof(message));
}

unsigned int protocol_request_size(const struct id *id)
{
	return (id_is_datagram(id) ? PRIVATE_SIDR_REQ : PRIVATE_REQ) -
	       (id->source.any.sa_family == AF_IB ? 0 : PRIVATE_IP_HEADER);
}

/* Private data always comes in the full size of its field, as it does on the wire. */
static struct rdma_ucm_event_resp event_for(const struct id *id, enum cm_event_type type,
					    const struct message *message,
					    unsigned int private_size)
{
	struct rdma_ucm_event_resp event = { .event = type, .ece = message->offer.ece };
	struct rdma_ucm_conn_param *conn = &event.param.conn;
	const struct offer *offer = &message->offer;

	if (id_is_datagram(id)) {
		event.param.ud.private_data_len = private_size;
		memcpy(event.param.ud.private_data, message->private_data, private_size);
		return event;
	}
	conn->private_data_len = private_size;
	memcpy(conn->private_data, message->private_data, private_size);
	conn->qp_num = offer->qpn;
	conn->srq = offer->srq;
	conn->responder_resources = offer->initiator_depth;
	conn->initiator_depth = offer->responder_resources;
	conn->flow_control = offer->flow_control;
	conn->retry_count = offer->retry_count;
	conn->rnr_retry_count = offer->rnr_retry_count;
	return event;
}

static void take_offer(struct id *id, const struct message *message)
{
	id->remote_id = message->from;
	id->remote = message->offer;
	id->responder_resources = message->offer.initiator_depth;
	id->initiator_depth = message->offer.responder_resources;
}

static int make_request_id(struct id *listener, enum ibv_qp_type qp_type, unsigned int slot,
			   const struct message *request)
{
	struct rdma_ucm_event_resp event;
	struct id *id;
	int err = id_create(listener->channel, listener->port_space, qp_type, &id);

	if (err)
		return err;
	id->listener = listener;
	id->source = request->destination;
	id->destination = request->source;
	id->device = request->to_device;
	id->remote_device = (int)device_of_port(request->from_port);
	id->route = request->route;
	id->ack_timeout = listener->ack_timeout;
	id->ack_timeout_set = listener->ack_timeout_set;
	id->retry_count = request->offer.retry_count;
	id->remote_slot = slot;
	take_offer(id, request);
	id_enter(id, ID_REQ_RECEIVED);
	event = event_for(id, CM_CONNECT_REQUEST, request, protocol_request_size(id));
	/* Destroying it rejects the request. */
	if (event_post_request(id, &event))
		id_destroy(id);
	return 0;
}

static void receive_request(struct cm *cm, unsigned int slot, const struct message *request)
{
	struct id *listener = id_by_communication_id(cm, request->to);
	enum ibv_qp_type qp_type =
		request->qp_type == IBV_QPT_XRC_SEND ? IBV_QPT_XRC_RECV : request->qp_type;

	if (!listener || listener->state != ID_LISTENING || request->to_device >= cm->devices ||
	    port_is_ethernet(request->from_port) != id_is_on_ethernet(listener))
		reply(cm, slot, request, MESSAGE_REJ, REJECT_INVALID_SERVICE);
	else if ((listener->qp_type && listener->qp_type != qp_type) ||
		 make_request_id(listener, qp_type, slot, request))
		reply(cm, slot, request, MESSAGE_REJ, REJECT_CONSUMER);
}

static void receive_reply(struct id *id, const struct message *message)
{
	bool datagram = id_is_datagram(id);
	struct rdma_ucm_event_resp event =
		event_for(id, datagram ? CM_ESTABLISHED : CM_CONNECT_RESPONSE, message,
			  datagram ? PRIVATE_SIDR_REP : PRIVATE_REP);

	take_offer(id, message);
	id_enter(id, datagram ? ID_CLOSED : ID_REP_RECEIVED);
	if (datagram) {
		event.param.ud.qp_num = message->offer.qpn;
		event.param.ud.qkey = message->offer.qkey;
		event.param.ud.ah_attr = route_address_vector(id);
	}
	event_post(id, &event);
}

static void receive_rejection(struct id *id, const struct message *message)
{
	bool datagram = id_is_datagram(id);
	struct rdma_ucm_event_resp event =
		event_for(id, datagram ? CM_UNREACHABLE : CM_REJECTED, message,
			  datagram ? PRIVATE_SIDR_REP : PRIVATE_REJ);

	if (datagram)
		event.status = message->reason == REJECT_INVALID_SERVICE ? SIDR_UNSUPPORTED :
									   SIDR_REJECTED;
	else
		event.status = message->reason;
	id_enter(id, ID_CLOSED);
	event_post(id, &event);
}

static void change(struct id *id, enum id_state state, enum cm_event_type event, int status)
{
	id_enter(id, state);
	event_post_plain(id, event, status);
}

void protocol_fail_request(struct id *id, int err)
{
	if (err == -ENOENT)
		receive_rejection(id, &(struct message){ .reason = REJECT_INVALID_SERVICE });
	else
		change(id, ID_CLOSED, CM_UNREACHABLE, err);
}

/* False if the message has no place in the id's state. */
static bool take_message(struct id *id, const struct message *message)
{
	if (message->kind == MESSAGE_REP && id_is_in(id, STATE(REQ_SENT)))
		receive_reply(id, message);
	else if (message->kind == MESSAGE_REJ &&
		 id_is_in(id, CONNECTING | STATE(ESTABLISHED) | STATE(DREQ_SENT)))
		receive_rejection(id, message);
	else if (message->kind == MESSAGE_RTU && id_is_in(id, STATE(REP_SENT)))
		change(id, ID_ESTABLISHED, CM_ESTABLISHED, 0);
	else if (message->kind == MESSAGE_DREQ &&
		 id_is_in(id, STATE(REP_SENT) | STATE(ESTABLISHED) | STATE(DREQ_SENT)))
		change(id, ID_DREQ_RECEIVED, CM_DISCONNECTED, 0);
	else if (message->kind == MESSAGE_DREP && id_is_in(id, STATE(DREQ_SENT)))
		change(id, ID_TIMEWAIT, CM_DISCONNECTED, 0);
	else
		return false;
	return true;
}

static struct id *addressee(const struct cm *cm, unsigned int slot, const struct message *message)
{
	struct id *found = id_by_communication_id(cm, message->to);

	/* A request can be withdrawn before its sender has learnt our id. */
	if (!message->to)
		list_for_each(struct id, id, &cm->ids, node)
			if (id->remote_id == message->from && id->remote_slot == (int)slot)
				found = id;
	return found && found->remote_slot == (int)slot ? found : NULL;
}

static bool is_sound(const struct message *message)
{
	return message->kind != MESSAGE_REQ ||
	       (address_size(&message->source) && address_size(&message->destination) &&
		message->from_port < 2 * MAX_DEVICES);
}

void protocol_receive(struct mailbox *mailbox, unsigned int slot, const void *letter, size_t length)
{
	struct cm *cm = cm_of(mailbox);
	struct message message;
	struct id *id;

	if (length != sizeof(message))
		return;
	memcpy(&message, letter, sizeof(message));
	if (!is_sound(&message))
		return;
	if (message.kind == MESSAGE_REQ) {
		receive_request(cm, slot, &message);
		return;
	}
	id = addressee(cm, slot, &message);
	if (id && take_message(id, &message))
		return;
	if (message.kind == MESSAGE_DREQ)
		reply(cm, slot, &message, MESSAGE_DREP, 0);
}

/* What an id in each state sends as it is destroyed. */
static const struct farewell {
	bool any;
	uint8_t kind;
	uint8_t reason;
} farewells[ID_CLOSED + 1] = {
	[ID_REQ_SENT] = { true, MESSAGE_REJ, REJECT_TIMEOUT },
	[ID_REQ_RECEIVED] = { true, MESSAGE_REJ, REJECT_CONSUMER },
	[ID_REP_SENT] = { true, MESSAGE_REJ, REJECT_CONSUMER },
	[ID_REP_RECEIVED] = { true, MESSAGE_REJ, REJECT_CONSUMER },
	[ID_ESTABLISHED] = { true, MESSAGE_DREQ, 0 },
	[ID_DREQ_RECEIVED] = { true, MESSAGE_DREP, 0 },
};

void protocol_abandon(struct id *id)
{
	const struct farewell *farewell = &farewells[id->state];

	/* An XRC receive QP outlives its id, and a SIDR request cannot be taken back. */
	if (!farewell->any || (id->state == ID_ESTABLISHED && id->qp_type == IBV_QPT_XRC_RECV) ||
	    (id->state == ID_REQ_SENT && id_is_datagram(id)))
		return;
	protocol_send(id, &(struct message){ .kind = farewell->kind, .reason = farewell->reason });
}

/* The kernel destroys a dead process's ids, so each of ours hears its counterpart's farewell. */
void protocol_member_gone(struct mailbox *mailbox, unsigned int slot)
{
	static const enum id_state counterparts[ID_CLOSED + 1] = {
		[ID_REQ_SENT] = ID_REQ_RECEIVED,   [ID_REQ_RECEIVED] = ID_REQ_SENT,
		[ID_REP_SENT] = ID_REP_RECEIVED,   [ID_REP_RECEIVED] = ID_REP_SENT,
		[ID_ESTABLISHED] = ID_ESTABLISHED, [ID_DREQ_SENT] = ID_DREQ_RECEIVED,
	};

	list_for_each(struct id, id, &cm_of(mailbox)->ids, node) {
		const struct farewell *farewell = &farewells[counterparts[id->state]];

		if (id->remote_slot != (int)slot)
			continue;
		id->remote_slot = NO_SLOT;
		if (farewell->any)
			take_message(id, &(struct message){ .kind = farewell->kind,
							    .reason = farewell->reason });
	}
}

static void expire(struct id *id)
{
	if (id->state == ID_TIMEWAIT) {
		change(id, ID_CLOSED, CM_TIMEWAIT_EXIT, 0);
	} else if (id->state == ID_DREQ_SENT) {
		change(id, ID_TIMEWAIT, CM_DISCONNECTED, -ETIMEDOUT);
	} else {
		protocol_abandon(id);
		change(id, ID_CLOSED, CM_UNREACHABLE, -ETIMEDOUT);
	}
}

void protocol_tick(struct mailbox *mailbox, uint64_t now)
{
	list_for_each_safe(struct id, id, &cm_of(mailbox)->timers, timer) {
		if (id->held_request)
			request_retry(id, now);
		else if (id->deadline <= now)
			expire(id);
	}
}
