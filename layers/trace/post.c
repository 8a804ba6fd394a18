/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Posts and their requests, which are read first: once posted, they may be reused at any moment. */
#include <stdlib.h>

#include "layers/builders.h"
#include "layers/objects.h"
#include "layers/trace/trace.h"
#include "libibverbs/boundary.h"

#define MOST_LISTED 16

struct request {
	uint64_t wr_id, bytes, remote_addr;
	int opcode; /* -1 for a receive */
	unsigned int flags;
	uint32_t rkey, remote_qpn;
	bool is_remote, is_datagram;
};

struct post {
	const char *name;
	const struct ibv_srq *srq;
	uint32_t qp_num;
	unsigned int reasons;
	uint64_t start;
	size_t count;
	size_t accepted;			  /* by a post that failed */
	struct request requests[MOST_LISTED + 1]; /* the last takes all that are not listed */
};

struct trace_qp {
	struct ibv_qp_ex below;
	struct post batch; /* the provider keeps other threads out of it */
};

static void open_post(struct post *post, uint32_t qp_num, const struct ibv_srq *srq)
{
	post->qp_num = qp_num;
	post->srq = srq;
	post->count = 0;
	post->accepted = 0;
}

static struct request *add_request(struct post *post, uint64_t wr_id, int opcode,
				   unsigned int flags)
{
	struct request *request = &post->requests[min(post->count, MOST_LISTED)];

	post->count++;
	*request = (struct request){ .wr_id = wr_id, .opcode = opcode, .flags = flags };
	return request;
}

static uint64_t bytes_of(const struct ibv_sge *list, int64_t count)
{
	uint64_t bytes = 0;

	for (int64_t i = 0; list && i < count; i++)
		bytes += list[i].length;
	return bytes;
}

static void describe_request(struct json *list, const struct request *request)
{
#define NAME(name) [IBV_WR_##name] = #name
	static const char *const opcodes[] = {
		NAME(RDMA_WRITE),
		NAME(RDMA_WRITE_WITH_IMM),
		NAME(SEND),
		NAME(SEND_WITH_IMM),
		NAME(RDMA_READ),
		NAME(ATOMIC_CMP_AND_SWP),
		NAME(ATOMIC_FETCH_AND_ADD),
		NAME(LOCAL_INV),
		NAME(BIND_MW),
		NAME(SEND_WITH_INV),
		NAME(TSO),
		NAME(FLUSH),
		NAME(ATOMIC_WRITE),
	};
	struct json item;

	json_start(&item);
	json_hex(&item, "wr_id", request->wr_id);
	json_number(&item, "bytes", (int64_t)request->bytes);
	if (request->opcode >= 0) {
		describe_choice(&item, "opcode", request->opcode, opcodes, ARRAY_SIZE(opcodes));
		json_number(&item, "send_flags", request->flags);
	}
	if (request->is_remote) {
		json_hex(&item, "remote_addr", request->remote_addr);
		json_hex(&item, "rkey", request->rkey);
	}
	if (request->is_datagram)
		json_number(&item, "remote_qpn", request->remote_qpn);
	json_nest(list, NULL, "{}", &item);
}

static int end_post(const struct post *post, int result)
{
	int saved_errno = errno;
	struct json args, list;

	json_start(&args);
	json_start(&list);
	if (post->srq)
		json_hex(&args, "srq", (uintptr_t)post->srq);
	else
		json_number(&args, "qp", post->qp_num);
	json_number(&args, "count", (int64_t)post->count);
	if (result) {
		json_number(&args, "accepted", (int64_t)post->accepted);
		describe_failure(&args, layer_err_of(result), post->reasons);
	}
	for (size_t i = 0; i < min(post->count, MOST_LISTED); i++)
		describe_request(&list, &post->requests[i]);
	json_nest(&args, "requests", "[]", &list);
	trace_event(PHASE_WHOLE, "verbs", post->name, post->start, &args);
	errno = saved_errno;
	return result;
}

static void add_send(struct post *post, const struct ibv_qp *qp, const struct ibv_send_wr *wr)
{
	struct request *request =
		add_request(post, wr->wr_id, wr->opcode & INT32_MAX, wr->send_flags);

	if (wr->opcode != IBV_WR_BIND_MW && wr->opcode != IBV_WR_LOCAL_INV)
		request->bytes = bytes_of(wr->sg_list, wr->num_sge);
	request->is_datagram = qp->qp_type == IBV_QPT_UD;
	if (request->is_datagram) {
		request->remote_qpn = wr->wr.ud.remote_qpn;
	} else if (wr->opcode == IBV_WR_RDMA_WRITE || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM ||
		   wr->opcode == IBV_WR_RDMA_READ) {
		request->is_remote = true;
		request->remote_addr = wr->wr.rdma.remote_addr;
		request->rkey = wr->wr.rdma.rkey;
	} else if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
		   wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		request->is_remote = true;
		request->remote_addr = wr->wr.atomic.remote_addr;
		request->rkey = wr->wr.atomic.rkey;
	}
}

static void list_sends(struct post *post, const struct ibv_qp *qp, const struct ibv_send_wr *wr)
{
	for (open_post(post, qp->qp_num, NULL); wr; wr = wr->next)
		add_send(post, qp, wr);
}

static void add_receives(struct post *post, const struct ibv_recv_wr *wr)
{
	for (; wr; wr = wr->next)
		add_request(post, wr->wr_id, -1, 0)->bytes = bytes_of(wr->sg_list, wr->num_sge);
}

