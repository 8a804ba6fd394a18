/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Trying a reliable QP's oldest request again, until its retries run out. */
#ifndef SOFTHCA_ENGINE_RETRY_H
#define SOFTHCA_ENGINE_RETRY_H

#include "softhca/engine/qp.h"

/* It got no answer. */
COLD void retry_after_timeout(struct qp *qp, const char *cause);
/* The peer had no receive for it. */
COLD void retry_when_ready(struct qp *qp, uint32_t rnr_timer);
/* This one does not count as a retry. */
COLD void retry_after_pause(struct qp *qp, uint64_t delay);
/* The timer of one of those has run out. */
void retry_now(struct qp *qp);
/* For a QP that waits for a living peer, which has not answered anything for @silence. */
void retry_check_overdue(struct qp *qp, uint64_t silence);

#endif
