/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The CQs, each with a completion channel, that the library makes where the caller brings none. */
#include <limits.h>

#include "libibverbs/layer/call.h"
#include "librdmacm/id.h"

static int create_cq(struct rdma_cm_id *id, uint32_t depth, struct ibv_comp_channel **channel,
		     struct ibv_cq **cq)
{
	int err;

	*channel = verbena_own(ibv_create_comp_channel(id->verbs));
	if (!*channel)
		return -errno;
	*cq = verbena_own(ibv_create_cq(id->verbs, (int)min(depth, INT_MAX), id, *channel, 0));
	if (*cq)
		return 0;
	err = -errno;
	ibv_destroy_comp_channel(*channel);
	*channel = NULL;
	return err;
}

static int provide(struct rdma_cm_id *id, uint32_t depth, struct ibv_comp_channel **channel,
		   struct ibv_cq **own, struct ibv_cq **cq)
{
	int err;

	if (*cq)
		return 0;
	err = depth && !*own ? create_cq(id, depth, channel, own) : 0;
	*cq = *own;
	return err;
}

/* These fill an empty @cq with the id's, which they make if @depth is not 0. */
int cm_provide_send_cq(struct cm_id *id, uint32_t depth, struct ibv_cq **cq)
{
	return provide(&id->rdma, depth, &id->rdma.send_cq_channel, &id->rdma.send_cq, cq);
}

int cm_provide_recv_cq(struct cm_id *id, uint32_t depth, struct ibv_cq **cq)
{
	return provide(&id->rdma, depth, &id->rdma.recv_cq_channel, &id->rdma.recv_cq, cq);
}

/* One that the program has shared with another QP is busy, and stays whole. */
static void destroy_cq(struct ibv_comp_channel **channel, struct ibv_cq **cq)
{
	if (!*cq || verbena_attempt(ibv_destroy_cq(*cq)))
		return;
	*cq = NULL;
	if (*channel)
		ibv_destroy_comp_channel(*channel);
	*channel = NULL;
}

/* The receive CQ can serve both the QP and an XRC SRQ, and goes with the later of the two. */
void cm_destroy_idle_cqs(struct cm_id *id)
{
	struct rdma_cm_id *rdma = &id->rdma;

	if (rdma->qp && rdma->qp->qp_type != IBV_QPT_XRC_RECV)
		return;
	if (rdma->send_cq == rdma->recv_cq)
		rdma->send_cq = NULL;
	destroy_cq(&rdma->send_cq_channel, &rdma->send_cq);
	if (!id->srq_has_cq)
		destroy_cq(&rdma->recv_cq_channel, &rdma->recv_cq);
}
