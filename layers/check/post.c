/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Records requests as they are posted, and explains a post that fails or is bound to. */
#include "layers/check/check.h"

static inline bool has_list(unsigned int opcode)
{
	return opcode != IBV_WR_BIND_MW && opcode != IBV_WR_LOCAL_INV;
}

void say_request(struct text *text, const struct request *request)
{
	bool is_receive = request->opcode == OPCODE_RECEIVE;

	say(text, "the %s", is_receive ? "receive" : opcode_name(request->opcode));
	if (has_list(request->opcode) && (request->num_sge == request->kept || request->length))
		say(text, " of %" PRIu64 " byte%s", request->length, plural(request->length));
	say(text, " (wr_id 0x%" PRIx64 ")", request->wr_id);
}

static bool say_too_many_entries(struct text *text, const struct queue *queue,
				 const struct request *request, const char *field)
{
	return request->num_sge > 0 && (uint32_t)request->num_sge > queue->max_sge &&
	       say(text,
		   "too many SGEs, as num_sge is %d and %s is %u; shorten the list, or raise %s",
		   request->num_sge, field, queue->max_sge, field);
}

static bool say_full(struct text *text, const char *queue, const char *field, uint32_t depth)
{
	return say(text,
		   "the %s is full, as %s is %u and each request keeps its place until its "
		   "completion is polled; poll the CQ before posting more, or raise %s",
		   queue, field, depth, field);
}

struct load {
	uint32_t requests, signalled, unsignalled;
};

static struct load load_of(struct queue *queue)
{
	struct load load;

	spin_lock(queue->lock);
	load = (struct load){ queue->head - queue->tail, queue->signalled, queue->unsignalled };
	spin_unlock(queue->lock);
	return load;
}

static bool say_unready(struct text *text, const struct qp *qp)
{
	return qp->unready && say(text,
				  "the QP is in %s, and sends only in RTS; post after moving it "
				  "there",
				  state_name(qp->attr.qp_state));
}

bool say_wrong_opcode(struct text *text, const struct qp *qp, const struct request *request)
{
	bool needs_rc = request->opcode == IBV_WR_RDMA_READ || is_atomic(request->opcode);
	bool writes = request->opcode == IBV_WR_RDMA_WRITE ||
		      request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;

	if (qp->type == IBV_QPT_UD ? !needs_rc && !writes : qp->type != IBV_QPT_UC || !needs_rc)
		return false;
	return say(text, "%s QP has no %s; use an RC QP, or a send", type_name(qp->type),
		   opcode_name(request->opcode));
}

/* Providers differ in their errno for a list or inline data that is too long. */
static bool diagnose_send(struct text *text, struct qp *qp, const struct request *request, int err)
{
	struct queue *queue = &qp->sends;
	struct load load = load_of(queue);

	if (request->flags & IBV_SEND_INLINE && request->length > qp->max_inline)
		return say(text,
			   "too much inline data, as max_inline_data is %u; post it without "
			   "IBV_SEND_INLINE, or raise max_inline_data",
			   qp->max_inline);
	if (say_too_many_entries(text, queue, request, "max_send_sge") || say_unready(text, qp) ||
	    say_wrong_opcode(text, qp, request))
		return true;
	if (err != -ENOMEM && err != -ENOSPC)
		return false;
	if (load.requests && !load.signalled)
		return say(
			text,
			"the send queue is full, and none of its %u requests was signalled, so "
			"no completion will ever free it; set IBV_SEND_SIGNALED at least once in "
			"every %u",
			load.requests, queue->depth);
	return say_full(text, "send queue", "max_send_wr", queue->depth);
}

static bool diagnose_receive(struct text *text, struct queue *queue, bool is_srq,
			     const struct request *request, int err)
{
	if (!queue->lock)
		return false;
	if (say_too_many_entries(text, queue, request, is_srq ? "max_sge" : "max_recv_sge"))
		return true;
	/* One provider's -1 says no more than that it failed. */
	return (err == -ENOMEM || load_of(queue).requests >= queue->depth) &&
	       say_full(text, is_srq ? "SRQ" : "receive queue", is_srq ? "max_wr" : "max_recv_wr",
			queue->depth);
}

static bool diagnose(struct text *text, struct object *object, const struct request *request,
		     int err)
{
	struct qp *qp = (struct qp *)object;

	if (object->kind == KIND_SRQ)
		return diagnose_receive(text, &((struct srq *)object)->queue, true, request, err);
	if (request->opcode != OPCODE_RECEIVE)
		return diagnose_send(text, qp, request, err);
	if (qp->srq)
		return say(text, "the QP receives through %s; post there", qp->srq->object.name);
	if (qp->unready && qp->attr.qp_state == IBV_QPS_RESET)
		return say(text, "the QP is in RESET; move it to INIT first");
	return diagnose_receive(text, &qp->receives, false, request, err);
}

