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
	[SENT(SEND_INVAL)] = { .opcode = IBV_WC_SEND },
	[SENT(BIND_MW)] = { .opcode = IBV_WC_BIND_MW },
	[SENT(LOCAL_INVAL)] = { .opcode = IBV_WC_LOCAL_INV },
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

static ALWAYS_INLINE uint64_t retire_receive(struct mlx4_rq *rq, const struct mlx4_cqe *cqe)
{
	if (unlikely(rq->srq))
		return mlx4_srq_retire(rq->srq, be16toh(cqe->wqe_index));
	return mlx4_retire(&rq->ring, rq->ring.tail);
}

/* This also retires the unsignalled sends before it. */
static ALWAYS_INLINE uint64_t retire_send(struct mlx4_qp *qp, const struct mlx4_cqe *cqe)
{
	return mlx4_retire(&qp->sq.ring, be16toh(cqe->wqe_index));
}

/* A receive whose opcode is unknown counts as a general error. */
static COLD void complete_failure(uint64_t wr_id, const struct mlx4_cqe *cqe, struct ibv_wc *wc)
{
	const struct mlx4_err_cqe *failure = (const struct mlx4_err_cqe *)cqe;
	bool is_error = (cqe->owner_sr_opcode & MLX4_CQE_OPCODE_MASK) == MLX4_CQE_OPCODE_ERROR;

	*wc = (struct ibv_wc){
		.wr_id = wr_id,
		.status = statuses[is_error ? failure->syndrome : 0] ?: IBV_WC_GENERAL_ERR,
		.opcode = cqe->owner_sr_opcode & MLX4_CQE_IS_SEND_MASK ? IBV_WC_SEND : IBV_WC_RECV,
		.vendor_err = failure->vendor_err,
		.qp_num = be32toh(mlx4_cqe_qpn(cqe)),
	};
}

static COLD void complete_qp_failure(struct mlx4_qp *qp, const struct mlx4_cqe *cqe,
				     struct ibv_wc *wc)
{
	bool is_send = cqe->owner_sr_opcode & MLX4_CQE_IS_SEND_MASK;

	complete_failure(is_send ? retire_send(qp, cqe) : retire_receive(&qp->rq, cqe), cqe, wc);
}

static ALWAYS_INLINE void complete_send(struct mlx4_qp *qp, const struct mlx4_cqe *cqe, size_t kind,
					struct ibv_wc *wc)
{
	*wc = templates[kind];
	wc->wr_id = retire_send(qp, cqe);
	wc->qp_num = qp->entry.number;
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

static ALWAYS_INLINE void complete_receive(struct mlx4_rq *rq, uint32_t qpn,
					   const struct mlx4_cqe *cqe, size_t kind,
					   struct ibv_wc *wc)
{
	*wc = templates[kind];
	wc->byte_len = be32toh(cqe->byte_cnt);
	wc->qp_num = qpn;
	wc->wr_id = retire_receive(rq, cqe);
	wc->imm_data = cqe->immed_rss_invalid;
	if (unlikely(kind == RECEIVED(SEND_INVAL)))
		wc->invalidated_rkey = be32toh(wc->imm_data);
	describe_source(rq, cqe, wc);
	if (unlikely(rq->checksums) && checksums_good(cqe))
		wc->wc_flags |= IBV_WC_IP_CSUM_OK;
}

static ALWAYS_INLINE void complete(struct mlx4_qp *qp, const struct mlx4_cqe *cqe, size_t kind,
				   struct ibv_wc *wc)
{
	/* An invalidation has a branch of its own, so that other receives do not test for it. */
	if (kind < RECEIVED(SEND_INVAL))
		complete_receive(&qp->rq, qp->entry.number, cqe, kind, wc);
	else if (likely(kind & MLX4_CQE_IS_SEND_MASK &&
			kind != (MLX4_CQE_IS_SEND_MASK | MLX4_CQE_OPCODE_ERROR)))
		complete_send(qp, cqe, kind, wc);
	else if (kind == RECEIVED(SEND_INVAL))
		complete_receive(&qp->rq, qp->entry.number, cqe, RECEIVED(SEND_INVAL), wc);
	else
		complete_qp_failure(qp, cqe, wc);
}

static struct mlx4_srq *find_xrc_srq(const struct mlx4_cq *cq, const struct mlx4_cqe *cqe)
{
	const struct mlx4_table *table = &mlx4_context_of(cq->verbs.cq.context)->xrc_srqs;
	struct mlx4_entry *entry = mlx4_table_find(table, mlx4_cqe_srqn(cqe));

	return entry && mlx4_cqe_is_xrc(cqe) ? container_of(entry, struct mlx4_srq, entry) : NULL;
}

/* Out of line, so that other completions pay nothing for it. Returns whether @cqe was one. */
static NOINLINE bool complete_xrc(const struct mlx4_cq *cq, const struct mlx4_cqe *cqe,
				  struct ibv_wc *wc)
{
	size_t kind = cqe->owner_sr_opcode & MLX4_CQE_OPCODE_MASK;
	struct mlx4_rq rq = { .srq = find_xrc_srq(cq, cqe) };

