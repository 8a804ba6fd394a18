/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory regions and device memory. */
#include "libibverbs/mr.h"

#include "libibverbs/boundary.h"
#include "libibverbs/extensions.h"
#include "libibverbs/layer/call.h"
#include "libibverbs/ops.h"
#include "libibverbs/pd_notes.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

/* The bytes that a region keeps out of child processes; none if its pages are not pinned. */
struct pinned {
	void *addr;
	size_t length;
};

static struct pinned pinned_by(void *addr, size_t length, unsigned int access)
{
	/* Regions on device memory have no address. */
	bool pins = addr && !(access & IBV_ACCESS_ON_DEMAND);

	return (struct pinned){ addr, pins ? length : 0 };
}

static struct pinned pinned_by_mr(const struct verbs_mr *vmr)
{
	if (vmr->mr_type != IBV_MR_TYPE_MR)
		return (struct pinned){ NULL, 0 };
	return pinned_by(vmr->ibv_mr.addr, vmr->ibv_mr.length, vmr->access);
}

static int protect(struct pinned range)
{
	return ibv_dontfork_range(range.addr, range.length);
}

/* Keeps errno, for callers that are undoing a failed step. */
static int unprotect(struct pinned range)
{
	int saved_errno = errno;
	int result = ibv_dofork_range(range.addr, range.length);

	errno = saved_errno;
	return result;
}

static void fill_mr(struct ibv_mr *mr, struct ibv_pd *pd, void *addr, size_t length)
{
	mr->context = pd->context;
	mr->pd = pd;
	mr->addr = addr;
	mr->length = length;
}

int mr_check_access(unsigned int access)
{
	if (access & VERBENA_ACCESS_RELAXED)
		return refuse(EINVAL, "access is %#x, in which %#x is no flag", access,
			      VERBENA_ACCESS_RELAXED);
	return 0;
}

bool verbena_pd_can_make_room(struct ibv_pd *pd, int error)
{
	struct pd_notes *notes = error == ENOMEM || error == EAGAIN ? pd_notes_find(pd) : NULL;

	return notes && !flush_list_is_empty(&notes->waiting);
}

/* After a failure: gives up relaxed regions that wait for a flush, if they may be its cause. */
static bool made_room(struct ibv_pd *pd)
{
	int error = errno;
	bool made = verbena_pd_can_make_room(pd, error) &&
		    flush_list_flush(&pd_notes_find(pd)->waiting) >= 0;

	errno = error;
	return made;
}

struct ibv_mr *mr_register(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			   unsigned int access)
{
	struct pinned range = pinned_by(addr, length, access);
	struct ibv_mr *mr;

	/* Providers act on these bits too, so they must not see one that the kernel will not. */
	if (!(verbs_device_of(pd->context->device)->core_support &
	      IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS))
		access &= ~IBV_ACCESS_OPTIONAL_RANGE;
	if (protect(range))
		return as_null(VERBENA_REFUSED(reg_mr, pd->context, pd, -errno));
	mr = call_reg_mr(pd, addr, length, iova, (int)access);
	if (!mr && made_room(pd))
		mr = call_reg_mr(pd, addr, length, iova, (int)access);
	if (!mr) {
		unprotect(range);
		return NULL;
	}
	fill_mr(mr, pd, addr, length);
	return mr;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	int err = mr_check_access(access);

	if (err)
		return as_null(VERBENA_REFUSED(reg_mr, pd->context, pd, err));
	return mr_register(pd, addr, length, iova, access);
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			       int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, ptr_to_u64(addr), access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access)
{
	struct ibv_mr *mr = call_reg_dmabuf_mr(pd, offset, length, iova, fd, access);

	if (mr)
		fill_mr(mr, pd, u64_to_ptr(offset), length);
	return mr;
}

void mr_unprotect(const struct verbs_mr *vmr)
{
	unprotect(pinned_by_mr(vmr));
}

