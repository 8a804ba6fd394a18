/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Turns CQEs into work completions. */
#include "providers/mlx4/queues.h"
#include "util/memcheck.h"

#define SENT(opcode) (MLX4_CQE_IS_SEND_MASK | MLX4_OPCODE_##opcode)
#define RECEIVED(opcode) MLX4_RECV_OPCODE_##opcode

/* What a CQE's last byte, less its owner bit, says of a successful completion. */
static const struct ibv_wc templates[MLX4_CQE_OWNER_MASK] = {
	[SENT(RDMA_WRITE)] = { .opcode = IBV_WC_RDMA_WRITE },
	[SENT(RDMA_WRITE_IMM)] = { .opcode = IBV_WC_RDMA_WRITE, .wc_flags = IBV_WC_WITH_IMM },
	[SENT(SEND)] = { .opcode = IBV_WC_SEND },
	[SENT(SEND_IMM)] = { .opcode = IBV_WC_SEND, .wc_flags = IBV_WC_WITH_IMM },
	[SENT(RDMA_READ)] = { .opcode = IBV_WC_RDMA_READ },
	[SENT(ATOMIC_CS)] = { .opcode = IBV_WC_COMP_SWAP, .byte_len = sizeof(uint64_t) },
	[SENT(ATOMIC_FA)] = { .opcode = IBV_WC_FETCH_ADD, .byte_len = sizeof(uint64_t) },
	[RECEIVED(RDMA_WRITE_IMM)] = { .opcode = IBV_WC_RECV_RDMA_WITH_IMM,
				       .wc_flags = IBV_WC_WITH_IMM },
	[RECEIVED(SEND)] = { .opcode = IBV_WC_RECV },
	[RECEIVED(SEND_IMM)] = { .opcode = IBV_WC_RECV, .wc_flags = IBV_WC_WITH_IMM },
	[RECEIVED(SEND_INVAL)] = { .opcode = IBV_WC_RECV, .wc_flags = IBV_WC_WITH_INV },
};

static const uint8_t statuses[UINT8_MAX + 1] = {
	[MLX4_CQE_SYNDROME_LOCAL_LENGTH_ERR] = IBV_WC_LOC_LEN_ERR,
	[MLX4_CQE_SYNDROME_LOCAL_QP_OP_ERR] = IBV_WC_LOC_QP_OP_ERR,
	[MLX4_CQE_SYNDROME_LOCAL_PROT_ERR] = IBV_WC_LOC_PROT_ERR,
	[MLX4_CQE_SYNDROME_WR_FLUSH_ERR] = IBV_WC_WR_FLUSH_ERR,
	[MLX4_CQE_SYNDROME_MW_BIND_ERR] = IBV_WC_MW_BIND_ERR,
	[MLX4_CQE_SYNDROME_BAD_RESP_ERR] = IBV_WC_BAD_RESP_ERR,
	[MLX4_CQE_SYNDROME_LOCAL_ACCESS_ERR] = IBV_WC_LOC_ACCESS_ERR,
	[MLX4_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR] = IBV_WC_REM_INV_REQ_ERR,
	[MLX4_CQE_SYNDROME_REMOTE_ACCESS_ERR] = IBV_WC_REM_ACCESS_ERR,
	[MLX4_CQE_SYNDROME_REMOTE_OP_ERR] = IBV_WC_REM_OP_ERR,
	[MLX4_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR] = IBV_WC_RETRY_EXC_ERR,
	[MLX4_CQE_SYNDROME_RNR_RETRY_EXC_ERR] = IBV_WC_RNR_RETRY_EXC_ERR,
	[MLX4_CQE_SYNDROME_REMOTE_ABORTED_ERR] = IBV_WC_REM_ABORT_ERR,
};

static ALWAYS_INLINE uint64_t retire_receive(struct mlx4_qp *qp, const struct mlx4_cqe *cqe)
{
	if (unlikely(qp->rq.srq))
		return mlx4_srq_retire(qp->rq.srq, be16toh(cqe->wqe_index));
	return mlx4_retire(&qp->rq.ring, qp->rq.ring.tail);
}