	if (!rq.srq)
		return false;
	rq.sl_shift = rq.srq->sl_shift;
	if (likely(kind <= RECEIVED(SEND_INVAL)))
		complete_receive(&rq, be32toh(mlx4_cqe_qpn(cqe)), cqe, kind, wc);
	else
		complete_failure(retire_receive(&rq, cqe), cqe, wc);
	return true;
}

/* Makes the QP that @cqe names the CQ's last_qp, if it exists. */
static ALWAYS_INLINE bool find_qp(struct mlx4_cq *cq, const struct mlx4_cqe *cqe)
{
	__be32 qpn = mlx4_cqe_qpn(cqe);
	struct mlx4_entry *entry;

	if (likely(qpn == cq->last_qpn))
		return true;
	entry = mlx4_table_find(&mlx4_context_of(cq->verbs.cq.context)->qps, be32toh(qpn));
	if (unlikely(!entry))
		return false;
	cq->last_qp = container_of(entry, struct mlx4_qp, entry);
	cq->last_qpn = qpn;
	return true;
}

/* Completes up to @wanted CQEs, for the caller to publish. Stops at one that names no queue. */
static ALWAYS_INLINE uint32_t read_cqes(struct mlx4_cq *cq, uint32_t wanted, struct ibv_wc *wc)
{
	const char *at = u64_to_ptr(cq->oldest & ~UINT64_C(1));
	size_t owner = (cq->oldest & 1) * MLX4_CQE_OWNER_MASK;
	uint32_t count = 0;

	do {
		const struct mlx4_cqe *cqe = (const struct mlx4_cqe *)at;
		size_t kind =
			(dma_observe8(&cqe->owner_sr_opcode) ^ owner) & ~MLX4_CQE_RESERVED_MASK;

		if (kind & MLX4_CQE_OWNER_MASK)
			break;
		dma_read_barrier();
		memcheck_defined(cqe, sizeof(*cqe));
		if (likely(find_qp(cq, cqe)))
			complete(cq->last_qp, cqe, kind, wc);
		else if (!complete_xrc(cq, cqe, wc))
			break;
		wc++;
		at += cq->stride;
		if (unlikely(at == cq->end)) {
			at = cq->cqes;
			owner ^= MLX4_CQE_OWNER_MASK;
		}
	} while (++count < wanted);
	mlx4_cq_set_oldest(cq, at, owner);
	return count;
}

/* The oldest CQE could not be taken. If it names no queue, drop it, or it would block the CQ. */
static COLD int drop_stray(struct mlx4_cq *cq)
{
	uint32_t index = cq->consumer_index;
	const struct mlx4_cqe *cqe = mlx4_cqe_at(cq, index);

	if (!mlx4_cqe_written(cq, index))
		return 0;
	dma_read_barrier();
	if (find_qp(cq, cqe) || find_xrc_srq(cq, cqe))
		return 0;
	if (mlx4_cqe_is_xrc(cqe))
		verbena_set_why(
			"CQ %#x has a completion for XRC SRQ %#x, which is not in this context",
			cq->cqn, mlx4_cqe_srqn(cqe));
	else
		verbena_set_why("CQ %#x has a completion for QP %#x, which is not in this context",
				cq->cqn, be32toh(mlx4_cqe_qpn(cqe)));
	mlx4_cq_consume(cq, index + 1);
	return -EINVAL;
}

/* How many of @wanted CQEs a CQ that is between rings can give now, or else why it has none. */
static COLD int limit_between_rings(struct mlx4_cq *cq, int wanted)
{
	int err = mlx4_cq_settle(cq), left;

	if (!cq->between_rings)
		return wanted;
	left = (int)(mlx4_cq_producer_index(cq) - cq->consumer_index);
	return left ? min(left, wanted) : err;
}

static ALWAYS_INLINE int take_cqes(struct mlx4_cq *cq, int wanted, struct ibv_wc *wc)
{
	int taken = (int)read_cqes(cq, wanted, wc);

	if (unlikely(!taken))
		return drop_stray(cq);
	mlx4_cq_publish(cq, cq->consumer_index + taken);
	return taken;
}

/* Out of line, so that an empty poll saves no registers. */
static NOINLINE int poll_under_lock(struct mlx4_cq *cq, int num_entries, struct ibv_wc *wc)
{
	int taken;

	if (unlikely(num_entries <= 0))
		return 0;
	mlx4_lock(&cq->lock);
	taken = unlikely(cq->between_rings) ? limit_between_rings(cq, num_entries) : num_entries;
	if (likely(taken > 0))
		taken = take_cqes(cq, taken, wc);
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
	int wanted = unlikely(cq->between_rings) ? limit_between_rings(cq, 1) : 1;
	const struct mlx4_cqe *cqe = mlx4_cqe_at(cq, cq->consumer_index);

	if (wanted <= 0)
		return wanted ?: -ENOENT;
	if (!read_cqes(cq, 1, &cq->current))
		return drop_stray(cq) ?: -ENOENT;
	cq->timestamp = (uint64_t)be32toh(cqe->ts_47_16) << 16 | cqe->ts_15_8 << 8 | cqe->ts_7_0;
	cq->verbs.cq_ex.wr_id = cq->current.wr_id;
	cq->verbs.cq_ex.status = cq->current.status;
	mlx4_cq_publish(cq, cq->consumer_index + 1);
	return 0;
}
