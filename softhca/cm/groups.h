/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An id's memberships of multicast groups. */
#ifndef SOFTHCA_CM_GROUPS_H
#define SOFTHCA_CM_GROUPS_H

#include "softhca/cm/id.h"

struct group {
	struct list_node node;
	struct id *id;
	uint32_t handle;
	uint32_t events_reported;
};

/* The id is being destroyed, and has no events left. */
void groups_free(struct id *id);

#endif
