/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The provider's QPs, SRQs and CQs.
 *
 * Each queue has a lock for those who post to it or poll it. A poller takes an SRQ's lock inside
 * its CQ's; no other two nest. What a post or poll touches of a queue lies in one cache line.
 */
#ifndef MLX4_QUEUES_H
#define MLX4_QUEUES_H

#include "providers/mlx4/mlx4.h"
#include "util/dma.h"
#include "util/tuning.h"

/* A ring of WQEs. Indices run freely, modulo 2^16 as the card's do. */
struct mlx4_ring {
	char *wqes;
	uint64_t *wr_ids; /* by slot */
	uint32_t mask;	  /* the number of slots, less one */
	uint32_t stride;
	uint16_t head; /* the next to post */
	uint16_t tail; /* the oldest not yet polled; written under the CQ's lock */
	uint16_t max_post;
	uint8_t max_sge;
	struct mlx4_lock lock;
};

struct mlx4_qp;

typedef int mlx4_post_send_fn(struct mlx4_qp *qp, struct ibv_send_wr *wr,
			      struct ibv_send_wr **bad_wr);

struct mlx4_sq {
	_Alignas(CACHE_LINE) struct mlx4_ring ring; /* max_post is 0 while the QP is in RESET */
	mlx4_post_send_fn *post;
	void *doorbell;
	__be32 doorbell_qpn;
	__be32 forced_flags; /* in every control segment */
	uint16_t max_inline;
	uint16_t spare; /* slots that stay unused, since the card prefetches */
	bool checksums;
	bool ethernet;
};

/* The service level is the top 4 bits of a byte in a CQE, or the top 3 on Ethernet. */
enum {
	MLX4_INFINIBAND_SL_SHIFT = 4,
	MLX4_ETHERNET_SL_SHIFT = 5,
};

struct mlx4_rq {
	_Alignas(CACHE_LINE) struct mlx4_ring ring; /* all zero if there is no RQ */
	__be32 *record;
	struct mlx4_srq *srq;
	uint8_t sl_shift;
	bool checksums;
	/*
	 * Follows the InfiniBand rules that older mlx4 programs were never held to: no receives in
	 * RESET, where max_post is 0, and EINVAL for too many SGEs.
	 */
	bool strict;
};

/* The requests from ibv_wr_start() on. Guarded by the send ring's lock. */
struct mlx4_batch {
	struct mlx4_wqe_ctrl_seg *wqe; /* the newest, or NULL */
	char *data;		       /* where its data goes; NULL once it has it or takes none */
	int err;
	uint16_t first;
	uint8_t lacks;
	bool self_contained; /* the newest may go by BlueFlame */

	/* Fixed by the QP's type. */
	uint16_t operations;
	uint8_t needs; /* what a new request lacks */
	uint8_t send_header;
	bool short_data_fits; /* one SGE, or a little inline data, needs no check */
};

/* An XRC receive QP and an RSS QP have neither ring. A work queue has only the RQ. */
struct mlx4_qp {
	union {
		struct verbs_qp verbs;
		struct ibv_wq wq;
	};
	struct mlx4_entry entry;
	struct mlx4_sq sq;
	struct mlx4_rq rq;
	struct mlx4_batch batch;
	struct mlx4_cq *send_cq; /* both NULL, or neither */
	struct mlx4_cq *recv_cq;
	struct mlx4_memory memory;
};

struct mlx4_srq {
	struct verbs_srq verbs;
	/* Here head and tail are slots: the two ends of a list of free WQEs. */
	_Alignas(CACHE_LINE) struct mlx4_ring ring;
	__be32 *record;
	uint16_t posted;
	uint8_t sl_shift; /* of an XRC SRQ, as is the next */
	struct mlx4_entry entry;
	struct mlx4_memory memory;
};

struct mlx4_cq {
	struct verbs_cq verbs;
	struct mlx4_resize *resize; /* not NULL while the card has left this ring for another */

	_Alignas(CACHE_LINE) char *cqes; /* the first entry's mlx4_cqe */
	char *end;			 /* where the one after the last would be */
	uint32_t mask;
	uint32_t stride;
	/* These two are written under the lock, and read without it. */
	uint64_t oldest; /* the address of the CQE at the index, plus 1 if its lap is odd */
	uint32_t consumer_index;
	__be32 last_qpn; /* that of last_qp, or MLX4_NO_QPN */
	struct mlx4_qp *last_qp;
	__be32 *consumer_record;
	struct mlx4_lock lock;
	bool between_rings; /* as `resize`, in the line that a poll has anyway */

