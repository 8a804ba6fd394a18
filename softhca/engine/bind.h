/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Binding and invalidating memory windows. */
#ifndef SOFTHCA_ENGINE_BIND_H
#define SOFTHCA_ENGINE_BIND_H

#include "softhca/engine/qp.h"
#include "softhca/engine/region.h"

/* A syndrome comes with the QP blamed. */
enum syndrome bind_window(struct qp *qp, const struct bind_segment *segment);
enum syndrome invalidate_locally(struct qp *qp, const struct invalidate_segment *segment);

/* What is wrong with invalidating @key through @qp, in words that follow the key; or NULL. */
const char *invalidation_fault(const struct qp *qp, uint32_t key, bool remote);
/* Only if there is no fault. */
void invalidate_window(struct engine *engine, uint32_t key);

#endif