void report_failed_post(const char *call, struct object *object, const struct request *request,
			int err, unsigned int reasons)
{
	struct text text = { 0 };

	if (fails_for_fork(object->context, err))
		return;
	lock();
	say(&text, "%s on %s failed with %s: for ", call, object->name, error_name(-err));
	say_request(&text, request);
	say(&text, ", ");
	if (is_injected(fresh_reason(reasons)) || !diagnose(&text, object, request, err))
		say_reason(&text, fresh_reason(reasons), -err);
	report_text(&text);
	unlock();
}

void check_sends(struct qp *qp)
{
	struct text text = { 0 };
	struct load load;

	lock();
	load = load_of(&qp->sends);
	say(&text, "a send was posted on %s: ", qp->object.name);
	if (say_unready(&text, qp))
		report_text(&text);
	else if (load.unsignalled > qp->sends.depth)
		report("%s never signals a send: more than its max_send_wr of %u in a row are "
		       "unsignalled, which fills the queue of a card for good; set IBV_SEND_SIGNALED at "
		       "least once in every %u",
		       qp->object.name, qp->sends.depth, qp->sends.depth);
	else if (load.signalled > qp->send_cq->entries)
		report("%s can overrun now: it has %u entries, and %s has more signalled sends than "
		       "that waiting to be polled; poll before posting more, or make it larger",
		       qp->send_cq->object.name, qp->send_cq->entries, qp->object.name);
	unlock();
}

/* A failed request is described from the program's own copy, which may be longer than any slot. */
static void describe_list(struct request *request, const struct ibv_sge *list, int count)
{
	request->num_sge = count;
	for (int i = 0; request->flags & IBV_SEND_INLINE && i < min(count, MAX_KEPT); i++)
		request->length += list[i].length;
}

static ALWAYS_INLINE void record_send(struct qp *qp, const struct ibv_send_wr *wr)
{
	struct request *request = send_begin(qp, wr->wr_id, wr->opcode, wr->send_flags);

	request->remote_addr = wr->wr.rdma.remote_addr;
	request->rkey = is_atomic(wr->opcode) ? wr->wr.atomic.rkey : wr->wr.rdma.rkey;
	request_set_list(&qp->sends, request, wr->sg_list, has_list(wr->opcode) ? wr->num_sge : 0);
}

_Static_assert(offsetof(struct ibv_send_wr, wr.ud.remote_qpn) ==
			       offsetof(struct ibv_send_wr, wr.rdma.rkey) &&
		       offsetof(struct ibv_send_wr, wr.ud.ah) ==
			       offsetof(struct ibv_send_wr, wr.rdma.remote_addr),
	       "one field records either");

static COLD void sends_failed(struct qp *qp, const struct ibv_send_wr *wr,
			      const struct ibv_send_wr *bad, uint32_t first, uint32_t end,
			      int result, unsigned int reasons)
{
	struct request request = { 0 };

	for (; wr != bad && wr->next; wr = wr->next)
		first++;
	queue_withdraw(&qp->sends, first, end);
	request.wr_id = wr->wr_id;
	request.opcode = min(wr->opcode, OPCODE_RECEIVE - 1U);
	request.flags = wr->send_flags & IBV_SEND_INLINE;
	describe_list(&request, wr->sg_list, wr->num_sge);
	report_failed_post("ibv_post_send", &qp->object, &request, layer_err_of(result), reasons);
}

static int post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	const struct context *context = context_of(verbs->context);
	struct qp *qp = find(verbs);
	unsigned int reasons;
	uint32_t first, end;
	bool suspect;
	int result;

	if (unlikely(!qp || !qp->sends.lock || !wr))
		return layer_every_op.post_send(verbs, wr, bad_wr);
	check_fork(context, "ibv_post_send");
	spin_lock(qp->sends.lock);
	first = qp->sends.head;
	for (const struct ibv_send_wr *each = wr; each; each = each->next)
		record_send(qp, each);
	end = qp->sends.head;
	suspect = sends_are_suspect(qp);
	spin_unlock(qp->sends.lock);

	reasons = verbena_why_count();
	result = context->layer.below.post_send(verbs, wr, bad_wr);
	if (unlikely(result))
		sends_failed(qp, wr, bad_wr ? *bad_wr : wr, first, end, result, reasons);
	else if (unlikely(suspect))
		check_sends(qp);
	return result;
}

static int bind_mw(struct ibv_qp *verbs, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct qp *qp = find(verbs);
	uint32_t index;
	int result;

	if (!qp || !qp->sends.lock || qp->object.context->inherited)
		return layer_every_op.bind_mw(verbs, mw, bind);
	spin_lock(qp->sends.lock);
	index = qp->sends.head;
	request_set_list(&qp->sends, send_begin(qp, bind->wr_id, IBV_WR_BIND_MW, bind->send_flags),
			 NULL, 0);
	spin_unlock(qp->sends.lock);
	result = layer_every_op.bind_mw(verbs, mw, bind);
	if (result)
		queue_withdraw(&qp->sends, index, index + 1);
	return result;
}

