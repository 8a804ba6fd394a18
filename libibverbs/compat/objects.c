/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* IBVERBS_1.0: making, changing and destroying objects. */
#include "libibverbs/compat/export.h"

EXPORT_1_0(struct ibv_pd_1_0 *, alloc_pd, struct ibv_context_1_0 *context)
{
	struct ibv_pd_1_0 *pd = new_wrapper(sizeof(*pd));
	struct ibv_pd *real = pd ? ibv_alloc_pd(context->real) : NULL;

	if (!real)
		return discard_wrapper(pd);
	*pd = (struct ibv_pd_1_0){ context, real->handle, real };
	return pd;
}

EXPORT_1_0(int, dealloc_pd, struct ibv_pd_1_0 *pd)
{
	return free_wrapper_unless(ibv_dealloc_pd(pd->real), pd);
}

EXPORT_1_0(struct ibv_mr_1_0 *, reg_mr, struct ibv_pd_1_0 *pd, void *addr, size_t length,
	   int access)
{
	struct ibv_mr_1_0 *mr = new_wrapper(sizeof(*mr));
	struct ibv_mr *real = mr ? ibv_reg_mr(pd->real, addr, length, access) : NULL;

	if (!real)
		return discard_wrapper(mr);
	*mr = (struct ibv_mr_1_0){ pd->context, pd, real->handle, real->lkey, real->rkey, real };
	return mr;
}

EXPORT_1_0(int, dereg_mr, struct ibv_mr_1_0 *mr)
{
	return free_wrapper_unless(ibv_dereg_mr(mr->real), mr);
}

EXPORT_1_0(struct ibv_ah_1_0 *, create_ah, struct ibv_pd_1_0 *pd, struct ibv_ah_attr *attr)
{
	struct ibv_ah_1_0 *ah = new_wrapper(sizeof(*ah));
	struct ibv_ah *real = ah ? ibv_create_ah(pd->real, attr) : NULL;

	if (!real)
		return discard_wrapper(ah);
	*ah = (struct ibv_ah_1_0){ pd->context, pd, real->handle, real };
	return ah;
}

EXPORT_1_0(int, destroy_ah, struct ibv_ah_1_0 *ah)
{
	return free_wrapper_unless(ibv_destroy_ah(ah->real), ah);
}

EXPORT_1_0(struct ibv_cq_1_0 *, create_cq, struct ibv_context_1_0 *context, int cqe,
	   void *cq_context, struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq_1_0 *cq = new_wrapper(sizeof(*cq));
	struct ibv_cq *real =
		cq ? ibv_create_cq(context->real, cqe, cq, channel, comp_vector) : NULL;

	if (!real)
		return discard_wrapper(cq);
	cq->context = context;
	cq->cq_context = cq_context;
	cq->handle = real->handle;
	cq->cqe = real->cqe;
	cq->real = real;
	return cq;
}

EXPORT_1_0(int, resize_cq, struct ibv_cq_1_0 *cq, int cqe)
{
	int error = ibv_resize_cq(cq->real, cqe);

	cq->cqe = cq->real->cqe;
	return error;
}

EXPORT_1_0(int, destroy_cq, struct ibv_cq_1_0 *cq)
{
	return free_wrapper_unless(ibv_destroy_cq(cq->real), cq);
}

EXPORT_1_0(int, get_cq_event, struct ibv_comp_channel *channel, struct ibv_cq_1_0 **cq,
	   void **cq_context)
{
	struct ibv_cq *real;
	void *wrapper;

	if (ibv_get_cq_event(channel, &real, &wrapper))
		return -1;
	*cq = wrapper;
	*cq_context = (*cq)->cq_context;
	return 0;
}

EXPORT_1_0(void, ack_cq_events, struct ibv_cq_1_0 *cq, unsigned int nevents)
{
	ibv_ack_cq_events(cq->real, nevents);
}

