/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The structs of libibverbs 1.0. Each wraps the current object, whose own context points back. */
#ifndef LIBIBVERBS_COMPAT_ABI_H
#define LIBIBVERBS_COMPAT_ABI_H

#include <infiniband/verbs.h>

struct ibv_device_1_0 {
	void *unused[2];
	struct ibv_device *real;
	struct _ibv_device_ops unused_ops;
};

struct ibv_pd_1_0 {
	struct ibv_context_1_0 *context;
	uint32_t handle;
	struct ibv_pd *real;
};

struct ibv_mr_1_0 {
	struct ibv_context_1_0 *context;
	struct ibv_pd_1_0 *pd;
	uint32_t handle;
	uint32_t lkey;
	uint32_t rkey;
	struct ibv_mr *real;
};

struct ibv_ah_1_0 {
	struct ibv_context_1_0 *context;
	struct ibv_pd_1_0 *pd;
	uint32_t handle;
	struct ibv_ah *real;
};

struct ibv_cq_1_0 {
	struct ibv_context_1_0 *context;
	void *cq_context;
	uint32_t handle;
	int cqe;
	pthread_mutex_t unused_mutex;
	pthread_cond_t unused_cond;
	uint32_t unused_counts[2];
	struct ibv_cq *real;
};

struct ibv_srq_1_0 {
	struct ibv_context_1_0 *context;
	void *srq_context;
	struct ibv_pd_1_0 *pd;
	uint32_t handle;
	pthread_mutex_t unused_mutex;
	pthread_cond_t unused_cond;
	uint32_t unused_count;
	struct ibv_srq *real;
};

struct ibv_qp_1_0 {
	struct ibv_context_1_0 *context;
	void *qp_context;
	struct ibv_pd_1_0 *pd;
	struct ibv_cq_1_0 *send_cq;
	struct ibv_cq_1_0 *recv_cq;
	struct ibv_srq_1_0 *srq;
	uint32_t handle;
	uint32_t qp_num;
	enum ibv_qp_state state;
	enum ibv_qp_type qp_type;
	pthread_mutex_t unused_mutex;
	pthread_cond_t unused_cond;
	uint32_t unused_count;
	struct ibv_qp *real;
};

struct ibv_qp_init_attr_1_0 {
	void *qp_context;
	struct ibv_cq_1_0 *send_cq;
	struct ibv_cq_1_0 *recv_cq;
	struct ibv_srq_1_0 *srq;
	struct ibv_qp_cap cap;
	enum ibv_qp_type qp_type;
	int sq_sig_all;
};

struct ibv_send_wr_1_0 {
	struct ibv_send_wr_1_0 *next;
	uint64_t wr_id;
	struct ibv_sge *sg_list;
	int num_sge;
	enum ibv_wr_opcode opcode;
	int send_flags;
	__be32 imm_data;
	__typeof__(((struct ibv_send_wr *)0)->wr) wr; /* but ud.ah is a struct ibv_ah_1_0 */
};

struct ibv_recv_wr_1_0 {
	struct ibv_recv_wr_1_0 *next;
	uint64_t wr_id;
	struct ibv_sge *sg_list;
	int num_sge;
};

/* Programs inlined the calls through these five. The other entries were the library's. */
struct ibv_context_ops_1_0 {
	void *unused_0[7];
	int (*poll_cq)(struct ibv_cq_1_0 *, int, struct ibv_wc *);
	int (*req_notify_cq)(struct ibv_cq_1_0 *, int);
	void *unused_9[7];
	int (*post_srq_recv)(struct ibv_srq_1_0 *, struct ibv_recv_wr_1_0 *,
			     struct ibv_recv_wr_1_0 **);
	void *unused_17[4];
	int (*post_send)(struct ibv_qp_1_0 *, struct ibv_send_wr_1_0 *, struct ibv_send_wr_1_0 **);
	int (*post_recv)(struct ibv_qp_1_0 *, struct ibv_recv_wr_1_0 *, struct ibv_recv_wr_1_0 **);
	void *unused_23[4];
};

struct ibv_context_1_0 {
	struct ibv_device_1_0 *device;
	struct ibv_context_ops_1_0 ops;
	int cmd_fd;
	int async_fd;
	int num_comp_vectors;
	struct ibv_context *real;
};

_Static_assert(sizeof(struct ibv_device_1_0) == 40, "IBVERBS_1.0");
_Static_assert(sizeof(struct ibv_context_1_0) == 248, "IBVERBS_1.0");
_Static_assert(sizeof(struct ibv_mr_1_0) == 40, "IBVERBS_1.0");
_Static_assert(sizeof(struct ibv_send_wr_1_0) == 72, "IBVERBS_1.0");

/*
 * ibv_create_comp_channel() has one version for both kinds of context. An old one is allocated as
 * long as a new one, with zeros where that has abi_compat, so that they can be told apart.
 */
static inline struct ibv_context *context_of_either_version(struct ibv_context *context)
{
	return verbs_get_ctx(context) ? context : ((struct ibv_context_1_0 *)(void *)context)->real;
}

#endif
