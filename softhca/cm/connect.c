/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The commands that make and end a connection. */
#include <string.h>

#include "softhca/cm/commands.h"
#include "softhca/cm/events.h"
#include "softhca/cm/protocol.h"
#include "softhca/cm/request.h"

#define UDP_QKEY 0x01234567
#define IPOIB_QKEY 0x0b1b /* of the usual broadcast group */
#define MAX_RETRIES 7

uint32_t cm_qkey(const struct id *id)
{
	if (id->qkey)
		return id->qkey;
	return id->port_space == RDMA_PS_IPOIB ? IPOIB_QKEY : UDP_QKEY;
}

static int add_private_data(struct message *message, const void *data, unsigned int length,
			    unsigned int most)
{
	if (length > most)
		return refuse(EINVAL, "private_data_len is %u; this message can carry %u", length,
			      most);
	memcpy(message->private_data, data, length);
	return 0;
}

static int add_offer(struct message *message, const struct id *id,
		     const struct rdma_ucm_conn_param *param, struct rdma_ucm_ece ece,
		     unsigned int private_size)
{
	message->offer = (struct offer){
		.qpn = param->qp_num & NUMBER_MASK,
		.psn = id->psn,
		.qkey = id->source.any.sa_family == AF_IB && param->qkey ? param->qkey :
									   cm_qkey(id),
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.flow_control = param->flow_control & 1,
		.retry_count =
			message->kind == MESSAGE_REQ ? min(param->retry_count, MAX_RETRIES) : 0,
		.rnr_retry_count = min(param->rnr_retry_count, MAX_RETRIES),
		.srq = !!param->srq,
		.ece = ece,
	};
	return add_private_data(message, param->private_data, param->private_data_len,
				private_size);
}

static void stand_by_offer(struct id *id, const struct offer *offer)
{
	id->responder_resources = offer->responder_resources;
	id->initiator_depth = offer->initiator_depth;
	id->qkey = offer->qkey;
}

/* The other end's death is news that comes by itself. */
static int send_and_enter(struct id *id, struct message *message, enum id_state state)
{
	int err = protocol_send(id, message);

	if (err && err != -ENOENT)
		return err;
	id_enter(id, state);
	return 0;
}

int cm_connect(struct cm_call *call)
{
	const struct rdma_ucm_connect *request = call->request;
	struct id *id = call->id;
	struct message message = {
		.kind = MESSAGE_REQ,
		.qp_type = id->qp_type,
		.from_port = port_id(&id->cm->fabric->ports, id->device),
		.to_device = id->remote_device,
		.route = id->route,
		.source = id->source,
		.destination = id->destination,
	};
	int err = id_require(id, STATE(ROUTE_RESOLVED), "connect");

	if (err)
		return err;
	if (!request->conn_param.valid)
		return refuse(EINVAL, "CONNECT has no valid connection parameters");
	if (id->qp_type != IBV_QPT_RC && id->qp_type != IBV_QPT_UC && id->qp_type != IBV_QPT_UD &&
	    id->qp_type != IBV_QPT_XRC_SEND)
		return refuse(EINVAL, "the id's QP type is %d, which cannot connect", id->qp_type);
	err = add_offer(&message, id, &request->conn_param, request->ece,
			protocol_request_size(id));
	if (!err)
		err = request_send(id, &message);
	if (err)
		return err;
	stand_by_offer(id, &message.offer);
	id->retry_count = message.offer.retry_count;
	return 0;
}

/* With no parameters, it is the active side's word that its QP is ready. */
int cm_accept(struct cm_call *call)
{
	const struct rdma_ucm_accept *request = call->request;
	struct message message = { .kind = MESSAGE_REP };
	struct id *id = call->id;
	bool datagram = id_is_datagram(id);
	int err;

	if (!request->conn_param.valid && !datagram) {
		message.kind = MESSAGE_RTU;
		err = id_require(id, STATE(REP_RECEIVED), "establish");
		return err ? err : send_and_enter(id, &message, ID_ESTABLISHED);
	}
	err = id_require(id, STATE(REQ_RECEIVED), "accept");
	if (!err)
		err = add_offer(&message, id, &request->conn_param, request->ece,
				datagram ? PRIVATE_SIDR_REP : PRIVATE_REP);
	if (!err)
		err = send_and_enter(id, &message, datagram ? ID_CLOSED : ID_REP_SENT);
	if (err)
		return err;
	stand_by_offer(id, &message.offer);
	id->uid = request->uid;
	return 0;
}

int cm_reject(struct cm_call *call)
{
	const struct rdma_ucm_reject *request = call->request;
	struct message message = { .kind = MESSAGE_REJ,
				   .reason = request->reason ? request->reason : REJECT_CONSUMER };
	struct id *id = call->id;
	bool datagram = id_is_datagram(id);
	unsigned int states =
		STATE(REQ_RECEIVED) |
		(datagram ? 0 : STATE(REQ_SENT) | STATE(REP_SENT) | STATE(REP_RECEIVED));
	int err;

	if (message.reason != REJECT_CONSUMER && message.reason != REJECT_VENDOR_OPTION)
		return refuse(EINVAL, "the reason is %u; it can be %d or %d", message.reason,
			      REJECT_CONSUMER, REJECT_VENDOR_OPTION);
	err = id_require(id, states, "reject");
	if (!err)
		err = add_private_data(&message, request->private_data, request->private_data_len,
				       datagram ? PRIVATE_SIDR_REP : PRIVATE_REJ);
	return err ? err : send_and_enter(id, &message, ID_CLOSED);
}

/* Like the kernel's, it succeeds in any state from the request on, even with nothing to send. */
int cm_disconnect(struct cm_call *call)
{
	struct id *id = call->id;

	if (id->state == ID_ESTABLISHED)
		return send_and_enter(id, &(struct message){ .kind = MESSAGE_DREQ }, ID_DREQ_SENT);
	if (id->state == ID_DREQ_RECEIVED)
		return send_and_enter(id, &(struct message){ .kind = MESSAGE_DREP }, ID_TIMEWAIT);
	return id_require(id, ~(STATE(REQ_SENT) - 1) | STATE(LISTENING), "disconnect");
}

int cm_notify(struct cm_call *call)
{
	const struct rdma_ucm_notify *request = call->request;
	struct id *id = call->id;
	int err;

	if (request->event != IBV_EVENT_COMM_EST)
		return refuse(EINVAL, "the event is %u; only IBV_EVENT_COMM_EST can be passed on",
			      request->event);
	if (id->state == ID_ESTABLISHED)
		return refuse(EISCONN, "the connection is established already");
	err = id_require(id, STATE(REP_SENT), "establish");
	if (err)
		return err;
	id_enter(id, ID_ESTABLISHED);
	event_post_plain(id, CM_ESTABLISHED, 0);
	return 0;
}
