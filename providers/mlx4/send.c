/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Posts sends.
 *
 * One set of inline functions is compiled for each transport and for each shape of request, both of
 * which are constants wherever they are used.
 */
#include "providers/mlx4/wqe.h"

enum transport {
	CONNECTED,
	DATAGRAM,
};

enum shape {
	ANY_SHAPE,
	/* One SGE that is not empty. These need no loop over SGEs and no call. */
	ONE_POINTER,
	SHORT_INLINE,
};

/* What follows the control segment on a connected QP. */
enum layout {
	LAYOUT_NONE, /* the card has no such operation */
	LAYOUT_SEND,
	LAYOUT_RDMA,
	LAYOUT_ATOMIC,
};

struct operation {
	__be32 opcode;
	__be32 imm_mask;
	enum layout layout;
} __attribute__((aligned(16)));

#define PLAIN(opcode, layout) CONSTANT_BE32(MLX4_OPCODE_##opcode), 0, layout
#define WITH_IMM(opcode, layout) CONSTANT_BE32(MLX4_OPCODE_##opcode), UINT32_MAX, layout

/* An operation that the QP's transport lacks is posted all the same, and the card fails it. */
static const struct operation operations[] = {
	[IBV_WR_RDMA_WRITE] = { PLAIN(RDMA_WRITE, LAYOUT_RDMA) },
	[IBV_WR_RDMA_WRITE_WITH_IMM] = { WITH_IMM(RDMA_WRITE_IMM, LAYOUT_RDMA) },
	[IBV_WR_SEND] = { PLAIN(SEND, LAYOUT_SEND) },
	[IBV_WR_SEND_WITH_IMM] = { WITH_IMM(SEND_IMM, LAYOUT_SEND) },
	[IBV_WR_RDMA_READ] = { PLAIN(RDMA_READ, LAYOUT_RDMA) },
	[IBV_WR_ATOMIC_CMP_AND_SWP] = { PLAIN(ATOMIC_CS, LAYOUT_ATOMIC) },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { PLAIN(ATOMIC_FA, LAYOUT_ATOMIC) },
};

/* By the send_flags that it covers. */
static const __be32 control_flags[] = {
	[IBV_SEND_SIGNALED] = CONSTANT_BE32(MLX4_WQE_CTRL_CQ_UPDATE),
	[IBV_SEND_SOLICITED] = CONSTANT_BE32(MLX4_WQE_CTRL_SOLICIT),
	[IBV_SEND_SIGNALED | IBV_SEND_SOLICITED] =
		CONSTANT_BE32(MLX4_WQE_CTRL_CQ_UPDATE | MLX4_WQE_CTRL_SOLICIT),
};

static ALWAYS_INLINE bool is_atomic(const struct ibv_send_wr *wr, enum transport transport,
				    enum shape shape)
{
	return shape != SHORT_INLINE && transport == CONNECTED &&
	       operations[wr->opcode].layout == LAYOUT_ATOMIC;
}

static bool any_signalled(const struct mlx4_ring *ring)
{
	for (uint16_t index = mlx4_ring_tail(ring); index != ring->head; index++) {
		const struct mlx4_wqe_ctrl_seg *wqe = mlx4_wqe_at(ring, index);

		if (wqe->srcrb_flags & htobe32(MLX4_WQE_CTRL_CQ_UPDATE))
			return true;
	}
	return false;
}

static COLD void explain_full(const struct mlx4_qp *qp)
{
	const struct mlx4_ring *ring = &qp->sq.ring;

	verbena_set_why("the send queue of QP %#x is full: max_send_wr is %u, and %s",
			qp->verbs.qp.qp_num, ring->max_post,
			any_signalled(ring) ?
				"a request keeps its place until a completion for it is polled" :
				"no request in it was signalled, so no completion will free it");
}

static ALWAYS_INLINE int check_room(const struct mlx4_qp *qp)
{
	if (likely(!mlx4_ring_full(&qp->sq.ring, qp->sq.ring.head)))
		return 0;
	/* Leaving RESET prepares the ring, which would silently drop the request. */
	if (!qp->sq.ring.max_post)
		return refuse(EINVAL, "QP %#x is in RESET; it takes sends from INIT on",
			      qp->verbs.qp.qp_num);
	explain_full(qp);
	return -ENOMEM;
}

/* @taken is the number of bytes by which the request's segments exceed those that sized the ring.
 */
