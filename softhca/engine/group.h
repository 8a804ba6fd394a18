/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Multicast groups. A group is only the set of QPs that are attached to it, across the fabric. */
#ifndef SOFTHCA_ENGINE_GROUP_H
#define SOFTHCA_ENGINE_GROUP_H

#include "softhca/engine/qp.h"

/* Attaching twice is the same as once. The driver checks the QP's type, @gid and @lid. */
int group_attach(struct qp *qp, const union ibv_gid *gid, uint16_t lid);
int group_detach(struct qp *qp, const union ibv_gid *gid, uint16_t lid);
void group_detach_all(struct qp *qp);

/*
 * Finds the first member at or after *@entry of the group that @from addresses by @gid and @lid,
 * and leaves *@entry there. Gives its QPN, or 0.
 */
uint32_t group_next_member(const struct qp *from, const void *gid, uint16_t lid, uint32_t *entry,
			   uint8_t *port);

#endif
