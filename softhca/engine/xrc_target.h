/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* XRC receive QPs, which belong to no process. Their state is in a common of the fabric. */
#ifndef SOFTHCA_ENGINE_XRC_TARGET_H
#define SOFTHCA_ENGINE_XRC_TARGET_H

#include "softhca/engine/xrc_domain.h"
#include "softhca/fabric/common.h"

/* A target's status: its common's id, a version, and these. */
#define TARGET_STATE_MASK 0x7U
#define TARGET_ESTABLISHED 0x8U
#define TARGET_VERSION 0x10U

/* One opening of a receive QP. Each gets the QP's events. */
struct xrc_target {
	void (*raise)(struct xrc_target *target, enum ibv_event_type event);
	struct engine *engine;
	uint32_t number;
	uint32_t id;
	uint32_t events_seen[TARGET_EVENTS];
	struct list_node node;
};

/* These two with @raise and @engine set. */
int xrc_target_create(struct xrc_target *target, const struct xrc_domain *domain,
		      unsigned int device);
int xrc_target_open(struct xrc_target *target, const struct xrc_domain *domain, uint32_t qpn);
void xrc_target_close(struct xrc_target *target);

/* Also gives the present qp_state and rq_psn. */
void xrc_target_query(const struct xrc_target *target, struct ibv_qp_attr *attr);
/* @attr is what a query gave, with the checked changes stored in it. */
void xrc_target_modify(struct xrc_target *target, const struct ibv_qp_attr *attr,
		       enum ibv_qp_state state);

/* The common of the living receive QP with that number, or 0. */
uint32_t xrc_target_find(const struct fabric *fabric, uint32_t qpn);
void xrc_target_broadcast(struct fabric *fabric, uint32_t id, enum ibv_event_type event);
void xrc_targets_take_events(struct engine *engine);

static inline struct xrc_target_record *xrc_target_record(const struct fabric *fabric, uint32_t id)
{
	return common_record(fabric, id);
}

static inline enum ibv_qp_state target_state(uint64_t status)
{
	return min(status & TARGET_STATE_MASK, IBV_QPS_ERR);
}

static inline uint64_t target_status_after(uint64_t status, enum ibv_qp_state state)
{
	uint32_t low = (status + TARGET_VERSION) & ~TARGET_STATE_MASK;

	return status >> 32 << 32 | low | state;
}

#endif
