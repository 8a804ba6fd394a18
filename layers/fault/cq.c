/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Polling, by either interface: a failed call takes nothing, and completions are corrected. */
#include <infiniband/verbena.h>
#include <stdio.h>

#include "layers/fault/qp.h"
#include "layers/objects.h"
#include "libibverbs/boundary.h"

struct fault_cq {
	struct ibv_cq_ex below;
	enum ibv_wc_opcode opcode; /* of the current completion */
};

static bool watches_completions(const struct fault_context *context)
{
	return context->rules & (rules.of_traffic | rules.of_state);
}

/* The batch's reason is that of its first injected error, and not of the flushes that follow. */
static void complete_batch(struct ibv_cq *cq, struct ibv_wc *wc, int count)
{
	char reason[512] = "";

	for (int i = 0; i < count; i++) {
		if (fate_complete(cq, &wc[i]) && !*reason && wc[i].status != IBV_WC_WR_FLUSH_ERR)
			snprintf(reason, sizeof(reason), "%s", verbena_why());
	}
	if (*reason)
		verbena_set_why("%s", reason);
}

static int poll_cq(struct ibv_cq *cq, int entries, struct ibv_wc *wc)
{
	struct fault_context *context = fault_context_of(cq->context);
	int count = fault_call_happens(context->rules, FAULT_CALL_poll_cq);

	if (count)
		return -as_errno(count);
	count = context->layer.below.poll_cq(cq, entries, wc);
	if (count > 0 && watches_completions(context))
		complete_batch(cq, wc, count);
	return count;
}

static struct fault_cq *cq_of(struct ibv_cq_ex *verbs)
{
	return layer_map_get(&fault_context_of(verbs->context)->cqs, (uintptr_t)verbs);
}

static int complete_current(struct fault_cq *cq, struct ibv_cq_ex *verbs, int result)
{
	struct ibv_wc wc = { 0 };

	if (result)
		return result;
	wc.wr_id = verbs->wr_id;
	wc.status = verbs->status;
	wc.qp_num = cq->below.read_qp_num(verbs);
	if (!wc.status)
		wc.opcode = cq->below.read_opcode(verbs);
	if (watches_completions(fault_context_of(verbs->context)))
		fate_complete(ibv_cq_ex_to_cq(verbs), &wc);
	verbs->status = wc.status;
	cq->opcode = wc.opcode;
	return 0;
}

static int start_poll(struct ibv_cq_ex *verbs, struct ibv_poll_cq_attr *attr)
{
	int err = fault_call_happens(fault_context_of(verbs->context)->rules, FAULT_CALL_poll_cq);
	struct fault_cq *cq = cq_of(verbs);

	return err ? as_errno(err) : complete_current(cq, verbs, cq->below.start_poll(verbs, attr));
}

static int next_poll(struct ibv_cq_ex *verbs)
{
	struct fault_cq *cq = cq_of(verbs);

	return complete_current(cq, verbs, cq->below.next_poll(verbs));
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *verbs)
{
	struct fault_cq *cq = cq_of(verbs);

	return verbs->status ? cq->below.read_opcode(verbs) : cq->opcode;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *verbs, struct ibv_cq_init_attr_ex *attr)
{
	static const struct ibv_cq_ex wrappers = {
		.start_poll = start_poll,
		.next_poll = next_poll,
		.read_opcode = read_opcode,
	};
	struct ibv_cq_init_attr_ex wider = layer_copy_cq_attr(attr);

	wider.wc_flags |= IBV_WC_EX_WITH_QP_NUM;
	return extended_cq_create(verbs, &wider, &fault_context_of(verbs)->cqs,
				  sizeof(struct fault_cq), &wrappers);
}

static int destroy_cq(struct ibv_cq *verbs)
{
	return extended_cq_destroy(verbs, &fault_context_of(verbs->context)->cqs);
}

void cq_choose_ops(struct verbs_context_ops *ops)
{
	ops->poll_cq = poll_cq;
	ops->create_cq_ex = create_cq_ex;
	ops->destroy_cq = destroy_cq;
}