/* This also retires the unsignalled sends before it. */
static ALWAYS_INLINE uint64_t retire_send(struct mlx4_qp *qp, const struct mlx4_cqe *cqe)
{
	return mlx4_retire(&qp->sq.ring, be16toh(cqe->wqe_index));
}

/* A receive whose opcode is unknown counts as a general error. */
static COLD void complete_failure(struct mlx4_qp *qp, const struct mlx4_cqe *cqe, struct ibv_wc *wc)
{
	bool is_send = cqe->owner_sr_opcode & MLX4_CQE_IS_SEND_MASK;
	bool is_error = (cqe->owner_sr_opcode & MLX4_CQE_OPCODE_MASK) == MLX4_CQE_OPCODE_ERROR;
	uint8_t syndrome = is_error ? cqe->syndrome : 0;

	*wc = (struct ibv_wc){
		.wr_id = is_send ? retire_send(qp, cqe) : retire_receive(qp, cqe),
		.status = statuses[syndrome] ?: IBV_WC_GENERAL_ERR,
		.opcode = is_send ? IBV_WC_SEND : IBV_WC_RECV,
		.vendor_err = cqe->vendor_err,
		.qp_num = qp->verbs.qp.qp_num,
	};
}

static ALWAYS_INLINE void complete_send(struct mlx4_qp *qp, const struct mlx4_cqe *cqe, size_t kind,
					struct ibv_wc *wc)
{
	*wc = templates[kind];
	wc->wr_id = retire_send(qp, cqe);
	wc->qp_num = qp->verbs.qp.qp_num;
	if (kind == SENT(RDMA_READ))
		wc->byte_len = be32toh(cqe->byte_cnt);
}

static ALWAYS_INLINE bool checksums_good(const struct mlx4_cqe *cqe)
{
	const __be32 good = htobe32(MLX4_CQE_STATUS_IPV4_CSUM_OK);

	return (cqe->status & good) == good;
}

static ALWAYS_INLINE void describe_source(const struct mlx4_rq *rq, const struct mlx4_cqe *cqe,
					  struct ibv_wc *wc)
{
	uint32_t source = be32toh(cqe->g_mlpath_rqpn);

	wc->src_qp = source & MLX4_CQE_QPN_MASK;
	wc->dlid_path_bits = source >> 24 & MLX4_CQE_PATH_BITS_MASK;
	wc->wc_flags |= source >> 31 ? IBV_WC_GRH : 0;
	wc->pkey_index = be32toh(cqe->immed_rss_invalid) & MLX4_CQE_PKEY_INDEX_MASK;
	wc->slid = be16toh(cqe->rlid);
	wc->sl = *(const uint8_t *)&cqe->sl_vid >> rq->sl_shift;
}

static ALWAYS_INLINE void complete_receive(struct mlx4_qp *qp, const struct mlx4_cqe *cqe,
					   size_t kind, struct ibv_wc *wc)
{
	*wc = templates[kind];
	wc->byte_len = be32toh(cqe->byte_cnt);
	wc->qp_num = qp->verbs.qp.qp_num;
	wc->wr_id = retire_receive(qp, cqe);
	wc->imm_data = cqe->immed_rss_invalid;
	if (unlikely(kind == RECEIVED(SEND_INVAL)))
		wc->invalidated_rkey = be32toh(wc->imm_data);
	describe_source(&qp->rq, cqe, wc);
	if (unlikely(qp->rq.checksums) && checksums_good(cqe))
		wc->wc_flags |= IBV_WC_IP_CSUM_OK;
}

static ALWAYS_INLINE void complete(struct mlx4_qp *qp, const struct mlx4_cqe *cqe, size_t kind,
				   struct ibv_wc *wc)
{
	if (kind <= RECEIVED(SEND_INVAL))
		complete_receive(qp, cqe, kind, wc);
	else if (likely(kind & MLX4_CQE_IS_SEND_MASK &&
			kind != (MLX4_CQE_IS_SEND_MASK | MLX4_CQE_OPCODE_ERROR)))
		complete_send(qp, cqe, kind, wc);
	else
		complete_failure(qp, cqe, wc);
}

