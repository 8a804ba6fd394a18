/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Looking a GID up in a port's table. */
#ifndef LIBIBVERBS_GID_H
#define LIBIBVERBS_GID_H

#include <infiniband/verbs.h>
#include <stdbool.h>

/* An empty entry is -ENODATA. */
int gid_get(struct ibv_context *context, uint32_t port_num, uint32_t index,
	    struct ibv_gid_entry *entry);

/* The index of @gid, or a negative errno. Ethernet has it once for each version of RoCE. */
int gid_find(struct ibv_context *context, uint8_t port_num, const union ibv_gid *gid, bool roce_v2);

#endif
