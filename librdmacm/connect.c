/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Connects, accepts, rejects and disconnects. */
#include <infiniband/ib.h>

#include "librdmacm/calls.h"
#include "librdmacm/explain.h"

/* Bytes of private data in each message of the InfiniBand CM, which RoCE shares. */
enum {
	REQ_ROOM = 92,
	REP_ROOM = 196,
	REJ_ROOM = 148,
	SIDR_REQ_ROOM = 216,
	SIDR_REP_ROOM = 136,
	IP_HEADER_SIZE = 36, /* what a request gives up to carry IP addresses */
};

#define MOST_RETRIES 7

static size_t room(const struct cm_id *id, size_t for_connection, size_t for_datagram)
{
	if (cm_device_is_iwarp(id->device))
		return UINT8_MAX;
	return cm_is_datagram(id) ? for_datagram : for_connection;
}

static size_t request_room(const struct cm_id *id)
{
	size_t header = id->rdma.route.addr.src_addr.sa_family == AF_IB ? 0 : IP_HEADER_SIZE;

	return room(id, REQ_ROOM - header, SIDR_REQ_ROOM - header);
}

/* Adds to the @used bytes of a command's private data. */
static int append(uint8_t *buffer, uint8_t *used, size_t limit, const void *data, size_t length)
{
	if (!data || !length)
		return 0;
	if (length > limit - *used)
		return refuse(EINVAL, "private_data_len is %zu; this message has room for %zu",
			      length, limit - *used);
	memcpy(buffer + *used, data, length);
	*used += length;
	return 0;
}

static int choose_reads(const char *name, uint8_t *reads, uint8_t wanted_by_peer, uint8_t limit)
{
	if (*reads == RDMA_MAX_RESP_RES)
		*reads = min(wanted_by_peer, limit);
	if (*reads > limit)
		return refuse(EINVAL, "%s is %u; this device allows %u", name, *reads, limit);
	return 0;
}

static int settle_reads(const struct cm_id *id, struct rdma_ucm_conn_param *conn)
{
	bool passive = id->phase == CM_REQUESTED;
	int err = choose_reads("responder_resources", &conn->responder_resources,
			       passive ? id->asked_reads : UINT8_MAX,
			       id->device->max_responder_resources);

	if (err)
		return err;
	return choose_reads("initiator_depth", &conn->initiator_depth,
			    passive ? id->offered_reads : UINT8_MAX,
			    id->device->max_initiator_depth);
}

static int encode(const struct cm_id *id, const struct rdma_conn_param *param, size_t data_limit,
		  struct rdma_ucm_conn_param *conn)
{
	static const struct rdma_conn_param defaults = {
		.responder_resources = RDMA_MAX_RESP_RES,
		.initiator_depth = RDMA_MAX_INIT_DEPTH,
		.retry_count = MOST_RETRIES,
		.rnr_retry_count = MOST_RETRIES,
	};
	const struct ibv_qp *qp = id->rdma.qp;
	int err;

	if (!param)
		param = &defaults;
	conn->valid = true;
	conn->qp_num = qp ? qp->qp_num : param->qp_num;
	conn->srq = qp ? qp->srq != NULL : param->srq;
	conn->responder_resources = param->responder_resources;
	conn->initiator_depth = param->initiator_depth;
	conn->flow_control = param->flow_control;
	conn->retry_count = param->retry_count;
	conn->rnr_retry_count = param->rnr_retry_count;
	err = append(conn->private_data, &conn->private_data_len, data_limit, param->private_data,
		     param->private_data_len);
	return err || cm_is_datagram(id) ? err : settle_reads(id, conn);
}

static int send_request(struct cm_id *id, const struct rdma_conn_param *param)
{
	struct rdma_ucm_connect request = { .id = id->handle };
	struct rdma_ucm_conn_param *conn = &request.conn_param;
	int err = cm_require_device(id);

	if (err)
		return err;
	if (id->phase != CM_IDLE)
		return refuse(EINVAL, "the id has already sent or received a request");
	err = append(conn->private_data, &conn->private_data_len, request_room(id),
		     id->connect_prefix, id->connect_prefix_size);
	if (!err)
		err = encode(id, param, request_room(id), conn);
	if (!err)
		err = cm_ece_take_from_qp(id);
	if (err)
		return err;
	request.ece = id->local_ece;
	err = cm_command(id, RDMA_USER_CM_CMD_CONNECT, &request);
	if (!err)
		id->phase = CM_CONNECTING;
	return err;
}

int cm_connect(struct cm_id *id, struct rdma_conn_param *conn_param)
{
	int err;

	cm_lock(id);
	err = send_request(id, conn_param);
	return cm_unlock_and_await(id, err);
}