	bool handed_out; /* by mlx4dv_init_obj() */
	uint32_t arm_sequence;
	__be32 *arm_record;
	uint32_t cqn;
	struct mlx4_memory memory;
	struct mlx4_vacancies vacancies;

	/* The completion that an extended CQ's readers describe. */
	struct ibv_wc current;
	uint64_t timestamp;
};

#define MLX4_NO_QPN UINT32_MAX

_Static_assert(sizeof(struct mlx4_sq) == CACHE_LINE, "one line for a post");
_Static_assert(sizeof(struct mlx4_rq) == CACHE_LINE, "one line for a post");

static inline struct mlx4_qp *mlx4_qp_of(struct ibv_qp *qp)
{
	return container_of(qp, struct mlx4_qp, verbs.qp);
}

static inline struct mlx4_srq *mlx4_srq_of(struct ibv_srq *srq)
{
	return container_of(srq, struct mlx4_srq, verbs.srq);
}

static inline struct mlx4_cq *mlx4_cq_of(struct ibv_cq *cq)
{
	return container_of(cq, struct mlx4_cq, verbs.cq);
}

/* calloc() for the objects above, with their alignment. */
static inline void *mlx4_alloc_queue(size_t size)
{
	void *queue = aligned_alloc(CACHE_LINE, size);

	return queue ? memset(queue, 0, size) : NULL;
}

static inline void *mlx4_wqe_at(const struct mlx4_ring *ring, uint32_t index)
{
	uint32_t offset = (index & ring->mask) * ring->stride;

	return ring->wqes + offset;
}

/* Pairs with mlx4_retire(): the poller is done with a slot before a post reuses it. */
static inline uint16_t mlx4_ring_tail(const struct mlx4_ring *ring)
{
	return __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
}

static inline bool mlx4_ring_full(const struct mlx4_ring *ring, uint16_t head)
{
	return (uint16_t)(head - mlx4_ring_tail(ring)) >= ring->max_post;
}

/* Frees the WQE at @index and all before it. Returns its wr_id. */
static inline uint64_t mlx4_retire(struct mlx4_ring *ring, uint16_t index)
{
	uint64_t wr_id = ring->wr_ids[index & ring->mask];

	__atomic_store_n(&ring->tail, index + 1, __ATOMIC_RELEASE);
	return wr_id;
}

/* Puts the WQE in @slot at the end of the free list. Returns its wr_id. */
static inline uint64_t mlx4_srq_retire(struct mlx4_srq *srq, uint16_t slot)
{
	struct mlx4_ring *ring = &srq->ring;
	struct mlx4_wqe_srq_next_seg *last;
	uint64_t wr_id;

	slot &= ring->mask;
	mlx4_lock(&ring->lock);
	wr_id = ring->wr_ids[slot];
	last = mlx4_wqe_at(ring, ring->tail);
	last->next_wqe_index = htobe16(slot);
	ring->tail = slot;
	mlx4_unlock(&ring->lock);
	return wr_id;
}

static inline struct mlx4_cqe *mlx4_cqe_at(const struct mlx4_cq *cq, uint32_t index)
{
	uint32_t offset = (index & cq->mask) * cq->stride;

	return (struct mlx4_cqe *)(cq->cqes + offset);
}

/* The owner bit with which the card writes CQE @index. */
static inline uint8_t mlx4_cqe_owner(const struct mlx4_cq *cq, uint32_t index)
{
	return index & (cq->mask + 1) ? MLX4_CQE_OWNER_MASK : 0;
}

static inline bool mlx4_cqe_written(const struct mlx4_cq *cq, uint32_t index)
{
	uint8_t byte = dma_observe8(&mlx4_cqe_at(cq, index)->owner_sr_opcode);

	return (bool)(byte & MLX4_CQE_OWNER_MASK) == (bool)(index & (cq->mask + 1));
}

static inline __be32 mlx4_cqe_qpn(const struct mlx4_cqe *cqe)
{
	return cqe->vlan_my_qpn & htobe32(MLX4_CQE_QPN_MASK);
}

static inline bool mlx4_cqe_is_marker(const struct mlx4_cqe *cqe)
{
	return (cqe->owner_sr_opcode & MLX4_CQE_OPCODE_MASK) == MLX4_CQE_OPCODE_RESIZE;
}