static ALWAYS_INLINE int check_inline(const struct mlx4_sq *sq, const struct ibv_send_wr *wr,
				      uint32_t taken)
{
	uint64_t length = 0;

	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	if (unlikely(length + taken > sq->max_inline))
		return refuse(ENOMEM,
			      "the inline data is %lu bytes; the QP's max_inline_data is %u%s",
			      length, sq->max_inline, taken ? ", less 16 for an atomic" : "");
	return 0;
}

static ALWAYS_INLINE int check_pointers(const struct ibv_send_wr *wr)
{
	/* The card would read the top bit as the mark of inline data. */
	for (int i = 0; i < wr->num_sge; i++)
		if (unlikely(wr->sg_list[i].length & MLX4_INLINE_SEG))
			return refuse(EINVAL, "sg_list[%d].length is %u; an SGE holds at most %u",
				      i, wr->sg_list[i].length, MLX4_INLINE_SEG - 1);
	return 0;
}

static ALWAYS_INLINE int check_data(const struct mlx4_sq *sq, const struct ibv_send_wr *wr,
				    bool atomic)
{
	bool is_inline = wr->send_flags & IBV_SEND_INLINE;
	bool one_fewer = atomic && !is_inline;

	if (unlikely((unsigned int)wr->num_sge > (unsigned int)sq->ring.max_sge - one_fewer))
		return refuse(wr->num_sge < 0 ? EINVAL : ENOMEM,
			      "num_sge is %d; the QP's max_send_sge is %u%s", wr->num_sge,
			      sq->ring.max_sge, one_fewer ? ", less one for an atomic" : "");
	if (is_inline)
		return check_inline(sq, wr, atomic ? sizeof(struct mlx4_wqe_atomic_seg) : 0);
	return check_pointers(wr);
}

static ALWAYS_INLINE int check_datagram(const struct mlx4_qp *qp, const struct ibv_send_wr *wr)
{
	if (unlikely(!wr->wr.ud.ah))
		return refuse(EINVAL, "wr.ud.ah is NULL; a datagram needs an address handle");
	if (unlikely(wr->send_flags & IBV_SEND_IP_CSUM) && !qp->sq.checksums)
		return refuse(EINVAL, "send_flags has IBV_SEND_IP_CSUM, which QP %#x's port lacks",
			      qp->verbs.qp.qp_num);
	return 0;
}

/* Comes before the first store, so that a refused request leaves no trace. */
static ALWAYS_INLINE int check_request(const struct mlx4_qp *qp, const struct ibv_send_wr *wr,
				       enum transport transport)
{
	int err = check_room(qp);

	if (err)
		return err;
	if (unlikely(wr->opcode >= ARRAY_SIZE(operations) ||
		     operations[wr->opcode].layout == LAYOUT_NONE))
		return refuse(EINVAL, "opcode is %d; the mlx4 provider has 0 to %zu", wr->opcode,
			      ARRAY_SIZE(operations) - 1);
	err = check_data(&qp->sq, wr, is_atomic(wr, transport, ANY_SHAPE));
	if (err || transport != DATAGRAM)
		return err;
	return check_datagram(qp, wr);
}

static ALWAYS_INLINE char *write_atomic(char *at, const struct ibv_send_wr *wr)
{
	at = mlx4_write_remote_address(at, wr->wr.atomic.remote_addr, wr->wr.atomic.rkey);
	if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
		return mlx4_write_atomic(at, wr->wr.atomic.swap, wr->wr.atomic.compare_add);
	return mlx4_write_atomic(at, wr->wr.atomic.compare_add, 0);
}