EXPORT_1_0(struct ibv_srq_1_0 *, create_srq, struct ibv_pd_1_0 *pd, struct ibv_srq_init_attr *init)
{
	struct ibv_srq_1_0 *srq = new_wrapper(sizeof(*srq));
	struct ibv_srq_init_attr attr = { .srq_context = srq, .attr = init->attr };
	struct ibv_srq *real = srq ? ibv_create_srq(pd->real, &attr) : NULL;

	if (!real)
		return discard_wrapper(srq);
	init->attr = attr.attr;
	srq->context = pd->context;
	srq->srq_context = init->srq_context;
	srq->pd = pd;
	srq->handle = real->handle;
	srq->real = real;
	return srq;
}

EXPORT_1_0(int, modify_srq, struct ibv_srq_1_0 *srq, struct ibv_srq_attr *attr, int mask)
{
	return ibv_modify_srq(srq->real, attr, mask);
}

EXPORT_1_0(int, query_srq, struct ibv_srq_1_0 *srq, struct ibv_srq_attr *attr)
{
	return ibv_query_srq(srq->real, attr);
}

EXPORT_1_0(int, destroy_srq, struct ibv_srq_1_0 *srq)
{
	return free_wrapper_unless(ibv_destroy_srq(srq->real), srq);
}

EXPORT_1_0(struct ibv_qp_1_0 *, create_qp, struct ibv_pd_1_0 *pd, struct ibv_qp_init_attr_1_0 *init)
{
	struct ibv_qp_1_0 *qp = new_wrapper(sizeof(*qp));
	struct ibv_qp_init_attr attr = {
		.qp_context = qp,
		.send_cq = init->send_cq ? init->send_cq->real : NULL,
		.recv_cq = init->recv_cq ? init->recv_cq->real : NULL,
		.srq = init->srq ? init->srq->real : NULL,
		.cap = init->cap,
		.qp_type = init->qp_type,
		.sq_sig_all = init->sq_sig_all,
	};
	struct ibv_qp *real = qp ? ibv_create_qp(pd->real, &attr) : NULL;

	if (!real)
		return discard_wrapper(qp);
	init->cap = attr.cap;
	qp->context = pd->context;
	qp->qp_context = init->qp_context;
	qp->pd = pd;
	qp->send_cq = init->send_cq;
	qp->recv_cq = init->recv_cq;
	qp->srq = init->srq;
	qp->handle = real->handle;
	qp->qp_num = real->qp_num;
	qp->state = real->state;
	qp->qp_type = real->qp_type;
	qp->real = real;
	return qp;
}

EXPORT_1_0(int, query_qp, struct ibv_qp_1_0 *qp, struct ibv_qp_attr *attr, int mask,
	   struct ibv_qp_init_attr_1_0 *init)
{
	struct ibv_qp_init_attr real_init;
	struct ibv_qp_attr real_attr = { 0 };
	int error = ibv_query_qp(qp->real, &real_attr, mask, &real_init);

	if (error)
		return error;
	/* The caller's struct ends where rate_limit now begins. */
	memcpy(attr, &real_attr, offsetof(struct ibv_qp_attr, rate_limit));
	*init = (struct ibv_qp_init_attr_1_0){
		.qp_context = qp->qp_context,
		.send_cq = qp->send_cq,
		.recv_cq = qp->recv_cq,
		.srq = qp->srq,
		.cap = real_init.cap,
		.qp_type = qp->qp_type,
		.sq_sig_all = real_init.sq_sig_all,
	};
	qp->state = qp->real->state;
	return 0;
}

EXPORT_1_0(int, modify_qp, struct ibv_qp_1_0 *qp, struct ibv_qp_attr *attr, int mask)
{
	int error = ibv_modify_qp(qp->real, attr, mask);

	qp->state = qp->real->state;
	return error;
}

EXPORT_1_0(int, destroy_qp, struct ibv_qp_1_0 *qp)
{
	return free_wrapper_unless(ibv_destroy_qp(qp->real), qp);
}

EXPORT_1_0(int, attach_mcast, struct ibv_qp_1_0 *qp, union ibv_gid *gid, uint16_t lid)
{
	return ibv_attach_mcast(qp->real, gid, lid);
}

EXPORT_1_0(int, detach_mcast, struct ibv_qp_1_0 *qp, union ibv_gid *gid, uint16_t lid)
{
	return ibv_detach_mcast(qp->real, gid, lid);
}
