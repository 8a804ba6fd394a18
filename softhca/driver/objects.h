/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The objects that commands create. Each wraps what the engine works on. */
#ifndef SOFTHCA_DRIVER_OBJECTS_H
#define SOFTHCA_DRIVER_OBJECTS_H

#include "softhca/driver/context.h"
#include "softhca/driver/queue_memory.h"
#include "softhca/engine/pd.h"
#include "softhca/engine/xrc_receive.h"
#include "softhca/engine/xrc_target.h"

struct pd_object {
	struct object object;
	struct pd pd;
	struct list_node unflushed; /* relaxed regions that have been deregistered */
	uint32_t unflushed_count;
};

struct xrcd_object {
	struct object object;
	struct xrc_domain domain;
};

struct cq_object {
	struct object object;
	struct cq cq;
	struct queue_memory memory;
	struct block former_ring; /* the provider may be reading it after a resize */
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

	/* Only for XRC. */
	struct xrcd_object *xrcd;
	struct cq_object *cq;
	struct xrc_srq xrc;
};

struct qp_object {
	struct object object;
	struct xrcd_object *xrcd; /* only an XRC receive QP has one, and then no queues */
	union {
		struct qp qp;
		struct xrc_target target;
	};
	struct queue_memory memory;
	struct pd_object *pd;
	struct cq_object *send_cq;
	struct cq_object *receive_cq;
	struct srq_object *srq;
	struct event_source events;
	struct ibv_qp_cap cap;
	bool signal_all;

	/* The provider's, for an extended QP. */
	void (*wr_start)(struct ibv_qp_ex *qp);
	int (*wr_complete)(struct ibv_qp_ex *qp);
};

extern const struct object_kind pd_kind, xrcd_kind, mr_kind, relaxed_mr_kind, mw_kind, cq_kind,
	srq_kind, qp_kind;

void relaxed_regions_flush(struct context *context, struct pd_object *pd);

/* As object_find(), but a wrong handle is always EINVAL, as in the kernel. */
int xrcd_find(struct context *context, uint32_t handle, struct xrcd_object **xrcd);
int xrc_receiver_create(struct context *context, const struct ib_uverbs_ex_create_qp *request,
			struct ib_uverbs_create_qp_resp *reply);

static inline enum ibv_qp_type qp_object_type(const struct qp_object *qp)
{
	return qp->xrcd ? IBV_QPT_XRC_RECV : qp->qp.type;
}

#endif
