/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Deadlines, which polls and the engine's thread watch. */
#include "softhca/engine/timer.h"

#include "softhca/engine/engine.h"
#include "softhca/fabric/bell.h"

void timer_start(struct engine *engine, struct timer *timer, uint64_t delay)
{
	timer->deadline = clock_now() + delay;
	if (!timer_is_running(timer))
		list_append(&engine->timers, &timer->node);
	engine->next_deadline = min(engine->next_deadline, timer->deadline);
	/* Polls watch the time themselves, and a trusting thread never sleeps for long. */
	if (!engine->in_thread && !engine->trusts_polling &&
	    timer->deadline < engine->thread_deadline) {
		engine->thread_deadline = timer->deadline;
		bell_wake(engine->fabric->self, SLEEPER_ENGINE);
	}
}

void timers_expire(struct engine *engine, uint64_t now)
{
	struct list_node expired = LIST_INITIALIZER(expired);
	struct timer *first;

	engine->next_deadline = NEVER;
	list_for_each_safe(struct timer, timer, &engine->timers, node) {
		if (timer->deadline > now) {
			engine->next_deadline = min(engine->next_deadline, timer->deadline);
			continue;
		}
		list_remove(&timer->node);
		list_append(&expired, &timer->node);
	}
	while ((first = list_first(&expired, struct timer, node))) {
		timer_stop(first);
		first->expire(first);
	}
}