/* Such a completion belongs to an SRQ, and may name a QP of any process. */
static inline bool mlx4_cqe_is_xrc(const struct mlx4_cqe *cqe)
{
	return cqe->vlan_my_qpn & htobe32(MLX4_CQE_XRC_QPN) &&
	       !(cqe->owner_sr_opcode & MLX4_CQE_IS_SEND_MASK);
}

static inline uint32_t mlx4_cqe_srqn(const struct mlx4_cqe *cqe)
{
	return be32toh(cqe->g_mlpath_rqpn) & MLX4_CQE_QPN_MASK;
}

/* Pairs with the store in mlx4_cq_publish(). */
static inline uint32_t mlx4_cq_consumer_index(const struct mlx4_cq *cq)
{
	return __atomic_load_n(&cq->consumer_index, __ATOMIC_ACQUIRE);
}

/*
 * Needs no lock. One word gives the address, and a CQ never unmaps a ring that it has had, so the
 * byte can be read. If a poll or a resize moves on meanwhile it means nothing, and the index tells.
 */
static inline bool mlx4_cq_empty(const struct mlx4_cq *cq)
{
	uint32_t index = mlx4_cq_consumer_index(cq);
	uint64_t oldest = __atomic_load_n(&cq->oldest, __ATOMIC_ACQUIRE);
	uint8_t last = dma_observe8(u64_to_ptr(oldest | (sizeof(struct mlx4_cqe) - 1)));

	return (last >> 7 ^ oldest) & 1 && likely(index == mlx4_cq_consumer_index(cq));
}

/* Gives the entries before @index back to the card, for a caller that has moved `oldest` there. */
static inline void mlx4_cq_publish(struct mlx4_cq *cq, uint32_t index)
{
	__atomic_store_n(&cq->consumer_index, index, __ATOMIC_RELEASE);
	dma_publish32(cq->consumer_record, htobe32(index & MLX4_CQ_DB_INDEX_MASK));
}

/* Pairs with mlx4_cq_empty(). */
static inline void mlx4_cq_set_oldest(struct mlx4_cq *cq, const void *cqe, bool odd_lap)
{
	__atomic_store_n(&cq->oldest, ptr_to_u64(cqe) + odd_lap, __ATOMIC_RELEASE);
}

static inline void mlx4_cq_consume(struct mlx4_cq *cq, uint32_t index)
{
	mlx4_cq_set_oldest(cq, mlx4_cqe_at(cq, index), index & (cq->mask + 1));
	mlx4_cq_publish(cq, index);
}

/* cq.c */
struct ibv_cq *mlx4_create_cq(struct ibv_context *context, int cqe,
			      struct ibv_comp_channel *channel, int comp_vector);
struct ibv_cq_ex *mlx4_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
int mlx4_destroy_cq(struct ibv_cq *cq);
int mlx4_req_notify_cq(struct ibv_cq *cq, int solicited_only);
void mlx4_cq_event(struct ibv_cq *cq);
int mlx4_modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr);
int mlx4_check_cqe(int64_t cqe);
void mlx4_cq_clean(struct mlx4_cq *cq, const struct mlx4_qp *qp);
void mlx4_cq_clean_xrc(struct mlx4_cq *cq, uint32_t srqn);
/* For these three the caller holds the lock. */
void mlx4_cq_attach_ring(struct mlx4_cq *cq, uint32_t count);
uint32_t mlx4_cq_producer_index(const struct mlx4_cq *cq);
void mlx4_cq_store(struct mlx4_cq *cq, uint32_t index, const struct mlx4_cqe *from);

/* cq_resize.c */
int mlx4_resize_cq(struct ibv_cq *cq, int cqe);
/* Moves a CQ that is between rings to the new one, if that is possible yet. Under the lock. */
int mlx4_cq_settle(struct mlx4_cq *cq);
/*
 * Call before resetting or destroying a queue of @cq, which may be NULL. It fails while the card
 * writes to a ring that cannot be mapped, from which that queue's CQEs could not be removed.
 */
int mlx4_cq_check_cleanable(struct mlx4_cq *cq);
void mlx4_cq_end_resizing(struct mlx4_cq *cq);

/* cq_ex.c */
int mlx4_check_cq_ex(const struct ibv_cq_init_attr_ex *attr);
void mlx4_init_cq_ex(struct ibv_cq_ex *cq, const struct ibv_cq_init_attr_ex *attr);

