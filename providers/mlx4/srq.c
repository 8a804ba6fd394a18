/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creates, modifies and destroys shared receive queues, basic and XRC. */
#include "providers/mlx4/queues.h"

#define SUPPORTED_ATTRIBUTES                                                      \
	(IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | \
	 IBV_SRQ_INIT_ATTR_CQ)

union driver_reply {
	struct mlx4_ib_create_srq_resp mainline;
	struct extended_create_srq_resp extended;
};

static int plan_ring(struct extended_create_srq_resp *layout, const struct ibv_srq_attr *attr,
		     const struct mlx4_limits *max)
{
	if (mlx4_check_limit("max_wr", attr->max_wr, max->srq_wr) ||
	    mlx4_check_limit("max_sge", attr->max_sge, max->srq_sge))
		return -EINVAL;
	/* One WQE always stays on the free list, to link the next to. */
	layout->count = pow2_up(attr->max_wr + 1);
	layout->stride = pow2_up(1 + max(attr->max_sge, 1)) * MLX4_SEGMENT;
	return 0;
}

/* A driver that allocates the ring counts that spare WQE as a request. */
static uint32_t counted_spare(const struct mlx4_srq *srq)
{
	return srq->memory.from_driver;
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

/* The card reads no WQE before the doorbell record counts it, so the links may come this late. */
static int attach_ring(struct mlx4_srq *srq, struct mlx4_context *context,
		       const struct extended_create_srq_resp *layout,
		       const struct extended_create_srq_resp *plan)
{
	const struct extended_ring ring = { .count = layout->count, .stride = layout->stride };
	int err;

	if (mlx4_check_power("SRQ count", layout->count, plan->count, MLX4_MAX_RING) ||
	    mlx4_check_power("SRQ stride", layout->stride, plan->stride, MLX4_MAX_STRIDE))
		return -EPROTO;
	err = mlx4_memory_adopt(&context->allocator, &srq->memory, &layout->buffer,
				(uint64_t)layout->count * layout->stride, &layout->record, NULL);
	if (!err)
		err = mlx4_ring_attach(&srq->ring, &srq->memory, &ring);
	if (err)
		return err;
	srq->ring.max_post = srq->ring.mask;
	srq->record = srq->memory.records[0].word;
	link_free_list(&srq->ring);
	return 0;
}

static int send_create(struct mlx4_srq *srq, struct ibv_srq_init_attr_ex *attr,
		       struct extended_create_srq_resp *layout)
{
	MLX4_REPLY(ib_uverbs_create_srq_resp, union driver_reply) reply = { .driver.extended = {} };
	struct {
		struct ibv_create_xsrq core;
		struct mlx4_ib_create_srq driver;
	} request = {
		.driver.buf_addr = ptr_to_u64(srq->memory.buffer.base),
		.driver.db_addr = ptr_to_u64(srq->memory.records[0].word),
	};
	size_t answer_size = srq->memory.from_driver ? sizeof(reply.driver.extended) :
						       sizeof(reply.driver.mainline);
	int err;

	attr->attr.max_wr += counted_spare(srq);
	err = -ibv_cmd_create_srq_ex(attr->pd->context, &srq->verbs, attr, &request.core,
				     MLX4_REQUEST_SIZE(request, &srq->memory), &reply.core,
				     sizeof(reply.core) + answer_size);
	if (srq->memory.from_driver)
		*layout = reply.driver.extended;
	return err;
}

static void clean_entry(struct mlx4_entry *entry)
{
	struct mlx4_srq *srq = container_of(entry, struct mlx4_srq, entry);

	mlx4_cq_clean_xrc(mlx4_cq_of(srq->verbs.cq), entry->number);
}

/* No QP of this context leads to an XRC SRQ, so its completions find it by number. */
static int enter_table(struct mlx4_srq *srq, struct mlx4_context *context,
		       const struct extended_create_srq_resp *layout)
{
	if (srq->memory.from_driver)
		srq->verbs.srq_num = layout->srqn;
	srq->entry.number = srq->verbs.srq_num;
	srq->entry.clean = clean_entry;
	return mlx4_table_enter(&context->xrc_srqs, &srq->entry);
}

/* An XRC completion names no port, so Ethernet is assumed only if every port is that. */
static int choose_sl_shift(struct mlx4_srq *srq, struct mlx4_context *context)
{
	int common = MLX4_PORT_ETHERNET;

	for (uint32_t port = 1; port <= context->max.ports; port++) {
		int traits = mlx4_port_traits(context, port);

		if (traits < 0)
			return traits;
		common &= traits;
	}
	srq->sl_shift = common ? MLX4_ETHERNET_SL_SHIFT : MLX4_INFINIBAND_SL_SHIFT;
	return 0;
}

static int build_srq(struct mlx4_srq *srq, struct mlx4_context *context,
		     struct ibv_srq_init_attr_ex *attr)
{
	struct extended_create_srq_resp plan = { 0 }, layout;
	struct mlx4_memory_need need = { .records = 1 };
	int err = plan_ring(&plan, &attr->attr, &context->max);

	srq->ring.max_sge = attr->attr.max_sge;
	need.length = (size_t)plan.count * plan.stride;
	layout = plan;
	if (!err && attr->srq_type == IBV_SRQT_XRC)
		err = choose_sl_shift(srq, context);
	if (!err)
		err = mlx4_use_pd(attr->pd);
	if (!err)
		err = mlx4_memory_provide(&context->allocator, &srq->memory, need);
	if (!err)
		err = send_create(srq, attr, &layout);
	if (err)
		return err;
	err = attach_ring(srq, context, &layout, &plan);
	if (!err && attr->srq_type == IBV_SRQT_XRC)
		err = enter_table(srq, context, &layout);
	if (err)
		ibv_cmd_destroy_srq(&srq->verbs.srq);
	return err;
}

static void free_srq(struct mlx4_srq *srq, struct mlx4_context *context)
{
	mlx4_memory_free(&context->allocator, &srq->memory);
	free(srq->ring.wr_ids);
	free(srq);
}

/* @attr is a copy, so that the caller's own capacities, @granted, change only on success. */
static struct ibv_srq *create_srq(struct ibv_srq_init_attr_ex *attr, struct ibv_srq_attr *granted)
{
	struct mlx4_context *context = mlx4_context_of(attr->pd->context);
	struct mlx4_srq *srq = mlx4_alloc_queue(sizeof(*srq));
	int err;

	if (!srq)
		return mlx4_fail(refuse(ENOMEM, "no memory for an SRQ"));
	err = build_srq(srq, context, attr);
	if (err) {
		free_srq(srq, context);
		return mlx4_fail(err);
	}
	granted->max_wr = srq->ring.max_post;
	return &srq->verbs.srq;
}

struct ibv_srq *mlx4_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct ibv_srq_init_attr_ex copy = { .srq_context = attr->srq_context,
					     .attr = attr->attr,
					     .comp_mask = IBV_SRQ_INIT_ATTR_PD,
					     .pd = pd };

	return create_srq(&copy, &attr->attr);
}

