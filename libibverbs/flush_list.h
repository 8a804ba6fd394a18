/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* On mainline: the relaxed regions of one PD that are deregistered, and wait for its flush. */
#ifndef LIBIBVERBS_FLUSH_LIST_H
#define LIBIBVERBS_FLUSH_LIST_H

#include "libibverbs/driver.h"

#define FLUSH_LIST_MAX 256

struct flush_list {
	/* Held throughout a flush, so that a second cannot return before the first has ended. */
	pthread_mutex_t mutex;
	size_t max_bytes;
	size_t bytes; /* of the whole pages that the regions pin */
	unsigned int count;
	struct verbs_mr *regions[FLUSH_LIST_MAX];
};

/* @list starts zeroed. */
void flush_list_init(struct flush_list *list);

/* Forgets any regions that are left. */
void flush_list_destroy(struct flush_list *list);

/* Flushes first if the list is full. Gives false if the region must be deregistered at once. */
bool flush_list_add(struct flush_list *list, struct verbs_mr *vmr);

bool flush_list_is_empty(struct flush_list *list);

/* Deregisters the regions, and keeps any that fail. Gives their number, or a negative errno. */
int flush_list_flush(struct flush_list *list);

#endif
