/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Posting by command, for the drivers whose queues are in the kernel.
 *
 * A command holds an array of requests, then the scatter lists of them all. A long list of requests
 * goes as several commands, so that no memory is allocated and no length overflows.
 */
#include "libibverbs/cmd/command.h"

#define BATCH_BYTES 8192

/* The three commands have this head. */
#define HEAD_BYTES sizeof(struct ib_uverbs_post_send)
_Static_assert(sizeof(struct ib_uverbs_post_recv) == HEAD_BYTES &&
		       sizeof(struct ib_uverbs_post_srq_recv) == HEAD_BYTES,
	       "one head serves all three commands");

/* What send and receive requests have in common. */
struct wr_view {
	void *next;
	const struct ibv_sge *sg_list;
	int num_sge;
};

struct queue {
	struct ibv_context *context;
	uint32_t number; /* of its command */
	uint32_t handle;
	bool datagram;

	size_t wr_size;
	int (*view)(const struct queue *queue, const void *wr, struct wr_view *view);
	void (*pack)(const struct queue *queue, void *to, const void *wr);
};

struct batch {
	uint32_t wr_count;
	uint32_t sge_count;
	void *wrs[BATCH_BYTES / sizeof(struct ib_uverbs_recv_wr)];
	void *rest;
};

static size_t bytes_for(const struct queue *queue, size_t wr_count, size_t sge_count)
{
	return HEAD_BYTES + wr_count * queue->wr_size + sge_count * sizeof(struct ibv_sge);
}

static int view_checked(const struct queue *queue, const void *wr, struct wr_view *view)
{
	int most = (int)((BATCH_BYTES - bytes_for(queue, 1, 0)) / sizeof(struct ibv_sge));
	int err = queue->view(queue, wr, view);

	if (!err && (view->num_sge < 0 || view->num_sge > most))
		return refuse(EINVAL, "num_sge is %d; a command carries 0 to %d", view->num_sge,
			      most);
	return err;
}

/* Takes as many requests as fit. An error is about batch->rest, and those before it are good. */
static int fill_batch(struct batch *batch, const struct queue *queue)
{
	batch->wr_count = 0;
	batch->sge_count = 0;
	while (batch->rest) {
		struct wr_view view;
		int err = view_checked(queue, batch->rest, &view);

		if (err)
			return err;
		if (bytes_for(queue, batch->wr_count + 1, batch->sge_count + view.num_sge) >
		    BATCH_BYTES)
			break;
		batch->wrs[batch->wr_count++] = batch->rest;
		batch->sge_count += view.num_sge;
		batch->rest = view.next;
	}
	return 0;
}

static void pack_batch(char *request, const struct batch *batch, const struct queue *queue)
{
	struct ib_uverbs_post_send head = {
		.qp_handle = queue->handle,
		.wr_count = batch->wr_count,
		.sge_count = batch->sge_count,
		.wqe_size = queue->wr_size,
	};
	char *sges = request + bytes_for(queue, batch->wr_count, 0);

	memcpy(request, &head, sizeof(head));
	for (uint32_t i = 0; i < batch->wr_count; i++) {
		struct wr_view view;

		queue->pack(queue, request + bytes_for(queue, i, 0), batch->wrs[i]);
		queue->view(queue, batch->wrs[i], &view);
		if (view.num_sge)
			sges = mempcpy(sges, view.sg_list, view.num_sge * sizeof(*view.sg_list));
	}
}

/* On failure, moves batch->rest back to the first request that was not posted. */
static int send_batch(struct batch *batch, const struct queue *queue)
{
	_Alignas(8) char request[BATCH_BYTES];
	struct ib_uverbs_post_send_resp reply = { 0 };
	struct command command = {
		.number = queue->number,
		.request = { request, bytes_for(queue, batch->wr_count, batch->sge_count) },
		.reply = SPAN(reply),
	};
	int err;

	pack_batch(request, batch, queue);
	err = cmd_execute(queue->context, &command);
	/* bad_wr counts from 1. It is 0 if the command failed before anything was posted. */
	if (err)
		batch->rest = batch->wrs[reply.bad_wr && reply.bad_wr <= batch->wr_count ?
						 reply.bad_wr - 1 :
						 0];
	return err;
}

