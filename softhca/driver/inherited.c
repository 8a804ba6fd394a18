/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A child has no mapping of the ring into which each ibv_wr_*() call writes. The first
 * ibv_wr_start() there replaces them all, so that no other has to look out for a fork.
 */
#include "softhca/driver/inherited.h"

#include "softhca/driver/process.h"

static int refuse_complete(struct ibv_qp_ex *qp)
{
	return -refuse_inherited();
}

/* CALL(member, its parameters after the QP) */
/* clang-format off */
#define IGNORED_CALLS(CALL) \
	CALL(wr_abort) \
	CALL(wr_atomic_cmp_swp, uint32_t rkey, uint64_t addr, uint64_t compare, uint64_t swap) \
	CALL(wr_atomic_fetch_add, uint32_t rkey, uint64_t addr, uint64_t add) \
	CALL(wr_atomic_write, uint32_t rkey, uint64_t addr, const void *value) \
	CALL(wr_bind_mw, struct ibv_mw *mw, uint32_t rkey, const struct ibv_mw_bind_info *info) \
	CALL(wr_local_inv, uint32_t rkey) \
	CALL(wr_rdma_read, uint32_t rkey, uint64_t addr) \
	CALL(wr_rdma_write, uint32_t rkey, uint64_t addr) \
	CALL(wr_rdma_write_imm, uint32_t rkey, uint64_t addr, __be32 imm_data) \
	CALL(wr_send) \
	CALL(wr_send_imm, __be32 imm_data) \
	CALL(wr_send_inv, uint32_t rkey) \
	CALL(wr_send_tso, void *header, uint16_t size, uint16_t mss) \
	CALL(wr_set_inline_data, void *addr, size_t length) \
	CALL(wr_set_inline_data_list, size_t count, const struct ibv_data_buf *list) \
	CALL(wr_set_sge, uint32_t lkey, uint64_t addr, uint32_t length) \
	CALL(wr_set_sge_list, size_t count, const struct ibv_sge *list) \
	CALL(wr_set_ud_addr, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey) \
	CALL(wr_set_xrc_srqn, uint32_t srqn) \
	CALL(wr_start)

#define DEFINE(name, ...) static void name(struct ibv_qp_ex *qp, ##__VA_ARGS__) {}
#define INSTALL(name, ...) qp->name = (name);

IGNORED_CALLS(DEFINE)

void disown_extended_qp(struct ibv_qp_ex *qp)
{
	qp->wr_complete = refuse_complete;
	IGNORED_CALLS(INSTALL)
}
/* clang-format on */
