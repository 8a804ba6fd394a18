/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The calls that begin a request on an extended QP, for defining a wrapper for each. */
#ifndef LAYERS_BUILDERS_H
#define LAYERS_BUILDERS_H

#include "libibverbs/layer/signature.h"

/* BUILDER(member of struct ibv_qp_ex, the same request's opcode, (parameters)) */
/* clang-format off */
#define QP_EX_BUILDERS(BUILDER) \
	BUILDER(wr_atomic_cmp_swp, IBV_WR_ATOMIC_CMP_AND_SWP, \
		(struct ibv_qp_ex *, uint32_t, uint64_t, uint64_t, uint64_t)) \
	BUILDER(wr_atomic_fetch_add, IBV_WR_ATOMIC_FETCH_AND_ADD, \
		(struct ibv_qp_ex *, uint32_t, uint64_t, uint64_t)) \
	BUILDER(wr_atomic_write, IBV_WR_ATOMIC_WRITE, \
		(struct ibv_qp_ex *, uint32_t, uint64_t, const void *)) \
	BUILDER(wr_bind_mw, IBV_WR_BIND_MW, \
		(struct ibv_qp_ex *, struct ibv_mw *, uint32_t, const struct ibv_mw_bind_info *)) \
	BUILDER(wr_local_inv, IBV_WR_LOCAL_INV, (struct ibv_qp_ex *, uint32_t)) \
	BUILDER(wr_rdma_read, IBV_WR_RDMA_READ, (struct ibv_qp_ex *, uint32_t, uint64_t)) \
	BUILDER(wr_rdma_write, IBV_WR_RDMA_WRITE, (struct ibv_qp_ex *, uint32_t, uint64_t)) \
	BUILDER(wr_rdma_write_imm, IBV_WR_RDMA_WRITE_WITH_IMM, \
		(struct ibv_qp_ex *, uint32_t, uint64_t, __be32)) \
	BUILDER(wr_send, IBV_WR_SEND, (struct ibv_qp_ex *)) \
	BUILDER(wr_send_imm, IBV_WR_SEND_WITH_IMM, (struct ibv_qp_ex *, __be32)) \
	BUILDER(wr_send_inv, IBV_WR_SEND_WITH_INV, (struct ibv_qp_ex *, uint32_t)) \
	BUILDER(wr_send_tso, IBV_WR_TSO, (struct ibv_qp_ex *, void *, uint16_t, uint16_t))

/* Initialises a struct ibv_qp_ex with the functions that are named after its members. */
#define QP_EX_WRAPPER(name, ...) .name = (name),
#define QP_EX_WRAPPERS \
	QP_EX_BUILDERS(QP_EX_WRAPPER) \
	QP_EX_WRAPPER(wr_set_inline_data) QP_EX_WRAPPER(wr_set_inline_data_list) \
	QP_EX_WRAPPER(wr_set_sge) QP_EX_WRAPPER(wr_set_sge_list) \
	QP_EX_WRAPPER(wr_start) QP_EX_WRAPPER(wr_complete) QP_EX_WRAPPER(wr_abort)
/* clang-format on */

#endif
