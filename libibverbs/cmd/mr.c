/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands for memory regions. */
#include "libibverbs/cmd/method.h"
#include "libibverbs/extended_abi.h"
#include "libibverbs/extensions.h"

_Static_assert(sizeof(struct ibv_sge) == sizeof(struct ib_uverbs_sge),
	       "the kernel reads the caller's list in place");

/* A kernel that knows of optional flags ignores those it lacks. An older one would refuse them. */
static uint32_t kernel_access(struct ibv_context *context, uint32_t access)
{
	if (verbs_device_of(context->device)->core_support &
	    IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS)
		return access;
	return access & ~IB_UVERBS_ACCESS_OPTIONAL_RANGE;
}

/* On mainline a relaxed region is an ordinary one that the library is slow to deregister. */
static bool has_relaxed_commands(struct ibv_context *context, int access)
{
	return (access & VERBENA_ACCESS_RELAXED) && verbena_is_extended(context);
}

static void set_identity(struct verbs_mr *vmr, struct ibv_pd *pd, enum ibv_mr_type type,
			 const struct ib_uverbs_reg_mr_resp *reply)
{
	vmr->ibv_mr.context = pd->context;
	vmr->ibv_mr.pd = pd;
	vmr->ibv_mr.handle = reply->mr_handle;
	vmr->ibv_mr.lkey = reply->lkey;
	vmr->ibv_mr.rkey = reply->rkey;
	vmr->mr_type = type;
}

static void set_extent(struct verbs_mr *vmr, void *addr, size_t length, int access)
{
	vmr->ibv_mr.addr = addr;
	vmr->ibv_mr.length = length;
	vmr->access = access;
}

int ibv_cmd_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t hca_va, int access,
		   struct verbs_mr *vmr, struct ibv_reg_mr *cmd, size_t cmd_size,
		   struct ib_uverbs_reg_mr_resp *resp, size_t resp_size)
{
	bool relaxed = has_relaxed_commands(pd->context, access);
	struct ib_uverbs_reg_mr request = {
		.start = ptr_to_u64(addr),
		.length = length,
		.hca_va = hca_va,
		.pd_handle = pd->handle,
		.access_flags = kernel_access(pd->context,
					      relaxed ? access & ~VERBENA_ACCESS_RELAXED : access),
	};
	struct ib_uverbs_reg_mr_resp reply = { 0 };
	struct command command = {
		.number = relaxed ? EXTENDED_CMD_REG_MR_RELAXED : IB_USER_VERBS_CMD_REG_MR,
		.object = vmr,
		.request = SPAN(request),
		.reply = SPAN(reply),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};
	int err;

	if ((access & IBV_ACCESS_ON_DEMAND) && length == SIZE_MAX && addr)
		return as_errno(refuse(
			EINVAL, "addr is %p; a region of the whole address space starts at 0",
			addr));
	err = cmd_execute(pd->context, &command);
	if (err)
		return as_errno(err);
	set_identity(vmr, pd, IBV_MR_TYPE_MR, &reply);
	set_extent(vmr, addr, length, access);
	return 0;
}

int ibv_cmd_rereg_mr(struct verbs_mr *vmr, uint32_t flags, void *addr, size_t length,
		     uint64_t hca_va, int access, struct ibv_pd *pd, struct ibv_rereg_mr *cmd,
		     size_t cmd_sz, struct ib_uverbs_rereg_mr_resp *resp, size_t resp_sz)
{
	struct ibv_mr *mr = &vmr->ibv_mr;
	struct ib_uverbs_rereg_mr request = {
		.mr_handle = mr->handle,
		.flags = flags,
		.start = ptr_to_u64(addr),
		.length = length,
		.hca_va = hca_va,
		.access_flags = kernel_access(mr->context, access),
	};
	struct ib_uverbs_rereg_mr_resp reply = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_REREG_MR,
		.request = SPAN(request),
		.reply = SPAN(reply),
		.driver_request = DRIVER_DATA(cmd, cmd_sz),
		.provider_reply = PROVIDER_REPLY(resp, resp_sz),
	};
	int err;

	if (flags & IBV_REREG_MR_CHANGE_PD) {
		if (!pd)
			return as_errno(
				refuse(EINVAL, "IBV_REREG_MR_CHANGE_PD is set, but pd is NULL"));
		request.pd_handle = pd->handle;
	}
	err = cmd_execute(mr->context, &command);
	if (err)
		return as_errno(err);
	/* The public call updates the rest, once it has moved the fork protection. */
	mr->lkey = reply.lkey;
	mr->rkey = reply.rkey;
	return 0;
}

int ibv_cmd_dereg_mr(struct verbs_mr *vmr)
{
	struct ib_uverbs_dereg_mr request = { .mr_handle = vmr->ibv_mr.handle };
	struct ibv_context *context = vmr->ibv_mr.context;
	/* Providers set the access of no other type of region. */
	bool relaxed = vmr->mr_type == IBV_MR_TYPE_MR && has_relaxed_commands(context, vmr->access);
	uint32_t number = relaxed ? EXTENDED_CMD_DEREG_MR_RELAXED : IB_USER_VERBS_CMD_DEREG_MR;

	return cmd_destroy(context, number, vmr, SPAN(request), NO_REPLY);
}

