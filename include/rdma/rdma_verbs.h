/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Verbs on the PD, queues and CQs of an id. They fail as the calls of <rdma/rdma_cma.h> do. */
#ifndef RDMA_VERBS_H
#define RDMA_VERBS_H

#include <assert.h>
#include <errno.h>

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#ifdef __cplusplus
extern "C" {
#endif

/* From a verb's 0 or errno to 0 or -1. */
static inline int rdma_seterrno(int ret)
{
	if (!ret)
		return 0;
	errno = ret;
	return -1;
}

/* Makes id->srq, which the id's QP then uses. On an XRC receive id it is an XRC SRQ, with a CQ. */
int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr);
void rdma_destroy_srq(struct rdma_cm_id *id);

/* A region for local use only. */
static inline struct ibv_mr *rdma_reg_msgs(struct rdma_cm_id *id, void *addr, size_t length)
{
	return ibv_reg_mr(id->pd, addr, length, IBV_ACCESS_LOCAL_WRITE);
}

/* A region that the peer may also read. */
static inline struct ibv_mr *rdma_reg_read(struct rdma_cm_id *id, void *addr, size_t length)
{
	return ibv_reg_mr(id->pd, addr, length, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
}

/* A region that the peer may also write. */
static inline struct ibv_mr *rdma_reg_write(struct rdma_cm_id *id, void *addr, size_t length)
{
	return ibv_reg_mr(id->pd, addr, length, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
}

static inline int rdma_dereg_mr(struct ibv_mr *mr)
{
	return rdma_seterrno(ibv_dereg_mr(mr));
}

/* The rdma_verbs_ functions are the parts of those below, and not for programs to call. */

static inline int rdma_verbs_sge(struct rdma_cm_id *id, struct ibv_sge *sge, void *addr,
				 size_t length, const struct ibv_mr *mr)
{
	sge->addr = (uintptr_t)addr;
	sge->length = (uint32_t)length;
	sge->lkey = mr ? mr->lkey : 0; /* inline data needs no region */
	if (sge->length == length)
		return 0;
	return rdma_seterrno(verbena_refuse(id->verbs, EINVAL,
					    "length is %llu; an SGE holds at most %llu", length,
					    0xffffffffU));
}

static inline void rdma_verbs_fill(struct ibv_send_wr *wr, enum ibv_wr_opcode opcode, void *context,
				   struct ibv_sge *sgl, int nsge, int flags)
{
	memset(wr, 0, sizeof(*wr));
	wr->wr_id = (uintptr_t)context;
	wr->sg_list = sgl;
	wr->num_sge = nsge;
	wr->opcode = opcode;
	wr->send_flags = (unsigned int)flags;
}

static inline int rdma_verbs_post(struct rdma_cm_id *id, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *refused;

	return rdma_seterrno(ibv_post_send(id->qp, wr, &refused));
}

static inline int rdma_verbs_post_remote(struct rdma_cm_id *id, struct ibv_send_wr *wr,
					 uint64_t remote_addr, uint32_t rkey)
{
	wr->wr.rdma.remote_addr = remote_addr;
	wr->wr.rdma.rkey = rkey;
	return rdma_verbs_post(id, wr);
}

static inline int rdma_verbs_wait(struct ibv_cq *cq, struct ibv_comp_channel *channel,
				  struct ibv_wc *wc)
{
	int armed = 0;
	int polled;

	/* Arming reports only later completions, so there is a poll between it and the sleep. */
	while ((polled = ibv_poll_cq(cq, 1, wc)) == 0) {
		struct ibv_cq *signalled;
		void *context;

		if (!armed) {
			if (rdma_seterrno(ibv_req_notify_cq(cq, 0)))
				return -1;
		} else {
			if (ibv_get_cq_event(channel, &signalled, &context))
				return -1;
			ibv_ack_cq_events(signalled, 1);
		}
		armed = !armed;
	}
	return polled < 0 ? rdma_seterrno(EIO) : polled;
}

/* Each of these posts one request, which completes with @context as its wr_id. */

static inline int rdma_post_recvv(struct rdma_cm_id *id, void *context, struct ibv_sge *sgl,
				  int nsge)
{
	struct ibv_recv_wr wr, *refused;

	wr.wr_id = (uintptr_t)context;
	wr.next = NULL;
	wr.sg_list = sgl;
	wr.num_sge = nsge;
	return rdma_seterrno(id->srq ? ibv_post_srq_recv(id->srq, &wr, &refused) :
				       ibv_post_recv(id->qp, &wr, &refused));
}

static inline int rdma_post_sendv(struct rdma_cm_id *id, void *context, struct ibv_sge *sgl,
				  int nsge, int flags)
{
	struct ibv_send_wr wr;

	rdma_verbs_fill(&wr, IBV_WR_SEND, context, sgl, nsge, flags);
	return rdma_verbs_post(id, &wr);
}

static inline int rdma_post_readv(struct rdma_cm_id *id, void *context, struct ibv_sge *sgl,
				  int nsge, int flags, uint64_t remote_addr, uint32_t rkey)
{
	struct ibv_send_wr wr;

	rdma_verbs_fill(&wr, IBV_WR_RDMA_READ, context, sgl, nsge, flags);
	return rdma_verbs_post_remote(id, &wr, remote_addr, rkey);
}

static inline int rdma_post_writev(struct rdma_cm_id *id, void *context, struct ibv_sge *sgl,
				   int nsge, int flags, uint64_t remote_addr, uint32_t rkey)
{
	struct ibv_send_wr wr;

	rdma_verbs_fill(&wr, IBV_WR_RDMA_WRITE, context, sgl, nsge, flags);
	return rdma_verbs_post_remote(id, &wr, remote_addr, rkey);
}

static inline int rdma_post_recv(struct rdma_cm_id *id, void *context, void *addr, size_t length,
				 struct ibv_mr *mr)
{
	struct ibv_sge sge;

	if (rdma_verbs_sge(id, &sge, addr, length, mr))
		return -1;
	return rdma_post_recvv(id, context, &sge, 1);
}

static inline int rdma_post_send(struct rdma_cm_id *id, void *context, void *addr, size_t length,
				 struct ibv_mr *mr, int flags)
{
	struct ibv_sge sge;

	if (rdma_verbs_sge(id, &sge, addr, length, mr))
		return -1;
	return rdma_post_sendv(id, context, &sge, 1, flags);
}

static inline int rdma_post_read(struct rdma_cm_id *id, void *context, void *addr, size_t length,
				 struct ibv_mr *mr, int flags, uint64_t remote_addr, uint32_t rkey)
{
	struct ibv_sge sge;

	if (rdma_verbs_sge(id, &sge, addr, length, mr))
		return -1;
	return rdma_post_readv(id, context, &sge, 1, flags, remote_addr, rkey);
}

static inline int rdma_post_write(struct rdma_cm_id *id, void *context, void *addr, size_t length,
				  struct ibv_mr *mr, int flags, uint64_t remote_addr, uint32_t rkey)
{
	struct ibv_sge sge;

	if (rdma_verbs_sge(id, &sge, addr, length, mr))
		return -1;
	return rdma_post_writev(id, context, &sge, 1, flags, remote_addr, rkey);
}

static inline int rdma_post_ud_send(struct rdma_cm_id *id, void *context, void *addr, size_t length,
				    struct ibv_mr *mr, int flags, struct ibv_ah *ah,
				    uint32_t remote_qpn)
{
	struct ibv_sge sge;
	struct ibv_send_wr wr;

	if (rdma_verbs_sge(id, &sge, addr, length, mr))
		return -1;
	rdma_verbs_fill(&wr, IBV_WR_SEND, context, &sge, 1, flags);
	wr.wr.ud.ah = ah;
	wr.wr.ud.remote_qpn = remote_qpn;
	wr.wr.ud.remote_qkey = RDMA_UDP_QKEY;
	return rdma_verbs_post(id, &wr);
}

/* These sleep until a CQ that the library made has a completion, and give 1 or -1. */

static inline int rdma_get_send_comp(struct rdma_cm_id *id, struct ibv_wc *wc)
{
	return rdma_verbs_wait(id->send_cq, id->send_cq_channel, wc);
}

static inline int rdma_get_recv_comp(struct rdma_cm_id *id, struct ibv_wc *wc)
{
	return rdma_verbs_wait(id->recv_cq, id->recv_cq_channel, wc);
}

#ifdef __cplusplus
}
#endif

#endif
