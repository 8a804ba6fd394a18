/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where an application thread sleeps until the engine has something for it. */
#include "softhca/engine/wait.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "softhca/engine/peer.h"

/* Long enough for a peer to wake and reply, so that two which both sleep can both stop. */
#define SPIN_TIME (50 * MICROSECOND)
#define TRUSTED_ARMS 4

struct waiter {
	struct engine *engine;
	struct waitpoint *point;
	bool serves;
	uint32_t ticket;
};

void waitpoint_signal(struct engine *engine, struct waitpoint *point)
{
	atomic_fetch_add(&point->signals, 1);
	if (engine->served_waitpoint == point && engine->caller_asleep)
		bell_wake(engine->fabric->self, SLEEPER_CALLER);
	if (point->sleepers)
		syscall(SYS_futex, &point->signals, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* False if there is no need to sleep. */
static bool begin(struct waiter *waiter)
{
	struct engine *engine = waiter->engine;

	if (!waiter->serves) {
		waiter->point->sleepers++;
		waiter->ticket = atomic_load(&waiter->point->signals);
		return true;
	}
	engine->served_waitpoint = waiter->point;
	atomic_store(&engine->fabric->self->caller_waits, 1);
	waiter->ticket = bell_ticket(engine->fabric->self);
	engine->caller_asleep = !engine_listen(engine);
	return engine->caller_asleep;
}

static void end(struct waiter *waiter)
{
	struct engine *engine = waiter->engine;

	if (!waiter->serves) {
		waiter->point->sleepers--;
		return;
	}
	engine->served_waitpoint = NULL;
	engine->caller_asleep = false;
	/* Pairs with bell_ring(): what was rung for us and not for the thread, we find now. */
	atomic_store(&engine->fabric->self->caller_waits, 0);
	engine_listen(engine);
}

static void end_cancelled(void *data)
{
	struct waiter *waiter = data;

	engine_enter(waiter->engine);
	end(waiter);
	engine_leave(waiter->engine);
}

static int block(const struct waiter *waiter)
{
	if (waiter->serves)
		return bell_wait(waiter->engine->fabric->self, SLEEPER_CALLER, waiter->ticket,
				 NEVER);
	if (syscall(SYS_futex, &waiter->point->signals, FUTEX_WAIT_PRIVATE, waiter->ticket, NULL,
		    NULL, 0) &&
	    errno == EINTR)
		return -EINTR;
	return 0;
}

/* A raw futex is no cancellation point, so make it one in the way that the C library does. */
static int block_cancellably(const struct waiter *waiter)
{
	int type, err;

	/* NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous) */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	err = block(waiter);
	pthread_setcanceltype(type, NULL);
	return err;
}

static int sleep_unlocked(struct waiter *waiter)
{
	int err;

	pthread_cleanup_push(end_cancelled, waiter);
	engine_leave(waiter->engine);
	err = block_cancellably(waiter);
	engine_enter(waiter->engine);
	pthread_cleanup_pop(0);
	return err;
}

/* Polls for a moment, as long as that has been paying. True if a signal came. */
static bool spin(struct engine *engine, const struct waitpoint *point)
{
	uint32_t signals = atomic_load(&point->signals);
	uint64_t start = clock_now();

	if (list_empty(&engine->active_peers) || peers_share_cpu(engine, engine_note_cpu(engine)) ||
	    !hunch_try(&engine->quick_events))
		return false;
	engine->busy_at = start;
	engine_leave(engine);
	do
		engine_poll(engine);
	while (atomic_load(&point->signals) == signals && clock_now() - start < SPIN_TIME);
	engine_enter(engine);
	if (atomic_load(&point->signals) == signals) {
		hunch_was_wrong(&engine->quick_events);
		return false;
	}
	hunch_was_right(&engine->quick_events);
	engine->trusted_arms = TRUSTED_ARMS;
	return true;
}

int waitpoint_wait(struct engine *engine, struct waitpoint *point, bool serve)
{
	struct waiter waiter = { engine, point, .serves = false };
	int err = 0;

	if (serve && !engine->served_waitpoint && spin(engine, point))
		return 0;
	waiter.serves = serve && !engine->served_waitpoint;
	if (begin(&waiter))
		err = sleep_unlocked(&waiter);
	end(&waiter);
	return err;
}
