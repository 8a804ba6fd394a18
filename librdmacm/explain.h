/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reasons for what comes as a bare number: the kernel's errno, and an event's status. */
#ifndef LIBRDMACM_EXPLAIN_H
#define LIBRDMACM_EXPLAIN_H

#include <rdma/rdma_cma.h>

/* The InfiniBand CM's reasons for a rejection, which RoCE shares. */
enum {
	REJ_TIMEOUT = 4,
	REJ_INVALID_SERVICE_ID = 8,
	REJ_CONSUMER_DEFINED = 28,
	REJ_VENDOR_OPTION_NOT_SUPPORTED = 35,
};

/* Why the kernel gives the errno @error for @command. */
void ucm_explain(uint32_t command, int error);

/* As refuse(), with what the unacknowledged @event says as the reason. */
int cm_refuse_for_event(int error, const struct rdma_cm_event *event);

#endif
