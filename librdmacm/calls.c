/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The public calls on an id that the layers see, and can make fail. */
#include "librdmacm/calls.h"

#include "libibverbs/layer/call.h"

static struct ibv_context *context_of(const struct rdma_cm_id *id)
{
	return id ? id->verbs : NULL;
}

#define ANNOUNCED(name, id, work)                                                  \
	({                                                                         \
		struct verbena_call call = VERBENA_CALL(name, context_of(id), id); \
		as_minus_one(verbena_announce(&call, work));                       \
	})

int rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
	return ANNOUNCED(rdma_set_option, id,
			 cm_set_option(cm_id_of(id), level, optname, optval, optlen));
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
	return ANNOUNCED(rdma_bind_addr, id, cm_bind_addr(cm_id_of(id), addr));
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
		      int timeout_ms)
{
	return ANNOUNCED(rdma_resolve_addr, id,
			 cm_resolve_addr(cm_id_of(id), src_addr, dst_addr, timeout_ms));
}

int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
	return ANNOUNCED(rdma_resolve_route, id, cm_resolve_route(cm_id_of(id), timeout_ms));
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	return ANNOUNCED(rdma_listen, id, cm_listen(cm_id_of(id), backlog));
}

int rdma_create_ep(struct rdma_cm_id **id, struct rdma_addrinfo *res, struct ibv_pd *pd,
		   struct ibv_qp_init_attr *qp_init_attr)
{
	return ANNOUNCED(rdma_create_ep, NULL, cm_create_ep(id, res, pd, qp_init_attr));
}

int rdma_get_request(struct rdma_cm_id *listen, struct rdma_cm_id **id)
{
	return ANNOUNCED(rdma_get_request, listen, cm_get_request(cm_id_of(listen), id));
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	return ANNOUNCED(rdma_create_qp, id, cm_create_qp(cm_id_of(id), pd, qp_init_attr));
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr)
{
	return ANNOUNCED(rdma_create_qp, id, cm_create_qp_ex(cm_id_of(id), qp_init_attr));
}

int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	return ANNOUNCED(rdma_create_srq, id, cm_create_srq(cm_id_of(id), pd, attr));
}

int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	return ANNOUNCED(rdma_create_srq, id, cm_create_srq_ex(cm_id_of(id), attr));
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	return ANNOUNCED(rdma_connect, id, cm_connect(cm_id_of(id), conn_param));
}

int rdma_establish(struct rdma_cm_id *id)
{
	return ANNOUNCED(rdma_establish, id, cm_establish(cm_id_of(id)));
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	return ANNOUNCED(rdma_accept, id, cm_accept(cm_id_of(id), conn_param));
}

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	return ANNOUNCED(rdma_reject, id, cm_reject(cm_id_of(id), private_data, private_data_len));
}

int rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	return ANNOUNCED(rdma_reject, id,
			 cm_reject_ece(cm_id_of(id), private_data, private_data_len));
}

int rdma_disconnect(struct rdma_cm_id *id)
{
	return ANNOUNCED(rdma_disconnect, id, cm_disconnect(cm_id_of(id)));
}

int rdma_join_multicast(struct rdma_cm_id *id, struct sockaddr *addr, void *context)
{
	return ANNOUNCED(rdma_join_multicast, id, cm_join_multicast(cm_id_of(id), addr, context));
}

int rdma_join_multicast_ex(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *mc_join_attr,
			   void *context)
{
	return ANNOUNCED(rdma_join_multicast, id,
			 cm_join_multicast_ex(cm_id_of(id), mc_join_attr, context));
}

int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *addr)
{
	return ANNOUNCED(rdma_leave_multicast, id, cm_leave_multicast(cm_id_of(id), addr));
}

int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event)
{
	return ANNOUNCED(rdma_notify, id, cm_notify(cm_id_of(id), event));
}

int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
	return ANNOUNCED(rdma_init_qp_attr, id,
			 cm_init_qp_attr(cm_id_of(id), qp_attr, qp_attr_mask));
}

int rdma_set_local_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
	return ANNOUNCED(rdma_set_local_ece, id, cm_set_local_ece(id ? cm_id_of(id) : NULL, ece));
}

int rdma_get_remote_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
	return ANNOUNCED(rdma_get_remote_ece, id, cm_get_remote_ece(id ? cm_id_of(id) : NULL, ece));
}

int rdma_resolve_addrinfo(struct rdma_cm_id *id, const char *node, const char *service,
			  const struct rdma_addrinfo *hints)
{
	return ANNOUNCED(rdma_resolve_addrinfo, id,
			 cm_resolve_addrinfo(cm_id_of(id), node, service, hints));
}

int rdma_query_addrinfo(struct rdma_cm_id *id, struct rdma_addrinfo **info)
{
	return ANNOUNCED(rdma_query_addrinfo, id, cm_query_addrinfo(cm_id_of(id), info));
}

int rdma_write_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type event, int status,
			uint64_t arg)
{
	return ANNOUNCED(rdma_write_cm_event, id,
			 cm_write_user_event(cm_id_of(id), event, status, arg));
}
