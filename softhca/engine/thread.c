/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The engine's thread, which is the card while the application computes or sleeps. It is in one of
 * two states:
 *
 * Listening. Peers ring for every burst, and it does the work. Its timer backs off, and only finds
 * deaths and doorbells that were rung behind the library's back.
 *
 * Trusting. The application has been finding the work itself, so peers do not ring and a message
 * costs no system call. Should the polling stop, a peer that loses patience or the next tick
 * brings the thread back to listening.
 */
#include "softhca/engine/thread.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "softhca/engine/peer.h"
#include "softhca/fabric/mailbox.h"
#include "util/thread.h"

#define TRUSTING_FIRST_TICK MILLISECOND
#define TRUSTING_LAST_TICK (8 * MILLISECOND)
#define LISTENING_FIRST_TICK (8 * MILLISECOND)
#define LISTENING_LAST_TICK (256 * MILLISECOND)
#define UNANNOUNCED_TICK (50 * MICROSECOND)
#define HOUSEKEEPING_INTERVAL (50 * MILLISECOND)
#define QPS_PER_TICK 512
#define TIME_SLICE (100 * MICROSECOND)

struct thread {
	struct engine *engine;
	uint32_t ticket;
	uint32_t patience_us;
	uint64_t tick;
	uint64_t housekeeping_at;
	uint64_t solitude_at;
	bool streaming; /* it did not sleep after the last pass */
};

/* What happened between two passes, and in the second. */
struct evidence {
	struct tally by_callers;
	struct tally by_thread;
	bool polled;
	bool rung;
	bool busy;
};

static struct tally take_tally(struct engine *engine)
{
	struct tally tally = engine->tally;

	engine->tally = (struct tally){ 0 };
	return tally;
}

static bool can_trust(const struct thread *thread, const struct evidence *seen)
{
	if (thread->engine->passes_to_listen)
		return false;
	if (seen->by_callers.arrivals || (thread->streaming && seen->busy && seen->polled))
		return true;
	/* Polling for its own completions is no help if it then spins on memory. */
	if (seen->by_thread.one_sided)
		return false;
	/* On a shared processor we can beat a polling application to every message. */
	return seen->by_callers.answers ||
	       (seen->polled && (seen->busy || thread->engine->trusts_polling));
}

/* These two give the time to sleep. */
static uint64_t trust(struct thread *thread, const struct evidence *seen)
{
	struct engine *engine = thread->engine;

	if (!engine->trusts_polling) {
		thread->patience_us = BELL_MIN_PATIENCE_US;
		thread->tick = TRUSTING_FIRST_TICK;
	} else if (seen->rung) {
		/* Rung though the application was polling. That delays it, and breeds more. */
		thread->patience_us = min(thread->patience_us * 2, BELL_MAX_PATIENCE_US);
	} else {
		thread->patience_us = max(thread->patience_us / 2, BELL_MIN_PATIENCE_US);
		thread->tick = min(thread->tick * 2, TRUSTING_LAST_TICK);
	}
	engine->trusts_polling = true;
	bell_set_patience(engine->fabric->self, thread->patience_us);
	return thread->tick;
}

static uint64_t listen_for_peers(struct thread *thread, const struct evidence *seen)
{
	struct engine *engine = thread->engine;

	engine->trusts_polling = false;
	if (seen->busy) {
		thread->tick = min(thread->tick, LISTENING_FIRST_TICK / 2);
		return 0;
	}
	bell_listen(engine->fabric->self);
	if (engine_progress(engine))
		return 0;
	if (engine->passes_to_listen)
		engine->passes_to_listen--;
	/* Only silence lengthens the tick, up to where an idle process costs nothing. */
	if (!thread->streaming || thread->tick < LISTENING_FIRST_TICK)
		thread->tick = min(thread->tick * 2, LISTENING_LAST_TICK);
	return thread->tick;
}

static uint64_t make_pass(struct thread *thread, uint64_t now)
{
	struct engine *engine = thread->engine;
	uint32_t ticket = bell_ticket(engine->fabric->self);
	struct evidence seen = {
		.by_callers = take_tally(engine),
		.polled = atomic_exchange_explicit(&engine->polled, false, memory_order_relaxed),
		.rung = ticket != thread->ticket,
	};
	/* The scan is for when nothing else is happening. */
	unsigned int qps = seen.rung || thread->streaming ? 1 : QPS_PER_TICK;

	thread->ticket = ticket;
	seen.busy = engine_progress(engine);
	if (engine_watch(engine, now, qps) && !engine->trusts_polling)
		thread->tick = UNANNOUNCED_TICK;
	if (now >= thread->housekeeping_at) {
		thread->housekeeping_at = now + HOUSEKEEPING_INTERVAL;
		peers_keep_house(engine, now);
		if (engine->mailbox)
			engine->mailbox->tick(engine->mailbox, now);
	}
	seen.by_thread = take_tally(engine);
	return can_trust(thread, &seen) ? trust(thread, &seen) : listen_for_peers(thread, &seen);
}

/* Gives the time to sleep until, or 0. */
static uint64_t serve(struct thread *thread)
{
	struct engine *engine = thread->engine;
	uint64_t sleep, now = clock_now();

	engine->in_thread = true;
	sleep = make_pass(thread, now);
	engine->in_thread = false;
	take_tally(engine);
	thread->streaming = !sleep;
	engine->thread_deadline = sleep ? min(now + sleep, engine->next_deadline) : 0;
	return engine->thread_deadline;
}

/* With a short slice, Linux 6.12 and later let us in at once ahead of a spinning application. */
static void ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attributes = { 0 };

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime = TIME_SLICE;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* Asked at most once a second, since it takes a system call. */
static bool is_left_alone(struct thread *thread, uint64_t deadline)
{
	if (deadline < thread->solitude_at)
		return false;
	thread->solitude_at = deadline + THREAD_SOLITUDE_NS;
	return thread_is_forsaken();
}

static void show_counters(struct fabric *fabric, bool at_once)
{
	if (fabric->show_counters)
		fabric->show_counters(fabric, at_once);
}

static void prepare(void *data)
{
	struct engine *engine = data;

	ask_for_short_slices();
	fabric_hold_life(engine->fabric);
}

static void run(void *data)
{
	struct engine *engine = data;
	struct thread thread = { .engine = engine, .tick = LISTENING_FIRST_TICK };

	while (engine_enter(engine) && !engine->stopping) {
		uint64_t deadline = serve(&thread);

		engine_leave(engine);
		show_counters(engine->fabric, false);
		if (is_left_alone(&thread, deadline))
			return;
		if (deadline)
			bell_wait(engine->fabric->self, SLEEPER_ENGINE, thread.ticket, deadline);
		else if (lock_is_wanted(&engine->lock))
			sched_yield();
	}
	lock_release(&engine->lock);
}

int engine_thread_start(struct engine *engine)
{
	return thread_start((struct thread_job){ "verbena-engine", prepare, run, engine },
			    &engine->thread);
}

void engine_thread_stop(struct engine *engine)
{
	engine_enter(engine);
	engine->stopping = true;
	lock_release(&engine->lock);
	bell_wake(engine->fabric->self, SLEEPER_ENGINE);
	/* As the last thread, ours runs the exit handlers; joining itself just fails. */
	pthread_join(engine->thread, NULL);
	show_counters(engine->fabric, true);
}
