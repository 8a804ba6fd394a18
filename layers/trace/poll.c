/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Polls and their completions. Empty polls are counted, and not written one by one. */
#include <infiniband/verbena.h>

#include "layers/objects.h"
#include "layers/trace/trace.h"

/* The thread's empty polls that no event has told of yet. */
static __thread struct {
	uint64_t count, since;
} empty;

struct poll {
	const char *name;
	const void *cq;
	unsigned int reasons;
	uint64_t start;
};

static struct poll begin_poll(const char *name, const void *cq)
{
	return (struct poll){ name, cq, verbena_why_count(), trace_now() };
}

/* @result is a count or a negative errno. A thread that finds nothing shows once a second. */
static void end_poll(const struct poll *poll, int result)
{
	struct json args;

	if (!result) {
		if (!empty.count++)
			empty.since = poll->start;
		if (poll->start - empty.since < TRACE_SECOND)
			return;
	}
	json_start(&args);
	json_hex(&args, "cq", (uintptr_t)poll->cq);
	if (result < 0)
		describe_failure(&args, result, poll->reasons);
	else
		json_number(&args, "count", result);
	if (empty.count)
		json_number(&args, "empty_polls", (int64_t)empty.count);
	empty.count = 0;
	trace_event(PHASE_WHOLE, "verbs", poll->name, poll->start, &args);
}

static void describe_success(struct json *args, const struct ibv_wc *wc)
{
#define NAME(name) [IBV_WC_##name] = #name
	static const char *const opcodes[] = {
		NAME(SEND),	 NAME(RDMA_WRITE),   NAME(RDMA_READ), NAME(COMP_SWAP),
		NAME(FETCH_ADD), NAME(BIND_MW),	     NAME(LOCAL_INV), NAME(TSO),
		NAME(FLUSH),	 NAME(ATOMIC_WRITE), NAME(RECV),      NAME(RECV_RDMA_WITH_IMM),
	};

	describe_choice(args, "opcode", wc->opcode, opcodes, ARRAY_SIZE(opcodes));
	if ((wc->opcode & IBV_WC_RECV) || wc->opcode == IBV_WC_RDMA_READ)
		json_number(args, "byte_len", wc->byte_len);
}

static void trace_completion(const struct poll *poll, const struct ibv_wc *wc, bool has_reason)
{
	struct json args;

	json_start(&args);
	json_number(&args, "qp", wc->qp_num);
	json_hex(&args, "wr_id", wc->wr_id);
	json_number(&args, "status", wc->status);
	if (!wc->status) {
		describe_success(&args, wc);
	} else {
		json_text(&args, "error", ibv_wc_status_str(wc->status));
		json_number(&args, "vendor_err", wc->vendor_err);
		if (has_reason && poll->reasons != verbena_why_count())
			json_text(&args, "why", verbena_why());
	}
	trace_event(PHASE_INSTANT, "completion", wc->status ? "failed completion" : "completion",
		    trace_now(), &args);
}

static int poll_cq(struct ibv_cq *cq, int entries, struct ibv_wc *wc)
{
	struct poll poll = begin_poll("ibv_poll_cq", cq);
	int count = trace_context_of(cq->context)->layer.below.poll_cq(cq, entries, wc);
	const struct ibv_wc *explained = NULL;

	end_poll(&poll, count < 0 ? layer_err_of(count) : count);
	/* The reason is about the first error, or else the first flush. */
	for (int i = 0; i < count; i++)
		if (wc[i].status && (!explained || (explained->status == IBV_WC_WR_FLUSH_ERR &&
						    wc[i].status != IBV_WC_WR_FLUSH_ERR)))
			explained = &wc[i];
	for (int i = 0; i < count; i++)
		trace_completion(&poll, &wc[i], &wc[i] == explained);
	return count;
}

static const struct ibv_cq_ex *below_of(struct ibv_cq_ex *cq)
{
	return layer_map_get(&trace_context_of(cq->context)->cqs, (uintptr_t)cq);
}

static int trace_current(const struct poll *poll, struct ibv_cq_ex *cq, int result)
{
	const struct ibv_cq_ex *below = below_of(cq);
	struct ibv_wc wc = { 0 };

	end_poll(poll, !result ? 1 : result == ENOENT ? 0 : layer_err_of(result));
	if (result)
		return result;
	wc.wr_id = cq->wr_id;
	wc.status = cq->status;
	wc.qp_num = below->read_qp_num(cq);
	if (wc.status) {
		wc.vendor_err = below->read_vendor_err(cq);
	} else {
		wc.opcode = below->read_opcode(cq);
		wc.byte_len = below->read_byte_len(cq);
	}
	trace_completion(poll, &wc, true);
	return 0;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	struct poll poll = begin_poll("ibv_start_poll", cq);

	return trace_current(&poll, cq, below_of(cq)->start_poll(cq, attr));
}

static int next_poll(struct ibv_cq_ex *cq)
{
	struct poll poll = begin_poll("ibv_next_poll", cq);

	return trace_current(&poll, cq, below_of(cq)->next_poll(cq));
}

struct ibv_cq_ex *poll_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	static const struct ibv_cq_ex wrappers = { .start_poll = start_poll,
						   .next_poll = next_poll };
	struct ibv_cq_init_attr_ex wider = layer_copy_cq_attr(attr);

	wider.wc_flags |= IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_BYTE_LEN;
	return extended_cq_create(context, &wider, &trace_context_of(context)->cqs,
				  sizeof(wrappers), &wrappers);
}

static int destroy_cq(struct ibv_cq *cq)
{
	return extended_cq_destroy(cq, &trace_context_of(cq->context)->cqs);
}

void poll_choose_ops(struct verbs_context_ops *ops)
{
	ops->poll_cq = poll_cq;
	ops->destroy_cq = destroy_cq;
}
