/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The ibv_wr_*() calls.
 *
 * Each writes straight into the ring, but leaves the WQE's owner bit as it was. Completing the
 * batch hands them all to the card. Aborting it, or any refusal on the way, stamps them again and
 * moves the head back.
 */
#include "providers/mlx4/batch.h"

#define SENDS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define WRITES (IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM)
#define WINDOWS (IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_SEND_WITH_INV)
#define ATOMICS (IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)

uint64_t mlx4_send_operations(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
	case IBV_QPT_XRC_SEND:
		return SENDS | WRITES | WINDOWS | ATOMICS | IBV_QP_EX_WITH_RDMA_READ;
	case IBV_QPT_UC:
		return SENDS | WRITES | WINDOWS;
	case IBV_QPT_UD:
		return SENDS;
	case IBV_QPT_RAW_PACKET:
		return IBV_QP_EX_WITH_SEND;
	default:
		return 0;
	}
}

static COLD void fail_incomplete(struct mlx4_batch *batch)
{
	if (batch->lacks != FAILED)
		fail(batch, refuse(EINVAL, "a request in the batch lacks %s",
				   batch->lacks & LACKS_AH   ? "ibv_wr_set_ud_addr()" :
				   batch->lacks & LACKS_SRQN ? "ibv_wr_set_xrc_srqn()" :
							       "its frame"));
}

static COLD void refuse_request(struct mlx4_qp *qp, uint32_t operation)
{
	struct mlx4_batch *batch = &qp->batch;

	if (batch->lacks)
		fail_incomplete(batch);
	else if (!(batch->operations & operation))
		fail(batch,
		     refuse(EOPNOTSUPP, "the operation is %#x in send_ops_flags; QP %#x has %#x",
			    operation, qp->entry.number, batch->operations));
	else
		fail(batch, mlx4_explain_no_room(qp));
}

/* As in ibv_post_send(), only datagram and raw packet QPs take notice of the flag. */
static NOINLINE void ask_for_checksums(struct mlx4_qp *qp)
{
	int err;

	if (!(qp->batch.lacks & (LACKS_AH | LACKS_FRAME)))
		return;
	err = mlx4_check_checksums(qp, IBV_SEND_IP_CSUM);
	if (err)
		fail(&qp->batch, err);
	qp->batch.wqe->srcrb_flags |= MLX4_CHECKSUM_FLAGS;
}

/*
 * Starts a WQE whose data will follow @header bytes. Returns where its second segment goes, or
 * NULL if it is refused.
 */
static ALWAYS_INLINE char *begin(struct ibv_qp_ex *qp_ex, uint32_t operation, uint32_t opcode,
				 __be32 imm, size_t header)
{
	struct mlx4_qp *qp = qp_of(qp_ex);
	struct mlx4_batch *batch = &qp->batch;
	struct mlx4_sq *sq = &qp->sq;
	const uint32_t index = sq->ring.head;
	const unsigned int flags = qp_ex->wr_flags;
	struct mlx4_wqe_ctrl_seg *wqe;

	if (unlikely(batch->lacks || !(batch->operations & operation) ||
		     mlx4_ring_full(&sq->ring, index))) {
		refuse_request(qp, operation);
		return NULL;
	}
	wqe = mlx4_wqe_at(&sq->ring, index);
	sq->ring.wr_ids[index & sq->ring.mask] = qp_ex->wr_id;
	sq->ring.head = index + 1;
	wqe->srcrb_flags = mlx4_control_flags(sq, flags);
	wqe->imm = imm;
	wqe->fence_size = mlx4_fence_size(flags, header);
	/* As of the lap before, so that the card passes it by. */
	mlx4_hand_over(sq, wqe, ~index, htobe32(opcode));
	/* Now, since a long batch goes on to fill that slot. */
	mlx4_stamp_ahead(sq, index);
	batch->wqe = wqe;
	batch->data = (char *)wqe + header;
	batch->lacks = batch->needs;
	batch->self_contained = operation & (WRITES | IBV_QP_EX_WITH_RDMA_READ);
	if (operation & SENDS && unlikely(flags & IBV_SEND_IP_CSUM))
		ask_for_checksums(qp);
	return (char *)(wqe + 1);
}

