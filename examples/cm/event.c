/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading the connection manager's events, and explaining the bad ones. */
#include <stdio.h>

#include "examples/cm/event.h"

/* The statuses of REJECTED on InfiniBand and RoCE that a user is likely to meet. */
#define REJECT_INVALID_SERVICE_ID 8
#define REJECT_CONSUMER_DEFINED 28

struct rdma_event_channel *create_event_channel(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	if (!channel)
		die_why(errno, "Couldn't create an event channel");
	return channel;
}

struct rdma_cm_event next_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_event *event, copy;

	if (rdma_get_cm_event(channel, &event))
		die_why(errno, "Couldn't get the next event");
	copy = *event;
	rdma_ack_cm_event(event);
	return copy;
}

bool is_failure(const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_REJECTED:
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_MULTICAST_ERROR:
		return true;
	default:
		return false;
	}
}

static const char *status_text(const struct rdma_cm_event *event)
{
	if (event->status < 0)
		return strerror(-event->status);
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		return "the device is gone";
	if (event->event == RDMA_CM_EVENT_REJECTED && event->status == REJECT_INVALID_SERVICE_ID)
		return "nobody listens there";
	if (event->event == RDMA_CM_EVENT_REJECTED && event->status == REJECT_CONSUMER_DEFINED)
		return "the peer's program declined";
	return "the other side refused";
}

/* An event is no failed call, so verbena_why() may be about something earlier. */
void explain_event(const struct rdma_cm_event *event)
{
	fflush(stdout);
	fprintf(stderr, "%s, status %d: %s\n", rdma_event_str(event->event), event->status,
		status_text(event));
}

void turn_away(struct rdma_cm_id *id)
{
	rdma_reject(id, NULL, 0);
	rdma_destroy_id(id);
}
