/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The verbs objects that streams and datagrams both need. */
#ifndef LIBRDMACM_RSOCKET_RESOURCES_H
#define LIBRDMACM_RSOCKET_RESOURCES_H

#include "libibverbs/layer/call.h"
#include "librdmacm/rsocket/socket.h"

/* A completion queue that can be slept on. */
struct alarm_cq {
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	bool armed; /* or its event is in the channel */
};

/* Registered memory. */
struct region {
	void *base;
	size_t size;
	struct ibv_mr *mr;
};

/* Each destructor takes what its constructor left, even after a failure. */
int alarm_cq_create(struct alarm_cq *alarm, struct ibv_context *context, unsigned int size);
void alarm_cq_destroy(struct alarm_cq *alarm);
void alarm_cq_arm(struct alarm_cq *alarm);
/* False if the device has gone, which leaves the channel readable for good. */
bool alarm_cq_disarm(struct alarm_cq *alarm);

int region_create(struct region *region, struct ibv_pd *pd, size_t size, int access);
void region_destroy(struct region *region);

/* Creates the id's QP, and lowers the inline size if the device cannot do as much. */
int sock_create_qp(struct rdma_cm_id *id, struct ibv_qp_init_attr *attributes);

/* The most work requests that a queue can have, if two queues share a CQ. */
int sock_max_queue_size(struct ibv_context *context);

/* As refuse(), for a call of libibverbs or librdmacm that has just given its reason. */
int rdma_call_failed(const char *call, int error);

#endif
