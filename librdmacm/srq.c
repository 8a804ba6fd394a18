/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creates and destroys an id's SRQ. */
#include <rdma/rdma_verbs.h>

#include "librdmacm/calls.h"

/* In RDMA_PS_TCP the id itself is of type RC, whatever its QP is. */
static bool receives_xrc(const struct rdma_cm_id *id)
{
	return (id->qp ? id->qp->qp_type : id->qp_type) == IBV_QPT_XRC_RECV;
}

static int complete_attributes(struct cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	int err = cm_choose_pd(id, &attr->pd);

	attr->comp_mask |= IBV_SRQ_INIT_ATTR_PD;
	if (err || attr->srq_type != IBV_SRQT_XRC)
		return err;
	attr->comp_mask |= IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
	if (!attr->xrcd)
		err = cm_device_default_xrcd(id->device, &attr->xrcd);
	return err ? err : cm_provide_recv_cq(id, attr->attr.max_wr, &attr->cq);
}

static int build_srq(struct cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	int err = complete_attributes(id, attr);

	if (err)
		return err;
	id->rdma.srq = ibv_create_srq_ex(id->rdma.verbs, attr);
	if (!id->rdma.srq)
		return -errno;
	id->srq_depth = attr->attr.max_wr;
	id->srq_has_cq = attr->cq && attr->cq == id->rdma.recv_cq;
	/* Regions are registered on id->pd, and must suit the QP that is already there. */
	if (!id->rdma.qp || receives_xrc(&id->rdma))
		id->rdma.pd = attr->pd;
	return 0;
}

/* @attr is a copy, in which what was not given is 0. */
static int create_srq(struct cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	int err;

	cm_lock(id);
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) && receives_xrc(&id->rdma))
		attr->srq_type = IBV_SRQT_XRC;
	err = cm_require_device(id);
	if (!err && id->rdma.srq)
		err = refuse(EINVAL, "the id already has an SRQ");
	if (!err)
		err = build_srq(id, attr);
	if (err)
		cm_destroy_idle_cqs(id);
	cm_unlock(id);
	return err;
}

int cm_create_srq(struct cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct ibv_srq_init_attr_ex copy = { .pd = pd };
	int err;

	if (!attr)
		return refuse(EINVAL, "attr is NULL");
	copy.srq_context = attr->srq_context;
	copy.attr = attr->attr;
	err = create_srq(id, &copy);
	if (!err)
		attr->attr = copy.attr;
	return err;
}

static struct ibv_srq_init_attr_ex given_members(const struct ibv_srq_init_attr_ex *attr)
{
	uint32_t mask = attr->comp_mask;

	return (struct ibv_srq_init_attr_ex){
		.srq_context = attr->srq_context,
		.attr = attr->attr,
		.comp_mask = mask,
		.srq_type = mask & IBV_SRQ_INIT_ATTR_TYPE ? attr->srq_type : IBV_SRQT_BASIC,
		.pd = mask & IBV_SRQ_INIT_ATTR_PD ? attr->pd : NULL,
		.xrcd = mask & IBV_SRQ_INIT_ATTR_XRCD ? attr->xrcd : NULL,
		.cq = mask & IBV_SRQ_INIT_ATTR_CQ ? attr->cq : NULL,
		.tm_cap = mask & IBV_SRQ_INIT_ATTR_TM ? attr->tm_cap : (struct ibv_tm_cap){ 0 },
	};
}

int cm_create_srq_ex(struct cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	struct ibv_srq_init_attr_ex copy;
	int err;

	if (!attr)
		return refuse(EINVAL, "attr is NULL");
	copy = given_members(attr);
	err = create_srq(id, &copy);
	/* Older programs' structs end before tm_cap. */
	if (!err)
		memcpy(attr, &copy, offsetof(struct ibv_srq_init_attr_ex, tm_cap));
	return err;
}

/* An SRQ that a QP still uses is busy, and stays with the id. */
void rdma_destroy_srq(struct rdma_cm_id *rdma_id)
{
	struct cm_id *id = cm_id_of(rdma_id);

	if (!rdma_id->srq || ibv_destroy_srq(rdma_id->srq))
		return;
	rdma_id->srq = NULL;
	id->srq_has_cq = false;
	cm_destroy_idle_cqs(id);
}
