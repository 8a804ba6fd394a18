/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Requests that are built a call at a time. A stand-in is built whole, and ignores their data. */
#include <infiniband/verbena.h>
#include <stdio.h>

#include "layers/builders.h"
#include "layers/fault/qp.h"
#include "libibverbs/boundary.h"

static struct fault_qp *qp_of(struct ibv_qp_ex *verbs)
{
	return fault_qp_of(verbs->qp_base.context, verbs->qp_base.qp_num);
}

static bool has_stand_in(const struct fault_qp *qp)
{
	return qp->building == FATE_FAILED ||
	       (qp->building == FATE_DROPPED && qp->type == IBV_QPT_UC);
}

/* The failure shows only at the batch's end, and so must its reason. */
static void doom_batch(struct fault_qp *qp, int err)
{
	if (err && !qp->batch_err) {
		qp->batch_err = err;
		snprintf(qp->batch_reason, sizeof(qp->batch_reason), "%.*s",
			 (int)sizeof(qp->batch_reason) - 1, verbena_why());
	}
}

/* Whether the program's own request is to be built. */
static bool begin_request(struct fault_qp *qp, struct ibv_qp_ex *verbs, enum ibv_wr_opcode opcode)
{
	struct request request = { verbs->wr_id, opcode, verbs->wr_flags };
	int fate = qp->batch_err ?: fate_decide(qp, &request);

	doom_batch(qp, min(fate, 0));
	qp->building = fate < 0 ? FATE_SENT : fate;
	if (!has_stand_in(qp))
		return true;
	verbs->wr_flags &= IBV_SEND_SIGNALED | IBV_SEND_FENCE;
	if (fate == FATE_FAILED) {
		qp->below.wr_send(verbs);
		qp->below.wr_set_sge(verbs, BAD_SGE.lkey, BAD_SGE.addr, BAD_SGE.length);
	} else {
		qp->below.wr_rdma_write(verbs, 0, 0);
		qp->below.wr_set_sge_list(verbs, 0, &BAD_SGE);
	}
	verbs->wr_flags = request.flags;
	return false;
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of declarations */
#define DEFINE_BUILDER(name, opcode, types) \
	static void name PARAMETERS types \
	{ \
		struct fault_qp *qp = qp_of(object); \
		if (begin_request(qp, object, opcode)) \
			qp->below.name ARGUMENTS types; \
	}

#define DEFINE_SETTER(name, types) \
	static void name PARAMETERS types \
	{ \
		struct fault_qp *qp = qp_of(object); \
		if (!has_stand_in(qp)) \
			qp->below.name ARGUMENTS types; \
	}

QP_EX_BUILDERS(DEFINE_BUILDER)
DEFINE_SETTER(wr_set_inline_data, (struct ibv_qp_ex *, void *, size_t))
DEFINE_SETTER(wr_set_inline_data_list, (struct ibv_qp_ex *, size_t, const struct ibv_data_buf *))
DEFINE_SETTER(wr_set_sge, (struct ibv_qp_ex *, uint32_t, uint64_t, uint32_t))
DEFINE_SETTER(wr_set_sge_list, (struct ibv_qp_ex *, size_t, const struct ibv_sge *))
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

static void wr_set_ud_addr(struct ibv_qp_ex *verbs, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct fault_qp *qp = qp_of(verbs);

	if (qp->building == FATE_DROPPED)
		fate_misaddress(qp, &qpn, &qkey);
	qp->below.wr_set_ud_addr(verbs, ah, qpn, qkey);
}

/* The call is counted here, as a rule may fail QPs, and a provider locks this one for a batch. */
static void wr_start(struct ibv_qp_ex *verbs)
{
	struct fault_qp *qp = qp_of(verbs);
	int err = fault_call_happens(qp->context->rules, FAULT_CALL_post_send);

	pthread_mutex_lock(&qp->posting);
	qp->batch = fate_bookmark(qp);
	qp->batch_err = 0;
	doom_batch(qp, err);
	qp->building = FATE_SENT;
	qp->below.wr_start(verbs);
}

static void wr_abort(struct ibv_qp_ex *verbs)
{
	struct fault_qp *qp = qp_of(verbs);

	qp->below.wr_abort(verbs);
	fate_take_back(qp, qp->batch);
	pthread_mutex_unlock(&qp->posting);
}

static int wr_complete(struct ibv_qp_ex *verbs)
{
	struct fault_qp *qp = qp_of(verbs);
	int result = qp->batch_err;

	if (result) {
		verbena_set_why("%s", qp->batch_reason);
		wr_abort(verbs);
		return as_errno(result);
	}
	result = qp->below.wr_complete(verbs);
	if (result)
		fate_take_back(qp, qp->batch);
	else
		fate_accept(qp);
	pthread_mutex_unlock(&qp->posting);
	return result;
}

void qp_ex_wrap(struct fault_qp *qp)
{
	static const struct ibv_qp_ex wrappers = { .wr_set_ud_addr = wr_set_ud_addr,
						   QP_EX_WRAPPERS };

	layer_wrap_qp(qp->verbs, &qp->below, &wrappers);
}