/* A basic SRQ has no use for a domain or a CQ, and ignores them. */
static int copy_attributes(struct ibv_srq_init_attr_ex *copy,
			   const struct ibv_srq_init_attr_ex *attr)
{
	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE)
		copy->srq_type = attr->srq_type;
	if (copy->srq_type != IBV_SRQT_BASIC && copy->srq_type != IBV_SRQT_XRC)
		return refuse(EOPNOTSUPP,
			      "srq_type is %d; the mlx4 provider has basic and XRC SRQs",
			      attr->srq_type);
	if (attr->comp_mask & ~SUPPORTED_ATTRIBUTES)
		return refuse(EOPNOTSUPP, "comp_mask is %#x; the mlx4 provider supports %#x",
			      attr->comp_mask, SUPPORTED_ATTRIBUTES);
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd)
		return refuse(EINVAL, "the SRQ has no PD: comp_mask is %#x", attr->comp_mask);
	copy->pd = attr->pd;
	if (copy->srq_type == IBV_SRQT_BASIC)
		return 0;
	if (attr->comp_mask != SUPPORTED_ATTRIBUTES || !attr->xrcd || !attr->cq)
		return refuse(EINVAL, "an XRC SRQ needs xrcd and cq: comp_mask is %#x",
			      attr->comp_mask);
	copy->xrcd = attr->xrcd;
	copy->cq = attr->cq;
	return 0;
}

struct ibv_srq *mlx4_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	struct ibv_srq_init_attr_ex copy = { .srq_context = attr->srq_context,
					     .attr = attr->attr,
					     .comp_mask = attr->comp_mask };
	int err = copy_attributes(&copy, attr);

	return err ? mlx4_fail(err) : create_srq(&copy, &attr->attr);
}

int mlx4_get_srq_num(struct ibv_srq *ibv_srq, uint32_t *srq_num)
{
	const struct verbs_srq *srq = &mlx4_srq_of(ibv_srq)->verbs;

	if (srq->srq_type != IBV_SRQT_XRC)
		return -refuse(EOPNOTSUPP, "srq_type is %d; only an XRC SRQ has a number",
			       srq->srq_type);
	*srq_num = srq->srq_num;
	return 0;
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

int mlx4_query_srq(struct ibv_srq *ibv_srq, struct ibv_srq_attr *attr)
{
	const struct mlx4_srq *srq = mlx4_srq_of(ibv_srq);
	struct ibv_query_srq request;
	int error = ibv_cmd_query_srq(ibv_srq, attr, &request, sizeof(request));

	if (error)
		return error;
	attr->max_wr -= counted_spare(srq);
	attr->max_sge = srq->ring.max_sge;
	return 0;
}

int mlx4_destroy_srq(struct ibv_srq *ibv_srq)
{
	struct mlx4_context *context = mlx4_context_of(ibv_srq->context);
	struct mlx4_srq *srq = mlx4_srq_of(ibv_srq);
	int error = 0;

	if (srq->verbs.srq_type == IBV_SRQT_XRC)
		error = -mlx4_cq_check_cleanable(mlx4_cq_of(srq->verbs.cq));
	if (error)
		return error;
	srq->entry.leaving = true;
	error = ibv_cmd_destroy_srq(ibv_srq);
	if (error) {
		srq->entry.leaving = false;
		return error;
	}
	mlx4_table_leave(&context->xrc_srqs, &srq->entry);
	free_srq(srq, context);
	return 0;
}
