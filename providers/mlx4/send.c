/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Posts sends.
 *
 * One set of inline functions is compiled for each transport and for each shape of request, both of
 * which are constants wherever they are used.
 */
#include "providers/mlx4/post.h"

enum transport {
	CONNECTED,
	XRC, /* connected, with an SRQ number in each request */
	DATAGRAM,
	RAW,
};

enum shape {
	ANY_SHAPE,
	/* One SGE that is not empty. These need no loop over SGEs and no call. */
	ONE_POINTER,
	SHORT_INLINE,
};

/* What follows the control segment on a connected QP. */
enum layout {
	LAYOUT_SEND,
	LAYOUT_RDMA,
	LAYOUT_ATOMIC,
	LAYOUT_LOCAL, /* one segment for the card itself, and no data */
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
	[IBV_WR_LOCAL_INV] = { PLAIN(LOCAL_INVAL, LAYOUT_LOCAL) },
	[IBV_WR_BIND_MW] = { PLAIN(BIND_MW, LAYOUT_LOCAL) },
	[IBV_WR_SEND_WITH_INV] = { PLAIN(SEND_INVAL, LAYOUT_SEND) },
};

static ALWAYS_INLINE bool is_connected(enum transport transport)
{
	return transport == CONNECTED || transport == XRC;
}

static ALWAYS_INLINE bool is_atomic(const struct ibv_send_wr *wr, enum transport transport,
				    enum shape shape)
{
	return shape != SHORT_INLINE && is_connected(transport) &&
	       operations[wr->opcode].layout == LAYOUT_ATOMIC;
}

static ALWAYS_INLINE bool is_local(const struct ibv_send_wr *wr, enum transport transport,
				   enum shape shape)
{
	return shape == ANY_SHAPE && is_connected(transport) &&
	       operations[wr->opcode].layout == LAYOUT_LOCAL;
}

static ALWAYS_INLINE uint64_t total_length(const struct ibv_send_wr *wr)
{
	uint64_t length = 0;

	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return length;
}

static ALWAYS_INLINE int check_data(const struct mlx4_sq *sq, const struct ibv_send_wr *wr,
				    bool atomic)
{
	bool is_inline = wr->send_flags & IBV_SEND_INLINE;
	int err = mlx4_check_sge_count(sq, wr->num_sge, atomic && !is_inline);

	if (err)
		return err;
	if (is_inline)
		return mlx4_check_inline(sq, total_length(wr), atomic);
	return mlx4_check_pointers(wr->sg_list, wr->num_sge);
}

static ALWAYS_INLINE int check_packet(const struct mlx4_qp *qp, const struct ibv_send_wr *wr,
				      enum transport transport)
{
	if (transport == DATAGRAM && unlikely(!wr->wr.ud.ah))
		return refuse(EINVAL, "wr.ud.ah is NULL; a datagram needs an address handle");
	if (transport == RAW && qp->sq.ethernet && mlx4_check_frame(total_length(wr)))
		return -EINVAL;
	return mlx4_check_checksums(qp, wr->send_flags);
}

/* Comes before the first store, so that a refused request leaves no trace. */
static ALWAYS_INLINE int check_request(const struct mlx4_qp *qp, const struct ibv_send_wr *wr,
				       enum transport transport)
{
	int err = mlx4_check_room(qp);

	if (err)
		return err;
	if (unlikely(wr->opcode >= ARRAY_SIZE(operations)))
		return refuse(EINVAL, "opcode is %d; the mlx4 provider has 0 to %zu", wr->opcode,
			      ARRAY_SIZE(operations) - 1);
	if (unlikely(is_local(wr, transport, ANY_SHAPE)))
		return wr->opcode == IBV_WR_BIND_MW ?
			       mlx4_check_bind(wr->bind_mw.mw, &wr->bind_mw.bind_info) :
			       0;
	err = check_data(&qp->sq, wr, is_atomic(wr, transport, ANY_SHAPE));
	if (err || is_connected(transport))
		return err;
	return check_packet(qp, wr, transport);
}

static NOINLINE char *write_local(struct mlx4_wqe_ctrl_seg *wqe, const struct ibv_send_wr *wr)
{
	wqe->srcrb_flags |= htobe32(MLX4_WQE_CTRL_STRONG_ORDER);
	if (wr->opcode == IBV_WR_LOCAL_INV)
		return mlx4_write_invalidate((char *)(wqe + 1), wr->invalidate_rkey);
	return mlx4_write_bind((char *)(wqe + 1), wr->bind_mw.mw, wr->bind_mw.rkey,
			       &wr->bind_mw.bind_info);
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
	if (transport == RAW)
		return at;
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
					const struct ibv_send_wr *wr, enum transport transport,
					enum shape shape)
{
	__be32 flags = mlx4_control_flags(sq, wr->send_flags);

