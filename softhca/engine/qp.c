/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A QP's life and states. */
#include "softhca/engine/qp.h"

#include <stdarg.h>
#include <stdio.h>

#include "softhca/engine/completer.h"
#include "softhca/engine/detour.h"
#include "softhca/engine/group.h"
#include "softhca/engine/requester.h"
#include "softhca/engine/responder.h"
#include "softhca/engine/retry.h"
#include "softhca/engine/shortcut.h"
#include "softhca/engine/xrc_receive.h"
#include "softhca/fabric/table.h"
#include "softhca/fabric/window.h"

#define DIRECT_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)
/* Long enough for any processor's store to a doorbell record to have become visible. */
#define SECOND_FLUSH_DELAY MILLISECOND

static void expire(struct timer *timer)
{
	struct qp *qp = container_of(timer, struct qp, timer);

	if (qp->sq.paused)
		retry_now(qp);
	else
		qp_flush(qp);
}

void qp_set_state(struct qp *qp, enum ibv_qp_state state)
{
	qp->state = state;
	qp_check_cut_off(qp);
	shortcut_prepare(qp);
	atomic_store_explicit(&qp->record->state, state, memory_order_relaxed);
}

void qp_find_path(struct qp *qp)
{
	const struct ibv_ah_attr *address = &qp->attr.ah_attr;

	qp->mtu = qp->type == IBV_QPT_UD ? PORT_MTU : qp->attr.path_mtu;
	qp->path = (struct path){ .qpn = qp->attr.dest_qp_num, .sl = address->sl };
	path_follow(&qp->path, &qp->engine->fabric->ports, address->dlid,
		    address->is_global ? &address->grh.dgid : NULL);
}

/* Only while the gate allows nothing. */
static void show_connection(struct qp *qp)
{
	qp_find_path(qp);
	qp->record->connection = (struct connection){
		.qpn = qp->number,
		.pd = qp->pd,
		.peer_qpn = qp->attr.dest_qp_num,
		.transport = qp->type,
		.mtu = qp->attr.path_mtu,
		.port = qp->port,
		.peer_port = qp->path.port,
	};
}

int qp_init(struct qp *qp)
{
	static const __be32 nothing_posted;
	struct engine *engine = qp->engine;
	uint32_t index;
	int err = table_claim(engine->fabric, TABLE_QP, &index);

	if (err)
		return err;
	err = sparse_set(&engine->qps, index, qp);
	if (err) {
		table_free(engine->fabric, TABLE_QP, index);
		return err;
	}
	qp->record = table_record(engine->fabric, TABLE_QP, index);
	qp->number = qp->record->generation++ % QPN_GENERATIONS * QP_INDICES + index;
	qp->port = port_id(&engine->fabric->ports, qp->device);
	qp->reliable = qp->type == IBV_QPT_RC || qp->type == IBV_QPT_XRC_SEND;
	if (!qp->own_rq.record)
		qp->own_rq.record = &nothing_posted;
	qp_set_state(qp, IBV_QPS_RESET);
	qp_set_wait(qp, QP_NOT_WAITING);
	show_connection(qp);
	qp->sq.epoch = ++engine->epochs;
	list_init(&qp->sq.waiting);
	timer_init(&qp->timer, expire);
	list_append(&engine->all_qps, &qp->node);
	return 0;
}

void qp_destroy(struct qp *qp)
{
	qp_modify(qp, IBV_QPS_RESET, 0);
	group_detach_all(qp);
	list_remove(&qp->node);
	sparse_clear(&qp->engine->qps, qp_index(qp->number));
	table_free(qp->engine->fabric, TABLE_QP, qp_index(qp->number));
}

void qp_blame(struct qp *qp, const char *format, ...)
{
	va_list arguments;

	if (!qp->reason)
		qp->reason = malloc(REASON_SIZE);
	if (!qp->reason)
		return;
	va_start(arguments, format);
	vsnprintf(qp->reason, REASON_SIZE, format, arguments);
	va_end(arguments);
	atomic_store_explicit(&qp->engine->has_blamed, true, memory_order_relaxed);
}

void qp_note_lost(struct qp *qp, const char *cause)
{
	qp->lost++;
	if (!qp->lost_cause)
		qp->lost_cause = strdup(cause);
}

void qp_note_dropped(struct qp *qp, uint32_t source, const char *cause)
{
	if (qp->dropped_cause)
		return;
	qp->dropped_from = source;
	qp->dropped_cause = strdup(cause);
}

void qp_forget_troubles(struct qp *qp)
{
	free(qp->reason);
	free(qp->lost_cause);
	free(qp->dropped_cause);
	qp->reason = qp->lost_cause = qp->dropped_cause = NULL;
	qp->lost = 0;
}

static unsigned int direct_access(const struct qp *qp)
{
	/* The first packet goes to the responder, which has an event to give for it. */
	if (!qp->established || qp->state == IBV_QPS_ERR || qp->is_cut_off)
		return 0;
	return qp_remote_access(qp) & DIRECT_ACCESS;
}

/* Leaves the PSN alone: a requester may be about to advance it. */
static void set_direct_access(struct qp *qp, unsigned int access)
{
	uint64_t withdrawn = GATE_ACCESS(DIRECT_ACCESS & ~access);

	if (atomic_fetch_and(&qp->record->gate, ~withdrawn) & withdrawn)
		window_revoke(qp->engine->fabric, WINDOW_NONE, qp->number);
	atomic_fetch_or(&qp->record->gate, GATE_ACCESS(access));
}

