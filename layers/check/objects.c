/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The list of a process's objects, its lock, and what becomes of both at fork and exit. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "layers/check/check.h"
#include "util/cancel.h"

#define MAX_NAMED 4

struct layer_map objects_by_address;
struct list_node objects[KINDS];
struct list_node contexts = LIST_INITIALIZER(contexts);

/* A child's copies of its parent's objects. */
static struct list_node inherited[KINDS];
static bool is_new_child; /* and has yet to move them there */

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* Only compared with oneself. Not thread-local, which in a plug-in would be on the heap. */
static _Atomic pthread_t holder;

/* Of the thread that holds the lock. */
static struct {
	int cancel_state, error;
	unsigned int reasons;
	struct text reason;
} saved;

static const char *const kind_names[KINDS] = {
	[KIND_FLOW] = "flow",
	[KIND_QP] = "QP",
	[KIND_WQ] = "work queue",
	[KIND_SRQ] = "SRQ",
	[KIND_AH] = "address handle",
	[KIND_MW] = "memory window",
	[KIND_MR] = "MR",
	[KIND_DM] = "device memory block",
	[KIND_CQ] = "CQ",
	[KIND_CHANNEL] = "completion channel",
	[KIND_XRCD] = "XRC domain",
	[KIND_PD] = "PD",
	[KIND_ID] = "CM id",
	[KIND_EVENT_CHANNEL] = "CM event channel",
};

__attribute__((constructor)) static void init_lists(void)
{
	for (enum kind kind = 0; kind < KINDS; kind++) {
		list_init(&objects[kind]);
		list_init(&inherited[kind]);
	}
}

static void take_mutex(void)
{
	pthread_mutex_lock(&mutex);
	holder = pthread_self();
}

static void release_mutex(void)
{
	holder = 0;
	pthread_mutex_unlock(&mutex);
}

/* The threads that may have held spin locks did not come along. */
static void set_inheritance_aside(void)
{
	list_for_each(struct cq, cq, &objects[KIND_CQ], object.node)
		spin_unlock(&cq->lock);
	list_for_each(struct srq, srq, &objects[KIND_SRQ], object.node)
		spin_unlock(&srq->lock);
	for (enum kind kind = 0; kind < KINDS; kind++)
		list_splice(&inherited[kind], &objects[kind]);
	is_new_child = false;
}

void lock(void)
{
	int error = errno;
	int state = forbid_cancel();

	take_mutex();
	saved.cancel_state = state;
	saved.error = error;
	saved.reasons = verbena_why_count();
	saved.reason.length = 0;
	say(&saved.reason, "%s", verbena_why());
	if (is_new_child)
		set_inheritance_aside();
}

void unlock(void)
{
	int error = saved.error, state = saved.cancel_state;

	if (saved.reasons != verbena_why_count())
		verbena_set_why("%s", saved.reason.chars);
	release_mutex();
	restore_cancel(state);
	errno = error;
}

bool is_locked_here(void)
{
	return pthread_equal(holder, pthread_self());
}

const char *fresh_reason(unsigned int reasons)
{
	return saved.reasons != reasons ? saved.reason.chars : NULL;
}

void *object_add(enum kind kind, size_t size, struct context *context, void *address)
{
	struct object *object = calloc(1, size);

	if (!object || layer_map_put(&objects_by_address, (uintptr_t)address, object)) {
		report("out of memory: some objects will not be checked");
		free(object);
		return NULL;
	}
	object->kind = kind;
	object->address = address;
	object->context = context;
	object->is_librarys = *verbena_call_purpose() & VERBENA_OWN_OBJECT;
	object_name(object, "%p", address);
	list_append(&objects[kind], &object->node);
	return object;
}

void object_name(struct object *object, const char *format, ...)
{
	int used = snprintf(object->name, sizeof(object->name), "%s ", kind_names[object->kind]);
	va_list args;

	va_start(args, format);
	vsnprintf(object->name + used, sizeof(object->name) - used, format, args);
	va_end(args);
}

void object_remove(struct object *object)
{
	layer_map_remove_value(&objects_by_address, (uintptr_t)object->address, object);
	list_remove(&object->node);
	switch (object->kind) {
	case KIND_MR:
		region_retire((struct region *)object);
		return;
	case KIND_QP:
		qp_release((struct qp *)object);
		break;
	case KIND_SRQ:
		free(((struct srq *)object)->queue.slots);
		break;
	case KIND_CQ:
		layer_map_free(&((struct cq *)object)->qps);
		break;
	default:
		break;
	}
	free(object);
}

