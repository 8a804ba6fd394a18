/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Receiving for XRC. A request goes to the process that has its SRQ. There a stand-in, a QP that
 * mirrors the receive QP's common, takes it with that SRQ's queue, CQ and PD.
 */
#ifndef SOFTHCA_ENGINE_XRC_RECEIVE_H
#define SOFTHCA_ENGINE_XRC_RECEIVE_H

#include "softhca/engine/qp.h"

struct xrc_srq {
	uint32_t number; /* its entry in the table of SRQs */
	uint32_t domain;
	struct receive_queue *queue;
	struct cq *cq;
};

/* With all of @srq set. */
int xrc_srq_add(struct engine *engine, struct xrc_srq *srq);
void xrc_srq_remove(struct engine *engine, struct xrc_srq *srq);

/* Up to date with the receive QP @qpn. NULL if there is none, or no memory. */
NOINLINE struct qp *stand_in_for(struct engine *engine, uint32_t qpn);
/* What is wrong with SRQ @number, in words that follow it; or NULL, and the QP now uses it. */
NOINLINE const char *stand_in_use_srq(struct qp *qp, uint32_t number);
void stand_in_advance(struct qp *qp, uint32_t psn);
void stand_in_establish(struct qp *qp);
void stand_in_fail(struct qp *qp);
/* Frees those whose QP has gone, and flushes the receives that any holds in vain. */
void stand_ins_keep_house(struct engine *engine);
void stand_ins_free(struct engine *engine);

#endif
