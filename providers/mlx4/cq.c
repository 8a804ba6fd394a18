/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creates, arms, cleans and destroys completion queues. */
#include "providers/mlx4/queues.h"
#include "util/memcheck.h"

union driver_reply {
	struct mlx4_ib_create_cq_resp mainline;
	struct extended_create_cq_resp extended;
};

static struct mlx4_ib_create_cq describe_ring(const struct mlx4_cq *cq)
{
	return (struct mlx4_ib_create_cq){
		.buf_addr = ptr_to_u64(cq->memory.buffer.base),
		.db_addr = ptr_to_u64(cq->memory.records[0].word),
	};
}

static size_t answer_size(const struct mlx4_cq *cq, const union driver_reply *answer)
{
	return cq->memory.from_driver ? sizeof(answer->extended) : sizeof(answer->mainline);
}

static int send_create(struct mlx4_cq *cq, struct ibv_context *context,
		       const struct ibv_cq_init_attr_ex *attr, union driver_reply *answer)
{
	MLX4_REPLY(ib_uverbs_create_cq_resp, union driver_reply) reply = { .driver.extended = {} };
	struct {
		struct ibv_create_cq core;
		struct mlx4_ib_create_cq driver;
	} request = { .driver = describe_ring(cq) };
	int err = -ibv_cmd_create_cq(context, (int)attr->cqe, attr->channel, (int)attr->comp_vector,
				     &cq->verbs.cq, &request.core,
				     MLX4_REQUEST_SIZE(request, &cq->memory), &reply.core,
				     sizeof(reply.core) + answer_size(cq, answer));

	*answer = reply.driver;
	return err;
}

/* Only the extended command can ask for timestamps, and older kernels lack it. */
static int send_create_stamped(struct mlx4_cq *cq, struct ibv_context *context,
			       const struct ibv_cq_init_attr_ex *attr, union driver_reply *answer)
{
	MLX4_REPLY(ib_uverbs_ex_create_cq_resp, union driver_reply)
	reply = { .driver.extended = {} };
	struct {
		struct ibv_create_cq_ex core;
		struct mlx4_ib_create_cq driver;
	} request = { .driver = describe_ring(cq) };
	int err = -ibv_cmd_create_cq_ex(context, attr, &cq->verbs, &request.core,
					MLX4_REQUEST_SIZE(request, &cq->memory), &reply.core,
					sizeof(reply.core) + answer_size(cq, answer), 0);

	*answer = reply.driver;
	return err;
}

void mlx4_cq_attach_ring(struct mlx4_cq *cq, uint32_t count)
{
	cq->mask = count - 1;
	cq->cqes = cq->memory.buffer.base + cq->stride - sizeof(struct mlx4_cqe);
	cq->end = cq->cqes + (size_t)count * cq->stride;
	cq->verbs.cq.cqe = (int)cq->mask;
}

static int attach_memory(struct mlx4_cq *cq, struct mlx4_context *context,
			 const struct extended_create_cq_resp *layout, uint32_t least)
{
	int err = mlx4_check_power("CQ count", layout->count, least, MLX4_MAX_CQE + 1);

	if (!err)
		err = mlx4_memory_adopt(&context->allocator, &cq->memory, &layout->buffer,
					(uint64_t)layout->count * cq->stride,
					&layout->consumer_index, &layout->arm);
	if (err)
		return err;
	cq->cqn = layout->cqn;
	cq->consumer_record = cq->memory.records[0].word;
	cq->arm_record = cq->memory.records[1].word;
	mlx4_cq_attach_ring(cq, layout->count);
	cq->oldest = ptr_to_u64(cq->cqes);
	return 0;
}

/* The driver marks every entry as not yet written. */
static int create_in_driver(struct mlx4_cq *cq, struct mlx4_context *context,
			    struct ibv_cq_init_attr_ex *attr, uint32_t cqe)
{
	const uint32_t count = pow2_up(cqe + 1);
	struct mlx4_memory_need need = { .length = (size_t)count * cq->stride, .records = 2 };
	int err = mlx4_memory_provide(&context->allocator, &cq->memory, need);
	union driver_reply answer;

	if (err)
		return err;
	attr->cqe = count - 1;
	if (attr->wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP)
		err = send_create_stamped(cq, &context->verbs.context, attr, &answer);
	else
		err = send_create(cq, &context->verbs.context, attr, &answer);
	if (err)
		return err;
	if (!cq->memory.from_driver) {
		uint32_t cqn = answer.mainline.cqn;

		answer.extended = (struct extended_create_cq_resp){ .cqn = cqn, .count = count };
	}
	err = attach_memory(cq, context, &answer.extended, count);
	if (err)
		ibv_cmd_destroy_cq(&cq->verbs.cq);
	return err;
}

static void free_cq(struct mlx4_cq *cq, struct mlx4_context *context)
{
	mlx4_cq_end_resizing(cq);
	mlx4_memory_free(&context->allocator, &cq->memory);
	free(cq);
}