/* A receive may wait long before its mistake shows. */
static COLD void check_receives(struct object *object, struct queue *queue, struct ibv_pd *pd,
				const struct ibv_recv_wr *wr)
{
	bool is_ud = object->kind == KIND_QP && ((struct qp *)object)->type == IBV_QPT_UD;
	union request_copy copy = { .request.opcode = OPCODE_RECEIVE };

	lock();
	for (; wr; wr = wr->next) {
		struct text text = { 0 };

		copy.request.wr_id = wr->wr_id;
		request_set_list(queue, &copy.request, wr->sg_list, wr->num_sge);
		say_request(&text, &copy.request);
		say(&text, " posted on %s is going to fail: ", object->name);
		if (say_local_fault(&text, object->context, pd, &copy.request, false) ||
		    (is_ud && copy.request.length < GRH_BYTES &&
		     say(&text,
			 "a UD receive needs 40 bytes for the GRH before any message; add 40")))
			report_text(&text);
	}
	unlock();
}

/* Whether check_receives() would surely find nothing. */
static ALWAYS_INLINE bool is_sound(const struct context *context, const struct ibv_pd *pd,
				   const struct request *request)
{
	for (const struct ibv_sge *sge = request->sge; sge < request->sge + request->kept; sge++) {
		const struct region *region = region_of(&context->lkeys, sge->lkey);

		if (region && (region->pd != pd || !(region->access & IBV_ACCESS_LOCAL_WRITE) ||
			       atomic_load_explicit(&region->gone_at, memory_order_relaxed) ||
			       !region_covers(region, sge->addr, sge->length)))
			return false;
	}
	return true;
}

/* One call's receives. */
struct batch {
	uint32_t first, end;
	unsigned int reasons;
	bool sound;
};

static ALWAYS_INLINE struct batch record_receives(const struct context *context,
						  struct queue *queue, const struct ibv_pd *pd,
						  uint64_t least, const struct ibv_recv_wr *wr)
{
	struct batch batch = { .reasons = verbena_why_count(), .sound = true };

	spin_lock(queue->lock);
	batch.first = queue->head;
	for (; wr; wr = wr->next) {
		struct request *request = queue_push(queue);

		request->wr_id = wr->wr_id;
		request->opcode = OPCODE_RECEIVE;
		request->flags = 0;
		request_set_list(queue, request, wr->sg_list, wr->num_sge);
		batch.sound &= request->length >= least && is_sound(context, pd, request);
	}
	batch.end = queue->head;
	spin_unlock(queue->lock);
	return batch;
}

static COLD void receives_failed(struct object *object, struct queue *queue, struct batch batch,
				 const struct ibv_recv_wr *wr, const struct ibv_recv_wr *bad,
				 int result)
{
	struct request request = { .opcode = OPCODE_RECEIVE };

	for (; wr != bad && wr->next; wr = wr->next)
		batch.first++;
	queue_withdraw(queue, batch.first, batch.end);
	request.wr_id = wr->wr_id;
	request.num_sge = wr->num_sge;
	report_failed_post(object->kind == KIND_SRQ ? "ibv_post_srq_recv" : "ibv_post_recv", object,
			   &request, layer_err_of(result), batch.reasons);
}

static int post_recv(struct ibv_qp *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	const struct context *context = context_of(verbs->context);
	struct qp *qp = find(verbs);
	struct batch batch;
	int result;

	if (unlikely(!qp || !qp->receives.lock || !wr))
		return layer_every_op.post_recv(verbs, wr, bad_wr);
	check_fork(context, "ibv_post_recv");
	batch = record_receives(context, &qp->receives, qp->pd,
				qp->type == IBV_QPT_UD ? GRH_BYTES : 0, wr);
	result = context->layer.below.post_recv(verbs, wr, bad_wr);
	if (unlikely(result))
		receives_failed(&qp->object, &qp->receives, batch, wr, bad_wr ? *bad_wr : wr,
				result);
	else if (unlikely(!batch.sound))
		check_receives(&qp->object, &qp->receives, qp->pd, wr);
	return result;
}

static int post_srq_recv(struct ibv_srq *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	const struct context *context = context_of(verbs->context);
	struct srq *srq = find(verbs);
	struct batch batch;
	int result;

	if (unlikely(!srq || !srq->queue.lock || !wr))
		return layer_every_op.post_srq_recv(verbs, wr, bad_wr);
	check_fork(context, "ibv_post_srq_recv");
	batch = record_receives(context, &srq->queue, srq->pd, 0, wr);
	result = context->layer.below.post_srq_recv(verbs, wr, bad_wr);
	if (unlikely(result))
		receives_failed(&srq->object, &srq->queue, batch, wr, bad_wr ? *bad_wr : wr,
				result);
	else if (unlikely(!batch.sound))
		check_receives(&srq->object, &srq->queue, srq->pd, wr);
	return result;
}

void wrap_posts(struct verbs_context_ops *ops)
{
	ops->post_send = post_send;
	ops->post_recv = post_recv;
	ops->post_srq_recv = post_srq_recv;
	ops->bind_mw = bind_mw;
}
