/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading and acknowledging asynchronous events. */
#include "libibverbs/event.h"
#include "libibverbs/boundary.h"
#include "libibverbs/context.h"
#include "libibverbs/layer/host.h"
#include "libibverbs/ops.h"

static int read_raw(struct ibv_context *context, struct ib_uverbs_async_event_desc *raw)
{
	if (private_of(context)->layers.injected)
		return injected_events_read(context, raw);
	return context_read_event(context, context->async_fd, raw, sizeof(*raw));
}

static int get_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct ib_uverbs_async_event_desc raw;
	int err = read_raw(context, &raw);

	if (err)
		return err;
	event->event_type = raw.event_type;
	switch (event_subject_of(event->event_type)) {
	case EVENT_OF_CQ:
		event->element.cq = u64_to_ptr(raw.element);
		break;
	case EVENT_OF_QP:
		event->element.qp = u64_to_ptr(raw.element);
		break;
	case EVENT_OF_SRQ:
		event->element.srq = u64_to_ptr(raw.element);
		break;
	case EVENT_OF_WQ:
		event->element.wq = u64_to_ptr(raw.element);
		break;
	case EVENT_OF_PORT:
		event->element.port_num = (int)raw.element;
		break;
	}
	call_async_event(context, event);
	return 0;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct verbena_call call = VERBENA_CALL(get_async_event, context, context);
	int err;

	call.result = event;
	err = verbena_announce(&call, get_event(context, event));
	/* Last, so that layers know only today's form. */
	if (!err && event_subject_of(event->event_type) == EVENT_OF_QP)
		xrc_convert_event(context, event);
	return as_minus_one(err);
}

static void ack_event(struct ibv_async_event *event)
{
	__typeof__(event->element) of = event->element;

	switch (event_subject_of(event->event_type)) {
	case EVENT_OF_CQ:
		count_acks(&of.cq->mutex, &of.cq->cond, &of.cq->async_events_completed, 1);
		break;
	case EVENT_OF_QP:
		count_acks(&of.qp->mutex, &of.qp->cond, &of.qp->events_completed, 1);
		break;
	case EVENT_OF_SRQ:
		count_acks(&of.srq->mutex, &of.srq->cond, &of.srq->events_completed, 1);
		break;
	case EVENT_OF_WQ:
		count_acks(&of.wq->mutex, &of.wq->cond, &of.wq->events_completed, 1);
		break;
	case EVENT_OF_PORT:
		break;
	}
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
	struct verbena_call call = VERBENA_CALL(ack_async_event, NULL, event);

	/* It was counted when it was read. */
	if (event->event_type & IBV_XRC_QP_EVENT_FLAG)
		return;
	verbena_call_begin(&call);
	ack_event(event);
	verbena_call_end(&call, 0);
}