int mlx4_check_cqe(int64_t cqe)
{
	if (cqe < 1 || cqe > MLX4_MAX_CQE)
		return refuse(EINVAL, "cqe is %ld; this device allows 1 to %d", cqe, MLX4_MAX_CQE);
	return 0;
}

static struct verbs_cq *create_cq(struct mlx4_context *context, int64_t cqe,
				  struct ibv_cq_init_attr_ex attr)
{
	int err = mlx4_check_cqe(cqe);
	struct mlx4_cq *cq;

	if (err)
		return mlx4_fail(err);
	cq = mlx4_alloc_queue(sizeof(*cq));
	if (!cq)
		return mlx4_fail(refuse(ENOMEM, "no memory for a CQ"));
	cq->stride = context->cqe_size;
	cq->last_qpn = MLX4_NO_QPN;
	cq->arm_sequence = 1;
	list_init(&cq->vacancies.list);
	err = create_in_driver(cq, context, &attr, cqe);
	if (err) {
		free_cq(cq, context);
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

	if (!error)
		free_cq(cq, mlx4_context_of(ibv_cq->context));
	return error;
}

int mlx4_modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr)
{
	struct ibv_modify_cq request;

	return ibv_cmd_modify_cq(cq, attr, &request, sizeof(request));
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

/* The index after the newest completion in this ring, which is that of a resize's marker. */
uint32_t mlx4_cq_producer_index(const struct mlx4_cq *cq)
{
	uint32_t index = cq->consumer_index;

	for (; index - cq->consumer_index <= cq->mask && mlx4_cqe_written(cq, index); index++) {
		memcheck_defined(mlx4_cqe_at(cq, index), sizeof(struct mlx4_cqe));
		if (mlx4_cqe_is_marker(mlx4_cqe_at(cq, index)))
			break;
	}
	dma_read_barrier();
	return index;
}

void mlx4_cq_store(struct mlx4_cq *cq, uint32_t index, const struct mlx4_cqe *from)
{
	struct mlx4_cqe *cqe = mlx4_cqe_at(cq, index);
	uint8_t last = (from->owner_sr_opcode & ~MLX4_CQE_OWNER_MASK) | mlx4_cqe_owner(cq, index);

	memcpy(cqe, from, offsetof(struct mlx4_cqe, owner_sr_opcode));
	/* mlx4_poll_cq() looks at this byte without the lock. */
	__atomic_store_n(&cqe->owner_sr_opcode, last, __ATOMIC_RELAXED);
}

/* Whose CQEs to remove: a QP's, or if that is NULL an XRC SRQ's. */
struct owner {
	const struct mlx4_qp *qp;
	uint32_t srqn;
};

/* If @cqe is the owner's, returns true and frees the WQE that it holds in a surviving SRQ. */
static bool discard(const struct mlx4_cqe *cqe, struct owner owner)
{
	const struct mlx4_qp *qp = owner.qp;

	if (!qp)
		return mlx4_cqe_is_xrc(cqe) && mlx4_cqe_srqn(cqe) == owner.srqn;
	if (mlx4_cqe_qpn(cqe) != htobe32(qp->entry.number))
		return false;
	if (qp->rq.srq && !(cqe->owner_sr_opcode & MLX4_CQE_IS_SEND_MASK))
		mlx4_srq_retire(qp->rq.srq, be16toh(cqe->wqe_index));
	return true;
}

/*
 * The card writes no more CQEs for the owner. It may be adding others' at the new end, so the
 * survivors close up towards it and the gap is consumed at the old end.
 */
static void remove_cqes(struct mlx4_cq *cq, struct owner owner)
{
	uint32_t removed = 0;

	for (uint32_t index = mlx4_cq_producer_index(cq); index-- != cq->consumer_index;) {
		const struct mlx4_cqe *cqe = mlx4_cqe_at(cq, index);

		if (discard(cqe, owner))
			removed++;
		else if (removed)
			mlx4_cq_store(cq, index + removed, cqe);
	}
	if (removed)
		mlx4_cq_consume(cq, cq->consumer_index + removed);
}

static void clean(struct mlx4_cq *cq, struct owner owner)
{
	mlx4_lock(&cq->lock);
	cq->last_qpn = MLX4_NO_QPN;
	if (cq->between_rings)
		mlx4_cq_settle(cq);
	if (!cq->handed_out)
		remove_cqes(cq, owner);
	mlx4_unlock(&cq->lock);
}

void mlx4_cq_clean(struct mlx4_cq *cq, const struct mlx4_qp *qp)
{
	clean(cq, (struct owner){ .qp = qp });
}

void mlx4_cq_clean_xrc(struct mlx4_cq *cq, uint32_t srqn)
{
	clean(cq, (struct owner){ .srqn = srqn });
}
