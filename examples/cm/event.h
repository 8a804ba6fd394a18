/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading the connection manager's events, and explaining the bad ones. */
#ifndef EXAMPLES_CM_EVENT_H
#define EXAMPLES_CM_EVENT_H

#include <rdma/rdma_cma.h>

#include "examples/common.h"

struct rdma_event_channel *create_event_channel(void);

/* A copy of the next event, which is already acknowledged and so has lost its private data. */
struct rdma_cm_event next_event(struct rdma_event_channel *channel);

bool is_failure(const struct rdma_cm_event *event);
void explain_event(const struct rdma_cm_event *event);

/* Answers a CONNECT_REQUEST with no, and destroys its id. */
void turn_away(struct rdma_cm_id *id);

#endif