	if (!is_connected(transport) && unlikely(wr->send_flags & IBV_SEND_IP_CSUM))
		flags |= MLX4_CHECKSUM_FLAGS;
	if (transport == XRC)
		flags |= htobe32(wr->qp_type.xrc.remote_srqn << MLX4_WQE_CTRL_SRQN_SHIFT);
	wqe->srcrb_flags = flags;
	wqe->imm = wr->imm_data & operations[wr->opcode].imm_mask;
	if (shape == ANY_SHAPE && is_connected(transport) && wr->opcode == IBV_WR_SEND_WITH_INV)
		wqe->imm = htobe32(wr->invalidate_rkey);
	if (transport != RAW || !sq->ethernet)
		return;
	if (shape == ANY_SHAPE)
		mlx4_write_frame_start(wqe, mlx4_gather_frame(wr->sg_list, wr->num_sge).start);
	else
		mlx4_write_frame_start(wqe, u64_to_ptr(wr->sg_list->addr));
}

/* Whether the WQE is all that the card must read from this host to start the operation. */
static ALWAYS_INLINE bool is_self_contained(const struct ibv_send_wr *wr, bool has_data,
					    enum transport transport, enum shape shape)
{
	if (shape == SHORT_INLINE)
		return true;
	if (shape == ANY_SHAPE && has_data && wr->send_flags & IBV_SEND_INLINE)
		return true;
	if (!is_connected(transport))
		return false;
	if (wr->opcode == IBV_WR_RDMA_READ)
		return true;
	return shape == ANY_SHAPE && !wr->num_sge && operations[wr->opcode].layout == LAYOUT_RDMA;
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
	write_control(sq, wqe, wr, transport, shape);
	if (unlikely(is_local(wr, transport, shape))) {
		data = end = write_local(wqe, wr);
	} else {
		data = write_destination((char *)(wqe + 1), wr, transport, shape);
		end = write_data(data, wr, shape);
	}
	size = end - (char *)wqe;
	wqe->fence_size = mlx4_fence_size(wr->send_flags, size);

	if (!alone || !is_self_contained(wr, end != data, transport, shape) ||
	    !mlx4_post_by_blueflame(qp, wqe, index, opcode, size)) {
		mlx4_hand_over(sq, wqe, index, opcode);
		if (alone)
			mlx4_ring_doorbell(sq);
	}
	/* After the doorbell, where it adds no latency. */
	mlx4_stamp_ahead(sq, index);
}

/*
 * A request of a special shape needs no check but for room in the ring. It fits the WQEs of every
 * connected or raw packet QP, and those of a datagram QP that takes an SGE at all.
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
	if (transport == RAW && unlikely(length < MLX4_MAC_LENGTH ||
					 (wr->send_flags & IBV_SEND_IP_CSUM && !sq->checksums)))
		return ANY_SHAPE;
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

typedef int post_list_fn(struct mlx4_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr,
			 bool locked);

/* Its only call is its last act, so a lone request of a special shape needs no stack frame. */
static ALWAYS_INLINE int post(struct mlx4_qp *qp, struct ibv_send_wr *wr,
			      struct ibv_send_wr **bad_wr, enum transport transport,
			      post_list_fn *otherwise)
{
	bool locked = mlx4_trylock(&qp->sq.ring.lock);

	if (likely(locked && wr && !wr->next) && post_special(qp, wr, true, transport)) {
		mlx4_unlock(&qp->sq.ring.lock);
		return 0;
	}
	return otherwise(qp, wr, bad_wr, locked);
}

#define DEFINE_POST(name, transport)                                                             \
	static NOINLINE int name##_list(struct mlx4_qp *qp, struct ibv_send_wr *wr,              \
					struct ibv_send_wr **bad_wr, bool locked)                \
	{                                                                                        \
		return post_list(qp, wr, bad_wr, locked, transport);                             \
	}                                                                                        \
	static int name(struct mlx4_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr) \
	{                                                                                        \
		return post(qp, wr, bad_wr, transport, name##_list);                             \
	}

DEFINE_POST(post_connected, CONNECTED)
DEFINE_POST(post_xrc, XRC)
DEFINE_POST(post_datagram, DATAGRAM)
DEFINE_POST(post_raw, RAW)

mlx4_post_send_fn *mlx4_post_function(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_XRC_SEND:
		return post_xrc;
	case IBV_QPT_UD:
		return post_datagram;
	case IBV_QPT_RAW_PACKET:
		return post_raw;
	default:
		return post_connected;
	}
}

int mlx4_post_send(struct ibv_qp *ibv_qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct mlx4_qp *qp = mlx4_qp_of(ibv_qp);

	return qp->sq.post(qp, wr, bad_wr);
}
