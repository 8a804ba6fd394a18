/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What has to be found without a call or a cell to announce it: QPs' deadlines, and doorbells. */
#include "softhca/engine/completer.h"
#include "softhca/engine/qp.h"
#include "softhca/engine/requester.h"
#include "softhca/fabric/bell.h"

void qp_start_timer(struct qp *qp, uint64_t delay)
{
	struct engine *engine = qp->engine;

	qp->deadline = clock_now() + delay;
	if (!list_linked(&qp->timer))
		list_append(&engine->timers, &qp->timer);
	engine->next_deadline = min(engine->next_deadline, qp->deadline);
	/* Polls watch the time themselves, and a trusting thread never sleeps for long. */
	if (!engine->in_thread && !engine->trusts_polling &&
	    qp->deadline < engine->thread_deadline) {
		engine->thread_deadline = qp->deadline;
		bell_wake(engine->fabric->self, SLEEPER_ENGINE);
	}
}

void qps_expire_timers(struct engine *engine, uint64_t now)
{
	struct list_node expired = LIST_INITIALIZER(expired);
	struct qp *first;

	engine->next_deadline = NEVER;
	list_for_each_safe(struct qp, qp, &engine->timers, timer) {
		if (qp->deadline > now) {
			engine->next_deadline = min(engine->next_deadline, qp->deadline);
			continue;
		}
		list_remove(&qp->timer);
		list_append(&expired, &qp->timer);
	}
	while ((first = list_first(&expired, struct qp, timer))) {
		list_remove(&first->timer);
		if (first->sq.paused)
			completer_resume(first);
		else
			qp_flush(first);
	}
}

/* One register cannot queue doorbells, so the device goes by the owner bits. */
static bool find_unannounced(struct qp *qp)
{
	const struct send_queue *sq = &qp->sq;
	bool found = cq_armed_unannounced(sq->cq);

	found |= cq_armed_unannounced(qp->receive_cq);
	if (qp->state != IBV_QPS_RTS)
		return qp_flush(qp) || found;
	if (sq->held || sq->paused || list_linked(&sq->waiting) ||
	    !send_queue_peek(sq, sq->next.index))
		return found;
	requester_run(qp);
	return true;
}

bool qps_find_unannounced(struct engine *engine, unsigned int count)
{
	const struct list_node *last = engine->all_qps.prev;
	bool found = false;
	struct qp *qp;

	while (count-- && (qp = list_first(&engine->all_qps, struct qp, node))) {
		list_remove(&qp->node);
		list_append(&engine->all_qps, &qp->node);
		found |= find_unannounced(qp);
		if (&qp->node == last)
			break;
	}
	return found;
}
