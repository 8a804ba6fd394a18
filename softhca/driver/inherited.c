/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A child has no mapping of the ring into which each ibv_wr_*() call writes. The calls are replaced
 * at the fork, so that none of them has to look out for one.
 */
#include "softhca/driver/inherited.h"

#include "libibverbs/layer/call.h"
#include "softhca/driver/objects.h"

/* The layers' wrappers are replaced too, so this is all that they hear of the batch. */
static void refuse_start(struct ibv_qp_ex *qp)
{
	struct verbena_call call = VERBENA_CALL(wr_start, qp->qp_base.context, &qp->qp_base);

	verbena_announce(&call, refuse_inherited());
}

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
	CALL(wr_set_xrc_srqn, uint32_t srqn)

#define DEFINE(name, ...) static void name(struct ibv_qp_ex *qp, ##__VA_ARGS__) {}
#define INSTALL(name, ...) qp->name = (name);

IGNORED_CALLS(DEFINE)

static void disown(struct ibv_qp_ex *qp)
{
	qp->wr_start = refuse_start;
	qp->wr_complete = refuse_complete;
	IGNORED_CALLS(INSTALL)
}
/* clang-format on */

/* By the handles, each of which one store sets or clears, and not by the list of objects. */
void disown_extended_qps(struct file *file)
{
	const struct context *context = context_of_file(file);
	const struct object *object;

	for (uint32_t handle = 0; (object = sparse_next(&context->handles, &handle));) {
		const struct qp_object *qp = (const struct qp_object *)object;

		if (object->kind == &qp_kind && qp->verbs)
			disown(qp->verbs);
	}
}
