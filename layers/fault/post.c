/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Posting: a failed call posts nothing, and otherwise each send request meets its fate. */
#include "layers/fault/qp.h"
#include "libibverbs/boundary.h"

static int post_as_fated(struct fault_qp *qp, struct ibv_send_wr wr, enum fate fate)
{
	struct ibv_sge bad_sge = BAD_SGE;
	struct ibv_send_wr *bad_wr;

	wr.next = NULL;
	if (fate == FATE_FAILED) {
		wr.opcode = IBV_WR_SEND;
		wr.send_flags &= IBV_SEND_SIGNALED | IBV_SEND_FENCE;
		wr.sg_list = &bad_sge;
		wr.num_sge = 1;
	} else if (fate == FATE_DROPPED && qp->type == IBV_QPT_UD) {
		fate_misaddress(qp, &wr.wr.ud.remote_qpn, &wr.wr.ud.remote_qkey);
	} else if (fate == FATE_DROPPED) {
		wr = (struct ibv_send_wr){ .wr_id = wr.wr_id,
					   .opcode = IBV_WR_RDMA_WRITE,
					   .send_flags = wr.send_flags & IBV_SEND_SIGNALED };
	}
	return qp->context->layer.below.post_send(qp->verbs, &wr, &bad_wr);
}

static int post_one(struct fault_qp *qp, const struct ibv_send_wr *wr)
{
	struct bookmark mark = fate_bookmark(qp);
	int fate = fate_decide(qp, &(struct request){ wr->wr_id, wr->opcode, wr->send_flags });
	int result = fate < 0 ? as_errno(fate) : post_as_fated(qp, *wr, fate);

	if (result)
		fate_take_back(qp, mark);
	else
		fate_accept(qp);
	return result;
}

static int post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct fault_context *context = fault_context_of(verbs->context);
	struct fault_qp *qp = fault_qp_of(verbs->context, verbs->qp_num);
	int result = as_errno(fault_call_happens(context->rules, FAULT_CALL_post_send));

	if (!result && (!qp || !(context->rules & (rules.of_traffic | rules.of_state))))
		return context->layer.below.post_send(verbs, wr, bad_wr);
	if (!result) {
		pthread_mutex_lock(&qp->posting);
		while (wr) {
			struct ibv_send_wr *next = wr->next;

			result = post_one(qp, wr);
			if (result)
				break;
			wr = next;
		}
		pthread_mutex_unlock(&qp->posting);
	}
	if (result)
		*bad_wr = wr;
	return result;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of a declaration */
#define DEFINE_POST(name, queue_type, wr_type)                                    \
	static int name(queue_type *queue, wr_type *wr, wr_type **bad_wr)         \
	{                                                                         \
		struct fault_context *context = fault_context_of(queue->context); \
		int err = fault_call_happens(context->rules, FAULT_CALL_##name);  \
                                                                                  \
		if (!err)                                                         \
			return context->layer.below.name(queue, wr, bad_wr);      \
		*bad_wr = wr;                                                     \
		return as_errno(err);                                             \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_POST(post_recv, struct ibv_qp, struct ibv_recv_wr)
DEFINE_POST(post_srq_recv, struct ibv_srq, struct ibv_recv_wr)
DEFINE_POST(post_srq_ops, struct ibv_srq, struct ibv_ops_wr)

void post_choose_ops(struct verbs_context_ops *ops)
{
	ops->post_send = post_send;
	ops->post_recv = post_recv;
	ops->post_srq_recv = post_srq_recv;
	ops->post_srq_ops = post_srq_ops;
}
