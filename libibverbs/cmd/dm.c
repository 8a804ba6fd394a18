/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Methods for memory on the device. */
#include "libibverbs/cmd/method.h"

int ibv_cmd_alloc_dm(struct ibv_context *ctx, const struct ibv_alloc_dm_attr *dm_attr,
		     struct verbs_dm *dm, struct ibv_command_buffer *link)
{
	const struct ib_uverbs_attr *handle;
	struct method method;
	int err;

	method_start(&method, METHOD_ALLOC_DM, link);
	handle = method_new_object(&method, UVERBS_ATTR_ALLOC_DM_HANDLE);
	method_u64(&method, UVERBS_ATTR_ALLOC_DM_LENGTH, dm_attr->length);
	method_u32(&method, UVERBS_ATTR_ALLOC_DM_ALIGNMENT, dm_attr->log_align_req);
	err = method_run(ctx, &method);
	if (err)
		return as_errno(err);
	dm->dm.context = ctx;
	dm->dm.comp_mask = IBV_DM_MASK_HANDLE;
	dm->dm.handle = handle->data;
	dm->handle = handle->data;
	return 0;
}

int ibv_cmd_free_dm(struct verbs_dm *dm)
{
	return as_errno(method_destroy(dm->dm.context, METHOD_FREE_DM, UVERBS_ATTR_FREE_DM_HANDLE,
				       dm->handle));
}
