/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Relaxed regions. The extended dialect has commands for them. On mainline each is an ordinary
 * region that ends with its last page, and whose deregistration waits for the PD's next flush. A
 * waiting region is never given out again, since the pages at its address may have changed.
 */
#include <unistd.h>

#include "libibverbs/boundary.h"
#include "libibverbs/context.h"
#include "libibverbs/layer/call.h"
#include "libibverbs/mr.h"
#include "util/cancel.h"

static struct ibv_mr *register_to_page_end(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	uint64_t start = ptr_to_u64(addr);
	uint64_t end = length ? align_up(start + length, sysconf(_SC_PAGESIZE)) : start;
	struct ibv_mr *mr;

	if (end < start || end - start < length)
		return as_null(refuse(EINVAL, "%zu bytes at %p pass the end of the address space",
				      length, addr));
	mr = mr_register(pd, addr, end - start, start, access);
	if (!mr)
		return NULL;
	mr->length = length;
	verbs_mr_of(mr)->access |= VERBENA_ACCESS_RELAXED;
	return mr;
}

static int reg_relaxed(struct ibv_pd *pd, void *addr, size_t length, int access, void **mr)
{
	int err = mr_check_access(access);
	struct pd_notes *notes;

	if (err)
		return err;
	/* Made now, so that deregistration needs no memory. */
	notes = pd_notes_get(pd);
	if (!notes)
		return -ENOMEM;
	if (verbena_is_extended(pd->context))
		*mr = mr_register(pd, addr, length, ptr_to_u64(addr),
				  access | VERBENA_ACCESS_RELAXED);
	else
		*mr = register_to_page_end(pd, addr, length, access);
	if (!*mr)
		return -errno;
	notes->has_had_relaxed = true;
	return 0;
}

struct ibv_mr *ibv_reg_mr_relaxed(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	struct verbena_call call = VERBENA_CALL(reg_mr_relaxed, pd->context, pd);
	int err = verbena_announce(&call, reg_relaxed(pd, addr, length, access, &call.result));

	return err ? as_null(err) : call.result;
}

static bool has_room(const struct pd_notes *notes, size_t length)
{
	return notes->waiting_count < MAX_WAITING_REGIONS &&
	       notes->waiting_bytes + length <= notes->max_waiting_bytes;
}

/* Gives false if the region cannot wait. The caller holds the mutex. */
static bool leave_for_flush(struct pd_notes *notes, struct verbs_mr *vmr)
{
	size_t length = pinned_size(&vmr->ibv_mr);

	/* A bound window makes deregistration fail, and the caller must be the one to hear it. */
	if ((vmr->access & IBV_ACCESS_MW_BIND) || length > notes->max_waiting_bytes)
		return false;
	if (!has_room(notes, length))
		pd_notes_flush(notes);
	if (!has_room(notes, length))
		return false;
	/* At once: the program may now free this memory, and a child may need what goes there. */
	mr_unprotect(vmr);
	notes->waiting[notes->waiting_count++] = vmr;
	notes->waiting_bytes += length;
	return true;
}

static bool defer(struct verbs_mr *vmr)
{
	struct pd_notes *notes = pd_notes_find(vmr->ibv_mr.pd);
	int cancel_state;
	bool deferred;

	if (!notes)
		return false;
	cancel_state = lock_uncancellable(&notes->mutex);
	deferred = leave_for_flush(notes, vmr);
	unlock_uncancellable(&notes->mutex, cancel_state);
	return deferred;
}

static int dereg_relaxed(struct verbs_mr *vmr)
{
	if (!mr_is_relaxed(vmr))
		return refuse(EINVAL, "the region with lkey %#x is not relaxed; use ibv_dereg_mr",
			      vmr->ibv_mr.lkey);
	if (!verbena_is_extended(vmr->ibv_mr.context) && defer(vmr))
		return 0;
	return -mr_deregister(vmr);
}

int ibv_dereg_mr_relaxed(struct ibv_mr *mr)
{
	struct verbena_call call = VERBENA_CALL(dereg_mr_relaxed, mr->context, mr);

	return as_errno(verbena_announce(&call, dereg_relaxed(verbs_mr_of(mr))));
}

int mr_flush_relaxed(struct ibv_pd *pd)
{
	int err;

	if (!verbena_is_extended(pd->context)) {
		err = pd_flush_waiting(pd);
		return min(err, 0);
	}
	err = use_pd(pd);
	return err ? err : cmd_flush_relaxed_mr(pd);
}

int ibv_flush_relaxed_mr(struct ibv_pd *pd)
{
	struct verbena_call call = VERBENA_CALL(flush_relaxed_mr, pd->context, pd);

	return as_errno(verbena_announce(&call, mr_flush_relaxed(pd)));
}
