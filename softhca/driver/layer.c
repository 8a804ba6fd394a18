/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A doorbell in plain memory wakes nobody, so these wrappers run the engine around the provider's
 * calls. They tell it only which queue to look at; it reads the work from the rings.
 */
#include "softhca/driver/layer.h"

#include "softhca/driver/identity.h"
#include "softhca/driver/inherited.h"
#include "softhca/driver/objects.h"

static struct context *context_of(struct ibv_context *context)
{
	return container_of(verbena_layer_of(context, VERBENA_LAYER_DEVICE), struct context, layer);
}

/* These need no lock: the entry was set before the application had the object. */
static struct cq_object *cq_of(const struct context *context, uint32_t handle)
{
	return sparse_get(&context->handles, handle);
}

static struct qp_object *qp_of(const struct context *context, uint32_t handle)
{
	return sparse_get(&context->handles, handle);
}

/* A child has no mapping of the queues that the driver allocated, so the provider must not run. */
static bool is_inherited(const struct context *context)
{
	return unlikely(context->file.engine->forked);
}

static COLD int refuse_child(void)
{
	return -refuse_inherited();
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct context *context = context_of(qp->context);
	int err;

	if (is_inherited(context)) {
		*bad_wr = wr;
		return refuse_child();
	}
	err = context->layer.below.post_send(qp, wr, bad_wr);
	engine_posted_sends(context->file.engine, qp->qp_num);
	return err;
}

/* A provider posts the bind itself, past the table of operations. */
static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct context *context = context_of(qp->context);
	int err;

	if (is_inherited(context))
		return refuse_child();
	err = context->layer.below.bind_mw(qp, mw, bind);
	engine_posted_sends(context->file.engine, qp->qp_num);
	return err;
}

static void wr_start(struct ibv_qp_ex *qp)
{
	struct context *context = context_of(qp->qp_base.context);

	if (is_inherited(context))
		disown_extended_qp(qp);
	else
		qp_of(context, qp->qp_base.handle)->wr_start(qp);
}

static int wr_complete(struct ibv_qp_ex *qp)
{
	struct context *context = context_of(qp->qp_base.context);
	int err = qp_of(context, qp->qp_base.handle)->wr_complete(qp);

	engine_posted_sends(context->file.engine, qp->qp_base.qp_num);
	return err;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *verbs_context,
				   struct ibv_qp_init_attr_ex *attr)
{
	struct context *context = context_of(verbs_context);
	struct ibv_qp *qp = context->layer.below.create_qp_ex(verbs_context, attr);
	struct verbs_qp *whole = (struct verbs_qp *)qp;

	if (qp && whole->comp_mask & VERBS_QP_EX) {
		struct qp_object *object = qp_of(context, qp->handle);

		object->wr_start = whole->qp_ex.wr_start;
		object->wr_complete = whole->qp_ex.wr_complete;
		whole->qp_ex.wr_start = wr_start;
		whole->qp_ex.wr_complete = wr_complete;
	}
	return qp;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct context *context = context_of(qp->context);
	int err;

	if (is_inherited(context)) {
		*bad_wr = wr;
		return refuse_child();
	}
	err = context->layer.below.post_recv(qp, wr, bad_wr);
	engine_posted_receives(context->file.engine, qp->qp_num);
	return err;
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct context *context = context_of(srq->context);

	if (is_inherited(context)) {
		*bad_wr = wr;
		return refuse_child();
	}
	return context->layer.below.post_srq_recv(srq, wr, bad_wr);
}

static COLD void explain(struct engine *engine, uint32_t qpn, enum ibv_wc_status status)
{
	const struct qp *qp;

	if (!engine_enter(engine))
		return;
	qp = qp_find(engine, qpn);
	if (qp && qp->reason)
		verbena_set_why("QP %#x%s: %s", qpn,
				status == IBV_WC_WR_FLUSH_ERR ? " flushed the request" : "",
				qp->reason);
	engine_leave(engine);
}

/* The first failure, unless all of them are flushes. */
static void explain_batch(struct engine *engine, const struct ibv_wc *wc, int count)
{
	const struct ibv_wc *chosen = NULL;

	for (const struct ibv_wc *end = wc + count; wc < end; wc++)
		if (wc->status && (!chosen || chosen->status == IBV_WC_WR_FLUSH_ERR))
			chosen = wc;
	if (chosen)
		explain(engine, chosen->qp_num, chosen->status);
}

