/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands for flow steering rules. */
#include <stdlib.h>

#include "libibverbs/cmd/flow_spec.h"

/* Returns the request's size, or a negative errno. */
static int pack_flow(struct ib_uverbs_create_flow *request, const struct ibv_qp *qp,
		     const struct ibv_flow_attr *attr)
{
	int size = pack_flow_specs(request->flow_attr.flow_specs, attr + 1, attr->num_of_specs);

	if (size < 0)
		return size;
	request->qp_handle = qp->handle;
	request->flow_attr.type = attr->type;
	request->flow_attr.size = size; /* of the specs alone, unlike the API's */
	request->flow_attr.priority = attr->priority;
	request->flow_attr.num_of_specs = attr->num_of_specs;
	request->flow_attr.port = attr->port;
	request->flow_attr.flags = attr->flags;
	return (int)sizeof(*request) + size;
}

int ibv_cmd_create_flow(struct ibv_qp *qp, struct ibv_flow *flow_id,
			struct ibv_flow_attr *flow_attr, void *ucmd, size_t ucmd_size)
{
	struct ib_uverbs_create_flow *request;
	struct ib_uverbs_create_flow_resp reply = { 0 };
	struct command command = {
		.number = EX_COMMAND(CREATE_FLOW),
		.reply = SPAN(reply),
		.driver_request = cut_buffer(ucmd, ucmd_size, 0).driver,
	};
	int size, err;

	request = calloc(1, sizeof(*request) + flow_attr->num_of_specs * FLOW_SPEC_MAX);
	if (!request)
		return as_errno(refuse(ENOMEM, "no memory for a flow of %u specs",
				       flow_attr->num_of_specs));
	size = pack_flow(request, qp, flow_attr);
	command.request = (struct span){ request, size };
	err = size < 0 ? size : cmd_execute(qp->context, &command);
	free(request);
	if (err)
		return as_errno(err);

	flow_id->context = qp->context;
	flow_id->handle = reply.flow_handle;
	return 0;
}

int ibv_cmd_destroy_flow(struct ibv_flow *flow_id)
{
	struct ib_uverbs_destroy_flow request = { .flow_handle = flow_id->handle };

	return cmd_destroy(flow_id->context, EX_COMMAND(DESTROY_FLOW), flow_id, SPAN(request),
			   NO_REPLY);
}