const char *name_of(const void *address, const char *otherwise)
{
	const struct object *object = address ? find(address) : NULL;

	return object ? object->name : otherwise;
}

/* Lists the objects that @is_chosen, by kind. False if there is none. */
static bool say_objects(struct text *text, bool (*is_chosen)(const struct object *, const void *),
			const void *argument)
{
	const char *separator = "";

	for (enum kind kind = 0; kind < KINDS; kind++) {
		size_t count = 0, most = kind == KIND_MR ? MAX_NAMED / 2 : MAX_NAMED;

		for_each_object(struct object, object, kind) {
			if (!is_chosen(object, argument) || ++count > most)
				continue;
			say(text, "%s%s", separator, object->name);
			separator = ", ";
		}
		if (count > most)
			say(text, " (%zu %ss in all)", count, kind_names[kind]);
	}
	return *separator;
}

static bool uses(const struct object *object, const void *address)
{
	for (size_t i = 0; i < ARRAY_SIZE(object->uses); i++)
		if (object->uses[i] == address)
			return true;
	return false;
}

bool say_users(struct text *text, const void *address)
{
	struct text users = { 0 };

	return say_objects(&users, uses, address) &&
	       say(text, "it is still used by %s; destroy what uses it first", users.chars);
}

static bool is_programs_on(const struct object *object, const void *context)
{
	return object->context == context && !object->is_librarys;
}

static void report_alive(const struct context *context, const char *when)
{
	struct text alive = { 0 };

	if (say_objects(&alive, is_programs_on, context))
		report("still alive %s%s%s: %s; destroy each object that the program makes", when,
		       context ? " on " : "", context ? context->verbs->device->name : "",
		       alive.chars);
}

static void remove_all_on(struct list_node lists[KINDS], const struct context *context)
{
	/* A QP points to its CQs and its SRQ. */
	for (enum kind kind = 0; kind < KINDS; kind++)
		list_for_each_safe(struct object, object, &lists[kind], node)
			if (object->context == context)
				object_remove(object);
}

static void report_end(const struct context *context, const char *when)
{
	bool answers = true;

	for_each_object(struct qp, qp, KIND_QP)
		if (answers && qp->object.context == context)
			answers = report_unseen(qp);
	report_alive(context, when);
}

void context_forget(struct context *context)
{
	if (!context->inherited)
		report_end(context, "at ibv_close_device");
	remove_all_on(objects, context);
	remove_all_on(inherited, context);
	for (size_t i = 0; i < ARRAY_SIZE(context->stale); i++)
		free(context->stale[i]);
	layer_map_free(&context->lkeys);
	layer_map_free(&context->rkeys);
	list_remove(&context->node);
}

void report_fork(const struct context *context, const char *call)
{
	lock();
	report("%s after fork: process %d uses the context on %s that process %d opened, and its "
	       "queues and registered memory belong to that one; open the device again in the child",
	       call, getpid(), context->verbs->device->name, context->opener);
	unlock();
}

/* It touches no object, as the child may lack their pages and want only to exec: see pages.h. */
static void become_child(void)
{
	list_for_each(struct context, context, &contexts, node)
		context->inherited = true;
	is_new_child = true;
	watcher_forget();
	report_forget();
	release_mutex();
}

int objects_start(void)
{
	int error = pthread_atfork(take_mutex, release_mutex, become_child);

	return error ? refuse(error, "the checker cannot register its fork handlers") : 0;
}

static bool has_ids(void)
{
	for_each_object(struct object, id, KIND_ID)
		if (!id->is_librarys)
			return true;
	return false;
}

/* After the program's own exit handlers, unless a signal's handler exits from inside the lock. */
__attribute__((destructor)) static void report_at_exit(void)
{
	if (is_locked_here() || is_new_child)
		return;
	lock();
	list_for_each(struct context, context, &contexts, node)
		report_end(context, "at exit");
	/* A program may keep an event channel for its whole life, as it does a context. */
	if (has_ids())
		report_alive(NULL, "at exit");
	report_repeats();
	unlock();
}
