/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The library's part of each object, which providers embed in their own. */
#ifndef LIBIBVERBS_DRIVER_OBJECTS_H
#define LIBIBVERBS_DRIVER_OBJECTS_H

#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include "util/base.h"

enum ibv_mr_type {
	IBV_MR_TYPE_MR = 0,
	IBV_MR_TYPE_NULL_MR = 1,
	IBV_MR_TYPE_IMPORTED_MR = 2,
	IBV_MR_TYPE_DMABUF_MR = 3,
};

struct verbs_mr {
	struct ibv_mr ibv_mr;
	enum ibv_mr_type mr_type;
	int access;
};

struct verbs_cq {
	union {
		struct ibv_cq cq;
		struct ibv_cq_ex cq_ex;
	};
};

/* verbs_xrcd.comp_mask */
enum {
	VERBS_XRCD_HANDLE = 1 << 0,
};

struct verbs_xrcd {
	struct ibv_xrcd xrcd;
	uint32_t comp_mask;
	uint32_t handle;
};

/* verbs_qp.comp_mask */
enum {
	VERBS_QP_XRCD = 1 << 0, /* xrcd is valid */
	VERBS_QP_EX = 1 << 1,	/* the provider has filled in qp_ex */
};

struct verbs_qp {
	union {
		struct ibv_qp qp;
		struct ibv_qp_ex qp_ex;
	};
	uint32_t comp_mask;
	struct verbs_xrcd *xrcd;
};

struct verbs_srq {
	struct ibv_srq srq;
	enum ibv_srq_type srq_type;
	struct verbs_xrcd *xrcd;
	struct ibv_cq *cq;
	uint32_t srq_num;
};

struct verbs_dm {
	struct ibv_dm dm;
	uint32_t handle;
};

struct verbs_counters {
	struct ibv_counters counters;
	uint32_t handle;
};

enum ibv_flow_action_type {
	IBV_FLOW_ACTION_UNSPECIFIED = 0,
	IBV_FLOW_ACTION_ESP = 1,
};

struct verbs_flow_action {
	struct ibv_flow_action action;
	uint32_t handle;
	enum ibv_flow_action_type type;
};

/* A mutex has 40 bytes on x86-64 and 48 on aarch64. */
_Static_assert(sizeof(struct verbs_mr) == 56, "provider ABI 34");
_Static_assert(sizeof(struct verbs_cq) == 248 + sizeof(pthread_mutex_t), "provider ABI 34");
_Static_assert(sizeof(struct verbs_xrcd) == 16, "provider ABI 34");
_Static_assert(sizeof(struct verbs_qp) == 328 + sizeof(pthread_mutex_t), "provider ABI 34");
_Static_assert(sizeof(struct verbs_srq) == 120 + sizeof(pthread_mutex_t), "provider ABI 34");
_Static_assert(sizeof(struct verbs_dm) == 40, "provider ABI 34");
_Static_assert(sizeof(struct verbs_counters) == 16, "provider ABI 34");
_Static_assert(sizeof(struct verbs_flow_action) == 16, "provider ABI 34");

static inline struct verbs_mr *verbs_mr_of(struct ibv_mr *mr)
{
	return container_of(mr, struct verbs_mr, ibv_mr);
}

static inline struct verbs_xrcd *verbs_xrcd_of(struct ibv_xrcd *xrcd)
{
	return container_of(xrcd, struct verbs_xrcd, xrcd);
}

/* Sets the members that the create command leaves alone, and takes a reference on @channel. */
void verbs_init_cq(struct ibv_cq *cq, struct ibv_context *context, struct ibv_comp_channel *channel,
		   void *cq_context);

#endif
