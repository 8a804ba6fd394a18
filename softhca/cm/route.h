/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The path between an id's two devices, in the forms that replies have. */
#ifndef SOFTHCA_CM_ROUTE_H
#define SOFTHCA_CM_ROUTE_H

#include <infiniband/sa.h>

#include "softhca/cm/id.h"

/* What a subnet manager usually gives, and the QP timeout that the kernel works out from it. */
#define ROUTE_PACKET_LIFETIME 18
#define ROUTE_ACK_TIMEOUT 19

bool route_is_known(const struct id *id);
/* Zero while that end has no device. */
union ibv_gid route_source_gid(const struct id *id);
union ibv_gid route_destination_gid(const struct id *id);
uint8_t route_source_index(const struct id *id);
struct ib_uverbs_ah_attr route_address_vector(const struct id *id);
/* Without a route, only the GIDs that are known and the P_Key. */
struct ib_user_path_rec route_user_record(const struct id *id);
struct ibv_path_record route_wire_record(const struct id *id);
/* Takes the route from a record that the application supplies. */
int route_from_wire_record(struct id *id, const struct ibv_path_record *record);

#endif