/* Advances *@wr past what was posted. */
static int post(const struct queue *queue, void **wr)
{
	struct batch batch;
	int err = 0;

	batch.rest = *wr;
	while (batch.rest && !err) {
		int refusal = fill_batch(&batch, queue);

		if (batch.wr_count)
			err = send_batch(&batch, queue);
		if (!err)
			err = refusal;
	}
	*wr = batch.rest;
	return err;
}

static int view_send(const struct queue *queue, const void *request, struct wr_view *view)
{
	const struct ibv_send_wr *wr = request;

	*view = (struct wr_view){ wr->next, wr->sg_list, wr->num_sge };
	if (queue->datagram && !wr->wr.ud.ah)
		return refuse(EINVAL, "wr.ud.ah is NULL in a send on a UD QP");
	return 0;
}

static void pack_send(const struct queue *queue, void *to, const void *request)
{
	const struct ibv_send_wr *wr = request;
	struct ib_uverbs_send_wr packed;

	memset(&packed, 0, sizeof(packed));
	packed.wr_id = wr->wr_id;
	packed.num_sge = wr->num_sge;
	packed.opcode = wr->opcode;
	packed.send_flags = wr->send_flags;
	packed.ex.imm_data = wr->imm_data;

	if (queue->datagram) {
		packed.wr.ud.ah = wr->wr.ud.ah->handle;
		packed.wr.ud.remote_qpn = wr->wr.ud.remote_qpn;
		packed.wr.ud.remote_qkey = wr->wr.ud.remote_qkey;
	} else if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
		   wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		packed.wr.atomic.remote_addr = wr->wr.atomic.remote_addr;
		packed.wr.atomic.compare_add = wr->wr.atomic.compare_add;
		packed.wr.atomic.swap = wr->wr.atomic.swap;
		packed.wr.atomic.rkey = wr->wr.atomic.rkey;
	} else if (wr->opcode == IBV_WR_RDMA_WRITE || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM ||
		   wr->opcode == IBV_WR_RDMA_READ) {
		packed.wr.rdma.remote_addr = wr->wr.rdma.remote_addr;
		packed.wr.rdma.rkey = wr->wr.rdma.rkey;
	}
	memcpy(to, &packed, sizeof(packed));
}

int ibv_cmd_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	const struct queue queue = {
		.context = ibqp->context,
		.number = IB_USER_VERBS_CMD_POST_SEND,
		.handle = ibqp->handle,
		.datagram = ibqp->qp_type == IBV_QPT_UD,
		.wr_size = sizeof(struct ib_uverbs_send_wr),
		.view = view_send,
		.pack = pack_send,
	};
	void *rest = wr;
	int err = post(&queue, &rest);

	if (err)
		*bad_wr = rest;
	return as_errno(err);
}

static int view_recv(const struct queue *queue, const void *request, struct wr_view *view)
{
	const struct ibv_recv_wr *wr = request;

	*view = (struct wr_view){ wr->next, wr->sg_list, wr->num_sge };
	return 0;
}

static void pack_recv(const struct queue *queue, void *to, const void *request)
{
	const struct ibv_recv_wr *wr = request;
	struct ib_uverbs_recv_wr packed = { .wr_id = wr->wr_id, .num_sge = wr->num_sge };

	memcpy(to, &packed, sizeof(packed));
}

static int post_receives(struct ibv_context *context, uint32_t number, uint32_t handle,
			 struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	const struct queue queue = {
		.context = context,
		.number = number,
		.handle = handle,
		.wr_size = sizeof(struct ib_uverbs_recv_wr),
		.view = view_recv,
		.pack = pack_recv,
	};
	void *rest = wr;
	int err = post(&queue, &rest);

	if (err)
		*bad_wr = rest;
	return as_errno(err);
}

int ibv_cmd_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return post_receives(ibqp->context, IB_USER_VERBS_CMD_POST_RECV, ibqp->handle, wr, bad_wr);
}

int ibv_cmd_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return post_receives(srq->context, IB_USER_VERBS_CMD_POST_SRQ_RECV, srq->handle, wr,
			     bad_wr);
}
