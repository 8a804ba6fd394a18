/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completion channels and asynchronous event queues. */
#include "softhca/driver/events.h"

#include <rdma/ib_user_verbs.h>
#include <string.h>

struct event {
	struct list_node node;
	struct list_node sibling; /* among its source's */
	struct event_source *source;
	uint32_t type;
};

static struct event_queue *queue_of(struct file *file)
{
	return container_of(file, struct event_queue, beacon.file);
}

void event_source_init(struct event_source *source, struct event_queue *queue, uint64_t user_handle)
{
	*source = (struct event_source){ .queue = queue, .user_handle = user_handle };
	list_init(&source->queued);
}

void event_raise(struct event_source *source, uint32_t type)
{
	struct event_queue *queue = source->queue;
	struct event *event;

	if (!queue || queue->closed)
		return;
	/* The kernel, too, can only drop an event that it has no memory for. */
	event = malloc(sizeof(*event));
	if (!event)
		return;
	event->source = source;
	event->type = type;
	list_append(&source->queued, &event->sibling);
	list_append(&queue->events, &event->node);
	beacon_raise(&queue->beacon);
}

static void remove_event(struct event_queue *queue, struct event *event)
{
	list_remove(&event->sibling);
	list_remove(&event->node);
	free(event);
	beacon_lower(&queue->beacon);
}

void events_withdraw(struct event_source *source)
{
	list_for_each_safe(struct event, event, &source->queued, sibling)
		remove_event(source->queue, event);
}

static int read_event(struct file *file, void *buffer, size_t length)
{
	struct event_queue *queue = queue_of(file);
	/* A completion event is the first word of this. */
	struct ib_uverbs_async_event_desc record = { 0 };
	size_t size = queue->kind == EVENT_ASYNC ? sizeof(record) :
						   sizeof(struct ib_uverbs_comp_event_desc);
	int err;

	if (length < size)
		return refuse(EINVAL, "the buffer has %zu bytes; an event has %zu", length, size);
	engine_enter(file->engine);
	err = beacon_await(&queue->beacon, queue->kind == EVENT_COMPLETION);
	if (!err) {
		struct event *event = list_first(&queue->events, struct event, node);

		record.element = event->source->user_handle;
		record.event_type = event->type;
		event->source->reported++;
		remove_event(queue, event);
		memcpy(buffer, &record, size);
	}
	engine_leave(file->engine);
	return err;
}

static void close_queue(struct file *file)
{
	struct event_queue *queue = queue_of(file);

	list_for_each_safe(struct event, event, &queue->events, node)
		remove_event(queue, event);
	queue->closed = true;
}

static void free_queue(struct file *file)
{
	free(queue_of(file));
}

static const struct file_kind event_queue_kind = {
	.read_event = read_event,
	.close = close_queue,
	.free = free_queue,
};

int event_queue_create(enum event_kind kind, struct event_queue **created)
{
	struct event_queue *queue = calloc(1, sizeof(*queue));
	int err;

	if (!queue)
		return refuse(ENOMEM, "no memory for an event queue");
	queue->kind = kind;
	list_init(&queue->events);
	err = beacon_install(&queue->beacon, &event_queue_kind);
	if (err)
		free(queue);
	else
		*created = queue;
	return err;
}

int completion_channel_get(int fd, struct event_queue **queue)
{
	struct file *file;
	int err = file_get(fd, &file);

	if (err)
		return err;
	if (file->kind != &event_queue_kind || queue_of(file)->kind != EVENT_COMPLETION) {
		file_put(file);
		return refuse(EBADF, "descriptor %d is not a completion channel", fd);
	}
	*queue = queue_of(file);
	return 0;
}
