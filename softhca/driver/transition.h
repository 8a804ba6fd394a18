/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The QP state machine: which changes of state exist, and which attributes each takes. */
#ifndef SOFTHCA_DRIVER_TRANSITION_H
#define SOFTHCA_DRIVER_TRANSITION_H

#include <infiniband/verbs.h>

/* Drops the attributes that a QP of @type takes no notice of, in any transition. */
unsigned int transition_mask(enum ibv_qp_type type, unsigned int mask);
/* Either state may be any number. */
int transition_check(enum ibv_qp_type type, unsigned int from, unsigned int to, unsigned int mask);
const char *qp_state_name(unsigned int state);

#endif
