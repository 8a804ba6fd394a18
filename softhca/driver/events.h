/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completion channels and asynchronous event queues. */
#ifndef SOFTHCA_DRIVER_EVENTS_H
#define SOFTHCA_DRIVER_EVENTS_H

#include "softhca/driver/beacon.h"

enum event_kind {
	EVENT_COMPLETION,
	EVENT_ASYNC
};

struct event_queue {
	struct beacon beacon;
	enum event_kind kind;
	struct list_node events;
	bool closed;
};

/* One object's stream of events into one queue. */
struct event_source {
	struct event_queue *queue; /* may be NULL */
	uint64_t user_handle;
	struct list_node queued;
	uint32_t reported; /* the library waits until this many are acknowledged */
};

/* All under the engine's lock. */
int event_queue_create(enum event_kind kind, struct event_queue **queue);
/* Takes a reference. */
int completion_channel_get(int fd, struct event_queue **queue);
void event_source_init(struct event_source *source, struct event_queue *queue,
		       uint64_t user_handle);
void event_raise(struct event_source *source, uint32_t type);
/* Takes back what has not been read. */
void events_withdraw(struct event_source *source);

#endif