int mr_deregister(struct verbs_mr *vmr)
{
	struct pinned range = pinned_by_mr(vmr);
	int error = call_dereg_mr(vmr);

	if (!error)
		unprotect(range);
	return error;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	int err;

	if (!mr_is_relaxed(verbs_mr_of(mr)))
		return mr_deregister(verbs_mr_of(mr));
	err = refuse(EINVAL, "the region with lkey %#x is relaxed; use ibv_dereg_mr_relaxed",
		     mr->lkey);
	return as_errno(VERBENA_REFUSED(dereg_mr, mr->context, mr, err));
}

static int check_rereg(const struct verbs_mr *vmr, int flags, const struct ibv_pd *pd,
		       const void *addr, size_t length, int access)
{
	if (vmr->mr_type != IBV_MR_TYPE_MR)
		return refuse(EINVAL, "a null, imported or dma-buf region cannot be re-registered");
	if (mr_is_relaxed(vmr))
		return refuse(EINVAL, "a relaxed region cannot be re-registered");
	if (flags & ~IBV_REREG_MR_FLAGS_SUPPORTED)
		return refuse(EINVAL, "flags is %#x; only the bits %#x are known", flags,
			      IBV_REREG_MR_FLAGS_SUPPORTED);
	if ((flags & IBV_REREG_MR_CHANGE_TRANSLATION) && (!addr || !length))
		return refuse(EINVAL, "addr is %p and length is %zu; a new translation needs both",
			      addr, length);
	if ((flags & IBV_REREG_MR_CHANGE_PD) && !pd)
		return refuse(EINVAL, "pd is NULL, but flags has IBV_REREG_MR_CHANGE_PD");
	if (access && !(flags & IBV_REREG_MR_CHANGE_ACCESS))
		return refuse(EINVAL, "access is %#x, but flags lacks IBV_REREG_MR_CHANGE_ACCESS",
			      access);
	return mr_check_access(access);
}

int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 int access)
{
	struct verbs_mr *vmr = verbs_mr_of(mr);
	struct verbs_mr next = *vmr;
	struct pinned old = pinned_by_mr(vmr);
	int err = check_rereg(vmr, flags, pd, addr, length, access);

	if (err) {
		errno = -VERBENA_REFUSED(rereg_mr, mr->context, mr, err);
		return IBV_REREG_MR_ERR_INPUT;
	}
	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		next.ibv_mr.addr = addr;
		next.ibv_mr.length = length;
	}
	if (flags & IBV_REREG_MR_CHANGE_PD)
		next.ibv_mr.pd = pd;
	if (flags & IBV_REREG_MR_CHANGE_ACCESS)
		next.access = access;

	if (protect(pinned_by_mr(&next))) {
		errno = -VERBENA_REFUSED(rereg_mr, mr->context, mr, -errno);
		return IBV_REREG_MR_ERR_DONT_FORK_NEW;
	}
	if (call_rereg_mr(vmr, flags, pd, addr, length, access))
		return unprotect(pinned_by_mr(&next)) ? IBV_REREG_MR_ERR_CMD_AND_DO_FORK_NEW :
							IBV_REREG_MR_ERR_CMD;
	fill_mr(mr, next.ibv_mr.pd, next.ibv_mr.addr, next.ibv_mr.length);
	vmr->access = next.access;
	return ibv_dofork_range(old.addr, old.length) ? IBV_REREG_MR_ERR_DO_FORK_OLD : 0;
}

struct ibv_mr *ibv_import_mr(struct ibv_pd *pd, uint32_t mr_handle)
{
	return call_import_mr(pd, mr_handle);
}

void ibv_unimport_mr(struct ibv_mr *mr)
{
	call_unimport_mr(mr);
}

struct ibv_dm *ibv_import_dm(struct ibv_context *context, uint32_t dm_handle)
{
	return call_import_dm(context, dm_handle);
}

void ibv_unimport_dm(struct ibv_dm *dm)
{
	call_unimport_dm(dm);
}
