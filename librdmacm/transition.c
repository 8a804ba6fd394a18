/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Takes an id's QP through its states, with the attributes that the backend gives for each. */
#include <infiniband/marshall.h>

#include "librdmacm/calls.h"
#include "librdmacm/id.h"

#define RESPONDER_ATTRIBUTES (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define REQUESTER_ATTRIBUTES (IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY)

static int query_attributes(const struct cm_id *id, struct ibv_qp_attr *attr, int *mask)
{
	struct rdma_ucm_init_qp_attr request = { .id = id->handle, .qp_state = attr->qp_state };
	struct ib_uverbs_qp_attr reply = { 0 };
	int err = cm_require_device(id);

	if (!err)
		err = cm_query(id, RDMA_USER_CM_CMD_INIT_QP_ATTR, &request, &reply);
	if (err)
		return err;
	ibv_copy_qp_attr_from_kern(attr, &reply);
	*mask = (int)reply.qp_attr_mask;
	return 0;
}

int cm_init_qp_attr(struct cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
	if (!qp_attr || !qp_attr_mask)
		return refuse(EINVAL, "%s is NULL", qp_attr ? "qp_attr_mask" : "qp_attr");
	return query_attributes(id, qp_attr, qp_attr_mask);
}

/* In RDMA_PS_TCP the backend describes an RC QP, of which the other types are each a part. */
static int attributes_foreign_to(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_XRC_SEND:
		return RESPONDER_ATTRIBUTES;
	case IBV_QPT_XRC_RECV:
		return REQUESTER_ATTRIBUTES;
	case IBV_QPT_UC:
		return RESPONDER_ATTRIBUTES | REQUESTER_ATTRIBUTES | IBV_QP_TIMEOUT;
	default:
		return 0;
	}
}

/* What the passive side @accepted, if given, overrides what the request asked for. */
static int advance(struct cm_id *id, enum ibv_qp_state state,
		   const struct rdma_ucm_conn_param *accepted)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	struct ibv_qp *qp = id->rdma.qp;
	int mask, err;

	err = query_attributes(id, &attr, &mask);
	if (err)
		return err;
	if (accepted) {
		attr.max_dest_rd_atomic = accepted->responder_resources;
		attr.max_rd_atomic = accepted->initiator_depth;
	}
	return -ibv_modify_qp(qp, &attr, mask & ~attributes_foreign_to(qp->qp_type));
}

int cm_qp_set_state(struct cm_id *id, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	return id->rdma.qp ? -ibv_modify_qp(id->rdma.qp, &attr, IBV_QP_STATE) : 0;
}

/* A new QP becomes able to take receives. One for datagrams has nothing further to wait for. */
int cm_qp_start(struct cm_id *id)
{
	struct ibv_qp_attr ready = { .qp_state = IBV_QPS_RTS, .sq_psn = 0 };
	int err = advance(id, IBV_QPS_INIT, NULL);

	if (err || !cm_is_datagram(id))
		return err;
	err = cm_qp_set_state(id, IBV_QPS_RTR);
	return err ? err : -ibv_modify_qp(id->rdma.qp, &ready, IBV_QP_STATE | IBV_QP_SQ_PSN);
}

/* INIT comes again because the access rights are known only now. */
int cm_qp_connect(struct cm_id *id, const struct rdma_ucm_conn_param *accepted)
{
	int err;

	if (!id->rdma.qp)
		return 0;
	err = advance(id, IBV_QPS_INIT, NULL);
	if (!err)
		err = advance(id, IBV_QPS_RTR, accepted);
	return err ? err : advance(id, IBV_QPS_RTS, accepted);
}
