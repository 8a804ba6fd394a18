/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* XRC SRQs, and the stand-ins that receive into them. */
#include "softhca/engine/xrc_receive.h"

#include "softhca/engine/detour.h"
#include "softhca/engine/responder.h"
#include "softhca/engine/xrc_target.h"

struct stand_in {
	struct qp qp;
	uint32_t id;
	uint32_t domain;
	/* As last seen in the common. */
	uint64_t status;
	uint64_t gate;
};

static struct stand_in *stand_in_of(struct qp *qp)
{
	return container_of(qp, struct stand_in, qp);
}

static struct xrc_target_record *record_of(const struct stand_in *stand_in)
{
	return xrc_target_record(stand_in->qp.engine->fabric, stand_in->id);
}

/* Gives back the receive of a message that will not be finished. */
static void abandon_message(struct qp *qp)
{
	detours_drop(qp);
	if (qp->receive.segments)
		responder_flush(qp);
	qp->refusing = true;
}

int xrc_srq_add(struct engine *engine, struct xrc_srq *srq)
{
	return sparse_set(&engine->xrc_srqs, srq->number, srq);
}

void xrc_srq_remove(struct engine *engine, struct xrc_srq *srq)
{
	sparse_clear(&engine->xrc_srqs, srq->number);
	list_for_each(struct qp, qp, &engine->stand_ins, node) {
		if (qp->rq != srq->queue)
			continue;
		detours_drop(qp);
		qp->receive.segments = NULL;
		qp->rq = NULL;
	}
}

static void refresh(struct stand_in *stand_in)
{
	const struct xrc_target_record *record = record_of(stand_in);
	uint64_t status = atomic_load(&record->status), gate = atomic_load(&record->qp.gate);
	struct qp *qp = &stand_in->qp;

	if (likely(status == stand_in->status))
		return;
	qp->state = target_state(status);
	qp->established = status & TARGET_ESTABLISHED;
	qp->attr = record->attr;
	qp->attr.path_mtu = min(qp->attr.path_mtu, PORT_MTU);
	qp_find_path(qp);
	qp_check_cut_off(qp);
	if (qp->state == IBV_QPS_ERR || (gate ^ stand_in->gate) >> GATE_EPOCH_SHIFT)
		abandon_message(qp);
	stand_in->status = status;
	stand_in->gate = gate;
}

static void broadcast(struct qp *qp, enum ibv_event_type event)
{
	xrc_target_broadcast(qp->engine->fabric, stand_in_of(qp)->id, event);
}

static void dismiss(struct qp *qp)
{
	abandon_message(qp);
	sparse_clear(&qp->engine->qps, qp_index(qp->number));
	list_remove(&qp->node);
	qp_forget_troubles(qp);
	free(stand_in_of(qp));
}

static struct qp *appoint(struct engine *engine, uint32_t id, uint32_t qpn)
{
	struct xrc_target_record *record = xrc_target_record(engine->fabric, id);
	struct stand_in *stand_in = calloc(1, sizeof(*stand_in));

	if (!stand_in || sparse_set(&engine->qps, qp_index(qpn), &stand_in->qp)) {
		free(stand_in);
		return NULL;
	}
	stand_in->id = id;
	stand_in->domain = record->domain;
	stand_in->qp = (struct qp){
		.engine = engine,
		.number = qpn,
		.type = IBV_QPT_XRC_RECV,
		.reliable = true,
		.port = record->qp.connection.port,
		.record = &record->qp,
		.refusing = true,
		.raise = broadcast,
	};
	list_append(&engine->stand_ins, &stand_in->qp.node);
	return &stand_in->qp;
}

struct qp *stand_in_for(struct engine *engine, uint32_t qpn)
{
	uint32_t id = xrc_target_find(engine->fabric, qpn);
	struct qp *qp;

	if (unlikely(!id))
		return NULL;
	qp = sparse_get(&engine->qps, qp_index(qpn));
	if (unlikely(qp && stand_in_of(qp)->id != id)) {
		dismiss(qp);
		qp = NULL;
	}
	if (unlikely(!qp))
		qp = appoint(engine, id, qpn);
	if (likely(qp))
		refresh(stand_in_of(qp));
	return qp;
}

const char *stand_in_use_srq(struct qp *qp, uint32_t number)
{
	const struct xrc_srq *srq = sparse_get(&qp->engine->xrc_srqs, number);

	if (unlikely(!srq))
		return "names no XRC SRQ";
	if (unlikely(srq->domain != stand_in_of(qp)->domain))
		return "is in another XRC domain than the receive QP";
	if (unlikely(srq->cq->broken))
		return "names an SRQ whose CQ has overrun";
	if (unlikely(qp->receive.segments) && qp->rq != srq->queue)
		responder_flush(qp);
	qp->rq = srq->queue;
	qp->pd = srq->queue->pd;
	qp->receive_cq = srq->cq;
	qp->srq_number = number;
	return NULL;
}

void stand_in_advance(struct qp *qp, uint32_t psn)
{
	gate_advance(qp->record, stand_in_of(qp)->gate, psn);
}

/* False if a holder has modified the QP since the last refresh, which then stands. */
static bool change_status(struct stand_in *stand_in, uint64_t status)
{
	uint64_t seen = stand_in->status;

	return atomic_compare_exchange_strong(&record_of(stand_in)->status, &seen, status);
}

void stand_in_establish(struct qp *qp)
{
	struct stand_in *stand_in = stand_in_of(qp);

	if (change_status(stand_in, stand_in->status | TARGET_ESTABLISHED))
		broadcast(qp, IBV_EVENT_COMM_EST);
	refresh(stand_in);
}

void stand_in_fail(struct qp *qp)
{
	struct stand_in *stand_in = stand_in_of(qp);

	if (change_status(stand_in, target_status_after(stand_in->status, IBV_QPS_ERR)))
		atomic_store(&qp->record->state, IBV_QPS_ERR);
	refresh(stand_in);
}

void stand_ins_keep_house(struct engine *engine)
{
	list_for_each_safe(struct qp, qp, &engine->stand_ins, node) {
		if (common_lives(engine->fabric, stand_in_of(qp)->id, COMMON_XRC_TARGET))
			refresh(stand_in_of(qp));
		else
			dismiss(qp);
	}
}

void stand_ins_free(struct engine *engine)
{
	list_for_each_safe(struct qp, qp, &engine->stand_ins, node)
		dismiss(qp);
}
