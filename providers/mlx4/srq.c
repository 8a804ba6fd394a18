/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creates, modifies and destroys shared receive queues. */
#include "providers/mlx4/queues.h"

#define SUPPORTED_ATTRIBUTES                                                      \
	(IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | \
	 IBV_SRQ_INIT_ATTR_CQ)

static int size_ring(struct mlx4_ring *ring, const struct ibv_srq_attr *attr,
		     const struct mlx4_limits *max)
{
	uint32_t segments = 1 + max(attr->max_sge, 1);

	if (attr->max_wr > max->srq_wr)
		return refuse(EINVAL, "max_wr is %u; this device allows %u", attr->max_wr,
			      max->srq_wr);
	if (attr->max_sge > max->srq_sge)
		return refuse(EINVAL, "max_sge is %u; this device allows %u", attr->max_sge,
			      max->srq_sge);
	/* One WQE always stays on the free list, to link the next to. */
	ring->mask = pow2_up(attr->max_wr + 1) - 1;
	ring->max_post = ring->mask;
	ring->max_sge = attr->max_sge;
	ring->stride = pow2_up(segments) * MLX4_SEGMENT;
	return 0;
}

static void link_free_list(struct mlx4_ring *ring)
{
	for (uint32_t slot = 0; slot <= ring->mask; slot++) {
		struct mlx4_wqe_srq_next_seg *link = mlx4_wqe_at(ring, slot);
		struct mlx4_wqe_data_seg *scatter = (struct mlx4_wqe_data_seg *)(link + 1);

		link->next_wqe_index = htobe16((slot + 1) & ring->mask);
		for (uint32_t i = 0; i < ring->stride / MLX4_SEGMENT - 1; i++)
			scatter[i].lkey = htobe32(MLX4_INVALID_LKEY);
	}
	ring->head = 0;
	ring->tail = ring->mask;
}

static int alloc_ring(struct mlx4_srq *srq, struct mlx4_context *context)
{
	struct mlx4_ring *ring = &srq->ring;
	size_t slots = (size_t)ring->mask + 1;
	int err;

	ring->wr_ids = calloc(slots, sizeof(*ring->wr_ids));
	if (!ring->wr_ids)
		return refuse(ENOMEM, "no memory for the ids of %zu work requests", slots);
	err = mlx4_queue_memory_alloc(&context->allocator, &srq->memory, slots * ring->stride,
				      true);
	if (err) {
		free(ring->wr_ids);
		return err;
	}
	ring->wqes = srq->memory.buffer;
	srq->record = srq->memory.record;
	link_free_list(ring);
	return 0;
}

static void free_ring(struct mlx4_srq *srq, struct mlx4_context *context)
{
	mlx4_queue_memory_free(&context->allocator, &srq->memory);
	free(srq->ring.wr_ids);
}

static int create_in_driver(struct mlx4_srq *srq, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	MLX4_REPLY(ib_uverbs_create_srq_resp, mlx4_ib_create_srq_resp) reply = { 0 };
	struct {
		struct ibv_create_srq core;
		struct mlx4_ib_create_srq driver;
	} request = {
		.driver.buf_addr = ptr_to_u64(srq->memory.buffer),
		.driver.db_addr = ptr_to_u64(srq->memory.record),
	};

	return -ibv_cmd_create_srq(pd, &srq->verbs.srq, attr, &request.core, sizeof(request),
				   &reply.core, sizeof(reply));
}

static int build_srq(struct mlx4_srq *srq, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct mlx4_context *context = mlx4_context_of(pd->context);
	int err = size_ring(&srq->ring, &attr->attr, &context->max);

	if (!err)
		err = mlx4_use_pd(pd);
	if (err)
		return err;
	err = alloc_ring(srq, context);
	if (err)
		return err;
	err = create_in_driver(srq, pd, attr);
	if (err)
		free_ring(srq, context);
	return err;
}

struct ibv_srq *mlx4_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct mlx4_srq *srq = mlx4_alloc_queue(sizeof(*srq));
	int err;

	if (!srq)
		return mlx4_fail(refuse(ENOMEM, "no memory for an SRQ"));
	err = build_srq(srq, pd, attr);
	if (err) {
		free(srq);
		return mlx4_fail(err);
	}
	return &srq->verbs.srq;
}

static int check_extended_attributes(const struct ibv_srq_init_attr_ex *attr)
{
	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && attr->srq_type != IBV_SRQT_BASIC)
		return refuse(EOPNOTSUPP, "srq_type is %d; the mlx4 provider has only basic SRQs",
			      attr->srq_type);
	if (attr->comp_mask & ~SUPPORTED_ATTRIBUTES)
		return refuse(EOPNOTSUPP, "comp_mask is %#x; the mlx4 provider supports %#x",
			      attr->comp_mask, SUPPORTED_ATTRIBUTES);
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd)
		return refuse(EINVAL, "the SRQ has no PD: comp_mask is %#x", attr->comp_mask);
	return 0;
}

/* A basic SRQ has no use for a domain or a CQ, and ignores them. */
struct ibv_srq *mlx4_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	struct ibv_srq_init_attr basic = { .srq_context = attr->srq_context, .attr = attr->attr };
	int err = check_extended_attributes(attr);
	struct ibv_srq *srq;

	if (err)
		return mlx4_fail(err);
	/* No wrapper follows this operation, so go through the one that completes the object. */
	srq = ibv_create_srq(attr->pd, &basic);
	if (srq)
		attr->attr = basic.attr;
	return srq;
}

int mlx4_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	const struct mlx4_ring *ring = &mlx4_srq_of(srq)->ring;
	struct ibv_modify_srq request;

	if (mask & IBV_SRQ_MAX_WR)
		return -refuse(EINVAL, "max_wr is %u; this device cannot resize an SRQ from %u",
			       attr->max_wr, ring->max_post);
	if (mask & IBV_SRQ_LIMIT && attr->srq_limit > ring->max_post)
		return -refuse(EINVAL, "srq_limit is %u; this SRQ holds %u requests",
			       attr->srq_limit, ring->max_post);
	return ibv_cmd_modify_srq(srq, attr, mask, &request, sizeof(request));
}

int mlx4_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	struct ibv_query_srq request;

	return ibv_cmd_query_srq(srq, attr, &request, sizeof(request));
}

int mlx4_destroy_srq(struct ibv_srq *ibv_srq)
{
	struct mlx4_srq *srq = mlx4_srq_of(ibv_srq);
	int error = ibv_cmd_destroy_srq(ibv_srq);

	if (error)
		return error;
	free_ring(srq, mlx4_context_of(ibv_srq->context));
	free(srq);
	return 0;
}