int cmd_flush_relaxed_mr(struct ibv_pd *pd)
{
	struct extended_flush_relaxed_mr request = { .pd_handle = pd->handle };

	return -cmd_destroy(pd->context, EXTENDED_CMD_FLUSH_RELAXED_MR, pd, SPAN(request),
			    NO_REPLY);
}

int ibv_cmd_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd,
			  int access, struct verbs_mr *vmr)
{
	struct ib_uverbs_reg_mr_resp reply = { 0 };
	const struct ib_uverbs_attr *handle;
	struct method method;
	int err;

	method_start(&method, METHOD_REG_DMABUF_MR, NULL);
	handle = method_new_object(&method, UVERBS_ATTR_REG_DMABUF_MR_HANDLE);
	method_object(&method, UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE, pd->handle);
	method_u64(&method, UVERBS_ATTR_REG_DMABUF_MR_OFFSET, offset);
	method_u64(&method, UVERBS_ATTR_REG_DMABUF_MR_LENGTH, length);
	method_u64(&method, UVERBS_ATTR_REG_DMABUF_MR_IOVA, iova);
	method_u32(&method, UVERBS_ATTR_REG_DMABUF_MR_FD, fd);
	method_u32(&method, UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS, access);
	method_out(&method, UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY, SPAN(reply.lkey));
	method_out(&method, UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY, SPAN(reply.rkey));
	err = method_run(pd->context, &method);
	if (err)
		return as_errno(err);

	reply.mr_handle = handle->data;
	set_identity(vmr, pd, IBV_MR_TYPE_DMABUF_MR, &reply);
	set_extent(vmr, u64_to_ptr(offset), length, access);
	return 0;
}

int ibv_cmd_reg_dm_mr(struct ibv_pd *pd, struct verbs_dm *dm, uint64_t offset, size_t length,
		      unsigned int access, struct verbs_mr *vmr, struct ibv_command_buffer *link)
{
	struct ib_uverbs_reg_mr_resp reply = { 0 };
	const struct ib_uverbs_attr *handle;
	struct method method;
	int err;

	if (!(access & IBV_ACCESS_ZERO_BASED))
		return as_errno(refuse(EINVAL,
				       "access is %#x; device memory needs IBV_ACCESS_ZERO_BASED",
				       access));

	method_start(&method, METHOD_REG_DM_MR, link);
	handle = method_new_object(&method, UVERBS_ATTR_REG_DM_MR_HANDLE);
	method_u64(&method, UVERBS_ATTR_REG_DM_MR_OFFSET, offset);
	method_u64(&method, UVERBS_ATTR_REG_DM_MR_LENGTH, length);
	method_object(&method, UVERBS_ATTR_REG_DM_MR_PD_HANDLE, pd->handle);
	method_u32(&method, UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS, kernel_access(pd->context, access));
	method_object(&method, UVERBS_ATTR_REG_DM_MR_DM_HANDLE, dm->handle);
	method_out(&method, UVERBS_ATTR_REG_DM_MR_RESP_LKEY, SPAN(reply.lkey));
	method_out(&method, UVERBS_ATTR_REG_DM_MR_RESP_RKEY, SPAN(reply.rkey));
	err = method_run(pd->context, &method);
	if (err)
		return as_errno(err);

	reply.mr_handle = handle->data;
	set_identity(vmr, pd, IBV_MR_TYPE_MR, &reply);
	set_extent(vmr, NULL, length, (int)access);
	return 0;
}

int ibv_cmd_query_mr(struct ibv_pd *pd, struct verbs_mr *vmr, uint32_t mr_handle)
{
	struct ib_uverbs_reg_mr_resp reply = { .mr_handle = mr_handle };
	uint64_t length = 0;
	struct method method;
	int err;

	method_start(&method, METHOD_QUERY_MR, NULL);
	method_object(&method, UVERBS_ATTR_QUERY_MR_HANDLE, mr_handle);
	method_out(&method, UVERBS_ATTR_QUERY_MR_RESP_LKEY, SPAN(reply.lkey));
	method_out(&method, UVERBS_ATTR_QUERY_MR_RESP_RKEY, SPAN(reply.rkey));
	method_out(&method, UVERBS_ATTR_QUERY_MR_RESP_LENGTH, SPAN(length));
	err = method_run(pd->context, &method);
	if (err)
		return as_errno(err);

	set_identity(vmr, pd, IBV_MR_TYPE_IMPORTED_MR, &reply);
	/* The address is the owner's, and the kernel does not tell the access. */
	set_extent(vmr, NULL, length, 0);
	return 0;
}

int ibv_cmd_advise_mr(struct ibv_pd *pd, enum ib_uverbs_advise_mr_advice advice, uint32_t flags,
		      struct ibv_sge *sg_list, uint32_t num_sge)
{
	struct method method;

	method_start(&method, METHOD_ADVISE_MR, NULL);
	method_object(&method, UVERBS_ATTR_ADVISE_MR_PD_HANDLE, pd->handle);
	method_u64(&method, UVERBS_ATTR_ADVISE_MR_ADVICE, advice);
	method_u32(&method, UVERBS_ATTR_ADVISE_MR_FLAGS, flags);
	method_in(&method, UVERBS_ATTR_ADVISE_MR_SGE_LIST,
		  (struct span){ sg_list, num_sge * sizeof(*sg_list) });
	return as_errno(method_run(pd->context, &method));
}