static ALWAYS_INLINE char *write_destination(char *at, const struct ibv_send_wr *wr,
					     enum transport transport, enum shape shape)
{
	if (transport == DATAGRAM)
		return mlx4_write_datagram(at, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					   wr->wr.ud.remote_qkey);
	if (operations[wr->opcode].layout == LAYOUT_RDMA)
		return mlx4_write_remote_address(at, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
	return is_atomic(wr, transport, shape) ? write_atomic(at, wr) : at;
}

static ALWAYS_INLINE char *write_data(char *at, const struct ibv_send_wr *wr, enum shape shape)
{
	const struct ibv_sge *sge = wr->sg_list;

	if (shape == ONE_POINTER)
		return mlx4_write_pointer(at, sge, sge->length);
	if (shape == SHORT_INLINE)
		return mlx4_write_short_inline(at, sge->addr, sge->length);
	if (wr->send_flags & IBV_SEND_INLINE)
		return mlx4_write_inline(at, sge, wr->num_sge);
	return mlx4_write_gather_list(at, sge, wr->num_sge);
}

static ALWAYS_INLINE void write_control(const struct mlx4_sq *sq, struct mlx4_wqe_ctrl_seg *wqe,
					const struct ibv_send_wr *wr, enum transport transport)
{
	__be32 flags = control_flags[wr->send_flags & (IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)];

	if (transport == DATAGRAM && unlikely(wr->send_flags & IBV_SEND_IP_CSUM))
		flags |= htobe32(MLX4_WQE_CTRL_IP_HDR_CSUM | MLX4_WQE_CTRL_TCP_UDP_CSUM);
	wqe->srcrb_flags = flags | sq->forced_flags;
	wqe->imm = wr->imm_data & operations[wr->opcode].imm_mask;
}

/* Whether the WQE is all that the card must read from this host to start the operation. */
static ALWAYS_INLINE bool is_self_contained(const struct ibv_send_wr *wr, bool has_data,
					    enum transport transport, enum shape shape)
{
	if (shape == SHORT_INLINE)
		return true;
	if (shape == ANY_SHAPE && has_data && wr->send_flags & IBV_SEND_INLINE)
		return true;
	if (transport == DATAGRAM)
		return false;
	if (wr->opcode == IBV_WR_RDMA_READ)
		return true;
	return shape == ANY_SHAPE && !wr->num_sge && operations[wr->opcode].layout == LAYOUT_RDMA;
}

/* Returns false if the WQE needs the doorbell after all. That is quicker than waiting for a turn.
 */
static ALWAYS_INLINE bool post_by_blueflame(struct mlx4_qp *qp, struct mlx4_wqe_ctrl_seg *wqe,
					    uint32_t index, __be32 opcode, size_t size)
{
	struct mlx4_blueflame *blueflame = &mlx4_context_of(qp->verbs.qp.context)->blueflame;

	if (size > blueflame->half_size || !mlx4_trylock(&blueflame->lock))
		return false;
	wqe->bf_qpn = qp->sq.doorbell_qpn | htobe32(wqe->fence_size);
	mlx4_hand_over(&qp->sq, wqe, index, opcode | htobe32(index << 8));
	mlx4_push_blueflame(blueflame, wqe, size);
	mlx4_unlock(&blueflame->lock);
	return true;
}

/* Posts a request that has passed its checks. One that is @alone also tells the card. */
static ALWAYS_INLINE void post_request(struct mlx4_qp *qp, const struct ibv_send_wr *wr, bool alone,
				       enum transport transport, enum shape shape)
{
	struct mlx4_sq *sq = &qp->sq;
	const uint32_t index = sq->ring.head;
	const __be32 opcode = operations[wr->opcode].opcode;
	struct mlx4_wqe_ctrl_seg *wqe = mlx4_wqe_at(&sq->ring, index);
	char *data, *end;
	size_t size;

	sq->ring.wr_ids[index & sq->ring.mask] = wr->wr_id;
	sq->ring.head = index + 1;
	write_control(sq, wqe, wr, transport);
	data = write_destination((char *)(wqe + 1), wr, transport, shape);
	end = write_data(data, wr, shape);
	size = end - (char *)wqe;
	wqe->fence_size =
		size / MLX4_SEGMENT | (wr->send_flags & IBV_SEND_FENCE ? MLX4_WQE_CTRL_FENCE : 0);

	if (!alone || !is_self_contained(wr, end != data, transport, shape) ||
	    !post_by_blueflame(qp, wqe, index, opcode, size)) {
		mlx4_hand_over(sq, wqe, index, opcode);
		if (alone)
			mlx4_ring_doorbell(sq);
	}
	/* After the doorbell, where it adds no latency. */
	mlx4_stamp_ahead(sq, index);
}

/*
 * A request of a special shape needs no check but for room in the ring. It fits the WQEs of every
 * connected QP, and those of a datagram QP that takes an SGE at all.
 */
static ALWAYS_INLINE enum shape shape_of(const struct mlx4_sq *sq, const struct ibv_send_wr *wr,
					 enum transport transport)
{
	uint32_t length;

