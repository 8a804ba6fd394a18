/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The objects that commands create. Each wraps what the engine works on. */
#ifndef SOFTHCA_DRIVER_OBJECTS_H
#define SOFTHCA_DRIVER_OBJECTS_H

#include "softhca/driver/context.h"
#include "softhca/driver/queue_memory.h"
#include "softhca/engine/qp.h"

struct pd_object {
	struct object object;
	uint32_t number;
};

struct cq_object {
	struct object object;
	struct cq cq;
	struct queue_memory memory;
	struct event_source completions;
	struct event_source errors;

	/* The provider's, for an extended CQ. */
	int (*start_poll)(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr);
	int (*next_poll)(struct ibv_cq_ex *cq);
};

struct srq_object {
	struct object object;
	struct receive_queue queue;
	struct queue_memory memory;
	struct pd_object *pd;
	struct event_source events;
	uint32_t number;
	uint32_t max_wr;
	uint32_t max_sge;
};

struct qp_object {
	struct object object;
	struct qp qp;
	struct queue_memory memory;
	struct pd_object *pd;
	struct cq_object *send_cq;
	struct cq_object *receive_cq;
	struct srq_object *srq;
	struct event_source events;
	struct ibv_qp_cap cap;
	bool signal_all;

	int (*wr_complete)(struct ibv_qp_ex *qp); /* the provider's, for an extended QP */
};

extern const struct object_kind pd_kind, mr_kind, cq_kind, srq_kind, qp_kind;

#endif
