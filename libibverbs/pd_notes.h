/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the library knows of a shared PD, or of one with relaxed regions. The PD has no room. */
#ifndef LIBIBVERBS_PD_NOTES_H
#define LIBIBVERBS_PD_NOTES_H

#include <stdatomic.h>

#include "libibverbs/driver.h"
#include "util/list.h"

#define MAX_WAITING_REGIONS 256

struct pd_notes {
	struct list_node entry;
	struct ibv_pd *pd;
	atomic_bool shared;
	atomic_bool has_had_relaxed;
	size_t max_waiting_bytes;

	/* Held throughout a flush, so that a second one cannot return before the first has ended.
	 */
	pthread_mutex_t mutex;
	size_t waiting_bytes;
	unsigned int waiting_count;
	struct verbs_mr *waiting[MAX_WAITING_REGIONS]; /* on mainline: relaxed, and deregistered */
};

/* A context's. No other lock is taken under this one. */
struct pd_notebook {
	pthread_mutex_t mutex;
	struct list_node notes;
};

/* What a region counts for in waiting_bytes: the whole pages that it pins. */
size_t pinned_size(const struct ibv_mr *mr);

void pd_notebook_init(struct pd_notebook *book);

/* With @release, deregisters the regions that still wait. */
void pd_notebook_close(struct pd_notebook *book, bool release);

/* The first gives NULL if @pd has none. The second makes them, or gives NULL and errno. */
struct pd_notes *pd_notes_find(struct ibv_pd *pd);
struct pd_notes *pd_notes_get(struct ibv_pd *pd);

/* Deregisters the waiting regions, except any that fail. The caller holds the mutex. */
int pd_notes_flush(struct pd_notes *notes);

/* The same for any PD, taking the mutex. Gives how many there were, or a negative errno. */
int pd_flush_waiting(struct ibv_pd *pd);

/* Frees a PD with its notes, and returns as the export does. */
int pd_notes_dealloc_pd(struct pd_notes *notes);

#endif
