/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Builds the core ioctl methods, and learns which of them the kernel has. */
#include "libibverbs/cmd/method.h"
#include "libibverbs/cmd/chain.h"
#include "libibverbs/cmd/dialect.h"

static const struct {
	const char *name; /* that of the write() form, where there is one */
	uint16_t object;
	uint16_t method;
} methods[METHOD_COUNT] = {
#define ROW(name, object, method) \
	[METHOD_##name] = { #name, UVERBS_OBJECT_##object, UVERBS_METHOD_##method }
	ROW(INVOKE_WRITE, DEVICE, INVOKE_WRITE),
	ROW(GET_CONTEXT, DEVICE, GET_CONTEXT),
	ROW(QUERY_CONTEXT, DEVICE, QUERY_CONTEXT),
	ROW(ALLOC_ASYNC_FD, ASYNC_EVENT, ASYNC_EVENT_ALLOC),
	ROW(QUERY_PORT, DEVICE, QUERY_PORT),
	ROW(QUERY_GID_ENTRY, DEVICE, QUERY_GID_ENTRY),
	ROW(QUERY_GID_TABLE, DEVICE, QUERY_GID_TABLE),
	ROW(CREATE_CQ, CQ, CQ_CREATE),
	ROW(CREATE_QP, QP, QP_CREATE),
	ROW(CREATE_SRQ, SRQ, SRQ_CREATE),
	ROW(CREATE_WQ, WQ, WQ_CREATE),
	ROW(QUERY_MR, MR, QUERY_MR),
	ROW(ADVISE_MR, MR, ADVISE_MR),
	ROW(REG_DMABUF_MR, MR, REG_DMABUF_MR),
	ROW(REG_DM_MR, MR, DM_MR_REG),
	ROW(ALLOC_DM, DM, DM_ALLOC),
	ROW(FREE_DM, DM, DM_FREE),
	ROW(CREATE_COUNTERS, COUNTERS, COUNTERS_CREATE),
	ROW(READ_COUNTERS, COUNTERS, COUNTERS_READ),
	ROW(DESTROY_COUNTERS, COUNTERS, COUNTERS_DESTROY),
	ROW(CREATE_ESP_ACTION, FLOW_ACTION, FLOW_ACTION_ESP_CREATE),
	ROW(MODIFY_ESP_ACTION, FLOW_ACTION, FLOW_ACTION_ESP_MODIFY),
	ROW(DESTROY_FLOW_ACTION, FLOW_ACTION, FLOW_ACTION_DESTROY),
#undef ROW
};

_Static_assert(METHOD_COUNT <= 64, "cmd_state.missing_methods has a bit for each method");

void method_start(struct method *method, enum method_id id, struct ibv_command_buffer *driver)
{
	struct ib_uverbs_attr *attrs = (void *)(method->room + sizeof(method->head));

	method->id = id;
	method->name = methods[id].name;
	method->head = (struct ibv_command_buffer){
		.next = driver,
		.next_attr = attrs,
		.last_attr = attrs + METHOD_MAX_ATTRS,
		.uhw_in_idx = VERBS_NO_UHW,
		.uhw_out_idx = VERBS_NO_UHW,
		.hdr.object_id = methods[id].object,
		.hdr.method_id = methods[id].method,
	};
}

static struct ib_uverbs_attr *add(struct method *method, uint16_t id, size_t length, uint64_t data)
{
	struct ib_uverbs_attr *attr = method->head.next_attr++;

	if (length > UINT16_MAX)
		method->head.buffer_error = 1;
	*attr = (struct ib_uverbs_attr){
		.attr_id = id,
		.len = length,
		.flags = UVERBS_ATTR_F_MANDATORY,
		.data = data,
	};
	return attr;
}

struct ib_uverbs_attr *method_in(struct method *method, uint16_t id, struct span value)
{
	return add(method, id, value.size, input_word(value.bytes, value.size));
}

void method_out(struct method *method, uint16_t id, struct span place)
{
	add(method, id, place.size, ptr_to_u64(place.bytes));
}

void method_object(struct method *method, uint16_t id, int64_t handle)
{
	add(method, id, 0, handle);
}

const struct ib_uverbs_attr *method_new_object(struct method *method, uint16_t id)
{
	return add(method, id, 0, 0);
}

void method_driver_data(struct method *method, const struct command *command)
{
	if (command->driver_request.size)
		method_in(method, UVERBS_ATTR_UHW_IN, command->driver_request);
	if (command->provider_reply.driver.size)
		method_out(method, UVERBS_ATTR_UHW_OUT, command->provider_reply.driver);
}

void method_event_queue(struct method *method, uint16_t id, struct ibv_context *context)
{
	if (!cmd_state_of(context)->imported || context->async_fd < 0)
		return;
	method_object(method, id, context->async_fd);
	/* By write(), the events would go to the process that the context came from. */
	method->head.fallback_ioctl_only = 1;
}

static int attempt(struct ibv_context *context, struct method *method, bool remember)
{
	struct cmd_state *state = cmd_state_of(context);
	uint64_t bit = UINT64_C(1) << method->id;
	int err;

	/* The bits are only hints, so they need no ordering. */
	if (!dialect_has_methods(context) ||
	    (atomic_load_explicit(&state->missing_methods, memory_order_relaxed) & bit))
		return -EPROTONOSUPPORT;

	err = chain_run(context, &method->head, method->name);
	if (!is_missing_method(err))
		return err;
	if (err == -ENOTTY)
		atomic_store_explicit(&state->missing_methods, UINT64_MAX, memory_order_relaxed);
	else if (remember)
		atomic_fetch_or_explicit(&state->missing_methods, bit, memory_order_relaxed);
	return -EPROTONOSUPPORT;
}

int method_run(struct ibv_context *context, struct method *method)
{
	/* Not remembered: what is unknown may be an attribute that only this call has. */
	int err = attempt(context, method, false);

	if (err == -EPROTONOSUPPORT)
		return refuse(EOPNOTSUPP,
			      "%s needs an ioctl method or attribute that this device lacks",
			      method->name);
	return err;
}

int method_try(struct ibv_context *context, struct method *method)
{
	if (method->head.fallback_ioctl_only)
		return method_run(context, method);
	return attempt(context, method, true);
}

int method_destroy(struct ibv_context *context, enum method_id id, uint16_t attr, uint32_t handle)
{
	struct method method;

	method_start(&method, id, NULL);
	method_object(&method, attr, handle);
	return destroyed(method_run(context, &method));
}
