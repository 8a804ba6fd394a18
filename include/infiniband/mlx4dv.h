/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Direct access to the queues of a ConnectX, for programs that drive them by themselves. */
#ifndef INFINIBAND_MLX4DV_H
#define INFINIBAND_MLX4DV_H

#include <endian.h>
#include <infiniband/mlx4dv/cqe.h>
#include <infiniband/mlx4dv/wqe.h>
#include <infiniband/verbs.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * In the four descriptions, comp_mask asks for the members that follow it, and comes back with the
 * bits of those that were filled. A ring has wqe_cnt slots of 1 << wqe_shift bytes, and starts
 * offset bytes into buf.
 */
enum mlx4dv_qp_comp_mask {
	MLX4DV_QP_MASK_UAR_MMAP_OFFSET = 1 << 0,
};

struct mlx4dv_qp {
	__be32 *rdb;	     /* the receive queue's doorbell record, or NULL */
	uint32_t *sdb;	     /* the send doorbell register */
	__be32 doorbell_qpn; /* what to write there */
	struct {
		uint32_t wqe_cnt;
		int wqe_shift;
		int offset;
	} sq, rq;
	struct {
		void *buf;
		size_t length;
	} buf;
	uint64_t comp_mask;
	off_t uar_mmap_offset; /* of the registers' page, in the context's cmd_fd */
};

enum mlx4dv_cq_comp_mask {
	MLX4DV_CQ_MASK_UAR = 1 << 0,
};

struct mlx4dv_cq {
	struct {
		void *buf;
		size_t length;
	} buf;
	uint32_t cqe_cnt;
	uint32_t cqn;
	__be32 *set_ci_db; /* the record of the consumer index */
	__be32 *arm_db;
	int arm_sn;
	int cqe_size; /* a struct mlx4_cqe is the last 32 bytes of an entry */
	uint64_t comp_mask;
	void *cq_uar; /* the page that holds MLX4_CQ_DOORBELL */
};

struct mlx4dv_srq {
	struct {
		void *buf;
		size_t length;
	} buf;
	int wqe_shift;
	int head; /* the two ends of the list of free slots */
	int tail;
	__be32 *db;
	uint64_t comp_mask;
};

struct mlx4dv_rwq {
	__be32 *rdb;
	struct {
		uint32_t wqe_cnt;
		int wqe_shift;
		int offset;
	} rq;
	struct {
		void *buf;
		size_t length;
	} buf;
	uint64_t comp_mask;
};

enum mlx4dv_obj_type {
	MLX4DV_OBJ_QP = 1 << 0,
	MLX4DV_OBJ_CQ = 1 << 1,
	MLX4DV_OBJ_SRQ = 1 << 2,
	MLX4DV_OBJ_RWQ = 1 << 3,
};

struct mlx4dv_obj {
	struct {
		struct ibv_qp *in;
		struct mlx4dv_qp *out;
	} qp;
	struct {
		struct ibv_cq *in;
		struct mlx4dv_cq *out;
	} cq;
	struct {
		struct ibv_srq *in;
		struct mlx4dv_srq *out;
	} srq;
	struct {
		struct ibv_wq *in;
		struct mlx4dv_rwq *out;
	} rwq;
};

/*
 * Describes each object whose bit is in @obj_type. Returns 0 or an errno. From then on a CQ's
 * entries are the caller's: resetting or destroying a QP no longer removes any.
 */
int mlx4dv_init_obj(struct mlx4dv_obj *obj, uint64_t obj_type);

enum mlx4dv_qp_init_attr_mask {
	MLX4DV_QP_INIT_ATTR_MASK_INL_RECV = 1 << 0,
	MLX4DV_QP_INIT_ATTR_MASK_RESERVED = 1 << 1,
};

struct mlx4dv_qp_init_attr {
	uint64_t comp_mask;
	uint32_t inl_recv_sz; /* messages up to this size land in the receive WQE itself */
};

/* As ibv_create_qp_ex(). @mlx4_qp_attr may be NULL, and gets the size that was granted. */
struct ibv_qp *mlx4dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				struct mlx4dv_qp_init_attr *mlx4_qp_attr);

struct mlx4dv_context {
	uint8_t version;
	uint32_t max_inl_recv_sz;
	uint64_t comp_mask;
};

/* Returns 0 or an errno. */
int mlx4dv_query_device(struct ibv_context *context, struct mlx4dv_context *attrs_out);

enum mlx4dv_set_ctx_attr_type {
	/* A uint8_t: later work queues get their numbers in runs of two to this power. */
	MLX4DV_SET_CTX_ATTR_LOG_WQS_RANGE_SZ = 0,
	/* A struct mlx4dv_ctx_allocators, for the memory of later queues. */
	MLX4DV_SET_CTX_ATTR_BUF_ALLOCATORS = 1,
};

struct mlx4dv_ctx_allocators {
	void *(*alloc)(size_t size, void *data); /* page-aligned, or NULL */
	void (*free)(void *pointer, void *data);
	void *data;
};

/* Returns 0 or an errno. */
int mlx4dv_set_context_attr(struct ibv_context *context, enum mlx4dv_set_ctx_attr_type attr_type,
			    void *attr);

#ifdef __cplusplus
}
#endif

#endif
