/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Synchronous ids: each call waits for its own event, and turns a failure into an errno. */
#include <stdlib.h>

#include "librdmacm/explain.h"
#include "librdmacm/id.h"

void cm_drop_event(struct cm_id *id)
{
	if (!id->rdma.event)
		return;
	rdma_ack_cm_event(id->rdma.event);
	id->rdma.event = NULL;
}

static int outcome_of(const struct rdma_cm_event *event)
{
	if (event->event == RDMA_CM_EVENT_REJECTED)
		return cm_refuse_for_event(ECONNREFUSED, event);
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		return cm_refuse_for_event(ENODEV, event);
	return event->status ? cm_refuse_for_event(abs(event->status), event) : 0;
}

/* These answer no call, and a synchronous program has no way to ask for them. */
static bool is_unsolicited(const struct rdma_cm_event *event)
{
	return event->event == RDMA_CM_EVENT_ADDR_CHANGE ||
	       event->event == RDMA_CM_EVENT_TIMEWAIT_EXIT;
}

int cm_get_solicited_event(struct rdma_event_channel *channel, struct rdma_cm_event **result)
{
	struct rdma_cm_event *event;
	int err;

	while (!(err = cm_get_event(channel, &event)) && is_unsolicited(event))
		rdma_ack_cm_event(event);
	if (!err)
		*result = event;
	return err;
}

/* Replaces id->event with the next one. -EAGAIN and -EINTR leave that still to come. */
static int await_outcome(struct cm_id *id)
{
	int err;

	cm_drop_event(id);
	err = cm_get_solicited_event(id->rdma.channel, &id->rdma.event);
	return err ? err : outcome_of(id->rdma.event);
}

/*
 * Ends a call whose command gave @err and, if that is 0, will cause an event. Unless the id
 * is synchronous, the thread that reads the event may destroy it as soon as it is unlocked.
 */
int cm_unlock_and_await(struct cm_id *id, int err)
{
	bool wait = !err && id->synchronous;

	cm_unlock(id);
	return wait ? await_outcome(id) : err;
}
