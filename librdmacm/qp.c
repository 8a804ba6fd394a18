/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creates and destroys an id's QP. */
#include "librdmacm/calls.h"

/* What the two structs share. Not the shorter one's size, since comp_mask lies in its padding. */
#define COMMON_SIZE offsetof(struct ibv_qp_init_attr_ex, comp_mask)

/* Checks the caller's PD, or fills in the id's. */
int cm_choose_pd(const struct cm_id *id, struct ibv_pd **pd)
{
	if (!*pd)
		*pd = id->rdma.pd;
	if ((*pd)->context != id->rdma.verbs)
		return refuse(EINVAL, "the PD is of a context on %s that is not id->verbs, on %s",
			      (*pd)->context->device->name, id->rdma.verbs->device->name);
	return 0;
}

static int provide_cqs(struct cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	uint32_t recv_depth = attr->cap.max_recv_wr;
	int err;

	if (attr->qp_type == IBV_QPT_XRC_SEND)
		return cm_provide_send_cq(id, attr->cap.max_send_wr, &attr->send_cq);
	if (!attr->srq)
		attr->srq = id->rdma.srq;
	if (attr->srq && attr->srq == id->rdma.srq)
		recv_depth = max(recv_depth, id->srq_depth);
	err = cm_provide_send_cq(id, attr->cap.max_send_wr, &attr->send_cq);
	if (!err)
		err = cm_provide_recv_cq(id, recv_depth, &attr->recv_cq);
	/* A direction with no depth completes nothing, but the QP must name a CQ for it. */
	if (!attr->send_cq)
		attr->send_cq = attr->recv_cq;
	if (!attr->recv_cq)
		attr->recv_cq = attr->send_cq;
	return err;
}

/* An XRC receive QP has no queues of its own, and is in a domain instead of a PD. */
static int provide_domain(struct cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	attr->comp_mask &= ~IBV_QP_INIT_ATTR_PD;
	attr->comp_mask |= IBV_QP_INIT_ATTR_XRCD;
	return attr->xrcd ? 0 : cm_device_default_xrcd(id->device, &attr->xrcd);
}

static int complete_attributes(struct cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	int err = cm_choose_pd(id, &attr->pd);

	if (err)
		return err;
	if (attr->qp_type == IBV_QPT_XRC_RECV)
		return provide_domain(id, attr);
	attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
	return provide_cqs(id, attr);
}

static int build_qp(struct cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	int err = complete_attributes(id, attr);

	if (err)
		return err;
	id->rdma.qp = ibv_create_qp_ex(id->rdma.verbs, attr);
	if (!id->rdma.qp)
		return -errno;
	err = cm_ece_give_to_qp(id);
	if (!err)
		err = cm_qp_start(id);
	if (err) {
		ibv_destroy_qp(id->rdma.qp);
		id->rdma.qp = NULL;
	}
	return err;
}

/* @attr is a copy, in which pd and xrcd are NULL unless they were given. */
static int create_qp(struct cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	enum ibv_qp_type asked = attr->qp_type;
	int err;

	if (asked == LEGACY_QPT_XRC)
		attr->qp_type = attr->cap.max_send_wr ? IBV_QPT_XRC_SEND : IBV_QPT_XRC_RECV;
	cm_lock(id);
	err = cm_require_device(id);
	if (!err && id->rdma.qp)
		err = refuse(EINVAL, "the id already has QP %#x", id->rdma.qp->qp_num);
	if (!err)
		err = build_qp(id, attr);
	if (err)
		cm_destroy_idle_cqs(id);
	else
		id->rdma.pd = attr->pd;
	cm_unlock(id);
	attr->qp_type = asked;
	return err;
}

int cm_create_qp(struct cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp_init_attr_ex attr = { .pd = pd };
	int err;

	if (!qp_init_attr)
		return refuse(EINVAL, "qp_init_attr is NULL");
	memcpy(&attr, qp_init_attr, COMMON_SIZE);
	if (attr.qp_type == LEGACY_QPT_XRC && !attr.cap.max_send_wr)
		attr.xrcd = legacy_domain_of(qp_init_attr);
	err = create_qp(id, &attr);
	if (!err)
		memcpy(qp_init_attr, &attr, COMMON_SIZE);
	return err;
}

/* A program built against older headers has a shorter struct, which ends no sooner than this. */
static size_t size_for_mask(const struct ibv_qp_init_attr_ex *attr)
{
	if (attr->comp_mask >= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		return sizeof(*attr);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS &&
	    attr->create_flags & IBV_QP_CREATE_SOURCE_QPN)
		return offsetof(struct ibv_qp_init_attr_ex, send_ops_flags);
	if (attr->comp_mask >= IBV_QP_INIT_ATTR_IND_TABLE)
		return offsetof(struct ibv_qp_init_attr_ex, source_qpn);
	if (attr->comp_mask >= IBV_QP_INIT_ATTR_CREATE_FLAGS)
		return offsetof(struct ibv_qp_init_attr_ex, rwq_ind_tbl);
	return offsetof(struct ibv_qp_init_attr_ex, create_flags);
}

int cm_create_qp_ex(struct cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr)
{
	struct ibv_qp_init_attr_ex attr = { 0 };
	size_t size;
	int err;

	if (!qp_init_attr)
		return refuse(EINVAL, "qp_init_attr is NULL");
	size = size_for_mask(qp_init_attr);
	memcpy(&attr, qp_init_attr, size);
	if (!(attr.comp_mask & IBV_QP_INIT_ATTR_PD))
		attr.pd = NULL;
	if (!(attr.comp_mask & IBV_QP_INIT_ATTR_XRCD))
		attr.xrcd = NULL;
	err = create_qp(id, &attr);
	if (!err)
		memcpy(qp_init_attr, &attr, size);
	return err;
}

/* A QP that the program has attached to a group itself is busy, and stays with the id. */
void rdma_destroy_qp(struct rdma_cm_id *rdma_id)
{
	struct cm_id *id = cm_id_of(rdma_id);
	struct ibv_qp *qp;

	cm_lock(id);
	cm_detach_groups(id);
	qp = rdma_id->qp;
	rdma_id->qp = NULL;
	cm_unlock(id);

	/* Unlocked, since these wait for their events, whose handlers may be using the id. */
	if (!qp || !ibv_destroy_qp(qp)) {
		cm_destroy_idle_cqs(id);
		return;
	}
	cm_lock(id);
	rdma_id->qp = qp;
	cm_unlock(id);
}
