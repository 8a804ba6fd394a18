/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Methods for the counters that flows can be attached to. */
#include "libibverbs/cmd/method.h"

int ibv_cmd_create_counters(struct ibv_context *context, struct ibv_counters_init_attr *init_attr,
			    struct verbs_counters *vcounters, struct ibv_command_buffer *link)
{
	const struct ib_uverbs_attr *handle;
	struct method method;
	int err = check_bits(EOPNOTSUPP, "comp_mask", init_attr->comp_mask, 0);

	if (err)
		return as_errno(err);
	method_start(&method, METHOD_CREATE_COUNTERS, link);
	handle = method_new_object(&method, UVERBS_ATTR_CREATE_COUNTERS_HANDLE);
	err = method_run(context, &method);
	if (err)
		return as_errno(err);
	vcounters->counters.context = context;
	vcounters->handle = handle->data;
	return 0;
}

int ibv_cmd_read_counters(struct verbs_counters *vcounters, uint64_t *counters_value,
			  uint32_t ncounters, uint32_t flags, struct ibv_command_buffer *link)
{
	struct method method;

	method_start(&method, METHOD_READ_COUNTERS, link);
	method_object(&method, UVERBS_ATTR_READ_COUNTERS_HANDLE, vcounters->handle);
	method_out(&method, UVERBS_ATTR_READ_COUNTERS_BUFF,
		   (struct span){ counters_value, ncounters * sizeof(*counters_value) });
	method_u32(&method, UVERBS_ATTR_READ_COUNTERS_FLAGS, flags);
	return as_errno(method_run(vcounters->counters.context, &method));
}

int ibv_cmd_destroy_counters(struct verbs_counters *vcounters)
{
	return as_errno(method_destroy(vcounters->counters.context, METHOD_DESTROY_COUNTERS,
				       UVERBS_ATTR_DESTROY_COUNTERS_HANDLE, vcounters->handle));
}
