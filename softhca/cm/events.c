/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The events that wait in a channel, and a listener's backlog.
 *
 * The kernel drops a request beyond the backlog, and the other side repeats it seconds later. Here
 * it waits its turn, which comes to the same without the delay.
 */
#include "softhca/cm/events.h"

struct event {
	struct list_node node;
	struct id *id;	     /* that it counts against */
	struct id *request;  /* the new id, for a connection request */
	struct group *group; /* that it counts against too, for a join */
	struct rdma_ucm_event_resp record;
};

static void enqueue(struct event *event)
{
	struct cm_channel *channel = event->id->channel;

	event->id->events_queued++;
	list_append(&channel->events, &event->node);
	channel->count_event(channel, true);
}

static void dequeue(struct event *event)
{
	struct cm_channel *channel = event->id->channel;

	event->id->events_queued--;
	list_remove(&event->node);
	channel->count_event(channel, false);
}

static struct event *fill_event(struct event *event, struct id *id, struct id *request,
				const struct rdma_ucm_event_resp *record)
{
	if (!event)
		return NULL;
	*event = (struct event){ .id = id, .request = request, .record = *record };
	event->record.uid = id->uid;
	event->record.id = id_handle(request ? request : id);
	return event;
}

static struct event *make_event(struct id *id, struct id *request,
				const struct rdma_ucm_event_resp *record)
{
	return fill_event(malloc(sizeof(struct event)), id, request, record);
}

int events_reserve(struct id *id)
{
	for (int i = 0; i < EVENTS_PER_COMMAND; i++) {
		if (!id->spare_events[i])
			id->spare_events[i] = malloc(sizeof(struct event));
		if (!id->spare_events[i])
			return refuse(ENOMEM, "no memory for the id's next events");
	}
	return 0;
}

static struct event *take_spare(struct id *id)
{
	struct event *event = NULL;

	for (int i = 0; i < EVENTS_PER_COMMAND && !event; i++) {
		event = id->spare_events[i];
		id->spare_events[i] = NULL;
	}
	return event;
}

void event_post(struct id *id, const struct rdma_ucm_event_resp *record)
{
	struct event *event;

	if (!id->uid)
		return;
	event = make_event(id, NULL, record);
	if (!event)
		event = fill_event(take_spare(id), id, NULL, record);
	if (event)
		enqueue(event);
}

int event_post_written(struct id *id, const struct rdma_ucm_event_resp *record)
{
	struct event *event;

	if (!id->uid)
		return 0;
	event = make_event(id, NULL, record);
	if (!event)
		return refuse(ENOMEM, "no memory for an event");
	enqueue(event);
	return 0;
}

void event_post_plain(struct id *id, enum cm_event_type type, int status)
{
	event_post(id, &(struct rdma_ucm_event_resp){ .event = type, .status = status });
}

int event_post_join(struct group *group, uint64_t uid, const struct rdma_ucm_event_resp *record)
{
	struct event *event = make_event(group->id, NULL, record);

	if (!event)
		return refuse(ENOMEM, "no memory for a group's event");
	event->group = group;
	event->record.uid = uid;
	event->record.id = group->handle;
	enqueue(event);
	return 0;
}

void events_withdraw_join(const struct group *group)
{
	list_for_each_safe(struct event, event, &group->id->channel->events, node) {
		if (event->group != group)
			continue;
		dequeue(event);
		free(event);
	}
}

static void admit_requests(struct id *listener)
{
	list_for_each_safe(struct event, event, &listener->overflow, node) {
		if (!listener->backlog)
			break;
		list_remove(&event->node);
		/* One that was withdrawn meanwhile would not have been repeated. */
		if (event->request->state == ID_REQ_RECEIVED) {
			listener->backlog--;
			enqueue(event);
		} else {
			id_destroy(event->request);
			free(event);
		}
	}
}

int event_post_request(struct id *id, const struct rdma_ucm_event_resp *record)
{
	struct event *event = make_event(id->listener, id, record);

	if (!event)
		return refuse(ENOMEM, "no memory for a connection request");
	list_append(&id->listener->overflow, &event->node);
	admit_requests(id->listener);
	return 0;
}

bool event_take(struct cm_channel *channel, struct rdma_ucm_event_resp *record)
{
	struct event *event = list_first(&channel->events, struct event, node);

	if (!event)
		return false;
	dequeue(event);
	*record = event->record;
	event->id->events_reported++;
	if (event->group)
		event->group->events_reported++;
	if (event->request) {
		event->request->listener = NULL;
		event->id->backlog++;
		admit_requests(event->id);
	}
	free(event);
	return true;
}

static void collect(struct id *id, struct list_node *events)
{
	list_for_each_safe(struct event, event, &id->channel->events, node) {
		if (!id->events_queued)
			break;
		if (event->id != id)
			continue;
		dequeue(event);
		list_append(events, &event->node);
	}
}

void events_withdraw_for(struct id *id)
{
	struct list_node events = LIST_INITIALIZER(events);

	collect(id, &events);
	list_splice(&events, &id->overflow);
	list_for_each_safe(struct event, event, &events, node) {
		if (event->request)
			id_destroy(event->request);
		free(event);
	}
	for (int i = 0; i < EVENTS_PER_COMMAND; i++)
		free(id->spare_events[i]);
}

void events_migrate(struct id *id, struct cm_channel *channel)
{
	struct list_node events = LIST_INITIALIZER(events);

	collect(id, &events);
	id->channel = channel;
	list_for_each(struct event, event, &id->overflow, node)
		event->request->channel = channel;
	list_for_each_safe(struct event, event, &events, node) {
		if (event->request)
			event->request->channel = channel;
		enqueue(event);
	}
}
