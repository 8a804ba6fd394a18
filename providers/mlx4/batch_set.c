/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The ibv_wr_set_*() calls, which give the newest request its destination and data. */
#include "providers/mlx4/batch.h"

/* Requests that have no use for a setter ignore it, as they ignore the members of ibv_send_wr. */
static COLD void set_in_vain(struct mlx4_batch *batch, const char *what)
{
	const uint32_t opcode = batch->wqe ? mlx4_wqe_opcode(batch->wqe) : MLX4_OPCODE_NOP;

	if (batch->lacks != FAILED && opcode != MLX4_OPCODE_BIND_MW &&
	    opcode != MLX4_OPCODE_LOCAL_INVAL)
		fail(batch, refuse(EINVAL, "no request in the batch is waiting for %s", what));
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct mlx4_batch *batch = &qp_of(qp)->batch;

	if (unlikely(!(batch->lacks & LACKS_AH))) {
		set_in_vain(batch, "an address handle");
	} else if (unlikely(!ah)) {
		fail(batch, refuse(EINVAL, "ah is NULL; a datagram needs an address handle"));
	} else {
		batch->lacks = 0;
		mlx4_write_datagram((char *)(batch->wqe + 1), ah, qpn, qkey);
	}
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *qp, uint32_t srqn)
{
	struct mlx4_batch *batch = &qp_of(qp)->batch;

	if (unlikely(!(batch->lacks & LACKS_SRQN))) {
		set_in_vain(batch, "an SRQ number");
	} else {
		batch->lacks = 0;
		batch->wqe->srcrb_flags |= htobe32(srqn << MLX4_WQE_CTRL_SRQN_SHIFT);
	}
}

static bool is_atomic(const struct mlx4_batch *batch)
{
	return batch->data == (char *)batch->wqe + ATOMIC_HEADER;
}

static ALWAYS_INLINE void finish_data(struct mlx4_batch *batch, const char *end, bool is_inline)
{
	struct mlx4_wqe_ctrl_seg *wqe = batch->wqe;
	const size_t size = end - batch->data;

	wqe->fence_size += size / MLX4_SEGMENT;
	if (size)
		batch->self_contained = is_inline || mlx4_wqe_opcode(wqe) == MLX4_OPCODE_RDMA_READ;
	batch->data = NULL;
}

static int take_frame(struct mlx4_qp *qp, const struct mlx4_frame *frame)
{
	int err = qp->sq.ethernet ? mlx4_check_frame(frame->length) : 0;

	if (!err && qp->sq.ethernet)
		mlx4_write_frame_start(qp->batch.wqe, frame->start);
	qp->batch.lacks = 0;
	return err;
}

static NOINLINE void wr_set_sge_list(struct ibv_qp_ex *qp_ex, size_t count,
				     const struct ibv_sge *list)
{
	struct mlx4_qp *qp = qp_of(qp_ex);
	struct mlx4_batch *batch = &qp->batch;
	int err;

	if (!batch->data) {
		set_in_vain(batch, "data");
		return;
	}
	err = mlx4_check_sge_count(&qp->sq, (int64_t)count, is_atomic(batch));
	if (!err)
		err = mlx4_check_pointers(list, (int)count);
	if (!err && batch->lacks & LACKS_FRAME) {
		struct mlx4_frame frame = mlx4_gather_frame(list, qp->sq.ethernet ? count : 0);

		err = take_frame(qp, &frame);
	}
	if (err)
		fail(batch, err);
	else
		finish_data(batch, mlx4_write_gather_list(batch->data, list, count), false);
}

static NOINLINE void set_any_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address,
				 uint32_t length)
{
	wr_set_sge_list(qp, 1, &(struct ibv_sge){ address, length, lkey });
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
	struct mlx4_batch *batch = &qp_of(qp)->batch;
	const struct ibv_sge sge = { address, length, lkey };

	if (likely(batch->data && batch->short_data_fits && (int32_t)length > 0))
		finish_data(batch, mlx4_write_pointer(batch->data, &sge, length), false);
	else
		set_any_sge(qp, lkey, address, length);
}

static int check_buffers(struct mlx4_qp *qp, const struct ibv_data_buf *list, size_t count)
{
	struct mlx4_frame frame = { 0 };
	uint64_t length = 0;
	int err;

	for (size_t i = 0; i < count; i++)
		if (__builtin_add_overflow(length, list[i].length, &length))
			length = UINT64_MAX;
	err = mlx4_check_inline(&qp->sq, length, is_atomic(&qp->batch));
	if (err || !(qp->batch.lacks & LACKS_FRAME))
		return err;
	for (size_t i = 0; i < count; i++)
		mlx4_frame_append(&frame, list[i].addr, list[i].length);
	return take_frame(qp, &frame);
}

static NOINLINE void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
					     const struct ibv_data_buf *list)
{
	struct mlx4_batch *batch = &qp_of(qp)->batch;
	struct mlx4_inline_writer writer;
	int err;

	if (!batch->data) {
		set_in_vain(batch, "data");
		return;
	}
	err = check_buffers(qp_of(qp), list, count);
	if (err) {
		fail(batch, err);
		return;
	}
	writer = mlx4_inline_start(batch->data);
	for (size_t i = 0; i < count; i++)
		mlx4_inline_append(&writer, list[i].addr, list[i].length);
	finish_data(batch, mlx4_inline_end(&writer), true);
}

static NOINLINE void set_any_inline(struct ibv_qp_ex *qp, void *address, size_t length)
{
	wr_set_inline_data_list(qp, 1, &(struct ibv_data_buf){ address, length });
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *address, size_t length)
{
	struct mlx4_batch *batch = &qp_of(qp)->batch;

	if (likely(batch->data && batch->short_data_fits && length - 1 < MLX4_SHORT_INLINE &&
		   !is_atomic(batch)))
		finish_data(batch,
			    mlx4_write_short_inline(batch->data, ptr_to_u64(address), length),
			    true);
	else
		set_any_inline(qp, address, length);
}

void mlx4_init_setters(struct ibv_qp_ex *qp_ex)
{
	qp_ex->wr_set_ud_addr = wr_set_ud_addr;
	qp_ex->wr_set_xrc_srqn = wr_set_xrc_srqn;
	qp_ex->wr_set_sge = wr_set_sge;
	qp_ex->wr_set_sge_list = wr_set_sge_list;
	qp_ex->wr_set_inline_data = wr_set_inline_data;
	qp_ex->wr_set_inline_data_list = wr_set_inline_data_list;
}
