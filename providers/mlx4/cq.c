/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creates, arms, cleans and destroys completion queues. */
#include "providers/mlx4/queues.h"
#include "util/memcheck.h"

static void attach_memory(struct mlx4_cq *cq)
{
	struct mlx4_cq_record *record = cq->memory.record;

	cq->cqes = cq->memory.buffer + cq->stride - sizeof(struct mlx4_cqe);
	cq->end = cq->cqes + (size_t)(cq->mask + 1) * cq->stride;
	cq->consumer_record = &record->consumer_index;
	cq->arm_record = &record->arm;
}

static struct mlx4_ib_create_cq describe_ring(const struct mlx4_cq *cq)
{
	return (struct mlx4_ib_create_cq){
		.buf_addr = ptr_to_u64(cq->memory.buffer),
		.db_addr = ptr_to_u64(cq->memory.record),
	};
}

static int send_create(struct mlx4_cq *cq, struct ibv_context *context,
		       const struct ibv_cq_init_attr_ex *attr)
{
	MLX4_REPLY(ib_uverbs_create_cq_resp, mlx4_ib_create_cq_resp) reply = { 0 };
	struct {
		struct ibv_create_cq core;
		struct mlx4_ib_create_cq driver;
	} request = { .driver = describe_ring(cq) };
	int err = -ibv_cmd_create_cq(context, (int)attr->cqe, attr->channel, (int)attr->comp_vector,
				     &cq->verbs.cq, &request.core, sizeof(request), &reply.core,
				     sizeof(reply));

	cq->cqn = reply.driver.cqn;
	return err;
}

/* Only the extended command can ask for timestamps, and older kernels lack it. */
static int send_create_stamped(struct mlx4_cq *cq, struct ibv_context *context,
			       const struct ibv_cq_init_attr_ex *attr)
{
	MLX4_REPLY(ib_uverbs_ex_create_cq_resp, mlx4_ib_create_cq_resp) reply = { 0 };
	struct {
		struct ibv_create_cq_ex core;
		struct mlx4_ib_create_cq driver;
	} request = { .driver = describe_ring(cq) };
	int err = -ibv_cmd_create_cq_ex(context, attr, &cq->verbs, &request.core, sizeof(request),
					&reply.core, sizeof(reply), 0);

	cq->cqn = reply.driver.cqn;
	return err;
}

/* The driver marks every entry as not yet written. */
static int create_in_driver(struct mlx4_cq *cq, struct mlx4_context *context,
			    const struct ibv_cq_init_attr_ex *attr)
{
	int err = mlx4_queue_memory_alloc(&context->allocator, &cq->memory,
					  (size_t)(cq->mask + 1) * cq->stride, true);

	if (err)
		return err;
	if (attr->wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP)
		err = send_create_stamped(cq, &context->verbs.context, attr);
	else
		err = send_create(cq, &context->verbs.context, attr);
	if (err) {
		mlx4_queue_memory_free(&context->allocator, &cq->memory);
		return err;
	}
	attach_memory(cq);
	return 0;
}

static struct verbs_cq *create_cq(struct mlx4_context *context, int64_t cqe,
				  struct ibv_cq_init_attr_ex attr)
{
	struct mlx4_cq *cq;
	int err;

	if (cqe < 1 || cqe > MLX4_MAX_CQE)
		return mlx4_fail(refuse(EINVAL, "cqe is %ld; this device allows 1 to %d", cqe,
					MLX4_MAX_CQE));
	cq = mlx4_alloc_queue(sizeof(*cq));
	if (!cq)
		return mlx4_fail(refuse(ENOMEM, "no memory for a CQ"));
	cq->mask = pow2_up(cqe + 1) - 1;
	cq->stride = context->cqe_size;
	cq->last_qpn = MLX4_NO_QPN;
	cq->arm_sequence = 1;
	attr.cqe = cq->mask;
	err = create_in_driver(cq, context, &attr);
	if (err) {
		free(cq);
		return mlx4_fail(err);
	}
	return &cq->verbs;
}

struct ibv_cq *mlx4_create_cq(struct ibv_context *context, int cqe,
			      struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq_init_attr_ex attr = { .channel = channel, .comp_vector = comp_vector };
	struct verbs_cq *cq = create_cq(mlx4_context_of(context), cqe, attr);

	return cq ? &cq->cq : NULL;
}