/* poll.c */
int mlx4_poll_cq(struct ibv_cq *cq, int num_entries, struct ibv_wc *wc);
/* Makes the oldest CQE the current completion, or gives -ENOENT. It takes no CQ lock. */
int mlx4_take_current(struct mlx4_cq *cq);

/* qp_size.c */
int mlx4_check_limit(const char *field, uint32_t value, uint32_t limit);
int mlx4_plan_sq(struct extended_create_qp_resp *layout, const struct ibv_qp_cap *cap,
		 enum ibv_qp_type type, const struct mlx4_limits *max);
struct extended_ring mlx4_plan_rq(uint32_t max_wr, uint32_t max_sge);
void mlx4_place_rings(struct extended_create_qp_resp *layout);
uint64_t mlx4_rings_end(const struct extended_create_qp_resp *layout);
int mlx4_check_rings(const struct extended_create_qp_resp *layout, const struct ibv_qp_cap *cap,
		     enum ibv_qp_type type);
int mlx4_ring_attach(struct mlx4_ring *ring, const struct mlx4_memory *memory,
		     const struct extended_ring *layout);
int mlx4_sq_attach(struct mlx4_qp *qp, const struct extended_create_qp_resp *layout);
int mlx4_rq_attach(struct mlx4_qp *qp, const struct extended_ring *layout);
void mlx4_report_send_caps(const struct mlx4_sq *sq, struct ibv_qp_cap *cap);

/* qp_attr.c */
struct ibv_qp_init_attr_ex mlx4_widen_qp_attr(const struct ibv_qp_init_attr *attr,
					      uint32_t comp_mask);
struct ibv_qp_init_attr_ex mlx4_copy_qp_attr(const struct ibv_qp_init_attr_ex *attr);
int mlx4_check_qp_attr(const struct ibv_qp_init_attr_ex *attr);

/* qp_create.c */
/* Carries inl_recv_sz from mlx4dv_create_qp() past any layers to mlx4_create_qp_ex(), and back. */
extern _Thread_local uint32_t mlx4_inline_receive;
struct mlx4_qp *mlx4_qp_alloc(void);
void mlx4_qp_free(struct mlx4_qp *qp, struct mlx4_context *context);
/* Follows a destroy command, and passes on its positive @error. */
int mlx4_qp_destroyed(struct mlx4_qp *qp, struct ibv_context *context, int error);
struct ibv_qp *mlx4_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr);
struct ibv_qp *mlx4_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
struct ibv_qp *mlx4_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
int mlx4_destroy_qp(struct ibv_qp *qp);

/* qp_state.c */
int mlx4_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
int mlx4_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		  struct ibv_qp_init_attr *init_attr);
int mlx4_qp_check_cleanable(const struct mlx4_qp *qp);
void mlx4_qp_clean_cqs(struct mlx4_qp *qp);
void mlx4_qp_reset(struct mlx4_qp *qp);

/* send.c */
int mlx4_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
mlx4_post_send_fn *mlx4_post_function(enum ibv_qp_type type);

/* sq.c */
mlx4_post_send_fn mlx4_post_nothing;
void mlx4_sq_prepare(struct mlx4_sq *sq);

/* batch.c */
uint64_t mlx4_send_operations(enum ibv_qp_type type); /* as in send_ops_flags */
void mlx4_init_qp_ex(struct mlx4_qp *qp);

/* receive.c */
int mlx4_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int mlx4_post_wq_recv(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int mlx4_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/* srq.c */
struct ibv_srq *mlx4_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
struct ibv_srq *mlx4_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr);
int mlx4_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
int mlx4_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr);
int mlx4_get_srq_num(struct ibv_srq *srq, uint32_t *srq_num);
int mlx4_destroy_srq(struct ibv_srq *srq);

/* steering.c */
struct ibv_wq *mlx4_create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr);
int mlx4_modify_wq(struct ibv_wq *wq, struct ibv_wq_attr *attr);
int mlx4_destroy_wq(struct ibv_wq *wq);
struct ibv_rwq_ind_table *mlx4_create_rwq_ind_table(struct ibv_context *context,
						    struct ibv_rwq_ind_table_init_attr *attr);
int mlx4_destroy_rwq_ind_table(struct ibv_rwq_ind_table *table);
struct ibv_flow *mlx4_create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr);
int mlx4_destroy_flow(struct ibv_flow *flow);

#endif
