/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeps the notes on a context's PDs. */
#include "libibverbs/pd_notes.h"

#include <stdlib.h>

#include "libibverbs/context.h"
#include "util/reason.h"

static struct pd_notebook *book_of(struct ibv_pd *pd)
{
	return &private_of(pd->context)->pds;
}

void pd_notebook_init(struct pd_notebook *book)
{
	pthread_mutex_init(&book->mutex, NULL);
	list_init(&book->notes);
}

void pd_notebook_close(struct pd_notebook *book, bool release)
{
	list_for_each_safe(struct pd_notes, notes, &book->notes, entry) {
		if (release)
			flush_list_flush(&notes->waiting);
		list_remove(&notes->entry);
		pd_notes_free(notes);
	}
}

static struct pd_notes *look_up(struct pd_notebook *book, const struct ibv_pd *pd)
{
	list_for_each(struct pd_notes, notes, &book->notes, entry)
		if (notes->pd == pd)
			return notes;
	return NULL;
}

static struct pd_notes *add(struct pd_notebook *book, struct ibv_pd *pd)
{
	struct pd_notes *notes = calloc(1, sizeof(*notes));

	if (!notes)
		return NULL;
	notes->pd = pd;
	flush_list_init(&notes->waiting);
	list_append(&book->notes, &notes->entry);
	return notes;
}

struct pd_notes *pd_notes_find(struct ibv_pd *pd)
{
	struct pd_notebook *book = book_of(pd);
	struct pd_notes *notes;

	pthread_mutex_lock(&book->mutex);
	notes = look_up(book, pd);
	pthread_mutex_unlock(&book->mutex);
	return notes;
}

int pd_notes_get(struct ibv_pd *pd, struct pd_notes **notes)
{
	struct pd_notebook *book = book_of(pd);

	pthread_mutex_lock(&book->mutex);
	*notes = look_up(book, pd) ?: add(book, pd);
	pthread_mutex_unlock(&book->mutex);
	return *notes ? 0 : refuse(ENOMEM, "no memory for the library's record of a PD");
}

void pd_notes_take_out(struct pd_notes *notes)
{
	struct pd_notebook *book = book_of(notes->pd);

	pthread_mutex_lock(&book->mutex);
	list_remove(&notes->entry);
	pthread_mutex_unlock(&book->mutex);
}

void pd_notes_put_back(struct pd_notes *notes)
{
	struct pd_notebook *book = book_of(notes->pd);

	pthread_mutex_lock(&book->mutex);
	list_append(&book->notes, &notes->entry);
	pthread_mutex_unlock(&book->mutex);
}

void pd_notes_free(struct pd_notes *notes)
{
	flush_list_destroy(&notes->waiting);
	free(notes);
}
