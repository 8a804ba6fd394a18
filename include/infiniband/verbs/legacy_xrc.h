/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The XRC calls of OFED 1.x. <infiniband/verbs.h> has them, and the members that go with them,
 * only if the program defines VERBENA_LEGACY_XRC.
 */
#ifndef INFINIBAND_VERBS_LEGACY_XRC_H
#define INFINIBAND_VERBS_LEGACY_XRC_H

#include <infiniband/verbs/qp.h>
#include <infiniband/verbs/srq.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In the type of a receive QP's asynchronous events, whose element is then xrc_qp_num. */
#define IBV_XRC_QP_EVENT_FLAG 0x80000000U

/* A struct ibv_xrcd under another name. */
struct ibv_xrc_domain {
	struct ibv_context *context;
};

/* The inode behind @fd names the domain. An @fd of -1 needs O_CREAT, and gives a private one. */
struct ibv_xrc_domain *ibv_open_xrc_domain(struct ibv_context *context, int fd, int oflag);
int ibv_close_xrc_domain(struct ibv_xrc_domain *d);

struct ibv_srq *ibv_create_xrc_srq(struct ibv_pd *pd, struct ibv_xrc_domain *d, struct ibv_cq *cq,
				   struct ibv_srq_init_attr *attr);

/* Reads only attr->xrc_domain, and registers the caller with the new QP. */
int ibv_create_xrc_rcv_qp(struct ibv_qp_init_attr *attr, uint32_t *qpn);
int ibv_modify_xrc_rcv_qp(struct ibv_xrc_domain *d, uint32_t qpn, struct ibv_qp_attr *attr,
			  int mask);
int ibv_query_xrc_rcv_qp(struct ibv_xrc_domain *d, uint32_t qpn, struct ibv_qp_attr *attr, int mask,
			 struct ibv_qp_init_attr *init_attr);

/* A receive QP lasts while any process is registered. Registering twice is as registering once. */
int ibv_reg_xrc_rcv_qp(struct ibv_xrc_domain *d, uint32_t qpn);
int ibv_unreg_xrc_rcv_qp(struct ibv_xrc_domain *d, uint32_t qpn);

#ifdef __cplusplus
}
#endif

#endif
