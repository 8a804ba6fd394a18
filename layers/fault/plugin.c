/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The fault layer's entry points: failing and delaying calls, also for a device that has died. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "layers/fault/fault.h"
#include "layers/objects.h"
#include "util/restart.h"

static enum fault_call calls[VERBENA_CALLS];
static struct verbs_context_ops wrappers;

int fault_call_happens(rule_set applying, enum fault_call call)
{
	rule_set acting = rules_count(applying & rules.of_call[call]);
	rule_set failing = acting & rules.of_action[FAULT_FAIL];
	int error;

	if (acting & rules.of_state)
		state_change(acting & rules.of_state);
	rules_delay(acting);
	if (!failing)
		return 0;
	error = rule_at(first_rule(failing))->error ?: fault_default_errno(call);
	return refuse(error, INJECTED "%s fails: %s", first_rule(failing) + 1,
		      fault_value_name(fault_call_names, call), strerror(error));
}

/* A removed device's descriptors give the events that they hold, and then EIO. */
static int await_event(const struct fault_context *context, int fd)
{
	struct pollfd fds[] = { { fd, POLLIN, 0 }, { context->removal_fd, POLLIN, 0 } };
	int timeout = fcntl(fd, F_GETFL) & O_NONBLOCK ? 0 : -1;

	while (poll(fds, ARRAY_SIZE(fds), timeout) < 0) {
		int error = errno;

		if (error != EINTR || !signal_handlers_restart())
			return refuse(error, "cannot wait for an event: %s", strerror(error));
	}
	/* The device's last event may have come after its descriptor was looked at. */
	if (fds[0].revents || !fds[1].revents || poll(fds, 1, 0) > 0)
		return 0;
	return state_refuse_dead(context->rules, EIO);
}

/* Those that need no kernel go on working, and a kernel lets everything be destroyed. */
static int refuse_if_dead(const struct verbena_call *call, rule_set applying)
{
	const struct fault_context *context =
		call->context ? fault_context_of(call->context) : NULL;
	enum fault_call_kind kind = fault_call_kind(calls[call->id]);

	switch (call->id) {
	case VERBENA_CALL_open_device:
		return state_refuse_dead(applying, state_is_removed(applying) ? ENODEV : EIO);
	case VERBENA_CALL_get_cq_event:
	case VERBENA_CALL_get_async_event:
		if (!context || context->removal_fd < 0)
			return 0;
		return await_event(context, call->id == VERBENA_CALL_get_async_event ?
						    call->context->async_fd :
						    ((struct ibv_comp_channel *)call->object)->fd);
	case VERBENA_CALL_req_notify_cq:
	case VERBENA_CALL_bind_mw:
		return 0;
	default:
		if (!context || kind == FAULT_RELEASES || kind == FAULT_WAITS)
			return 0;
		return state_refuse_dead(
			applying, call->id >= VERBENA_CALL_rdma_create_event_channel ? ENXIO : EIO);
	}
}

static rule_set rules_of(const struct verbena_call *call)
{
	if (call->context)
		return fault_context_of(call->context)->rules;
	if (call->id == VERBENA_CALL_open_device && call->object)
		return rules_of_device(((struct ibv_device *)call->object)->name);
	return rules_of_device(NULL);
}

static int before(struct verbena_call *call)
{
	rule_set applying;
	int err;

	if (!calls[call->id])
		return 0;
	applying = rules_of(call);
	err = fault_call_happens(applying, calls[call->id]);
	if (!err && (applying & rules.of_state))
		err = refuse_if_dead(call, applying);
	return err;
}

static void after(struct verbena_call *call)
{
	if (!call->err && rules.of_state)
		cm_after(call);
}

/* A link that has gone down is looking for its peer. */
static int query_port(struct ibv_context *verbs, uint8_t port, struct ibv_port_attr *attr)
{
	enum {
		PHYSICAL_POLLING = 2
	};
	int result = layer_every_op.query_port(verbs, port, attr);
	int cancel_state = fault_lock();

	if (!result && state_downers(fault_context_of(verbs)->rules, port)) {
		attr->state = IBV_PORT_DOWN;
		attr->phys_state = PHYSICAL_POLLING;
	}
	fault_unlock(cancel_state);
	return result;
}

static int start(const char *setting)
{
	int err = rules_load(setting);

	if (err)
		return err;
	for (int id = 0; id < VERBENA_CALLS; id++)
		calls[id] = fault_call_named(verbena_call_name(id));
	wrappers = layer_every_op;
	wrappers.query_port = query_port;
	qp_choose_ops(&wrappers);
	post_choose_ops(&wrappers);
	cq_choose_ops(&wrappers);
	return state_start();
}

static int attach(struct ibv_context *verbs)
{
	struct fault_context *context = calloc(1, sizeof(*context));

	if (!context)
		return refuse(ENOMEM, "no memory for the fault layer");
	context->verbs = verbs;
	context->rules = rules_of_device(verbs->device->name);
	context->removal_fd = -1;
	list_init(&context->entry);
	list_init(&context->qp_list);
	verbena_layer_attach(verbs, VERBENA_LAYER_FAULT, &context->layer, &wrappers);
	/* After a failure the library detaches the layer. */
	return context->rules & rules.of_state ? state_attach(context) : 0;
}

static void detach(struct ibv_context *verbs, struct verbena_layer *layer)
{
	struct fault_context *context = container_of(layer, struct fault_context, layer);

	state_detach(context);
	qp_forget_all(context);
	object_forget_all(&context->cqs);
	free(context);
}

static bool hides(struct ibv_device *device)
{
	return state_is_removed(rules_of_device(device->name));
}

const struct verbena_plugin verbena_plugin_1 = {
	.slot = VERBENA_LAYER_FAULT,
	.start = start,
	.attach = attach,
	.detach = detach,
	.before = before,
	.after = after,
	.wrap_backend = cm_wrap_backend,
	.hides = hides,
};
