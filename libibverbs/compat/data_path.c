/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* IBVERBS_1.0: posting and polling. Requests are converted and posted one at a time. */
#include "libibverbs/compat/export.h"

static int poll_cq(struct ibv_cq_1_0 *cq, int num_entries, struct ibv_wc *wc)
{
	return ibv_poll_cq(cq->real, num_entries, wc);
}

static int req_notify_cq(struct ibv_cq_1_0 *cq, int solicited_only)
{
	return ibv_req_notify_cq(cq->real, solicited_only);
}

static int post_send(struct ibv_qp_1_0 *qp, struct ibv_send_wr_1_0 *wr,
		     struct ibv_send_wr_1_0 **bad_wr)
{
	for (; wr; wr = wr->next) {
		struct ibv_send_wr *bad, real = {
			.wr_id = wr->wr_id,
			.sg_list = wr->sg_list,
			.num_sge = wr->num_sge,
			.opcode = wr->opcode,
			.send_flags = wr->send_flags,
			.imm_data = wr->imm_data,
			.wr = wr->wr,
		};
		int error;

		if (qp->qp_type == IBV_QPT_UD && wr->wr.ud.ah)
			real.wr.ud.ah = ((struct ibv_ah_1_0 *)wr->wr.ud.ah)->real;
		error = ibv_post_send(qp->real, &real, &bad);
		if (error) {
			*bad_wr = wr;
			return error;
		}
	}
	return 0;
}

/* To whichever of @qp and @srq is not NULL. */
static int post_receives(struct ibv_qp *qp, struct ibv_srq *srq, struct ibv_recv_wr_1_0 *wr,
			 struct ibv_recv_wr_1_0 **bad_wr)
{
	for (; wr; wr = wr->next) {
		struct ibv_recv_wr real = { wr->wr_id, NULL, wr->sg_list, wr->num_sge };
		struct ibv_recv_wr *bad;
		int error =
			qp ? ibv_post_recv(qp, &real, &bad) : ibv_post_srq_recv(srq, &real, &bad);

		if (error) {
			*bad_wr = wr;
			return error;
		}
	}
	return 0;
}

static int post_recv(struct ibv_qp_1_0 *qp, struct ibv_recv_wr_1_0 *wr,
		     struct ibv_recv_wr_1_0 **bad_wr)
{
	return post_receives(qp->real, NULL, wr, bad_wr);
}

static int post_srq_recv(struct ibv_srq_1_0 *srq, struct ibv_recv_wr_1_0 *wr,
			 struct ibv_recv_wr_1_0 **bad_wr)
{
	return post_receives(NULL, srq->real, wr, bad_wr);
}

const struct ibv_context_ops_1_0 data_path_1_0 = {
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.post_srq_recv = post_srq_recv,
	.post_send = post_send,
	.post_recv = post_recv,
};
