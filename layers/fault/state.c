/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Ports that are down and devices that are dead. The state is kept by rule and not by device, so
 * it also holds for a device that is opened later.
 */
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "layers/fault/fault.h"
#include "libibverbs/backend.h"
#include "util/cancel.h"
#include "util/thread.h"

#define NEVER UINT64_MAX

unsigned int fault_generation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t timers_changed = PTHREAD_COND_INITIALIZER;
static struct list_node contexts = LIST_INITIALIZER(contexts);
static bool has_timer_thread;

static rule_set in_force; /* port down, fatal and removal rules that have acted */
static uint64_t acts;	  /* so far, which gives each its place in order */
static struct progress {
	uint64_t place; /* of its latest act; 0 for none */
	uint64_t starts, ends;
} progress[FAULT_MAX_RULES];

int fault_lock(void)
{
	return lock_uncancellable(&lock);
}

void fault_unlock(int cancel_state)
{
	unlock_uncancellable(&lock, cancel_state);
}

rule_set state_killers(rule_set applying)
{
	return applying & in_force & ~rules.of_action[FAULT_PORT_DOWN];
}

static rule_set of_port(rule_set applying, enum fault_action action, unsigned int port)
{
	rule_set set = 0;

	for_each_rule(i, applying & rules.of_action[action])
		if (!rule_at(i)->port || rule_at(i)->port == port)
			set |= rule_bit(i);
	return set;
}

rule_set state_downers(rule_set applying, unsigned int port)
{
	uint64_t last_up = 0;
	rule_set set = 0;

	for_each_rule(i, of_port(applying, FAULT_PORT_UP, port))
		last_up = max(last_up, progress[i].place);
	for_each_rule(i, of_port(applying & in_force, FAULT_PORT_DOWN, port))
		if (progress[i].place > last_up)
			set |= rule_bit(i);
	return set;
}

uint64_t state_next_up(rule_set applying, unsigned int port)
{
	uint64_t when = 0;

	for_each_rule(i, state_downers(applying, port))
		when = max(when, progress[i].ends);
	for_each_rule(i, of_port(applying, FAULT_PORT_UP, port))
		when = min(when, progress[i].starts);
	return when;
}

/* Verbs cannot make a QP deaf for a while, so only a backend can keep a peer's traffic out. */
static void set_port(struct fault_context *context, unsigned int port, bool down)
{
	context->reported_down[port] = down;
	if (context->backend->cut_port)
		context->backend->cut_port(context->verbs->cmd_fd, port, down);
}

static void report_ports(struct fault_context *context)
{
	for (unsigned int port = 1; port <= context->ports; port++) {
		bool down = state_downers(context->rules, port);

		if (down == context->reported_down[port])
			continue;
		set_port(context, port, down);
		/* A program that never reads events loses those that overflow the queue. */
		verbena_layer_inject_event(context->verbs,
					   down ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE,
					   (int)port);
	}
}

static void report(struct fault_context *context)
{
	rule_set killers = state_killers(context->rules);

	if (!killers) {
		report_ports(context);
		return;
	}
	if (!context->reported_dead) {
		verbena_layer_inject_event(context->verbs, IBV_EVENT_DEVICE_FATAL, 0);
		qp_fail_all(context);
		context->reported_dead = true;
	}
	if (killers & rules.of_action[FAULT_REMOVE])
		eventfd_write(context->removal_fd, 1);
}

static void report_to_all(void)
{
	list_for_each(struct fault_context, context, &contexts, entry)
		if (context->generation == fault_generation)
			report(context);
	if (state_killers(rules.all))
		cm_report_removals();
}

static void act(unsigned int index, uint64_t now)
{
	const struct fault_rule *rule = rule_at(index);

	progress[index] = (struct progress){
		.place = ++acts,
		.starts = NEVER,
		.ends = rule->duration_ns ? now + rule->duration_ns : NEVER,
	};
	if (rule->action != FAULT_PORT_UP)
		in_force |= rule_bit(index);
	report_to_all();
}

/* Gives the time of the next timer, and its rule in @index. */
static uint64_t next_timer(unsigned int *index)
{
	uint64_t when = NEVER;

	for_each_rule(i, rules.of_state) {
		if (min(progress[i].starts, progress[i].ends) < when) {
			when = min(progress[i].starts, progress[i].ends);
			*index = i;
		}
	}
	return when;
}