/* An ACCEPT without parameters is the active side's "ready to use". */
static int send_ready(struct cm_id *id)
{
	struct rdma_ucm_accept request = { .id = id->handle };
	int err = cm_command(id, RDMA_USER_CM_CMD_ACCEPT, &request);

	if (!err)
		id->phase = CM_CONNECTED;
	return err;
}

int cm_answer_response(struct cm_id *id)
{
	int err = cm_ece_give_to_qp(id);

	if (!err)
		err = cm_qp_connect(id, NULL);
	return err ? err : send_ready(id);
}

int cm_establish(struct cm_id *id)
{
	int err;

	cm_lock(id);
	if (id->rdma.qp)
		err = refuse(EINVAL, "the id has a QP, so the library establishes its connection");
	else if (id->phase != CM_RESPONDED)
		err = refuse(EINVAL, "the id has no CONNECT_RESPONSE to answer");
	else
		err = send_ready(id);
	cm_unlock(id);
	return err;
}

static int send_reply(struct cm_id *id, const struct rdma_conn_param *param)
{
	struct rdma_ucm_accept request = { .uid = ptr_to_u64(id), .id = id->handle };
	int err;

	if (id->phase != CM_REQUESTED)
		return refuse(EINVAL, "the id has no CONNECT_REQUEST to answer");
	err = encode(id, param, room(id, REP_ROOM, SIDR_REP_ROOM), &request.conn_param);
	if (!err && !cm_is_datagram(id))
		err = cm_qp_connect(id, &request.conn_param);
	if (!err)
		err = cm_ece_take_from_qp(id);
	if (err)
		return err;
	request.ece = id->local_ece;
	err = cm_command(id, RDMA_USER_CM_CMD_ACCEPT, &request);
	if (err) {
		/* The backend rejects a request that it could not accept. */
		cm_qp_set_state(id, IBV_QPS_ERR);
		id->phase = CM_CLOSED;
		return err;
	}
	id->phase = CM_CONNECTED;
	id->unaccepted = false;
	return 0;
}

int cm_accept(struct cm_id *id, struct rdma_conn_param *conn_param)
{
	int err;

	cm_lock(id);
	err = send_reply(id, conn_param);
	if (!cm_is_datagram(id))
		return cm_unlock_and_await(id, err);
	cm_unlock(id);
	return err;
}

static int send_rejection(struct cm_id *id, uint8_t reason, const void *data, uint8_t length)
{
	struct rdma_ucm_reject request = { .id = id->handle, .reason = reason };
	int err;

	if (id->phase == CM_IDLE)
		return refuse(EINVAL, "the id has no request or response to reject");
	err = append(request.private_data, &request.private_data_len,
		     room(id, REJ_ROOM, SIDR_REP_ROOM), data, length);
	if (!err)
		err = cm_command(id, RDMA_USER_CM_CMD_REJECT, &request);
	if (!err)
		id->phase = CM_CLOSED;
	return err;
}

static int reject(struct cm_id *id, uint8_t reason, const void *data, uint8_t length)
{
	int err;

	cm_lock(id);
	err = send_rejection(id, reason, data, length);
	cm_unlock(id);
	return err;
}

int cm_reject(struct cm_id *id, const void *private_data, uint8_t private_data_len)
{
	return reject(id, REJ_CONSUMER_DEFINED, private_data, private_data_len);
}

int cm_reject_ece(struct cm_id *id, const void *private_data, uint8_t private_data_len)
{
	return reject(id, REJ_VENDOR_OPTION_NOT_SUPPORTED, private_data, private_data_len);
}

int cm_notify(struct cm_id *id, enum ibv_event_type event)
{
	struct rdma_ucm_notify request = { .id = id->handle, .event = event };

	return cm_command(id, RDMA_USER_CM_CMD_NOTIFY, &request);
}

static int send_disconnect(struct cm_id *id)
{
	struct rdma_ucm_disconnect request = { .id = id->handle };
	int err;

	if (id->phase == CM_IDLE)
		return refuse(EINVAL, "the id has never been connected");
	/* On iWARP, SQD stands for the state that closes the stream in good order. */
	err = cm_qp_set_state(id, cm_device_is_iwarp(id->device) ? IBV_QPS_SQD : IBV_QPS_ERR);
	return err ? err : cm_command(id, RDMA_USER_CM_CMD_DISCONNECT, &request);
}

int cm_disconnect(struct cm_id *id)
{
	int err;

	cm_lock(id);
	err = send_disconnect(id);
	if (id->phase == CM_CONNECTED && !cm_is_datagram(id))
		return cm_unlock_and_await(id, err);
	cm_unlock(id);
	return err;
}
