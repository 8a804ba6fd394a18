/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Endpoints: synchronous ids, made in one call from the result of rdma_getaddrinfo(). */
#include <rdma/rdma_verbs.h>
#include <stdlib.h>

#include "librdmacm/calls.h"

#define RESOLVE_TIMEOUT_MS 2000

/* The backend knows the two ends of XRC, but not the legacy type that stands for either. */
static enum ibv_qp_type id_type_for(const struct rdma_addrinfo *res)
{
	if (res->ai_qp_type != LEGACY_QPT_XRC)
		return res->ai_qp_type;
	return res->ai_flags & RAI_PASSIVE ? IBV_QPT_XRC_RECV : IBV_QPT_XRC_SEND;
}

/* The id's, except that a legacy program's XRC stays legacy, so that its xrc_domain counts. */
static enum ibv_qp_type qp_type_for(const struct cm_id *id, const struct rdma_addrinfo *res,
				    const struct ibv_qp_init_attr *attr)
{
	enum ibv_qp_type type = id->rdma.qp_type;
	bool legacy = res->ai_qp_type == LEGACY_QPT_XRC || attr->qp_type == LEGACY_QPT_XRC;

	return legacy && (type == IBV_QPT_XRC_SEND || type == IBV_QPT_XRC_RECV) ? LEGACY_QPT_XRC :
										  type;
}

static int prepare_passive(struct cm_id *id, const struct rdma_addrinfo *res, struct ibv_pd *pd,
			   const struct ibv_qp_init_attr *attr)
{
	struct legacy_qp_init_attr *saved;

	if (rdma_bind_addr(&id->rdma, res->ai_src_addr))
		return -errno;
	id->request_pd = pd;
	if (pd)
		id->rdma.pd = pd;
	if (!attr)
		return 0;
	saved = calloc(1, sizeof(*saved));
	if (!saved)
		return refuse(ENOMEM, "no memory for the QP attributes");
	saved->common = *attr;
	saved->common.qp_type = qp_type_for(id, res, attr);
	if (saved->common.qp_type == LEGACY_QPT_XRC)
		saved->xrc_domain = legacy_domain_of(attr);
	id->request_qp_attr = saved;
	return 0;
}

static int resolve(struct rdma_cm_id *id, const struct rdma_addrinfo *res)
{
	int failed = rdma_resolve_addr(id, res->ai_src_addr, res->ai_dst_addr, RESOLVE_TIMEOUT_MS);

	if (!failed && res->ai_route_len)
		failed = rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, res->ai_route,
					 res->ai_route_len);
	else if (!failed)
		failed = rdma_resolve_route(id, RESOLVE_TIMEOUT_MS);
	return failed ? -errno : 0;
}

static int save_connect_prefix(struct cm_id *id, const struct rdma_addrinfo *res)
{
	if (!res->ai_connect || !res->ai_connect_len)
		return 0;
	if (res->ai_connect_len > UINT8_MAX)
		return refuse(EINVAL, "ai_connect_len is %zu; no request holds more than %u",
			      res->ai_connect_len, UINT8_MAX);
	id->connect_prefix = malloc(res->ai_connect_len);
	if (!id->connect_prefix)
		return refuse(ENOMEM, "no memory for ai_connect");
	memcpy(id->connect_prefix, res->ai_connect, res->ai_connect_len);
	id->connect_prefix_size = res->ai_connect_len;
	return 0;
}

static int prepare_active(struct cm_id *id, const struct rdma_addrinfo *res, struct ibv_pd *pd,
			  struct ibv_qp_init_attr *attr)
{
	int err = save_connect_prefix(id, res);

	if (!err)
		err = resolve(&id->rdma, res);
	if (err || !attr)
		return err;
	attr->qp_type = qp_type_for(id, res, attr);
	return rdma_create_qp(&id->rdma, pd, attr) ? -errno : 0;
}

int cm_create_ep(struct rdma_cm_id **result, struct rdma_addrinfo *res, struct ibv_pd *pd,
		 struct ibv_qp_init_attr *qp_init_attr)
{
	struct cm_id *id;
	int err;

	if (!result || !res)
		return refuse(EINVAL, "%s is NULL", res ? "id" : "res");
	err = cm_create_id(NULL, NULL, res->ai_port_space, id_type_for(res), &id);
	if (err)
		return err;
	if (res->ai_flags & RAI_PASSIVE)
		err = prepare_passive(id, res, pd, qp_init_attr);
	else
		err = prepare_active(id, res, pd, qp_init_attr);
	if (err)
		cm_destroy_id(id);
	else
		*result = &id->rdma;
	return err;
}

void rdma_destroy_ep(struct rdma_cm_id *id)
{
	if (!id)
		return;
	rdma_destroy_qp(id);
	rdma_destroy_srq(id);
	cm_destroy_id(cm_id_of(id));
}

/* Hands the request over to its own id, so that the listener can be destroyed first. */
static int take_request(struct cm_id *listener, struct rdma_cm_id **id)
{
	struct rdma_cm_event *event;
	int err = cm_get_solicited_event(listener->rdma.channel, &event);

	if (err)
		return err;
	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST) {
		err = refuse(event->event == RDMA_CM_EVENT_DEVICE_REMOVAL ? ENODEV : EINVAL,
			     "the listener got %s instead of a request",
			     rdma_event_str(event->event));
		rdma_ack_cm_event(event);
		return err;
	}
	cm_settle_event(cm_event_of(event));
	event->id->event = event;
	*id = event->id;
	return 0;
}

int cm_get_request(struct cm_id *listener, struct rdma_cm_id **result)
{
	struct legacy_qp_init_attr attr;
	struct rdma_cm_id *id;
	int err;

	if (!result)
		return refuse(EINVAL, "id is NULL");
	if (!listener->synchronous)
		return refuse(EINVAL, "the listener has a channel, where its requests arrive");
	if (!listener->listening)
		return refuse(EINVAL, "the id is not listening");
	err = take_request(listener, &id);
	if (err)
		return err;
	if (listener->request_qp_attr) {
		attr = *listener->request_qp_attr;
		if (rdma_create_qp(id, listener->request_pd, &attr.common)) {
			err = -errno;
			cm_destroy_id(cm_id_of(id));
			return err;
		}
	}
	*result = id;
	return 0;
}
