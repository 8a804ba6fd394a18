/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The plug-in: what is done before and after each call, and the line for one that fails. */
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <unistd.h>

#include "layers/check/check.h"
#include "libibverbs/extensions.h"
#include "util/pages.h"

enum effect {
	NO_EFFECT,
	MAKES, /* an object of which there is no more to know than its kind */
	DESTROYS,
};

#define ROW(name) [VERBENA_CALL_##name]
#define MAKER(of_kind)                                  \
	{                                               \
		.effect = MAKES, .kind = KIND_##of_kind \
	}
#define DESTROYER                  \
	{                          \
		.effect = DESTROYS \
	}

static const struct handling {
	enum effect effect;
	enum kind kind;
	void (*done)(struct verbena_call *call);
	bool (*diagnose)(struct text *text, const struct verbena_call *call);
} handlings[VERBENA_CALLS] = {
	ROW(alloc_pd) = MAKER(PD),
	ROW(alloc_parent_domain) = MAKER(PD),
	ROW(share_pd) = MAKER(PD),
	ROW(alloc_mw) = MAKER(MW),
	ROW(alloc_dm) = MAKER(DM),
	ROW(alloc_null_mr) = { .done = registration_done },
	ROW(open_xrcd) = MAKER(XRCD),
	ROW(create_flow) = MAKER(FLOW),
	ROW(create_wq) = MAKER(WQ),
	ROW(create_comp_channel) = MAKER(CHANNEL),
	ROW(rdma_create_event_channel) = MAKER(EVENT_CHANNEL),
	ROW(rdma_create_id) = MAKER(ID),
	ROW(create_ah) = { .effect = MAKES, .kind = KIND_AH, .diagnose = diagnose_address },
	ROW(reg_mr) = { .done = registration_done, .diagnose = diagnose_registration },
	ROW(reg_dm_mr) = { .done = registration_done },
	ROW(reg_dmabuf_mr) = { .done = registration_done },
	ROW(rereg_mr) = { .done = reregistration_done, .diagnose = diagnose_registration },
	ROW(create_cq) = { .done = cq_creation_done, .diagnose = diagnose_cq_size },
	ROW(create_cq_ex) = { .done = cq_creation_done, .diagnose = diagnose_cq_size },
	ROW(resize_cq) = { .done = cq_resize_done, .diagnose = diagnose_cq_size },
	ROW(create_srq) = { .done = srq_creation_done, .diagnose = diagnose_srq_creation },
	ROW(create_srq_ex) = { .done = srq_creation_done, .diagnose = diagnose_srq_creation },
	ROW(create_qp) = { .done = qp_creation_done, .diagnose = diagnose_qp_creation },
	ROW(create_qp_ex) = { .done = qp_creation_done, .diagnose = diagnose_qp_creation },
	ROW(modify_qp) = { .done = qp_change_done, .diagnose = diagnose_qp_change },
	ROW(get_async_event) = { .done = async_event_done },
	ROW(dealloc_pd) = DESTROYER,
	ROW(dealloc_mw) = DESTROYER,
	ROW(free_dm) = DESTROYER,
	ROW(close_xrcd) = DESTROYER,
	ROW(destroy_flow) = DESTROYER,
	ROW(destroy_wq) = DESTROYER,
	ROW(destroy_comp_channel) = DESTROYER,
	ROW(destroy_ah) = DESTROYER,
	ROW(dereg_mr) = DESTROYER,
	ROW(dereg_mr_relaxed) = DESTROYER,
	ROW(destroy_cq) = DESTROYER,
	ROW(destroy_srq) = DESTROYER,
	ROW(destroy_qp) = DESTROYER,
	ROW(rdma_destroy_event_channel) = DESTROYER,
	ROW(rdma_destroy_id) = DESTROYER,
};

static __thread struct {
	/* The last call that may wait for acknowledgements, and its object. */
	enum verbena_call_id waiter;
	const void *subject;
	/* A call that fails because one inside it did gets no line of its own. */
	uint64_t failures;
} thread;

/* From before() to after(): a destroyer's object, or for any other the count of failures. */
#define NOTE(call) ((call)->note[VERBENA_LAYER_CHECK])