#define BEGIN(qp, operation, opcode, imm, header) \
	begin(qp, IBV_QP_EX_WITH_##operation, MLX4_OPCODE_##opcode, imm, header)

static void wr_send(struct ibv_qp_ex *qp)
{
	BEGIN(qp, SEND, SEND, 0, qp_of(qp)->batch.send_header);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 imm)
{
	BEGIN(qp, SEND_WITH_IMM, SEND_IMM, imm, qp_of(qp)->batch.send_header);
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	BEGIN(qp, SEND_WITH_INV, SEND_INVAL, htobe32(rkey), CONTROL);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	char *at = BEGIN(qp, RDMA_WRITE, RDMA_WRITE, 0, RDMA_HEADER);

	if (at)
		mlx4_write_remote_address(at, address, rkey);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, __be32 imm)
{
	char *at = BEGIN(qp, RDMA_WRITE_WITH_IMM, RDMA_WRITE_IMM, imm, RDMA_HEADER);

	if (at)
		mlx4_write_remote_address(at, address, rkey);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	char *at = BEGIN(qp, RDMA_READ, RDMA_READ, 0, RDMA_HEADER);

	if (at)
		mlx4_write_remote_address(at, address, rkey);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
			      uint64_t compare, uint64_t swap)
{
	char *at = BEGIN(qp, ATOMIC_CMP_AND_SWP, ATOMIC_CS, 0, ATOMIC_HEADER);

	if (at)
		mlx4_write_atomic(mlx4_write_remote_address(at, address, rkey), swap, compare);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t add)
{
	char *at = BEGIN(qp, ATOMIC_FETCH_AND_ADD, ATOMIC_FA, 0, ATOMIC_HEADER);

	if (at)
		mlx4_write_atomic(mlx4_write_remote_address(at, address, rkey), add, 0);
}

/* A bind or an invalidation takes no data, and reaches no SRQ. */
static void finish_local(struct mlx4_batch *batch)
{
	batch->wqe->srcrb_flags |= htobe32(MLX4_WQE_CTRL_STRONG_ORDER);
	batch->data = NULL;
	batch->lacks = 0;
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	char *at = BEGIN(qp, BIND_MW, BIND_MW, 0, CONTROL + sizeof(struct mlx4_wqe_bind_seg));
	int err = at ? mlx4_check_bind(mw, info) : 0;

	if (err) {
		fail(&qp_of(qp)->batch, err);
	} else if (at) {
		mlx4_write_bind(at, mw, rkey, info);
		finish_local(&qp_of(qp)->batch);
	}
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	char *at = BEGIN(qp, LOCAL_INV, LOCAL_INVAL, 0,
			 CONTROL + sizeof(struct mlx4_wqe_local_inval_seg));

	if (at) {
		mlx4_write_invalidate(at, rkey);
		finish_local(&qp_of(qp)->batch);
	}
}

static void wr_send_tso(struct ibv_qp_ex *qp, void *header, uint16_t size, uint16_t mss)
{
	refuse_request(qp_of(qp), IBV_QP_EX_WITH_TSO);
}

static void wr_atomic_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
			    const void *value)
{
	refuse_request(qp_of(qp), IBV_QP_EX_WITH_ATOMIC_WRITE);
}

static void wr_start(struct ibv_qp_ex *qp_ex)
{
	struct mlx4_qp *qp = qp_of(qp_ex);

	mlx4_lock(&qp->sq.ring.lock);
	qp->batch.first = qp->sq.ring.head;
}

static ALWAYS_INLINE void end_batch(struct mlx4_qp *qp)
{
	qp->batch.wqe = NULL;
	qp->batch.data = NULL;
	mlx4_unlock(&qp->sq.ring.lock);
}

