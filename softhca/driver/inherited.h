/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What becomes of a parent's extended QPs in a forked child. */
#ifndef SOFTHCA_DRIVER_INHERITED_H
#define SOFTHCA_DRIVER_INHERITED_H

#include <infiniband/verbs.h>

/* Afterwards a batch writes nothing, passes no layer, and fails with EACCES. */
void disown_extended_qp(struct ibv_qp_ex *qp);

#endif
