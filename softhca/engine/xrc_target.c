/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* XRC receive QPs as their holders see them: opening, modifying, and events. */
#include "softhca/engine/xrc_target.h"

#include "softhca/engine/format.h"

static const enum ibv_event_type event_types[TARGET_EVENTS] = {
	IBV_EVENT_COMM_EST,
	IBV_EVENT_QP_REQ_ERR,
	IBV_EVENT_QP_ACCESS_ERR,
};

static struct xrc_target_record *record_of(const struct xrc_target *target)
{
	return xrc_target_record(target->engine->fabric, target->id);
}

static uint32_t number_of(uint32_t id)
{
	return QPN_XRC + id / FABRIC_COMMONS % QPN_GENERATIONS * QP_INDICES + TABLE_QP_SIZE +
	       common_index(id);
}

uint32_t xrc_target_find(const struct fabric *fabric, uint32_t qpn)
{
	uint32_t id = common_at(fabric, common_index(qpn), COMMON_XRC_TARGET);

	return id && number_of(id) == qpn ? id : 0;
}

static void listen(struct xrc_target *target)
{
	target->number = number_of(target->id);
	for (int i = 0; i < TARGET_EVENTS; i++)
		target->events_seen[i] = atomic_load(&record_of(target)->events[i]);
	list_append(&target->engine->xrc_targets, &target->node);
}

int xrc_target_create(struct xrc_target *target, const struct xrc_domain *domain,
		      unsigned int device)
{
	struct fabric *fabric = target->engine->fabric;
	struct xrc_target_record *record;
	int err = common_create(fabric, &target->id);

	if (err)
		return err;
	record = record_of(target);
	record->attr = (struct ibv_qp_attr){ 0 };
	record->domain = domain->number;
	record->qp.connection = (struct connection){ .qpn = number_of(target->id),
						     .transport = IBV_QPT_XRC_RECV,
						     .port = port_id(&fabric->ports, device) };
	atomic_store(&record->qp.gate, 0);
	atomic_store(&record->qp.state, IBV_QPS_RESET);
	atomic_store(&record->qp.wait, QP_NOT_WAITING);
	atomic_store(&record->status, (uint64_t)target->id << 32 | IBV_QPS_RESET);
	listen(target);
	common_publish(fabric, target->id, COMMON_XRC_TARGET);
	return 0;
}

int xrc_target_open(struct xrc_target *target, const struct xrc_domain *domain, uint32_t qpn)
{
	struct fabric *fabric = target->engine->fabric;
	int err;

	target->id = xrc_target_find(fabric, qpn);
	err = common_hold(fabric, target->id, COMMON_XRC_TARGET);
	if (err == -ENOENT)
		return refuse(EINVAL, "qp_num is %#x, and there is no such XRC receive QP", qpn);
	if (err)
		return err;
	if (record_of(target)->domain != domain->number) {
		common_release(fabric, target->id);
		return refuse(EINVAL, "QP %#x is in another XRC domain", qpn);
	}
	listen(target);
	return 0;
}

void xrc_target_close(struct xrc_target *target)
{
	list_remove(&target->node);
	common_release(target->engine->fabric, target->id);
}

void xrc_target_query(const struct xrc_target *target, struct ibv_qp_attr *attr)
{
	const struct xrc_target_record *record = record_of(target);
	enum ibv_qp_state state = target_state(atomic_load(&record->status));

	*attr = record->attr;
	attr->qp_state = attr->cur_qp_state = state;
	attr->rq_psn = atomic_load(&record->qp.gate) & PSN_MASK;
}

/* Gives the status that follows @seen, with the gate ready for it. */
static uint64_t enter_state(struct xrc_target_record *record, uint64_t seen,
			    enum ibv_qp_state state)
{
	uint64_t status;

	/* A responder has failed it since the transition was checked, which counts as after it. */
	if (target_state(seen) == IBV_QPS_ERR && state != IBV_QPS_RESET)
		state = IBV_QPS_ERR;
	status = target_status_after(seen, state);
	/* The version serves as the connection's epoch. */
	if (state == IBV_QPS_RESET || state == IBV_QPS_RTR) {
		atomic_store(&record->qp.gate, status << GATE_EPOCH_SHIFT | record->attr.rq_psn);
		status &= ~(uint64_t)TARGET_ESTABLISHED;
	} else if (state == IBV_QPS_RTS) {
		status |= TARGET_ESTABLISHED;
	}
	atomic_store(&record->qp.state, state);
	return status;
}

void xrc_target_modify(struct xrc_target *target, const struct ibv_qp_attr *attr,
		       enum ibv_qp_state state)
{
	struct xrc_target_record *record = record_of(target);
	uint64_t seen = atomic_load(&record->status);

	record->attr = state == IBV_QPS_RESET ? (struct ibv_qp_attr){ 0 } : *attr;
	record->qp.connection.peer_qpn = record->attr.dest_qp_num;
	/* Pairs with the stand-ins' refresh() and change_status(). */
	while (!atomic_compare_exchange_strong(&record->status, &seen,
					       enter_state(record, seen, state)))
		;
}

void xrc_target_broadcast(struct fabric *fabric, uint32_t id, enum ibv_event_type event)
{
	for (int i = 0; i < TARGET_EVENTS; i++)
		if (event_types[i] == event)
			atomic_fetch_add(&xrc_target_record(fabric, id)->events[i], 1);
	common_alert_holders(fabric, id);
}

void xrc_targets_take_events(struct engine *engine)
{
	list_for_each(struct xrc_target, target, &engine->xrc_targets, node) {
		for (int i = 0; i < TARGET_EVENTS; i++) {
			uint32_t count = atomic_load(&record_of(target)->events[i]);

			if (count != target->events_seen[i])
				target->raise(target, event_types[i]);
			target->events_seen[i] = count;
		}
	}
}
