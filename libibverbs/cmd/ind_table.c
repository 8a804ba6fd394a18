/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands for the indirection tables that spread received packets over work queues. */
#include <stdlib.h>

#include "libibverbs/cmd/command.h"

/* Allocates the request, which ends with a handle for each entry. */
static int pack_table(struct span *packed, const struct ibv_rwq_ind_table_init_attr *attr)
{
	struct ib_uverbs_ex_create_rwq_ind_table *request;
	size_t count, size;

	if (attr->log_ind_tbl_size > IB_USER_VERBS_MAX_LOG_IND_TBL_SIZE)
		return refuse(EINVAL, "log_ind_tbl_size is %u; the kernel allows %d",
			      attr->log_ind_tbl_size, IB_USER_VERBS_MAX_LOG_IND_TBL_SIZE);
	count = (size_t)1 << attr->log_ind_tbl_size;
	for (size_t i = 0; i < count; i++)
		if (!attr->ind_tbl || !attr->ind_tbl[i])
			return refuse(EINVAL, "entry %zu of the %zu in ind_tbl is NULL", i, count);

	size = align_up(sizeof(*request) + count * sizeof(request->wq_handles[0]), 8);
	request = calloc(1, size);
	if (!request)
		return refuse(ENOMEM, "no memory for a table of %zu work queues", count);
	request->log_ind_tbl_size = attr->log_ind_tbl_size;
	for (size_t i = 0; i < count; i++)
		request->wq_handles[i] = attr->ind_tbl[i]->handle;
	*packed = (struct span){ request, size };
	return 0;
}

int ibv_cmd_create_rwq_ind_table(struct ibv_context *context,
				 struct ibv_rwq_ind_table_init_attr *init_attr,
				 struct ibv_rwq_ind_table *rwq_ind_table,
				 struct ib_uverbs_ex_create_rwq_ind_table_resp *resp,
				 size_t resp_size)
{
	struct ib_uverbs_ex_create_rwq_ind_table_resp reply = { 0 };
	struct command command = {
		.number = EX_COMMAND(CREATE_RWQ_IND_TBL),
		.reply = SPAN(reply),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};
	int err = check_bits(EINVAL, "comp_mask", init_attr->comp_mask, 0);

	if (!err)
		err = pack_table(&command.request, init_attr);
	if (!err)
		err = cmd_execute(context, &command);
	free(command.request.bytes);
	if (err)
		return as_errno(err);

	rwq_ind_table->context = context;
	rwq_ind_table->ind_tbl_handle = (int)reply.ind_tbl_handle;
	rwq_ind_table->ind_tbl_num = (int)reply.ind_tbl_num;
	return 0;
}

int ibv_cmd_destroy_rwq_ind_table(struct ibv_rwq_ind_table *rwq_ind_table)
{
	struct ib_uverbs_ex_destroy_rwq_ind_table request = {
		.ind_tbl_handle = rwq_ind_table->ind_tbl_handle,
	};

	return cmd_destroy(rwq_ind_table->context, EX_COMMAND(DESTROY_RWQ_IND_TBL), rwq_ind_table,
			   SPAN(request), NO_REPLY);
}
