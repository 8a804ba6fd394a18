/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Methods for the actions that flows can take, of which the core defines IPsec ESP. */
#include "libibverbs/cmd/method.h"

/* An attribute whose layout depends on the protocol that it names. */
static int add_choice(struct method *method, uint16_t id, const char *name, unsigned int protocol,
		      struct span value)
{
	method_in(method, id, value)->attr_data.enum_data.elem_id = protocol;
	return check_byte(name, protocol);
}

/* Whatever is left out takes its default at creation, and stays as it is in a modification. */
static int run_with_esp(struct ibv_context *context, struct method *method,
			const struct ibv_flow_action_esp_attr *attr)
{
	int err =
		check_bits(EOPNOTSUPP, "comp_mask", attr->comp_mask, IBV_FLOW_ACTION_ESP_MASK_ESN);

	if (attr->esp_attr)
		method_in(method, UVERBS_ATTR_FLOW_ACTION_ESP_ATTRS, SPAN(*attr->esp_attr));
	if (attr->comp_mask & IBV_FLOW_ACTION_ESP_MASK_ESN)
		method_u32(method, UVERBS_ATTR_FLOW_ACTION_ESP_ESN, attr->esn);
	if (!err && attr->keymat_ptr)
		err = add_choice(method, UVERBS_ATTR_FLOW_ACTION_ESP_KEYMAT, "keymat_proto",
				 attr->keymat_proto,
				 (struct span){ attr->keymat_ptr, attr->keymat_len });
	if (!err && attr->replay_ptr)
		err = add_choice(method, UVERBS_ATTR_FLOW_ACTION_ESP_REPLAY, "replay_proto",
				 attr->replay_proto,
				 (struct span){ attr->replay_ptr, attr->replay_len });
	if (attr->esp_encap)
		method_in(method, UVERBS_ATTR_FLOW_ACTION_ESP_ENCAP, SPAN(*attr->esp_encap));
	return err ? err : method_run(context, method);
}

int ibv_cmd_create_flow_action_esp(struct ibv_context *ctx, struct ibv_flow_action_esp_attr *attr,
				   struct verbs_flow_action *flow_action,
				   struct ibv_command_buffer *driver)
{
	const struct ib_uverbs_attr *handle;
	struct method method;
	int err;

	method_start(&method, METHOD_CREATE_ESP_ACTION, driver);
	handle = method_new_object(&method, UVERBS_ATTR_CREATE_FLOW_ACTION_ESP_HANDLE);
	err = run_with_esp(ctx, &method, attr);
	if (err)
		return as_errno(err);
	flow_action->action.context = ctx;
	flow_action->handle = handle->data;
	flow_action->type = IBV_FLOW_ACTION_ESP;
	return 0;
}

int ibv_cmd_modify_flow_action_esp(struct verbs_flow_action *flow_action,
				   struct ibv_flow_action_esp_attr *attr,
				   struct ibv_command_buffer *driver)
{
	struct method method;

	method_start(&method, METHOD_MODIFY_ESP_ACTION, driver);
	method_object(&method, UVERBS_ATTR_MODIFY_FLOW_ACTION_ESP_HANDLE, flow_action->handle);
	return as_errno(run_with_esp(flow_action->action.context, &method, attr));
}

int ibv_cmd_destroy_flow_action(struct verbs_flow_action *action)
{
	return as_errno(method_destroy(action->action.context, METHOD_DESTROY_FLOW_ACTION,
				       UVERBS_ATTR_DESTROY_FLOW_ACTION_HANDLE, action->handle));
}
