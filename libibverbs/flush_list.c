/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Puts off the deregistration of relaxed regions, within a bound on their number and size. */
#include "libibverbs/flush_list.h"

#include <sys/resource.h>
#include <unistd.h>

#include "libibverbs/mr.h"
#include "libibverbs/ops.h"
#include "util/cancel.h"

#define MAX_BYTES ((size_t)256 << 20)

/* Waiting regions stay pinned, and must leave most of the allowance to the living. */
static size_t allowance(void)
{
	struct rlimit locked;

	if (getrlimit(RLIMIT_MEMLOCK, &locked))
		return MAX_BYTES;
	return min(locked.rlim_cur / 4, MAX_BYTES);
}

void flush_list_init(struct flush_list *list)
{
	pthread_mutex_init(&list->mutex, NULL);
	list->max_bytes = allowance();
}

void flush_list_destroy(struct flush_list *list)
{
	pthread_mutex_destroy(&list->mutex);
}

static size_t pinned_size(const struct verbs_mr *vmr)
{
	const struct ibv_mr *mr = &vmr->ibv_mr;
	size_t page = sysconf(_SC_PAGESIZE);

	return mr->length ? align_up(ptr_to_u64(mr->addr) % page + mr->length, page) : 0;
}

/* The caller holds the mutex, here and in the next two. */
static void append(struct flush_list *list, struct verbs_mr *vmr)
{
	list->regions[list->count++] = vmr;
	list->bytes += pinned_size(vmr);
}

static bool has_room(const struct flush_list *list, const struct verbs_mr *vmr)
{
	return list->count < FLUSH_LIST_MAX && list->bytes + pinned_size(vmr) <= list->max_bytes;
}

static int flush(struct flush_list *list)
{
	const unsigned int count = list->count;
	int result = (int)count;

	list->count = 0;
	list->bytes = 0;
	for (unsigned int i = 0; i < count; i++) {
		int error = call_dereg_mr(list->regions[i]);

		if (error) {
			result = -error;
			append(list, list->regions[i]);
		}
	}
	return result;
}

bool flush_list_add(struct flush_list *list, struct verbs_mr *vmr)
{
	int cancel_state;
	bool added;

	/* A bound window makes deregistration fail, and the caller must be the one to hear it. */
	if ((vmr->access & IBV_ACCESS_MW_BIND) || pinned_size(vmr) > list->max_bytes)
		return false;
	cancel_state = lock_uncancellable(&list->mutex);
	if (!has_room(list, vmr))
		flush(list);
	added = has_room(list, vmr);
	if (added) {
		/* At once: the program may free this memory, and a child need what goes there. */
		mr_unprotect(vmr);
		append(list, vmr);
	}
	unlock_uncancellable(&list->mutex, cancel_state);
	return added;
}

bool flush_list_is_empty(struct flush_list *list)
{
	bool is_empty;

	pthread_mutex_lock(&list->mutex);
	is_empty = !list->count;
	pthread_mutex_unlock(&list->mutex);
	return is_empty;
}

int flush_list_flush(struct flush_list *list)
{
	int cancel_state = lock_uncancellable(&list->mutex);
	int result = flush(list);

	unlock_uncancellable(&list->mutex, cancel_state);
	return result;
}
