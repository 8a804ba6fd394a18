/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The data path's calls, for callgrind to count. Each counted_ function makes @BATCH of one kind,
 * and the bench adds up what the provider does beneath it.
 */
#include "bench/measure/measure.h"
#include "util/tuning.h"

#define BATCH 16
#define DEPTH 128

static NOINLINE void counted_post_recv(struct end *end, struct ibv_qp *qp)
{
	for (int i = 0; i < BATCH; i++)
		post_receive(end, qp);
}

static NOINLINE void counted_post_srq_recv(struct end *end, struct ibv_srq *srq)
{
	struct ibv_sge sge = buffer_of(end);
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	for (int i = 0; i < BATCH; i++)
		require(!ibv_post_srq_recv(srq, &wr, &bad), "post to the SRQ");
}

static NOINLINE void counted_post_inline(struct end *end, struct ibv_qp *qp)
{
	for (int i = 0; i < BATCH; i++)
		post_send(end, qp);
}

static NOINLINE void counted_post_write(struct end *end, struct ibv_qp *qp)
{
	struct ibv_sge sge = buffer_of(end);
	struct ibv_send_wr *bad, wr = { .sg_list = &sge,
					.num_sge = 1,
					.opcode = IBV_WR_RDMA_WRITE,
					.send_flags = IBV_SEND_SIGNALED,
					.wr.rdma = { sge.addr, end->mr->rkey } };

	for (int i = 0; i < BATCH; i++)
		require(!ibv_post_send(qp, &wr, &bad), "post a write");
}

/* Within one process, the completions are there when the posts return. */
static NOINLINE void counted_poll_batch(const struct end *end)
{
	struct ibv_wc wc[BATCH];

	require(ibv_poll_cq(end->cq, BATCH, wc) == BATCH && !wc[BATCH - 1].status,
		"poll a whole batch");
}

static NOINLINE void counted_poll_empty(const struct end *end)
{
	struct ibv_wc wc;

	for (int i = 0; i < BATCH; i++)
		require(!ibv_poll_cq(end->cq, 1, &wc), "find the CQ empty");
}

static struct ibv_qp *connected_to_itself(const struct end *end, struct ibv_srq *srq)
{
	struct ibv_qp *qp = qp_create(end, DEPTH, srq);

	qp_connect(end, qp, qp->qp_num);
	return qp;
}

/* Gives the number of calls, or of completions, beneath each of those functions. */
double provider_calls(long batches)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };
	struct ibv_qp *qp, *shared;
	struct ibv_srq *srq;
	struct end end;

	end_open(&end);
	srq = ibv_create_srq(end.pd, &attr);
	require(srq, "create an SRQ");
	qp = connected_to_itself(&end, NULL);
	shared = connected_to_itself(&end, srq);
	for (long batch = 0; batch < batches; batch++) {
		counted_post_recv(&end, qp);
		counted_post_inline(&end, qp);
		/* Half sends, half receives. */
		counted_poll_batch(&end);
		await_completions(&end, BATCH);
		counted_post_write(&end, qp);
		await_completions(&end, BATCH);
		counted_poll_empty(&end);
		counted_post_srq_recv(&end, srq);
		for (int i = 0; i < BATCH; i++)
			post_send(&end, shared);
		await_completions(&end, 2 * BATCH);
	}
	return (double)batches * BATCH;
}
