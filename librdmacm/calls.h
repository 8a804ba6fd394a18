/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The work of the public calls in calls.c. */
#ifndef LIBRDMACM_CALLS_H
#define LIBRDMACM_CALLS_H

#include <rdma/rdma_verbs.h>

#include "librdmacm/id.h"

int cm_set_option(struct cm_id *id, int level, int optname, void *optval, size_t optlen);
int cm_bind_addr(struct cm_id *id, struct sockaddr *addr);
int cm_resolve_addr(struct cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
		    int timeout_ms);
int cm_resolve_route(struct cm_id *id, int timeout_ms);
int cm_listen(struct cm_id *id, int backlog);
int cm_create_ep(struct rdma_cm_id **result, struct rdma_addrinfo *res, struct ibv_pd *pd,
		 struct ibv_qp_init_attr *qp_init_attr);
int cm_get_request(struct cm_id *listener, struct rdma_cm_id **result);
int cm_create_qp(struct cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr);
int cm_create_qp_ex(struct cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr);
int cm_create_srq(struct cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
int cm_create_srq_ex(struct cm_id *id, struct ibv_srq_init_attr_ex *attr);
int cm_connect(struct cm_id *id, struct rdma_conn_param *conn_param);
int cm_establish(struct cm_id *id);
int cm_accept(struct cm_id *id, struct rdma_conn_param *conn_param);
int cm_reject(struct cm_id *id, const void *private_data, uint8_t private_data_len);
int cm_reject_ece(struct cm_id *id, const void *private_data, uint8_t private_data_len);
int cm_disconnect(struct cm_id *id);
int cm_join_multicast(struct cm_id *id, struct sockaddr *addr, void *context);
int cm_join_multicast_ex(struct cm_id *id, struct rdma_cm_join_mc_attr_ex *mc_join_attr,
			 void *context);
int cm_leave_multicast(struct cm_id *id, struct sockaddr *addr);
int cm_notify(struct cm_id *id, enum ibv_event_type event);
int cm_init_qp_attr(struct cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask);
int cm_set_local_ece(struct cm_id *id, struct ibv_ece *ece);
int cm_get_remote_ece(struct cm_id *id, struct ibv_ece *ece);
int cm_resolve_addrinfo(struct cm_id *id, const char *node, const char *service,
			const struct rdma_addrinfo *hints);
int cm_query_addrinfo(struct cm_id *id, struct rdma_addrinfo **info);
int cm_write_user_event(struct cm_id *id, enum rdma_cm_event_type event, int status, uint64_t arg);

#endif
