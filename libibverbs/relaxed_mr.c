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
	struct pd_notes *notes;
	/* The notes are made now, so that deregistration needs no memory. */
	int err = mr_check_access(access) ?: pd_notes_get(pd, &notes);

	if (err)
		return err;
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

/* NULL where the device does the waiting, or if the PD has had no relaxed region. */
static struct flush_list *flush_list_of(struct ibv_pd *pd)
{
	struct pd_notes *notes = verbena_is_extended(pd->context) ? NULL : pd_notes_find(pd);

	return notes ? &notes->waiting : NULL;
}

static int dereg_relaxed(struct verbs_mr *vmr)
{
	struct flush_list *list;

	if (!mr_is_relaxed(vmr))
		return refuse(EINVAL, "the region with lkey %#x is not relaxed; use ibv_dereg_mr",
			      vmr->ibv_mr.lkey);
	list = flush_list_of(vmr->ibv_mr.pd);
	return list && flush_list_add(list, vmr) ? 0 : -mr_deregister(vmr);
}

int ibv_dereg_mr_relaxed(struct ibv_mr *mr)
{
	struct verbena_call call = VERBENA_CALL(dereg_mr_relaxed, mr->context, mr);

	return as_errno(verbena_announce(&call, dereg_relaxed(verbs_mr_of(mr))));
}

int mr_flush_relaxed(struct ibv_pd *pd)
{
	struct flush_list *list = flush_list_of(pd);
	int flushed;

	if (verbena_is_extended(pd->context))
		return use_pd(pd) ?: cmd_flush_relaxed_mr(pd);
	flushed = list ? flush_list_flush(list) : 0;
	return min(flushed, 0);
}

int ibv_flush_relaxed_mr(struct ibv_pd *pd)
{
	struct verbena_call call = VERBENA_CALL(flush_relaxed_mr, pd->context, pd);

	return as_errno(verbena_announce(&call, mr_flush_relaxed(pd)));
}
