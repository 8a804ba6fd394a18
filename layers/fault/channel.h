/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An event channel of librdmacm that can carry made-up events. Its descriptor, as the program sees
 * it, is an epoll descriptor over the backend's and a counter of those events.
 */
#ifndef LAYERS_FAULT_CHANNEL_H
#define LAYERS_FAULT_CHANNEL_H

#include "util/list.h"

struct fault_channel {
	int fd;		/* the program's */
	int backend_fd; /* never blocks */
	int counter_fd;
	struct list_node ids;	  /* all of them */
	struct list_node waiting; /* those that have a made-up event */
};

/* Gives the program's descriptor for the backend's, which after a failure is still open. */
int channel_open(int backend_fd);
struct fault_channel *channel_of(int fd);
/* Locked. Leaves the backend's descriptor open. */
void channel_free(struct fault_channel *channel);
/* Returns 0 when there may be an event. */
int channel_wait(int fd);

#endif
