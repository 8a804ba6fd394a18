/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Deadlines, which polls and the engine's thread watch. */
#ifndef SOFTHCA_ENGINE_TIMER_H
#define SOFTHCA_ENGINE_TIMER_H

#include "softhca/fabric/clock.h"
#include "util/list.h"

struct engine;

struct timer {
	struct list_node node;
	uint64_t deadline;
	void (*expire)(struct timer *timer);
};

static inline void timer_init(struct timer *timer, void (*expire)(struct timer *timer))
{
	list_init(&timer->node);
	timer->expire = expire;
}

static inline bool timer_is_running(const struct timer *timer)
{
	return list_linked(&timer->node);
}

static inline void timer_stop(struct timer *timer)
{
	list_remove(&timer->node);
}

void timer_start(struct engine *engine, struct timer *timer, uint64_t delay);
void timers_expire(struct engine *engine, uint64_t now);

#endif