static void wr_abort(struct ibv_qp_ex *qp_ex)
{
	struct mlx4_qp *qp = qp_of(qp_ex);
	struct mlx4_ring *ring = &qp->sq.ring;

	while (ring->head != qp->batch.first)
		mlx4_stamp(mlx4_wqe_at(ring, --ring->head));
	qp->batch.lacks = 0;
	end_batch(qp);
}

static COLD int abort_refused(struct mlx4_qp *qp)
{
	int err;

	fail_incomplete(&qp->batch);
	err = qp->batch.err;
	wr_abort(&qp->verbs.qp_ex);
	return -err;
}

static ALWAYS_INLINE bool complete_by_blueflame(struct mlx4_qp *qp)
{
	const struct mlx4_batch *batch = &qp->batch;
	struct mlx4_wqe_ctrl_seg *wqe = batch->wqe;

	return batch->self_contained && (uint16_t)(qp->sq.ring.head - batch->first) == 1 &&
	       mlx4_post_by_blueflame(qp, wqe, batch->first, htobe32(mlx4_wqe_opcode(wqe)),
				      mlx4_wqe_size(wqe));
}

static int wr_complete(struct ibv_qp_ex *qp_ex)
{
	struct mlx4_qp *qp = qp_of(qp_ex);
	const struct mlx4_sq *sq = &qp->sq;
	const uint16_t head = sq->ring.head;

	if (unlikely(qp->batch.lacks))
		return abort_refused(qp);
	if (likely(qp->batch.wqe) && !complete_by_blueflame(qp)) {
		for (uint16_t index = qp->batch.first; index != head; index++) {
			struct mlx4_wqe_ctrl_seg *wqe = mlx4_wqe_at(&sq->ring, index);

			dma_publish32(&wqe->owner_opcode,
				      wqe->owner_opcode ^ htobe32(MLX4_WQE_OWNER));
		}
		mlx4_ring_doorbell(sq);
	}
	end_batch(qp);
	return 0;
}

static void init_batch(struct mlx4_batch *batch, const struct mlx4_sq *sq, enum ibv_qp_type type)
{
	batch->operations = sq->ring.wqes ? mlx4_send_operations(type) : 0;
	batch->send_header = CONTROL;
	batch->short_data_fits = sq->ring.max_sge && type != IBV_QPT_RAW_PACKET;
	if (type == IBV_QPT_UD) {
		batch->send_header += sizeof(struct mlx4_wqe_datagram_seg);
		batch->needs = LACKS_AH;
	} else if (type == IBV_QPT_XRC_SEND) {
		batch->needs = LACKS_SRQN;
	} else if (type == IBV_QPT_RAW_PACKET) {
		batch->needs = LACKS_FRAME;
	}
}

void mlx4_init_qp_ex(struct mlx4_qp *qp)
{
	struct ibv_qp_ex *qp_ex = &qp->verbs.qp_ex;

	init_batch(&qp->batch, &qp->sq, qp->verbs.qp.qp_type);
	qp_ex->wr_start = wr_start;
	qp_ex->wr_complete = wr_complete;
	qp_ex->wr_abort = wr_abort;
	qp_ex->wr_send = wr_send;
	qp_ex->wr_send_imm = wr_send_imm;
	qp_ex->wr_send_inv = wr_send_inv;
	qp_ex->wr_send_tso = wr_send_tso;
	qp_ex->wr_rdma_write = wr_rdma_write;
	qp_ex->wr_rdma_write_imm = wr_rdma_write_imm;
	qp_ex->wr_rdma_read = wr_rdma_read;
	qp_ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	qp_ex->wr_atomic_fetch_add = wr_atomic_fetch_add;
	qp_ex->wr_atomic_write = wr_atomic_write;
	qp_ex->wr_bind_mw = wr_bind_mw;
	qp_ex->wr_local_inv = wr_local_inv;
	mlx4_init_setters(qp_ex);
	qp->verbs.comp_mask |= VERBS_QP_EX;
}