static void list_qp_receives(struct post *post, const struct ibv_qp *qp,
			     const struct ibv_recv_wr *wr)
{
	open_post(post, qp->qp_num, NULL);
	add_receives(post, wr);
}

static void list_srq_receives(struct post *post, const struct ibv_srq *srq,
			      const struct ibv_recv_wr *wr)
{
	open_post(post, 0, srq);
	add_receives(post, wr);
}

/* Only the requests from the bad one on can still be read after the post. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of a declaration */
#define DEFINE_POST(call, queue_type, wr_type, list)                                       \
	static int call(queue_type *queue, wr_type *wr, wr_type **bad_wr)                  \
	{                                                                                  \
		struct trace_context *context = trace_context_of(queue->context);          \
		wr_type *bad = NULL;                                                       \
		struct post post;                                                          \
		int result;                                                                \
                                                                                           \
		post.name = "ibv_" #call;                                                  \
		list(&post, queue, wr);                                                    \
		post.reasons = verbena_why_count();                                        \
		post.start = trace_now();                                                  \
		result = context->layer.below.call(queue, wr, &bad);                       \
		if (bad && bad_wr)                                                         \
			*bad_wr = bad;                                                     \
		for (post.accepted = bad ? post.count : 0; result && bad; bad = bad->next) \
			post.accepted--;                                                   \
		return end_post(&post, result);                                            \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_POST(post_send, struct ibv_qp, struct ibv_send_wr, list_sends)
DEFINE_POST(post_recv, struct ibv_qp, struct ibv_recv_wr, list_qp_receives)
DEFINE_POST(post_srq_recv, struct ibv_srq, struct ibv_recv_wr, list_srq_receives)

static struct trace_qp *qp_of(struct ibv_qp_ex *qp)
{
	return layer_map_get(&trace_context_of(qp->qp_base.context)->qps, (uintptr_t)qp);
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of declarations */
#define DEFINE_BUILDER(name, opcode, types) \
	static void name PARAMETERS types \
	{ \
		struct trace_qp *qp = qp_of(object); \
		add_request(&qp->batch, object->wr_id, opcode, object->wr_flags); \
		qp->below.name ARGUMENTS types; \
	}
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

QP_EX_BUILDERS(DEFINE_BUILDER)

/* Gives the pointers below. */
static const struct ibv_qp_ex *note_bytes(struct ibv_qp_ex *verbs, uint64_t bytes)
{
	struct trace_qp *qp = qp_of(verbs);

	if (qp->batch.count)
		qp->batch.requests[min(qp->batch.count - 1, MOST_LISTED)].bytes = bytes;
	return &qp->below;
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length)
{
	note_bytes(qp, length)->wr_set_sge(qp, lkey, addr, length);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list)
{
	note_bytes(qp, bytes_of(list, (int64_t)count))->wr_set_sge_list(qp, count, list);
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *addr, size_t length)
{
	note_bytes(qp, length)->wr_set_inline_data(qp, addr, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				    const struct ibv_data_buf *list)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += list[i].length;
	note_bytes(qp, bytes)->wr_set_inline_data_list(qp, count, list);
}

static void wr_start(struct ibv_qp_ex *verbs)
{
	struct trace_qp *qp = qp_of(verbs);
	unsigned int reasons = verbena_why_count();

	qp->below.wr_start(verbs);
	open_post(&qp->batch, verbs->qp_base.qp_num, NULL);
	qp->batch.reasons = reasons;
}

/*
 * A copy, as the next batch may begin as soon as this one has been posted. Its slice is only the
 * last call: a thread may interleave batches on several QPs, and slices must nest.
 */
static struct post take_batch(const struct trace_qp *qp, const char *name)
{
	struct post post = qp->batch;

	post.name = name;
	post.start = trace_now();
	return post;
}

static int wr_complete(struct ibv_qp_ex *verbs)
{
	struct trace_qp *qp = qp_of(verbs);
	struct post post = take_batch(qp, "ibv_wr_complete");

	return end_post(&post, qp->below.wr_complete(verbs));
}

static void wr_abort(struct ibv_qp_ex *verbs)
{
	struct trace_qp *qp = qp_of(verbs);
	struct post post = take_batch(qp, "ibv_wr_abort");

	qp->below.wr_abort(verbs);
	end_post(&post, 0);
}

struct ibv_qp *post_follow_qp(struct ibv_context *verbs_context, struct ibv_qp *verbs)
{
	static const struct ibv_qp_ex wrappers = { QP_EX_WRAPPERS };
	struct trace_context *context = trace_context_of(verbs_context);
	struct trace_qp *qp;

	if (!verbs || !(container_of(verbs, struct verbs_qp, qp)->comp_mask & VERBS_QP_EX))
		return verbs;
	qp = object_follow(&context->qps, verbs, sizeof(*qp));
	if (!qp) {
		context->layer.below.destroy_qp(verbs);
		return as_null(-ENOMEM);
	}
	layer_wrap_qp(verbs, &qp->below, &wrappers);
	return verbs;
}

static int destroy_qp(struct ibv_qp *qp)
{
	struct layer_map *qps = &trace_context_of(qp->context)->qps;
	uintptr_t key = (uintptr_t)qp;
	void *state = layer_map_get(qps, key);
	int result = layer_every_op.destroy_qp(qp);

	if (!result)
		object_forget(qps, key, state);
	return result;
}

void post_choose_ops(struct verbs_context_ops *ops)
{
	ops->post_send = post_send;
	ops->post_recv = post_recv;
	ops->post_srq_recv = post_srq_recv;
	ops->destroy_qp = destroy_qp;
}