/* The engine runs only for an empty CQ, so a consumer that lags holds its senders back. */
static int poll_cq(struct ibv_cq *cq, int entries, struct ibv_wc *wc)
{
	struct context *context = context_of(cq->context);
	struct engine *engine = context->file.engine;
	int count;

	if (is_inherited(context))
		return 0;
	count = context->layer.below.poll_cq(cq, entries, wc);
	if (!count && engine_poll(engine))
		count = context->layer.below.poll_cq(cq, entries, wc);
	if (count > 0 && unlikely(atomic_load_explicit(&engine->has_blamed, memory_order_relaxed)))
		explain_batch(engine, wc, count);
	return count;
}

static int explain_current(struct context *context, struct ibv_cq_ex *cq, int err)
{
	if (!err && unlikely(cq->status))
		explain(context->file.engine, cq->read_qp_num(cq), cq->status);
	return err;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	struct context *context = context_of(cq->context);
	const struct cq_object *object = cq_of(context, cq->handle);
	int err;

	if (is_inherited(context))
		return ENOENT;
	err = object->start_poll(cq, attr);
	if (err == ENOENT && engine_poll(context->file.engine))
		err = object->start_poll(cq, attr);
	return explain_current(context, cq, err);
}

static int next_poll(struct ibv_cq_ex *cq)
{
	struct context *context = context_of(cq->context);

	return explain_current(context, cq, cq_of(context, cq->handle)->next_poll(cq));
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *verbs_context,
				      struct ibv_cq_init_attr_ex *attr)
{
	struct context *context = context_of(verbs_context);
	struct ibv_cq_init_attr_ex wider = { 0 };
	struct cq_object *object;
	struct ibv_cq_ex *cq;

	/* An older program's struct ends before the fields that its mask does not name. */
	memcpy(&wider, attr, offsetof(struct ibv_cq_init_attr_ex, flags));
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS)
		wider.flags = attr->flags;
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
		wider.parent_domain = attr->parent_domain;
	/* For explain_current(). */
	wider.wc_flags |= IBV_WC_EX_WITH_QP_NUM;
	cq = context->layer.below.create_cq_ex(verbs_context, &wider);
	if (!cq)
		return NULL;
	object = cq_of(context, cq->handle);
	object->start_poll = cq->start_poll;
	object->next_poll = cq->next_poll;
	cq->start_poll = start_poll;
	cq->next_poll = next_poll;
	return cq;
}

/* A provider counts the entries in the ring before it sends the command. */
static int resize_cq(struct ibv_cq *cq, int cqe)
{
	struct context *context = context_of(cq->context);

	return is_inherited(context) ? refuse_child() : context->layer.below.resize_cq(cq, cqe);
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	struct context *context = context_of(cq->context);
	struct engine *engine = context->file.engine;
	int err;

	/* Locked first, or the engine could find the arm word by itself and we would arm twice. */
	if (!engine_enter(engine))
		return refuse_child();
	err = context->layer.below.req_notify_cq(cq, solicited_only);
	if (!err) {
		cq_arm(&cq_of(context, cq->handle)->cq);
		engine_armed(engine);
	}
	engine_leave(engine);
	return err;
}

/* The clock's page is plain memory too, so it is set when somebody is about to read it. */
static int query_rt_values(struct ibv_context *verbs_context, struct ibv_values_ex *values)
{
	struct context *context = context_of(verbs_context);
	int err;

	/* Held throughout, or a slower thread could set the clock back. */
	if (!engine_enter(context->file.engine))
		return refuse_child();
	((__be64 *)context->clock_page)[CLOCK_OFFSET / sizeof(__be64)] = htobe64(device_clock());
	err = context->layer.below.query_rt_values(verbs_context, values);
	engine_leave(context->file.engine);
	return err;
}

void layer_attach(struct context *context, struct ibv_context *verbs_context)
{
	static const struct verbs_context_ops wrappers = {
		.post_send = post_send,
		.bind_mw = bind_mw,
		.create_qp_ex = create_qp_ex,
		.post_recv = post_recv,
		.post_srq_recv = post_srq_recv,
		.poll_cq = poll_cq,
		.resize_cq = resize_cq,
		.req_notify_cq = req_notify_cq,
		.create_cq_ex = create_cq_ex,
		.query_rt_values = query_rt_values,
	};

	verbena_layer_attach(verbs_context, VERBENA_LAYER_DEVICE, &context->layer, &wrappers);
}
