/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The node that stands for /dev/infiniband/rdma_cm. */
#ifndef SOFTHCA_DRIVER_CM_NODE_H
#define SOFTHCA_DRIVER_CM_NODE_H

#include "softhca/driver/settings.h"

/* Gives the descriptor of a new event channel. */
int cm_node_open(const struct settings *settings);

#endif
