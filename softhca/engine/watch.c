/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finding the doorbells that were rung with no call to the library. */
#include "softhca/engine/qp.h"
#include "softhca/engine/requester.h"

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