/* NULL until the layer is attached. */
static struct context *attached(struct ibv_context *context)
{
	return context && verbena_layer_of(context, VERBENA_LAYER_CHECK) ? context_of(context) :
									   NULL;
}

static void begin_destruction(struct verbena_call *call)
{
	struct object *object;

	lock();
	object = find(call->object);
	/* If it is dying, this call is inside another that destroys it. */
	if (object && !object->dying) {
		if (object->kind == KIND_MR)
			check_deregistration((struct region *)object, verbena_call_name(call->id));
		else if (object->kind == KIND_QP)
			report_unseen((struct qp *)object);
		object->dying = true;
		NOTE(call) = ptr_to_u64(object);
	}
	unlock();
}

static int before(struct verbena_call *call)
{
	const struct context *context = attached(call->context);
	bool destroys = handlings[call->id].effect == DESTROYS;

	NOTE(call) = destroys ? 0 : thread.failures;
	if (is_locked_here())
		return 0;
	if (context && call->id != VERBENA_CALL_close_device)
		check_fork(context, verbena_call_name(call->id));
	if (destroys || call->id == VERBENA_CALL_rdma_migrate_id ||
	    call->id == VERBENA_CALL_rdma_leave_multicast) {
		thread.waiter = call->id;
		thread.subject = call->object;
	}
	if (destroys)
		begin_destruction(call);
	else if (call->id == VERBENA_CALL_ack_cq_events)
		check_cq_ack(call);
	else if (call->id == VERBENA_CALL_await_acks)
		watch_ack_wait(call->object, thread.waiter, thread.subject);
	return 0;
}

static void note_made(const struct verbena_call *call, enum kind kind)
{
	bool of_cm = kind == KIND_ID || kind == KIND_EVENT_CHANNEL;
	struct object *object = object_add(kind, sizeof(*object),
					   of_cm ? NULL : context_of(call->context), call->result);
	const struct ibv_wq_init_attr *wq = call->detail;

	if (!object)
		return;
	object->uses[0] = call->object;
	if (kind == KIND_WQ) {
		object->uses[0] = wq->pd;
		object->uses[1] = wq->cq;
	} else if (kind == KIND_AH) {
		struct text address = { 0 };

		say_destination_address(&address, call->detail);
		object_name(object, "%p (%s)", call->result, address.chars);
	} else if (kind == KIND_PD) {
		object_name(object, "0x%x", ((struct ibv_pd *)call->result)->handle);
	} else if (kind == KIND_CHANNEL) {
		object_name(object, "(fd %d)", ((struct ibv_comp_channel *)call->result)->fd);
	} else if (kind == KIND_EVENT_CHANNEL) {
		object_name(object, "(fd %d)", ((struct rdma_event_channel *)call->result)->fd);
	}
}

/* Failures by which a correct program learns something. */
static bool is_an_answer(const struct verbena_call *call)
{
	if (*verbena_call_purpose() & VERBENA_ATTEMPT &&
	    (call->err == -EINVAL || call->err == -EBUSY))
		return true;
	switch (call->id) {
	case VERBENA_CALL_query_ece:
	case VERBENA_CALL_set_ece:
	case VERBENA_CALL_query_rt_values:
	case VERBENA_CALL_query_comp_cntr_caps:
		return call->err == -EOPNOTSUPP;
	case VERBENA_CALL_query_gid_ex:
		return call->err == -ENODATA;
	case VERBENA_CALL_rdma_notify:
		return call->err == -EISCONN;
	case VERBENA_CALL_rdma_getaddrinfo:
		return false;
	case VERBENA_CALL_rdma_get_cm_event:
		/* The program has destroyed the channel under its event thread. */
		if (call->err == -EBADF)
			return true;
		__attribute__((fallthrough));
	case VERBENA_CALL_get_cq_event:
	case VERBENA_CALL_get_async_event:
		break;
	default:
		if (call->id < VERBENA_CALL_rdma_create_event_channel)
			return false;
	}
	return call->err == -EAGAIN || call->err == -EINTR;
}

void say_reason(struct text *text, const char *reason, int error)
{
	if (reason)
		say(text, "%s", reason);
	else
		say(text,
		    "the provider gave no reason (%s); compare the arguments with the limits "
		    "that ibv_devinfo -v shows",
		    strerrordesc_np(error) ?: "an unknown error");
}