/* Makes the QP that @cqe names the CQ's last_qp, if it exists. */
static ALWAYS_INLINE bool find_qp(struct mlx4_cq *cq, const struct mlx4_cqe *cqe)
{
	__be32 qpn = mlx4_cqe_qpn(cqe);
	struct mlx4_qp *qp;

	if (likely(qpn == cq->last_qpn))
		return true;
	qp = mlx4_table_find(&mlx4_context_of(cq->verbs.cq.context)->qps, be32toh(qpn));
	if (unlikely(!qp || qp->verbs.qp.qp_num != be32toh(qpn)))
		return false;
	cq->last_qp = qp;
	cq->last_qpn = qpn;
	return true;
}

/* Completes up to @wanted CQEs from the oldest on. It stops before one that names no QP. */
static ALWAYS_INLINE uint32_t read_cqes(struct mlx4_cq *cq, uint32_t wanted, struct ibv_wc *wc)
{
	const char *at = (const char *)mlx4_cqe_at(cq, cq->consumer_index);
	size_t owner = mlx4_cqe_owner(cq, cq->consumer_index);
	uint32_t count = 0;

	do {
		const struct mlx4_cqe *cqe = (const struct mlx4_cqe *)at;
		size_t kind =
			(dma_observe8(&cqe->owner_sr_opcode) ^ owner) & ~MLX4_CQE_RESERVED_MASK;

		if (kind & MLX4_CQE_OWNER_MASK)
			break;
		dma_read_barrier();
		memcheck_defined(cqe, sizeof(*cqe));
		if (!find_qp(cq, cqe))
			break;
		complete(cq->last_qp, cqe, kind, wc++);
		at += cq->stride;
		if (unlikely(at == cq->end)) {
			at = cq->cqes;
			owner ^= MLX4_CQE_OWNER_MASK;
		}
	} while (++count < wanted);
	return count;
}

/* The oldest CQE could not be taken. If it names no QP, drop it so that it cannot block the CQ. */
static COLD int drop_stray(struct mlx4_cq *cq)
{
	uint32_t index = cq->consumer_index;
	const struct mlx4_cqe *cqe = mlx4_cqe_at(cq, index);
	uint32_t qpn;

	if (!mlx4_cqe_written(cq, index))
		return 0;
	dma_read_barrier();
	if (find_qp(cq, cqe))
		return 0;
	qpn = be32toh(mlx4_cqe_qpn(cqe));
	mlx4_cq_consume(cq, index + 1);
	return refuse(EINVAL, "CQ %#x has a completion for QP %#x, which is not in this context",
		      cq->cqn, qpn);
}

/* Out of line, so that an empty poll saves no registers. */
static __attribute__((noinline)) int poll_under_lock(struct mlx4_cq *cq, int num_entries,
						     struct ibv_wc *wc)
{
	int taken;

	if (unlikely(num_entries <= 0))
		return 0;
	mlx4_lock(&cq->lock);
	taken = (int)read_cqes(cq, num_entries, wc);
	if (likely(taken))
		mlx4_cq_consume(cq, cq->consumer_index + taken);
	else
		taken = drop_stray(cq);
	mlx4_unlock(&cq->lock);
	return taken;
}

int mlx4_poll_cq(struct ibv_cq *ibv_cq, int num_entries, struct ibv_wc *wc)
{
	struct mlx4_cq *cq = mlx4_cq_of(ibv_cq);

	return mlx4_cq_empty(cq) ? 0 : poll_under_lock(cq, num_entries, wc);
}

int mlx4_take_current(struct mlx4_cq *cq)
{
	const struct mlx4_cqe *cqe = mlx4_cqe_at(cq, cq->consumer_index);

	if (!read_cqes(cq, 1, &cq->current))
		return drop_stray(cq) ?: -ENOENT;
	cq->timestamp = (uint64_t)be32toh(cqe->ts_47_16) << 16 | cqe->ts_15_8 << 8 | cqe->ts_7_0;
	cq->verbs.cq_ex.wr_id = cq->current.wr_id;
	cq->verbs.cq_ex.status = cq->current.status;
	mlx4_cq_consume(cq, cq->consumer_index + 1);
	return 0;
}
