/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeps the notes on a context's PDs. */
#include "libibverbs/pd_notes.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libibverbs/boundary.h"
#include "libibverbs/context.h"
#include "libibverbs/ops.h"
#include "util/cancel.h"

#define MAX_WAITING_BYTES ((size_t)256 << 20)

static struct pd_notebook *book_of(struct ibv_pd *pd)
{
	return &private_of(pd->context)->pds;
}

void pd_notebook_init(struct pd_notebook *book)
{
	pthread_mutex_init(&book->mutex, NULL);
	list_init(&book->notes);
}

static void free_notes(struct pd_notes *notes)
{
	pthread_mutex_destroy(&notes->mutex);
	free(notes);
}

void pd_notebook_close(struct pd_notebook *book, bool release)
{
	list_for_each_safe(struct pd_notes, notes, &book->notes, entry) {
		if (release)
			pd_notes_flush(notes);
		list_remove(&notes->entry);
		free_notes(notes);
	}
}

static struct pd_notes *look_up(struct pd_notebook *book, const struct ibv_pd *pd)
{
	list_for_each(struct pd_notes, notes, &book->notes, entry)
		if (notes->pd == pd)
			return notes;
	return NULL;
}

/* Waiting regions stay pinned, and must leave most of the allowance to the living. */
static size_t room_for_waiting(void)
{
	struct rlimit locked;

	if (getrlimit(RLIMIT_MEMLOCK, &locked))
		return MAX_WAITING_BYTES;
	return min(locked.rlim_cur / 4, MAX_WAITING_BYTES);
}

static struct pd_notes *add(struct pd_notebook *book, struct ibv_pd *pd)
{
	struct pd_notes *notes = calloc(1, sizeof(*notes));

	if (!notes)
		return as_null(refuse(ENOMEM, "no memory for the library's record of a PD"));
	notes->pd = pd;
	notes->max_waiting_bytes = room_for_waiting();
	pthread_mutex_init(&notes->mutex, NULL);
	list_append(&book->notes, &notes->entry);
	return notes;
}

static struct pd_notes *notes_of(struct ibv_pd *pd, bool create)
{
	struct pd_notebook *book = book_of(pd);
	struct pd_notes *notes;

	pthread_mutex_lock(&book->mutex);
	notes = look_up(book, pd);
	if (!notes && create)
		notes = add(book, pd);
	pthread_mutex_unlock(&book->mutex);
	return notes;
}

struct pd_notes *pd_notes_find(struct ibv_pd *pd)
{
	return notes_of(pd, false);
}

struct pd_notes *pd_notes_get(struct ibv_pd *pd)
{
	return notes_of(pd, true);
}

size_t pinned_size(const struct ibv_mr *mr)
{
	size_t page = sysconf(_SC_PAGESIZE);

	return mr->length ? align_up(ptr_to_u64(mr->addr) % page + mr->length, page) : 0;
}

int pd_notes_flush(struct pd_notes *notes)
{
	unsigned int kept = 0;
	int err = 0;

	notes->waiting_bytes = 0;
	for (unsigned int i = 0; i < notes->waiting_count; i++) {
		struct verbs_mr *vmr = notes->waiting[i];
		int error = call_dereg_mr(vmr);

		if (error) {
			err = -error;
			notes->waiting[kept++] = vmr;
			notes->waiting_bytes += pinned_size(&vmr->ibv_mr);
		}
	}
	notes->waiting_count = kept;
	return err;
}

int pd_flush_waiting(struct ibv_pd *pd)
{
	struct pd_notes *notes = pd_notes_find(pd);
	int cancel_state, count, err;

	if (!notes)
		return 0;
	cancel_state = lock_uncancellable(&notes->mutex);
	count = (int)notes->waiting_count;
	err = pd_notes_flush(notes);
	unlock_uncancellable(&notes->mutex, cancel_state);
	return err ? err : count;
}

int pd_notes_dealloc_pd(struct pd_notes *notes)
{
	struct pd_notebook *book = book_of(notes->pd);
	int error;

	/* First, since another thread's new PD may get the address as soon as it is free. */
	pthread_mutex_lock(&book->mutex);
	list_remove(&notes->entry);
	pthread_mutex_unlock(&book->mutex);
	error = call_dealloc_pd(notes->pd);
	if (!error) {
		free_notes(notes);
		return 0;
	}
	pthread_mutex_lock(&book->mutex);
	list_append(&book->notes, &notes->entry);
	pthread_mutex_unlock(&book->mutex);
	return error;
}