void qp_establish(struct qp *qp)
{
	if (qp_is_stand_in(qp)) {
		stand_in_establish(qp);
		return;
	}
	qp->established = true;
	shortcut_prepare(qp);
	set_direct_access(qp, direct_access(qp));
	qp->raise(qp, IBV_EVENT_COMM_EST);
}

void qp_follow_port(struct qp *qp)
{
	qp_check_cut_off(qp);
	shortcut_prepare(qp);
	set_direct_access(qp, direct_access(qp));
}

void qp_check_drained(struct qp *qp)
{
	struct send_queue *sq = &qp->sq;

	if (!sq->draining || sq->done.index != sq->drain_end)
		return;
	sq->draining = false;
	if (qp->attr.en_sqd_async_notify)
		qp->raise(qp, IBV_EVENT_SQ_DRAINED);
}

bool qp_flush(struct qp *qp)
{
	bool any = false;

	if (qp->state == IBV_QPS_ERR || qp->state == IBV_QPS_SQE)
		any = completer_flush(qp);
	if (qp->state == IBV_QPS_ERR)
		any |= responder_flush(qp);
	return any;
}

void qp_fail(struct qp *qp)
{
	if (qp->state == IBV_QPS_ERR)
		return;
	if (qp_is_stand_in(qp)) {
		stand_in_fail(qp);
		return;
	}
	qp_set_state(qp, IBV_QPS_ERR);
	qp_set_wait(qp, QP_NOT_WAITING);
	detours_drop(qp);
	atomic_fetch_add_explicit(&qp->engine->failed_qps, 1, memory_order_relaxed);
	set_direct_access(qp, 0);
	completer_rewind(qp);
	qp->sq.draining = false;
	qp_flush(qp);
	if (qp->rq->shared)
		qp->raise(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
	else
		timer_start(qp->engine, &qp->timer, SECOND_FLUSH_DELAY);
}

static void reset(struct qp *qp)
{
	struct send_queue *sq = &qp->sq;

	if (qp->state == IBV_QPS_ERR)
		atomic_fetch_sub_explicit(&qp->engine->failed_qps, 1, memory_order_relaxed);
	set_direct_access(qp, 0);
	atomic_store(&qp->record->gate, 0);
	/* Only a CQE gets a shared WQE back to the provider, which removes it as it cleans. */
	if (qp->rq->shared)
		responder_flush(qp);
	detours_drop(qp);
	list_remove(&sq->waiting);
	timer_stop(&qp->timer);
	*sq = (struct send_queue){ sq->ring, sq->count, sq->stride_shift, sq->cq,
				   .epoch = ++qp->engine->epochs };
	list_init(&sq->waiting);
	qp->own_rq.taken = 0;
	qp->own_rq.in_use = false;
	qp->receive.segments = NULL;
	qp->established = false;
	qp->attr = (struct ibv_qp_attr){ 0 };
	qp_forget_troubles(qp);
	qp_set_state(qp, IBV_QPS_RESET);
	qp_set_wait(qp, QP_NOT_WAITING);
	show_connection(qp);
}

static void start_receiving(struct qp *qp)
{
	atomic_store(&qp->record->gate,
		     (uint64_t)++qp->engine->epochs << GATE_EPOCH_SHIFT | qp->attr.rq_psn);
	qp->refusing = true;
}

static void enter_working_state(struct qp *qp, enum ibv_qp_state state, int mask)
{
	if (state == IBV_QPS_RTR || mask & (IBV_QP_AV | IBV_QP_PATH_MTU)) {
		set_direct_access(qp, 0);
		show_connection(qp);
	}
	if (state == IBV_QPS_RTR)
		start_receiving(qp);
	if (mask & IBV_QP_SQ_PSN)
		qp->sq.next.psn = qp->sq.done.psn = qp->attr.sq_psn;
	if (state != qp->state) {
		qp->sq.draining = state == IBV_QPS_SQD;
		qp->sq.drain_end = qp->sq.next.index + (qp->sq.next.offset || qp->sq.paused);
	}
	qp->established |= state == IBV_QPS_RTS;
	qp_set_state(qp, state);
	set_direct_access(qp, direct_access(qp));
	qp_check_drained(qp);
	/* Requests that were posted too early start now. */
	if (state == IBV_QPS_RTS)
		requester_run(qp);
}

void qp_modify(struct qp *qp, enum ibv_qp_state state, int mask)
{
	if (state == IBV_QPS_RESET) {
		reset(qp);
	} else if (state != IBV_QPS_ERR) {
		enter_working_state(qp, state, mask);
	} else if (qp->state != IBV_QPS_ERR) {
		qp_blame(qp, "ibv_modify_qp moved it to the error state");
		qp_fail(qp);
	}
}

void qps_fail_after_overrun(struct engine *engine)
{
	/* Flushing one QP can overrun another CQ. */
	while (engine->cq_overran) {
		engine->cq_overran = false;
		list_for_each(struct qp, qp, &engine->all_qps, node) {
			const struct cq *cq = qp->sq.cq->broken ? qp->sq.cq : qp->receive_cq;

			if (!cq->broken || qp->state == IBV_QPS_RESET || qp->state == IBV_QPS_ERR)
				continue;
			qp_blame(qp, "its CQ of %u entries overran", cq->count - 1);
			qp->raise(qp, IBV_EVENT_QP_FATAL);
			qp_fail(qp);
		}
	}
}
