/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The card's work for one process, for all its contexts and devices.
 *
 * Whichever thread has the lock is the card: a caller just after a post or during a poll, or else
 * the engine's own thread. Everything in this folder needs the lock unless it says otherwise.
 */
#ifndef SOFTHCA_ENGINE_ENGINE_H
#define SOFTHCA_ENGINE_ENGINE_H

#include <pthread.h>

#include "softhca/engine/hunch.h"
#include "softhca/engine/lock.h"
#include "softhca/engine/timer.h"
#include "softhca/fabric/clock.h"
#include "softhca/fabric/counters.h"
#include "util/list.h"
#include "util/sparse.h"

/* Work done since the engine's thread last looked, which tells it whether anybody is polling. */
struct tally {
	uint32_t arrivals;
	uint32_t one_sided; /* those of them that no CQE will tell of */
	uint32_t answers;
};

struct engine {
	struct lock lock;   /* pollers stand back for threads that wait for it */
	atomic_bool polled; /* since the engine's thread last looked */
	bool forked;	    /* this is a child's copy, and its lock stays taken */

	struct fabric *fabric;
	struct counters *counters;
	struct list_node active_peers; /* looked at in every pass */
	struct list_node runnable;     /* QPs that have more to send */
	struct peer *loopback;
	struct tally tally;
	bool backlog;	 /* the last pass left arrivals */
	bool cq_overran; /* and its QPs have not been failed yet */
	bool in_thread;	 /* the holder of the lock is the engine's thread */
	uint32_t epochs; /* the last one handed out */
	bool port_is_down[MAX_DEVICES];

	uint32_t polls;
	bool progressed; /* in this round of polls */
	uint64_t busy_at;

	struct list_node timers;
	uint64_t next_deadline;

	/* Read without the lock, to keep rare cases off the data path. */
	atomic_uint failed_qps; /* in the error state now */
	atomic_bool has_blamed; /* some QP has had a reason to give */

	pthread_t thread;
	bool stopping;
	bool trusts_polling;	       /* the thread expects callers to find the work */
	unsigned int passes_to_listen; /* and must not, for this many of its passes */
	uint64_t thread_deadline;
	struct waitpoint *served_waitpoint; /* of the caller that sleeps on the bell */
	bool caller_asleep;
	struct hunch quick_events; /* one will come sooner than a sleep would end */
	unsigned int trusted_arms; /* a wait that listens for itself is expected after these */

	struct mailbox *mailbox; /* may be NULL */
	struct timer mail_timer;
	struct list_node all_qps;
	struct list_node all_peers;
	struct list_node detours;
	struct list_node detoured; /* QPs whose next piece waits for one */
	struct list_node xrc_targets;
	struct list_node stand_ins;
	struct peer *peers[FABRIC_MEMBERS];
	struct sparse qps;
	struct sparse regions;
	struct sparse xrc_srqs;
};

/* These three are called without the lock. The engine joins and leaves the fabric. */
int engine_start(struct fabric *fabric, bool allow_direct, struct engine **engine);
void engine_stop(struct engine *engine);
void engine_disown(struct engine *engine); /* in a forked child */

void engine_leave(struct engine *engine);

/* Takes the lock. False, without it, in a child that inherited the engine. */
static inline bool engine_enter(struct engine *engine)
{
	if (lock_try(&engine->lock))
		return true;
	if (engine->forked)
		return false;
	lock_wait(&engine->lock);
	return true;
}

static inline void engine_count(struct engine *engine, enum counter counter, uint64_t amount)
{
	counter_add(&engine->counters->counts[counter], amount);
}

static inline void engine_count_traffic(struct engine *engine, unsigned int from, unsigned int to,
					uint32_t bytes, uint32_t packets)
{
	counter_add(&engine->counters->ports[from][PORT_SENT_BYTES], bytes);
	counter_add(&engine->counters->ports[from][PORT_SENT_PACKETS], packets);
	counter_add(&engine->counters->ports[to][PORT_RECEIVED_BYTES], bytes);
	counter_add(&engine->counters->ports[to][PORT_RECEIVED_PACKETS], packets);
}

/* One bounded pass over everything that is ready. True if there was anything. */
bool engine_progress(struct engine *engine);
/* Takes all that peers have sent so far, as a card would have by the time of a command. */
void engine_catch_up(struct engine *engine);
/* What depends on the time: deadlines, silent peers, and up to @qps doorbells that nobody rang. */
bool engine_watch(struct engine *engine, uint64_t now, unsigned int qps);
/* The application is going to sleep until an event: have peers ring, and catch up. */
bool engine_listen(struct engine *engine);
/* It has armed a CQ, and may be going to sleep where we cannot see it. */
void engine_armed(struct engine *engine);

/* Tells peers which processor the caller is on, and returns it. */
int engine_note_cpu(struct engine *engine);

/* The data path's entries, called without the lock. */
void engine_posted_sends(struct engine *engine, uint32_t qpn);
void engine_posted_receives(struct engine *engine, uint32_t qpn);
bool engine_poll(struct engine *engine); /* true if a CQ may have more now */

#endif