static void say_subject(struct text *text, const struct verbena_call *call)
{
	const char *name = name_of(call->object, NULL);

	if (call->id == VERBENA_CALL_open_device && call->object)
		name = ((struct ibv_device *)call->object)->name;
	else if (!name && call->context)
		name = call->context->device->name;
	if (name)
		say(text, " on %s", name);
}

static bool diagnose(struct text *text, const struct verbena_call *call)
{
	const struct handling *handling = &handlings[call->id];

	if (handling->effect == DESTROYS)
		return call->err == -EBUSY && say_users(text, call->object);
	return handling->diagnose && call->detail && handling->diagnose(text, call);
}

static void report_failure(const struct verbena_call *call)
{
	const char *reason = fresh_reason(call->reasons);
	struct text text = { 0 };

	thread.failures++;
	if (fails_for_fork(attached(call->context), call->err) || is_search_for_inline_limit(call))
		return;
	say(&text, "%s", verbena_call_name(call->id));
	say_subject(&text, call);
	say(&text, " failed with %s: ", error_name(-call->err));
	if (is_injected(reason) || !diagnose(&text, call))
		say_reason(&text, reason, -call->err);
	report_text(&text);
}

static void end_destruction(const struct verbena_call *call)
{
	struct object *object = u64_to_ptr(NOTE(call));

	if (object && call->err)
		object->dying = false;
	else if (object)
		object_remove(object);
	if (call->err && !is_an_answer(call) && (object || !find(call->object)))
		report_failure(call);
}

static void end_call(struct verbena_call *call)
{
	const struct handling *handling = &handlings[call->id];

	if (handling->effect == DESTROYS)
		end_destruction(call);
	else if (call->err)
		report_failure(call);
	else if (handling->effect == MAKES)
		note_made(call, handling->kind);
	else if (handling->done)
		handling->done(call);
	else
		thread.failures += cm_event_done(call);
}

/* If the second attempt fails too, that one gets the line. */
static bool is_tried_again(const struct verbena_call *call)
{
	return call->id == VERBENA_CALL_reg_mr && call->detail &&
	       verbena_pd_can_make_room(call->object, -call->err);
}

static bool needs_attention(const struct verbena_call *call)
{
	const struct handling *handling = &handlings[call->id];

	if (handling->effect == DESTROYS)
		return true;
	if (call->err)
		return !is_an_answer(call) && !is_tried_again(call) &&
		       NOTE(call) == thread.failures;
	return handling->effect || handling->done || call->id == VERBENA_CALL_rdma_get_cm_event;
}

static void after(struct verbena_call *call)
{
	if (call->id == VERBENA_CALL_get_cq_event && !call->err)
		cq_event_done(call);
	if (!needs_attention(call) || is_locked_here())
		return;
	lock();
	end_call(call);
	unlock();
}

static int start(const char *setting)
{
	if (strcmp(setting, "1") != 0)
		return refuse(EINVAL, "VERBENA_CHECK is \"%s\"; it must be 0 or 1", setting);
	return objects_start();
}

static int attach(struct ibv_context *verbs)
{
	struct verbs_context_ops wrappers = layer_every_op;
	const struct verbena_backend *backend;
	struct context *context;
	int err = verbena_get_backend(&backend);

	if (err)
		return err;
	context = alloc_own_pages(sizeof(*context));
	if (!context)
		return refuse(ENOMEM, "no memory for checking %s", verbs->device->name);
	context->verbs = verbs;
	context->backend = backend;
	context->opener = getpid();
	wrap_control_path(&wrappers);
	wrap_posts(&wrappers);
	wrap_polls(&wrappers);
	verbena_layer_attach(verbs, VERBENA_LAYER_CHECK, &context->layer, &wrappers);
	context->bare = verbena_layer_bare_ops(verbs);
	lock();
	list_append(&contexts, &context->node);
	unlock();
	return 0;
}

static void detach(struct ibv_context *verbs, struct verbena_layer *layer)
{
	struct context *context = container_of(layer, struct context, layer);

	lock();
	context_forget(context);
	unlock();
	free(context);
}

const struct verbena_plugin verbena_plugin_1 = {
	.slot = VERBENA_LAYER_CHECK,
	.start = start,
	.attach = attach,
	.detach = detach,
	.before = before,
	.after = after,
};