struct ibv_cq_ex *mlx4_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_cq_init_attr_ex for_driver = {
		.channel = attr->channel,
		.comp_vector = attr->comp_vector,
		.wc_flags = attr->wc_flags,
	};
	int err = mlx4_check_cq_ex(attr);
	struct verbs_cq *cq;

	if (err)
		return mlx4_fail(err);
	cq = create_cq(mlx4_context_of(context), attr->cqe, for_driver);
	if (!cq)
		return NULL;
	mlx4_init_cq_ex(&cq->cq_ex, attr);
	return &cq->cq_ex;
}

int mlx4_destroy_cq(struct ibv_cq *ibv_cq)
{
	struct mlx4_cq *cq = mlx4_cq_of(ibv_cq);
	int error = ibv_cmd_destroy_cq(ibv_cq);

	if (error)
		return error;
	mlx4_queue_memory_free(&mlx4_context_of(ibv_cq->context)->allocator, &cq->memory);
	free(cq);
	return 0;
}

int mlx4_req_notify_cq(struct ibv_cq *ibv_cq, int solicited_only)
{
	struct mlx4_cq *cq = mlx4_cq_of(ibv_cq);
	uint32_t sequence = __atomic_load_n(&cq->arm_sequence, __ATOMIC_RELAXED) & 3;
	uint32_t index = mlx4_cq_consumer_index(cq) & MLX4_CQ_DB_INDEX_MASK;
	uint32_t command = sequence << MLX4_CQ_DB_SEQUENCE_SHIFT |
			   (solicited_only ? MLX4_CQ_DB_REQ_NOT_SOL : MLX4_CQ_DB_REQ_NOT);

	dma_publish32(cq->arm_record, htobe32(command | index));
	/* The card may read the record as soon as it sees the doorbell. */
	dma_write_barrier();
	mmio_write64(mlx4_context_of(ibv_cq->context)->uar + MLX4_CQ_DOORBELL,
		     htobe64((uint64_t)(command | cq->cqn) << 32 | index));
	return 0;
}

/* The sequence number lets the card tell a new request from a repeat of one that has fired. */
void mlx4_cq_event(struct ibv_cq *cq)
{
	__atomic_fetch_add(&mlx4_cq_of(cq)->arm_sequence, 1, __ATOMIC_RELAXED);
}

/* The index after the newest CQE that the card has written. */
static uint32_t producer_index(const struct mlx4_cq *cq)
{
	uint32_t index = cq->consumer_index;

	while (index - cq->consumer_index <= cq->mask && mlx4_cqe_written(cq, index))
		memcheck_defined(mlx4_cqe_at(cq, index++), sizeof(struct mlx4_cqe));
	dma_read_barrier();
	return index;
}

static void move_cqe(struct mlx4_cq *cq, uint32_t to, const struct mlx4_cqe *from)
{
	struct mlx4_cqe *cqe = mlx4_cqe_at(cq, to);
	uint8_t last = (from->owner_sr_opcode & ~MLX4_CQE_OWNER_MASK) | mlx4_cqe_owner(cq, to);

	memcpy(cqe, from, offsetof(struct mlx4_cqe, owner_sr_opcode));
	/* mlx4_poll_cq() looks at this byte without the lock. */
	__atomic_store_n(&cqe->owner_sr_opcode, last, __ATOMIC_RELAXED);
}

/*
 * Removes the CQEs of @qp, for which the card writes no more. The card may be adding others' at the
 * new end, so the survivors close up towards it and the gap is consumed at the old end.
 */
void mlx4_cq_clean(struct mlx4_cq *cq, const struct mlx4_qp *qp)
{
	const __be32 qpn = htobe32(qp->verbs.qp.qp_num);
	uint32_t removed = 0;

	mlx4_lock(&cq->lock);
	cq->last_qpn = MLX4_NO_QPN;
	for (uint32_t index = producer_index(cq); index-- != cq->consumer_index;) {
		const struct mlx4_cqe *cqe = mlx4_cqe_at(cq, index);

		if (mlx4_cqe_qpn(cqe) == qpn) {
			if (qp->rq.srq && !(cqe->owner_sr_opcode & MLX4_CQE_IS_SEND_MASK))
				mlx4_srq_retire(qp->rq.srq, be16toh(cqe->wqe_index));
			removed++;
		} else if (removed) {
			move_cqe(cq, index + removed, cqe);
		}
	}
	if (removed)
		mlx4_cq_consume(cq, cq->consumer_index + removed);
	mlx4_unlock(&cq->lock);
}
