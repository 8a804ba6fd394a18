/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Resizes a CQ.
 *
 * The card ends the old ring with a marker, and goes on in the new one from the next index. The
 * unpolled entries then move over, each up by one so that they close the marker's gap. If that
 * cannot be done at once, as when the new ring will not map, the CQ stays between its two rings:
 * polls drain the old one, and each tries again.
 */
#include "providers/mlx4/queues.h"
#include "util/cancel.h"

struct mlx4_resize {
	struct extended_resize_cq_resp layout;
	struct mlx4_buffer buffer;
	struct mlx4_vacancy *vacancy; /* for the old one */
};

static struct mlx4_allocator *allocator_of(const struct mlx4_cq *cq)
{
	return &mlx4_context_of(cq->verbs.cq.context)->allocator;
}

static void free_resize(struct mlx4_resize *resize)
{
	free(resize->vacancy);
	free(resize);
}

static void move_over(struct mlx4_cq *cq, struct mlx4_resize *resize, uint32_t marker)
{
	struct mlx4_buffer old = cq->memory.buffer;
	const char *old_cqes = cq->cqes;
	const uint32_t old_mask = cq->mask;

	cq->memory.buffer = resize->buffer;
	mlx4_cq_attach_ring(cq, resize->layout.count);
	for (uint32_t index = cq->consumer_index; index != marker; index++)
		mlx4_cq_store(cq, index + 1,
			      (const void *)(old_cqes + (size_t)(index & old_mask) * cq->stride));
	mlx4_cq_consume(cq, cq->consumer_index + 1);
	/* An empty poll may be about to read the old ring. It then sees the index move. */
	mlx4_buffer_vacate(&old, resize->vacancy, &cq->vacancies);
	free(resize);
	cq->resize = NULL;
	cq->between_rings = false;
}

int mlx4_cq_settle(struct mlx4_cq *cq)
{
	struct mlx4_resize *resize = cq->resize;
	const uint32_t count = resize->layout.count;
	const uint32_t end = mlx4_cq_producer_index(cq);
	int err = mlx4_check_power("CQ count", count, 2, MLX4_MAX_CQE + 1);

	if (!err)
		err = mlx4_memory_adopt_next(allocator_of(cq), &resize->buffer,
					     &resize->layout.buffer, (uint64_t)count * cq->stride,
					     &cq->vacancies);
	if (err)
		return err;
	/* More may have arrived since they were counted than the new ring holds. */
	if (end - cq->consumer_index < count && mlx4_cqe_written(cq, end) &&
	    mlx4_cqe_is_marker(mlx4_cqe_at(cq, end)))
		move_over(cq, resize, end);
	return 0;
}

int mlx4_cq_check_cleanable(struct mlx4_cq *cq)
{
	int err;

	if (!cq)
		return 0;
	mlx4_lock(&cq->lock);
	err = cq->between_rings ? mlx4_cq_settle(cq) : 0;
	mlx4_unlock(&cq->lock);
	/* A reply that made no sense never will, and no poll will reach that ring. */
	return err == -ENOMEM ? err : 0;
}

static int send_resize(struct mlx4_cq *cq, struct mlx4_resize *resize, uint32_t count)
{
	MLX4_REPLY(ib_uverbs_resize_cq_resp, struct extended_resize_cq_resp)
	reply = { .driver = {} };
	struct {
		struct ibv_resize_cq core;
		struct mlx4_ib_resize_cq driver;
	} request = { .driver.buf_addr = ptr_to_u64(resize->buffer.base) };
	int err = -ibv_cmd_resize_cq(&cq->verbs.cq, (int)count - 1, &request.core,
				     MLX4_REQUEST_SIZE(request, &cq->memory), &reply.core,
				     cq->memory.from_driver ? sizeof(reply) : sizeof(reply.core));

	resize->layout = reply.driver;
	if (!cq->memory.from_driver)
		resize->layout.count = count;
	return err;
}

/* The new buffer may have moved into a vacancy, so after a failure it leaves one. */
static int switch_rings(struct mlx4_cq *cq, struct mlx4_resize *resize, uint32_t count)
{
	int err = mlx4_memory_provide_next(allocator_of(cq), &cq->memory, &resize->buffer,
					   (size_t)count * cq->stride, &cq->vacancies);

	if (!err)
		err = send_resize(cq, resize, count);
	if (err && resize->buffer.base) {
		mlx4_buffer_vacate(&resize->buffer, resize->vacancy, &cq->vacancies);
		resize->vacancy = NULL;
	}
	return err;
}

static int start_resize(struct mlx4_cq *cq, uint32_t count)
{
	struct mlx4_resize *resize = calloc(1, sizeof(*resize));
	int err;

	if (resize)
		resize->vacancy = malloc(sizeof(*resize->vacancy));
	if (!resize || !resize->vacancy) {
		free(resize);
		return refuse(ENOMEM, "no memory to resize CQ %#x", cq->cqn);
	}
	err = switch_rings(cq, resize, count);
	/* A driver that rounds up further than we do may find nothing to change. */
	if (err || resize->layout.count == cq->mask + 1) {
		free_resize(resize);
		return err;
	}
	cq->resize = resize;
	cq->between_rings = true;
	return mlx4_cq_settle(cq);
}

static int resize_under_lock(struct mlx4_cq *cq, int cqe)
{
	const uint32_t count = pow2_up(cqe + 1);
	int err = cq->resize ? mlx4_cq_settle(cq) : 0;
	uint32_t unpolled;

	if (err)
		return err;
	if (cq->resize)
		return refuse(EBUSY, "CQ %#x must be polled before its last resize is complete",
			      cq->cqn);
	if (count == cq->mask + 1)
		return 0;
	unpolled = mlx4_cq_producer_index(cq) - cq->consumer_index;
	if (unpolled >= count)
		return refuse(EINVAL, "cqe is %d; CQ %#x holds %u unpolled completions", cqe,
			      cq->cqn, unpolled);
	return start_resize(cq, count);
}

int mlx4_resize_cq(struct ibv_cq *ibv_cq, int cqe)
{
	struct mlx4_cq *cq = mlx4_cq_of(ibv_cq);
	int cancel_state, err = mlx4_check_cqe(cqe);

	if (err)
		return -err;
	cancel_state = forbid_cancel();
	mlx4_lock(&cq->lock);
	err = resize_under_lock(cq, cqe);
	mlx4_unlock(&cq->lock);
	restore_cancel(cancel_state);
	return -err;
}

void mlx4_cq_end_resizing(struct mlx4_cq *cq)
{
	if (cq->resize) {
		mlx4_buffer_free(&cq->resize->buffer);
		free_resize(cq->resize);
	}
	mlx4_vacancies_free(&cq->vacancies);
}
