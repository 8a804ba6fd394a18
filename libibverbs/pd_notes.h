/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the library knows of a shared PD, or of one with relaxed regions. The PD has no room. */
#ifndef LIBIBVERBS_PD_NOTES_H
#define LIBIBVERBS_PD_NOTES_H

#include <stdatomic.h>

#include "libibverbs/flush_list.h"
#include "util/list.h"

struct pd_notes {
	struct list_node entry;
	struct ibv_pd *pd;
	/* Each is set once, and publishes nothing else. */
	atomic_bool shared;
	atomic_bool has_had_relaxed;
	struct flush_list waiting;
};

/* A context's. No other lock is taken under this one. */
struct pd_notebook {
	pthread_mutex_t mutex;
	struct list_node notes;
};

void pd_notebook_init(struct pd_notebook *book);

/* With @release, deregisters the regions that still wait. */
void pd_notebook_close(struct pd_notebook *book, bool release);

/* NULL if @pd has none. */
struct pd_notes *pd_notes_find(struct ibv_pd *pd);

/* Makes them if need be. */
int pd_notes_get(struct ibv_pd *pd, struct pd_notes **notes);

/*
 * Take the notes out before freeing their PD, since another thread's new PD may get its address at
 * once. Then free them, or put them back if the PD is still there.
 */
void pd_notes_take_out(struct pd_notes *notes);
void pd_notes_put_back(struct pd_notes *notes);
void pd_notes_free(struct pd_notes *notes);

#endif
