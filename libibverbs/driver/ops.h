/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The operations that a provider implements for a context. */
#ifndef LIBIBVERBS_DRIVER_OPS_H
#define LIBIBVERBS_DRIVER_OPS_H

#include "libibverbs/driver/objects.h"

/*
 * The table, in the order that ABI 34 fixes. It cannot grow. The struct, the defaults and the code
 * that installs operations all expand this one list:
 *
 *   PUBLISHED(name, missing, result type, (parameters), member)
 *   PRIVATE(name, missing, result type, (parameters))
 *
 * Programs call a published operation through that member of struct verbs_context. Only the library
 * calls a private one. "missing" says how an operation behaves if the provider leaves it out:
 *
 *   ERRNO    returns EOPNOTSUPP
 *   POINTER  returns NULL, with errno EOPNOTSUPP
 *   ZERO     returns 0
 *   VOID     does nothing
 */
/* clang-format off */
#define VERBS_CONTEXT_OPS(PUBLISHED, PRIVATE) \
	PUBLISHED(advise_mr, ERRNO, int, (struct ibv_pd *, enum ib_uverbs_advise_mr_advice, \
		uint32_t, struct ibv_sge *, uint32_t), advise_mr) \
	PUBLISHED(alloc_dm, POINTER, struct ibv_dm *, \
		(struct ibv_context *, struct ibv_alloc_dm_attr *), alloc_dm) \
	PUBLISHED(alloc_mw, POINTER, struct ibv_mw *, (struct ibv_pd *, enum ibv_mw_type), \
		context.ops.alloc_mw) \
	PUBLISHED(alloc_null_mr, POINTER, struct ibv_mr *, (struct ibv_pd *), alloc_null_mr) \
	PUBLISHED(alloc_parent_domain, POINTER, struct ibv_pd *, \
		(struct ibv_context *, struct ibv_parent_domain_init_attr *), \
		alloc_parent_domain) \
	PUBLISHED(alloc_pd, POINTER, struct ibv_pd *, (struct ibv_context *), \
		context.ops._compat_alloc_pd) \
	PUBLISHED(alloc_td, POINTER, struct ibv_td *, \
		(struct ibv_context *, struct ibv_td_init_attr *), alloc_td) \
	PUBLISHED(async_event, VOID, void, (struct ibv_context *, struct ibv_async_event *), \
		context.ops._compat_async_event) \
	PUBLISHED(attach_counters_point_flow, ERRNO, int, \
		(struct ibv_counters *, struct ibv_counter_attach_attr *, struct ibv_flow *), \
		attach_counters_point_flow) \
	PUBLISHED(attach_mcast, ERRNO, int, (struct ibv_qp *, const union ibv_gid *, uint16_t), \
		context.ops._compat_attach_mcast) \
	PUBLISHED(bind_mw, ERRNO, int, (struct ibv_qp *, struct ibv_mw *, struct ibv_mw_bind *), \
		context.ops.bind_mw) \
	PUBLISHED(close_xrcd, ERRNO, int, (struct ibv_xrcd *), close_xrcd) \
	PUBLISHED(cq_event, VOID, void, (struct ibv_cq *), context.ops._compat_cq_event) \
	PUBLISHED(create_ah, POINTER, struct ibv_ah *, (struct ibv_pd *, struct ibv_ah_attr *), \
		context.ops._compat_create_ah) \
	PUBLISHED(create_counters, POINTER, struct ibv_counters *, \
		(struct ibv_context *, struct ibv_counters_init_attr *), create_counters) \
	PUBLISHED(create_cq, POINTER, struct ibv_cq *, \
		(struct ibv_context *, int, struct ibv_comp_channel *, int), \
		context.ops._compat_create_cq) \
	PRIVATE(create_cq_ex, POINTER, struct ibv_cq_ex *, \
		(struct ibv_context *, struct ibv_cq_init_attr_ex *)) \
	PUBLISHED(create_flow, POINTER, struct ibv_flow *, \
		(struct ibv_qp *, struct ibv_flow_attr *), ibv_create_flow) \
	PUBLISHED(create_flow_action_esp, POINTER, struct ibv_flow_action *, \
		(struct ibv_context *, struct ibv_flow_action_esp_attr *), \
		create_flow_action_esp) \
	PUBLISHED(create_qp, POINTER, struct ibv_qp *, \
		(struct ibv_pd *, struct ibv_qp_init_attr *), context.ops._compat_create_qp) \
	PUBLISHED(create_qp_ex, POINTER, struct ibv_qp *, \
		(struct ibv_context *, struct ibv_qp_init_attr_ex *), create_qp_ex) \
	PUBLISHED(create_rwq_ind_table, POINTER, struct ibv_rwq_ind_table *, \
		(struct ibv_context *, struct ibv_rwq_ind_table_init_attr *), \
		create_rwq_ind_table) \
	PUBLISHED(create_srq, POINTER, struct ibv_srq *, \
		(struct ibv_pd *, struct ibv_srq_init_attr *), context.ops._compat_create_srq) \
	PUBLISHED(create_srq_ex, POINTER, struct ibv_srq *, \
		(struct ibv_context *, struct ibv_srq_init_attr_ex *), create_srq_ex) \
	PUBLISHED(create_wq, POINTER, struct ibv_wq *, \
		(struct ibv_context *, struct ibv_wq_init_attr *), create_wq) \
	PUBLISHED(dealloc_mw, ERRNO, int, (struct ibv_mw *), context.ops.dealloc_mw) \
	PUBLISHED(dealloc_pd, ERRNO, int, (struct ibv_pd *), context.ops._compat_dealloc_pd) \
	PUBLISHED(dealloc_td, ERRNO, int, (struct ibv_td *), dealloc_td) \
	PUBLISHED(dereg_mr, ERRNO, int, (struct verbs_mr *), context.ops._compat_dereg_mr) \
	PUBLISHED(destroy_ah, ERRNO, int, (struct ibv_ah *), context.ops._compat_destroy_ah) \
	PUBLISHED(destroy_counters, ERRNO, int, (struct ibv_counters *), destroy_counters) \
	PUBLISHED(destroy_cq, ERRNO, int, (struct ibv_cq *), context.ops._compat_destroy_cq) \
	PUBLISHED(destroy_flow, ERRNO, int, (struct ibv_flow *), ibv_destroy_flow) \
	PUBLISHED(destroy_flow_action, ERRNO, int, (struct ibv_flow_action *), \
		destroy_flow_action) \
	PUBLISHED(destroy_qp, ERRNO, int, (struct ibv_qp *), context.ops._compat_destroy_qp) \
	PUBLISHED(destroy_rwq_ind_table, ERRNO, int, (struct ibv_rwq_ind_table *), \
		destroy_rwq_ind_table) \
	PUBLISHED(destroy_srq, ERRNO, int, (struct ibv_srq *), context.ops._compat_destroy_srq) \
	PUBLISHED(destroy_wq, ERRNO, int, (struct ibv_wq *), destroy_wq) \
	PUBLISHED(detach_mcast, ERRNO, int, (struct ibv_qp *, const union ibv_gid *, uint16_t), \
		context.ops._compat_detach_mcast) \
	PRIVATE(free_context, VOID, void, (struct ibv_context *)) \
	PUBLISHED(free_dm, ERRNO, int, (struct ibv_dm *), free_dm) \
	PUBLISHED(get_srq_num, ERRNO, int, (struct ibv_srq *, uint32_t *), get_srq_num) \
	PRIVATE(import_dm, POINTER, struct ibv_dm *, (struct ibv_context *, uint32_t)) \
	PRIVATE(import_mr, POINTER, struct ibv_mr *, (struct ibv_pd *, uint32_t)) \
	PRIVATE(import_pd, POINTER, struct ibv_pd *, (struct ibv_context *, uint32_t)) \
	PUBLISHED(modify_cq, ERRNO, int, (struct ibv_cq *, struct ibv_modify_cq_attr *), \
		modify_cq) \
	PUBLISHED(modify_flow_action_esp, ERRNO, int, \
		(struct ibv_flow_action *, struct ibv_flow_action_esp_attr *), \
		modify_flow_action_esp) \
	PUBLISHED(modify_qp, ERRNO, int, (struct ibv_qp *, struct ibv_qp_attr *, int), \
		context.ops._compat_modify_qp) \
	PUBLISHED(modify_qp_rate_limit, ERRNO, int, \
		(struct ibv_qp *, struct ibv_qp_rate_limit_attr *), modify_qp_rate_limit) \
	PUBLISHED(modify_srq, ERRNO, int, (struct ibv_srq *, struct ibv_srq_attr *, int), \
		context.ops._compat_modify_srq) \
	PUBLISHED(modify_wq, ERRNO, int, (struct ibv_wq *, struct ibv_wq_attr *), modify_wq) \
	PUBLISHED(open_qp, POINTER, struct ibv_qp *, \
		(struct ibv_context *, struct ibv_qp_open_attr *), open_qp) \
	PUBLISHED(open_xrcd, POINTER, struct ibv_xrcd *, \
		(struct ibv_context *, struct ibv_xrcd_init_attr *), open_xrcd) \
	PUBLISHED(poll_cq, ERRNO, int, (struct ibv_cq *, int, struct ibv_wc *), \
		context.ops.poll_cq) \
	PUBLISHED(post_recv, ERRNO, int, \
		(struct ibv_qp *, struct ibv_recv_wr *, struct ibv_recv_wr **), \
		context.ops.post_recv) \
	PUBLISHED(post_send, ERRNO, int, \
		(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **), \
		context.ops.post_send) \
	PUBLISHED(post_srq_ops, ERRNO, int, \
		(struct ibv_srq *, struct ibv_ops_wr *, struct ibv_ops_wr **), post_srq_ops) \
	PUBLISHED(post_srq_recv, ERRNO, int, \
		(struct ibv_srq *, struct ibv_recv_wr *, struct ibv_recv_wr **), \
		context.ops.post_srq_recv) \
	PUBLISHED(query_device_ex, ERRNO, int, (struct ibv_context *, \
		const struct ibv_query_device_ex_input *, struct ibv_device_attr_ex *, size_t), \
		query_device_ex) \
	PRIVATE(query_ece, ERRNO, int, (struct ibv_qp *, struct ibv_ece *)) \
	PRIVATE(query_port, ERRNO, int, (struct ibv_context *, uint8_t, struct ibv_port_attr *)) \
	PUBLISHED(query_qp, ERRNO, int, \
		(struct ibv_qp *, struct ibv_qp_attr *, int, struct ibv_qp_init_attr *), \
		context.ops._compat_query_qp) \
	PRIVATE(query_qp_data_in_order, ZERO, int, \
		(struct ibv_qp *, enum ibv_wr_opcode, uint32_t)) \
	PUBLISHED(query_rt_values, ERRNO, int, (struct ibv_context *, struct ibv_values_ex *), \
		query_rt_values) \
	PUBLISHED(query_srq, ERRNO, int, (struct ibv_srq *, struct ibv_srq_attr *), \
		context.ops._compat_query_srq) \
	PUBLISHED(read_counters, ERRNO, int, \
		(struct ibv_counters *, uint64_t *, uint32_t, uint32_t), read_counters) \
	PUBLISHED(reg_dm_mr, POINTER, struct ibv_mr *, \
		(struct ibv_pd *, struct ibv_dm *, uint64_t, size_t, unsigned int), reg_dm_mr) \
	PRIVATE(reg_dmabuf_mr, POINTER, struct ibv_mr *, \
		(struct ibv_pd *, uint64_t, size_t, uint64_t, int, int)) \
	PUBLISHED(reg_mr, POINTER, struct ibv_mr *, \
		(struct ibv_pd *, void *, size_t, uint64_t, int), context.ops._compat_reg_mr) \
	PUBLISHED(req_notify_cq, ERRNO, int, (struct ibv_cq *, int), context.ops.req_notify_cq) \
	PUBLISHED(rereg_mr, ERRNO, int, \
		(struct verbs_mr *, int, struct ibv_pd *, void *, size_t, int), \
		context.ops._compat_rereg_mr) \
	PUBLISHED(resize_cq, ERRNO, int, (struct ibv_cq *, int), context.ops._compat_resize_cq) \
	PRIVATE(set_ece, ERRNO, int, (struct ibv_qp *, struct ibv_ece *)) \
	PRIVATE(unimport_dm, VOID, void, (struct ibv_dm *)) \
	PRIVATE(unimport_mr, VOID, void, (struct ibv_mr *)) \
	PRIVATE(unimport_pd, VOID, void, (struct ibv_pd *))
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of a declaration */
#define VERBS_OP_MEMBER(name, missing, result, parameters, ...) result(*name) parameters;
/* NOLINTEND(bugprone-macro-parentheses) */

struct verbs_context_ops {
	VERBS_CONTEXT_OPS(VERBS_OP_MEMBER, VERBS_OP_MEMBER)
};

_Static_assert(sizeof(struct verbs_context_ops) == 76 * sizeof(void *), "provider ABI 34");

#endif
