/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The engine's lock, and the passes that callers and its own thread make under it. */
#include "softhca/engine/engine.h"

#include <sched.h>

#include "softhca/engine/peer.h"
#include "softhca/engine/qp.h"
#include "softhca/engine/requester.h"
#include "softhca/engine/shortcut.h"

#define POLLS_PER_WATCH 64
#define QPS_PER_WATCH 2
#define MISSES_BEFORE_YIELD 256
#define IDLE_BEFORE_YIELD MILLISECOND
#define PASSES_PER_POST 4
#define QPS_PER_PASS 32

/* Work that no peer will ring for. */
static bool has_own_work(const struct engine *engine)
{
	return engine->backlog || !list_empty(&engine->runnable) ||
	       (engine->loopback && link_unsettled(&engine->loopback->link) &&
		!engine->loopback->stalled);
}

void engine_leave(struct engine *engine)
{
	if (unlikely(engine->cq_overran))
		qps_fail_after_overrun(engine);
	if (unlikely(has_own_work(engine)))
		bell_ring_if_listening(engine->fabric->self);
	lock_release(&engine->lock);
}

static bool run_requesters(struct engine *engine)
{
	/* One that uses up its share goes to the back, and ends the pass. */
	for (int i = 0; i < QPS_PER_PASS; i++) {
		struct qp *qp = list_first(&engine->runnable, struct qp, sq.waiting);

		if (!qp || requester_run(qp) == REQUESTER_YIELDED)
			return qp || i;
	}
	return true;
}

/* A @patient caller will be back at once, and so can wait for an answer to come with a reply. */
static ALWAYS_INLINE bool make_pass(struct engine *engine, bool patient)
{
	bool busy = false;

	engine->backlog = false;
	if (unlikely(bell_has_news(engine->fabric->self)))
		busy = peers_read_news(engine);
	list_for_each(struct peer, peer, &engine->active_peers, active)
		if (peer_has_work(peer, patient))
			busy |= peer_progress(peer);
	if (unlikely(!list_empty(&engine->runnable)))
		busy |= run_requesters(engine);
	return busy;
}

bool engine_progress(struct engine *engine)
{
	return make_pass(engine, false);
}

void engine_catch_up(struct engine *engine)
{
	for (int taken = 0; taken < LINK_CELLS; taken += ARRIVALS_PER_PASS)
		if (!engine_progress(engine) || !engine->backlog)
			break;
}

NOINLINE bool engine_watch(struct engine *engine, uint64_t now, unsigned int qps)
{
	if (now >= engine->next_deadline)
		timers_expire(engine, now);
	list_for_each_safe(struct peer, peer, &engine->active_peers, active)
		peer_watch(peer, now);
	return qps_find_unannounced(engine, qps);
}

bool engine_listen(struct engine *engine)
{
	/* Two, since the polls that drain a CQ come just after it is armed. */
	engine->passes_to_listen = 2;
	engine->trusts_polling = false;
	bell_listen(engine->fabric->self);
	return engine_progress(engine);
}

void engine_armed(struct engine *engine)
{
	if (engine->trusted_arms)
		engine->trusted_arms--;
	else
		engine_listen(engine);
}

/* A program that only posts still needs room made. */
static void send_the_general_way(struct qp *qp)
{
	struct peer *peer;

	if (unlikely(qp_is_stand_in(qp)) || requester_run(qp) != REQUESTER_NEEDS_ROOM)
		return;
	peer = qp->sq.peer;
	if (link_look_for_answers(&peer->link))
		peer_settle(peer);
	link_leave_arrivals(&peer->link);
}

FLATTEN void engine_posted_sends(struct engine *engine, uint32_t qpn)
{
	struct qp *qp;

	if (unlikely(!engine_enter(engine)))
		return;
	qp = qp_find(engine, qpn);
	if (likely(qp) && unlikely(!shortcut_send(qp)))
		send_the_general_way(qp);
	/* The caller may never poll, so its messages to itself are delivered now. */
	for (int i = 0; i < PASSES_PER_POST && engine->loopback; i++)
		if (!peer_has_work(engine->loopback, false) || !peer_progress(engine->loopback))
			break;
	engine_leave(engine);
}

void engine_posted_receives(struct engine *engine, uint32_t qpn)
{
	struct qp *qp;

	/* A QP that fails at this very moment looks again by its timer. */
	if (likely(!atomic_load_explicit(&engine->failed_qps, memory_order_relaxed)) ||
	    !engine_enter(engine))
		return;
	qp = qp_find(engine, qpn);
	if (qp && !qp_is_stand_in(qp))
		qp_flush(qp);
	engine_leave(engine);
}

int engine_note_cpu(struct engine *engine)
{
	struct member *self = engine->fabric->self;
	int cpu = sched_getcpu();

	if (atomic_load_explicit(&self->cpu, memory_order_relaxed) != cpu)
		atomic_store_explicit(&self->cpu, cpu, memory_order_relaxed);
	return cpu;
}

/* Spinning gains nothing if what we wait for needs this very processor. */
static NOINLINE bool should_yield(struct engine *engine, uint64_t now)
{
	int cpu = engine_note_cpu(engine);
	bool idle = !engine->progressed;

	engine->progressed = false;
	if (idle && now - engine->busy_at < IDLE_BEFORE_YIELD)
		return peers_share_cpu(engine, cpu);
	engine->busy_at = now;
	return idle;
}

/*
 * A poll must not say "empty" of a CQ as it was before others had their turn: its caller would hear
 * of the peer's disconnection first, and close a QP whose last send has long succeeded.
 */
static COLD bool give_way(struct engine *engine)
{
	sched_yield();
	if (!engine_enter(engine))
		return false;
	engine->progressed |= make_pass(engine, true);
	engine_leave(engine);
	return true;
}

/* Somebody else is the card for now, and may be waiting for this processor. */
static COLD bool stand_back(struct engine *engine)
{
	static __thread unsigned int misses;

	if (++misses % MISSES_BEFORE_YIELD == 0)
		return give_way(engine);
	cpu_relax();
	return false;
}

FLATTEN bool engine_poll(struct engine *engine)
{
	bool busy, yield = false;

	if (unlikely(!atomic_load_explicit(&engine->polled, memory_order_relaxed)))
		atomic_store_explicit(&engine->polled, true, memory_order_relaxed);
	if (lock_is_wanted(&engine->lock) || !lock_try(&engine->lock))
		return stand_back(engine);
	busy = make_pass(engine, true);
	engine->progressed |= busy;
	if (!busy && unlikely(++engine->polls % POLLS_PER_WATCH == 0)) {
		uint64_t now = clock_now();

		engine_watch(engine, now, QPS_PER_WATCH);
		yield = should_yield(engine, now);
	}
	engine_leave(engine);
	return yield ? give_way(engine) : busy;
}
