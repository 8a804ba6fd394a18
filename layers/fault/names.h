/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The names that a fault specification has for calls, traffic, errors and statuses. */
#ifndef LAYERS_FAULT_NAMES_H
#define LAYERS_FAULT_NAMES_H

#include "util/base.h"

enum fault_call_kind {
	FAULT_MAKES,	/* takes a resource */
	FAULT_USES,	/* asks or changes something */
	FAULT_WAITS,	/* takes a completion or an event */
	FAULT_RELEASES, /* tears down, which works on a dead device too */
};

/* "any" has its calls for good: counting one more would move the faults of stored texts. */
/* clang-format off */
#define FAULT_CALLS(CALL) \
	CALL(advise_mr, USES) CALL(alloc_dm, MAKES) CALL(alloc_mw, MAKES) \
	CALL(alloc_null_mr, MAKES) CALL(alloc_parent_domain, MAKES) CALL(alloc_pd, MAKES) \
	CALL(alloc_shpd, MAKES) CALL(alloc_td, MAKES) CALL(attach_counters_point_flow, USES) \
	CALL(attach_mcast, MAKES) CALL(bind_mw, MAKES) CALL(close_xrcd, RELEASES) \
	CALL(create_ah, MAKES) CALL(create_comp_channel, MAKES) CALL(create_counters, MAKES) \
	CALL(create_cq, MAKES) CALL(create_flow, MAKES) CALL(create_flow_action_esp, MAKES) \
	CALL(create_qp, MAKES) CALL(create_rwq_ind_table, MAKES) CALL(create_srq, MAKES) \
	CALL(create_wq, MAKES) CALL(dealloc_mw, RELEASES) CALL(dealloc_pd, RELEASES) \
	CALL(dealloc_td, RELEASES) CALL(dereg_mr, RELEASES) CALL(dereg_mr_relaxed, RELEASES) \
	CALL(destroy_ah, RELEASES) CALL(destroy_comp_channel, RELEASES) \
	CALL(destroy_counters, RELEASES) CALL(destroy_cq, RELEASES) CALL(destroy_flow, RELEASES) \
	CALL(destroy_flow_action, RELEASES) CALL(destroy_qp, RELEASES) \
	CALL(destroy_rwq_ind_table, RELEASES) CALL(destroy_srq, RELEASES) \
	CALL(destroy_wq, RELEASES) CALL(detach_mcast, RELEASES) CALL(flush_relaxed_mr, RELEASES) \
	CALL(free_dm, RELEASES) CALL(get_async_event, WAITS) CALL(get_cq_event, WAITS) \
	CALL(get_device_list, MAKES) CALL(get_srq_num, USES) CALL(import_dm, MAKES) \
	CALL(import_mr, MAKES) CALL(import_pd, MAKES) CALL(modify_cq, USES) \
	CALL(modify_flow_action_esp, USES) CALL(modify_qp, USES) CALL(modify_qp_rate_limit, USES) \
	CALL(modify_srq, USES) CALL(modify_wq, USES) CALL(open_device, MAKES) CALL(open_qp, MAKES) \
	CALL(open_xrcd, MAKES) CALL(poll_cq, WAITS) CALL(post_recv, MAKES) CALL(post_send, MAKES) \
	CALL(post_srq_ops, MAKES) CALL(post_srq_recv, MAKES) CALL(query_device, USES) \
	CALL(query_ece, USES) CALL(query_gid, USES) CALL(query_gid_table, USES) \
	CALL(query_pkey, USES) CALL(query_port, USES) CALL(query_qp, USES) \
	CALL(query_rt_values, USES) CALL(query_srq, USES) CALL(read_counters, USES) \
	CALL(reg_dm_mr, MAKES) CALL(reg_dmabuf_mr, MAKES) CALL(reg_mr, MAKES) \
	CALL(reg_mr_relaxed, MAKES) CALL(req_notify_cq, USES) CALL(rereg_mr, MAKES) \
	CALL(resize_cq, MAKES) CALL(set_ece, USES) CALL(share_pd, MAKES) CALL(rdma_accept, USES) \
	CALL(rdma_bind_addr, USES) CALL(rdma_connect, USES) CALL(rdma_create_ep, MAKES) \
	CALL(rdma_create_event_channel, MAKES) CALL(rdma_create_id, MAKES) \
	CALL(rdma_create_qp, MAKES) CALL(rdma_create_srq, MAKES) CALL(rdma_destroy_id, RELEASES) \
	CALL(rdma_disconnect, RELEASES) CALL(rdma_establish, USES) CALL(rdma_get_cm_event, WAITS) \
	CALL(rdma_get_devices, MAKES) CALL(rdma_get_remote_ece, USES) \
	CALL(rdma_get_request, WAITS) CALL(rdma_getaddrinfo, USES) CALL(rdma_init_qp_attr, USES) \
	CALL(rdma_join_multicast, MAKES) CALL(rdma_leave_multicast, RELEASES) \
	CALL(rdma_listen, USES) CALL(rdma_migrate_id, USES) CALL(rdma_notify, USES) \
	CALL(rdma_query_addrinfo, USES) CALL(rdma_reject, USES) CALL(rdma_resolve_addr, USES) \
	CALL(rdma_resolve_addrinfo, USES) CALL(rdma_resolve_route, USES) \
	CALL(rdma_set_local_ece, USES) CALL(rdma_set_option, USES) CALL(rdma_write_cm_event, USES)

#define FAULT_CALL_ENUMERATOR(name, kind) FAULT_CALL_##name,
enum fault_call {
	FAULT_NO_CALL,
	FAULT_CALLS(FAULT_CALL_ENUMERATOR)
	FAULT_ANY_CALL, /* those that make or use */
};
/* clang-format on */

enum fault_traffic {
	FAULT_SEND = 1 << 0, /* every request of a send queue */
	FAULT_WRITE = 1 << 1,
	FAULT_READ = 1 << 2,
	FAULT_ATOMIC = 1 << 3,
	FAULT_RECV = 1 << 4,
	FAULT_UD = 1 << 5,
	FAULT_UC = 1 << 6,
	FAULT_COMPLETION = 1 << 7,
};

/* A table of these ends with a NULL name. Each value is positive. */
struct fault_name {
	const char *name;
	int value;
};

extern const struct fault_name fault_call_names[], fault_errno_names[], fault_status_names[];
extern const struct fault_name fault_request_names[], fault_transport_names[];
extern const struct fault_name fault_port_changes[], fault_device_changes[];

/* Not libc's, whose idea of case is the locale's: a Turkish "I" is no capital "i". */
static inline int fault_lower(char letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool fault_same_word(const char *a, const char *b);
const char *fault_without_prefix(const char *word, const char *prefix);

/* The value of @name, in which case is ignored, or 0. */
int fault_name_value(const struct fault_name *names, const char *name);
/* The first name of @value, or NULL. */
const char *fault_value_name(const struct fault_name *names, int value);

/* Also takes "ibv_" before a verb, and the names of a call's other forms. */
enum fault_call fault_call_named(const char *name);
enum fault_call_kind fault_call_kind(enum fault_call call);
int fault_default_errno(enum fault_call call);
/* Whether a rule about @named, which may be "any", counts @call. */
bool fault_call_covers(enum fault_call named, enum fault_call call);

#endif