/* One at a time and in order, so that a late timer gives the same events. */
void state_run_timers(void)
{
	unsigned int index = 0;
	uint64_t when;

	while ((when = next_timer(&index)) <= fault_now()) {
		if (progress[index].starts == when) {
			act(index, when);
		} else {
			progress[index].ends = NEVER;
			in_force &= ~rule_bit(index);
			report_to_all();
		}
	}
}

static void keep_time(void *unused)
{
	int cancel_state = fault_lock();

	while (!thread_is_forsaken()) {
		unsigned int index;
		uint64_t when;

		state_run_timers();
		when = next_timer(&index);
		when = min(when, fault_now() + THREAD_SOLITUDE_NS);
		pthread_cond_clockwait(&timers_changed, &lock, CLOCK_MONOTONIC,
				       &(struct timespec){ (time_t)(when / FAULT_SECOND),
							   (long)(when % FAULT_SECOND) });
	}
	fault_unlock(cancel_state);
}

/* Locked. */
static int start_timer_thread(void)
{
	bool needed = false;
	int error;

	for_each_rule(i, rules.of_state)
		needed |= rule_at(i)->after_ns || rule_at(i)->duration_ns;
	if (!needed || has_timer_thread)
		return 0;
	error = thread_start((struct thread_job){ "verbena-fault", .run = keep_time }, NULL);
	has_timer_thread = !error;
	return error;
}

void state_change(rule_set acting)
{
	int cancel_state = fault_lock();

	for_each_rule(i, acting)
		act(i, fault_now());
	pthread_cond_signal(&timers_changed);
	fault_unlock(cancel_state);
}

/* The lock is not taken for a fork, as the backend's handlers may take their own first. */
static void after_fork_in_child(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	timers_changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	has_timer_thread = false;
	fault_generation++;
	rules_restart_counts();
}

int state_start(void)
{
	int cancel_state = fault_lock();
	uint64_t now = fault_now();
	int err;

	for_each_rule(i, rules.of_state)
		progress[i] = (struct progress){
			.starts = rule_at(i)->call ? NEVER : now + rule_at(i)->after_ns,
			.ends = NEVER,
		};
	state_run_timers();
	err = start_timer_thread();
	fault_unlock(cancel_state);
	if (!err && pthread_atfork(NULL, NULL, after_fork_in_child))
		return refuse(ENOMEM, "no memory for the fault layer's fork handler");
	return err;
}

static int prepare(struct fault_context *context)
{
	struct ibv_device_attr_ex attr = { 0 };
	int err = layer_err_of(context->layer.below.query_device_ex(context->verbs, NULL, &attr,
								    sizeof(attr.orig_attr)));

	if (!err)
		err = verbena_get_backend(&context->backend);
	if (err)
		return err;
	context->ports = attr.orig_attr.phys_port_cnt;
	if (context->rules & rules.of_action[FAULT_REMOVE]) {
		context->removal_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (context->removal_fd < 0)
			return refuse(errno, "cannot make an eventfd for the fault layer: %m");
	}
	return verbena_layer_allow_injection(context->verbs);
}

/* What happened before the context was opened gives it no event. */
int state_attach(struct fault_context *context)
{
	int err = prepare(context);
	int cancel_state;

	if (err)
		return err;
	cancel_state = fault_lock();
	for (unsigned int port = 1; port <= context->ports; port++)
		set_port(context, port, state_downers(context->rules, port));
	context->generation = fault_generation;
	list_append(&contexts, &context->entry);
	report(context);
	err = start_timer_thread();
	fault_unlock(cancel_state);
	return err;
}

void state_detach(struct fault_context *context)
{
	int cancel_state = fault_lock();

	list_remove(&context->entry);
	if (context->removal_fd >= 0)
		close(context->removal_fd);
	fault_unlock(cancel_state);
}

static rule_set killers_now(rule_set applying)
{
	int cancel_state = fault_lock();
	rule_set killers = state_killers(applying);

	fault_unlock(cancel_state);
	return killers;
}

bool state_is_removed(rule_set applying)
{
	return killers_now(applying & rules.of_action[FAULT_REMOVE]);
}

int state_refuse_dead(rule_set applying, int error)
{
	rule_set killers = killers_now(applying);
	rule_set removers = killers & rules.of_action[FAULT_REMOVE];

	if (!killers)
		return 0;
	return refuse(error, INJECTED "the device %s", first_rule(removers ?: killers) + 1,
		      removers ? "has been removed" : "has had a fatal error");
}