	if (unlikely(wr->num_sge != 1 || wr->opcode > IBV_WR_ATOMIC_FETCH_AND_ADD))
		return ANY_SHAPE;
	if (transport == DATAGRAM &&
	    unlikely(!sq->ring.max_sge || !wr->wr.ud.ah || wr->send_flags & IBV_SEND_IP_CSUM))
		return ANY_SHAPE;
	length = wr->sg_list->length;
	if (!(wr->send_flags & IBV_SEND_INLINE))
		return likely((int32_t)length > 0) ? ONE_POINTER : ANY_SHAPE;
	if (likely(length - 1 < MLX4_SHORT_INLINE && !is_atomic(wr, transport, ANY_SHAPE)))
		return SHORT_INLINE;
	return ANY_SHAPE;
}

/* Returns false, having done nothing, if @wr has no special shape or the ring has no room. */
static ALWAYS_INLINE bool post_special(struct mlx4_qp *qp, const struct ibv_send_wr *wr, bool alone,
				       enum transport transport)
{
	if (unlikely(mlx4_ring_full(&qp->sq.ring, qp->sq.ring.head)))
		return false;
	switch (shape_of(&qp->sq, wr, transport)) {
	case ONE_POINTER:
		post_request(qp, wr, alone, transport, ONE_POINTER);
		return true;
	case SHORT_INLINE:
		post_request(qp, wr, alone, transport, SHORT_INLINE);
		return true;
	default:
		return false;
	}
}

static ALWAYS_INLINE int post_any(struct mlx4_qp *qp, const struct ibv_send_wr *wr, bool alone,
				  enum transport transport)
{
	int err = check_request(qp, wr, transport);

	if (likely(!err))
		post_request(qp, wr, alone, transport, ANY_SHAPE);
	return err;
}

/* Takes the lock unless the caller has, and releases it. */
static ALWAYS_INLINE int post_list(struct mlx4_qp *qp, struct ibv_send_wr *first,
				   struct ibv_send_wr **bad_wr, bool locked,
				   enum transport transport)
{
	const bool alone = first && !first->next;
	struct ibv_send_wr *wr;
	int err = 0;

	if (!locked)
		mlx4_lock_contended(&qp->sq.ring.lock);
	for (wr = first; wr; wr = wr->next) {
		if (!alone && post_special(qp, wr, false, transport))
			continue;
		err = post_any(qp, wr, alone, transport);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	if (!alone && wr != first)
		mlx4_ring_doorbell(&qp->sq);
	mlx4_unlock(&qp->sq.ring.lock);
	return -err;
}

static __attribute__((noinline)) int post_connected_list(struct mlx4_qp *qp, struct ibv_send_wr *wr,
							 struct ibv_send_wr **bad_wr, bool locked)
{
	return post_list(qp, wr, bad_wr, locked, CONNECTED);
}

static __attribute__((noinline)) int post_datagram_list(struct mlx4_qp *qp, struct ibv_send_wr *wr,
							struct ibv_send_wr **bad_wr, bool locked)
{
	return post_list(qp, wr, bad_wr, locked, DATAGRAM);
}

/* Its only call is its last act, so a lone request of a special shape needs no stack frame. */
static ALWAYS_INLINE int post(struct mlx4_qp *qp, struct ibv_send_wr *wr,
			      struct ibv_send_wr **bad_wr, enum transport transport)
{
	bool locked = mlx4_trylock(&qp->sq.ring.lock);

	if (likely(locked && wr && !wr->next) && post_special(qp, wr, true, transport)) {
		mlx4_unlock(&qp->sq.ring.lock);
		return 0;
	}
	if (transport == DATAGRAM)
		return post_datagram_list(qp, wr, bad_wr, locked);
	return post_connected_list(qp, wr, bad_wr, locked);
}

int mlx4_post_connected(struct mlx4_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	return post(qp, wr, bad_wr, CONNECTED);
}

int mlx4_post_datagram(struct mlx4_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	return post(qp, wr, bad_wr, DATAGRAM);
}

int mlx4_post_send(struct ibv_qp *ibv_qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct mlx4_qp *qp = mlx4_qp_of(ibv_qp);

	return qp->sq.post(qp, wr, bad_wr);
}

/* Makes every slot look like a finished WQE of the lap before the first. */
void mlx4_sq_prepare(struct mlx4_sq *sq)
{
	for (uint32_t slot = 0; slot <= sq->ring.mask; slot++) {
		struct mlx4_wqe_ctrl_seg *wqe = mlx4_wqe_at(&sq->ring, slot);

		wqe->fence_size = min(sq->ring.stride, MLX4_MAX_WQE) / MLX4_SEGMENT;
		mlx4_stamp(wqe);
		dma_publish32(&wqe->owner_opcode, htobe32(MLX4_WQE_OWNER));
	}
}
