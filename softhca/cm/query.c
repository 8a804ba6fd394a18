/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The commands that report an id's addresses and route, and the attributes for its QP. */
#include <string.h>

#include "softhca/cm/commands.h"
#include "softhca/cm/route.h"
#include "softhca/fabric/port.h"

#define HAS_REMOTE_QP \
	(STATE(REQ_RECEIVED) | STATE(REP_SENT) | STATE(REP_RECEIVED) | STATE(ESTABLISHED))

int cm_query_route(struct cm_call *call)
{
	struct rdma_ucm_query_route_resp *reply = call->reply;
	const struct id *id = call->id;

	memcpy(&reply->src_addr, &id->source, sizeof(reply->src_addr));
	memcpy(&reply->dst_addr, &id->destination, sizeof(reply->dst_addr));
	if (id->device == NO_DEVICE)
		return 0;
	reply->node_guid = htobe64(node_guid(id->device));
	reply->ibdev_index = id->device;
	reply->port_num = PORT_NUMBER;
	reply->num_paths = route_is_known(id);
	reply->ib_route[0] = route_user_record(id);
	return 0;
}

static union address as_gid(const struct id *id, const union address *address, union ibv_gid gid)
{
	union address result = { .ib.sib_family = AF_IB };

	if (address->any.sa_family == AF_IB)
		return *address;
	result.ib.sib_sid = htobe64(address_service_id(address, id->port_space));
	if (id->device != NO_DEVICE)
		result.ib.sib_pkey = htobe16(PORT_DEFAULT_PKEY);
	memcpy(&result.ib.sib_addr, &gid, sizeof(gid));
	return result;
}

static int query_addresses(struct cm_call *call, union address source, union address destination)
{
	const size_t least = offsetof(struct rdma_ucm_query_addr_resp, ibdev_index);
	struct rdma_ucm_query_addr_resp *reply = call->reply;
	const struct id *id = call->id;

	if (call->reply_room < least)
		return refuse(ENOSPC, "QUERY has room for %zu bytes of reply; addresses need %zu",
			      call->reply_room, least);
	reply->src_size = address_size(&source);
	reply->dst_size = address_size(&destination);
	memcpy(&reply->src_addr, &source, reply->src_size);
	memcpy(&reply->dst_addr, &destination, reply->dst_size);
	if (id->device == NO_DEVICE)
		return 0;
	reply->node_guid = htobe64(node_guid(id->device));
	reply->ibdev_index = id->device;
	reply->port_num = PORT_NUMBER;
	reply->pkey = htobe16(PORT_DEFAULT_PKEY);
	return 0;
}

static int query_path(struct cm_call *call)
{
	struct rdma_ucm_query_path_resp *reply = call->reply;
	struct ibv_path_record record;

	reply->num_paths = route_is_known(call->id);
	call->reply_size = sizeof(*reply);
	if (!reply->num_paths || call->reply_room < sizeof(*reply) + sizeof(reply->path_data[0]))
		return 0;
	record = route_wire_record(call->id);
	reply->path_data[0].flags = IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL;
	memcpy(reply->path_data[0].path_rec, &record, sizeof(record));
	call->reply_size += sizeof(reply->path_data[0]);
	return 0;
}

int cm_query(struct cm_call *call)
{
	const struct rdma_ucm_query *request = call->request;
	const struct id *id = call->id;

	switch (request->option) {
	case RDMA_USER_CM_QUERY_ADDR:
		return query_addresses(call, id->source, id->destination);
	case RDMA_USER_CM_QUERY_GID:
		return query_addresses(call, as_gid(id, &id->source, route_source_gid(id)),
				       as_gid(id, &id->destination, route_destination_gid(id)));
	case RDMA_USER_CM_QUERY_PATH:
		return query_path(call);
	default:
		return refuse(ENOSYS, "QUERY has no option %u", request->option);
	}
}

static void attributes_for_init(const struct id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			      (id_is_datagram(id) ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	attr->port_num = PORT_NUMBER;
	if (id_is_datagram(id))
		attr->qkey = cm_qkey(id);
	else if (id->state >= ID_REQ_SENT)
		attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE |
					(id->responder_resources ?
						 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC :
						 0);
}

static void attributes_for_rtr(const struct id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	attr->ah_attr = route_address_vector(id);
	attr->path_mtu = id->route.mtu;
	attr->dest_qp_num = id->remote.qpn;
	attr->rq_psn = id->psn;
	if (id->qp_type != IBV_QPT_RC && id->qp_type != IBV_QPT_XRC_RECV)
		return;
	attr->qp_attr_mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	attr->max_dest_rd_atomic = id->responder_resources;
}

static void attributes_for_rts(const struct id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |= IBV_QP_SQ_PSN;
	attr->sq_psn = id->remote.psn;
	if (id->qp_type == IBV_QPT_UC)
		return;
	attr->qp_attr_mask |= IBV_QP_TIMEOUT;
	attr->timeout = id->ack_timeout_set ? id->ack_timeout : ROUTE_ACK_TIMEOUT;
	if (id->qp_type == IBV_QPT_XRC_RECV)
		return;
	attr->qp_attr_mask |= IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	attr->retry_cnt = id->retry_count;
	attr->rnr_retry = id->remote.rnr_retry_count;
	attr->max_rd_atomic = id->initiator_depth;
}

int cm_init_qp_attr(struct cm_call *call)
{
	unsigned int state = ((const struct rdma_ucm_init_qp_attr *)call->request)->qp_state;
	struct ib_uverbs_qp_attr *attr = call->reply;
	const struct id *id = call->id;
	/* With no connection, the kernel gives the attributes for INIT whatever is asked. */
	bool connected = id->state >= ID_REQ_SENT && !id_is_datagram(id);
	int err = 0;

	if (id->device == NO_DEVICE)
		return refuse(EINVAL,
			      "the id has no device yet; bind it to an address, or resolve one");
	if (state > IBV_QPS_ERR || (connected && (state < IBV_QPS_INIT || state > IBV_QPS_RTS)))
		return refuse(EINVAL, "qp_state is %u; there are attributes for INIT, RTR and RTS",
			      state);
	if (connected)
		err = id_require(id, HAS_REMOTE_QP | (state == IBV_QPS_INIT ? STATE(REQ_SENT) : 0),
				 "give QP attributes");
	if (err)
		return err;
	attr->qp_attr_mask = IBV_QP_STATE;
	attr->qp_state = state;
	if (!connected || state == IBV_QPS_INIT)
		attributes_for_init(id, attr);
	else if (state == IBV_QPS_RTR)
		attributes_for_rtr(id, attr);
	else
		attributes_for_rts(id, attr);
	return 0;
}
