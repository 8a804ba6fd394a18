/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Announcing a call to the layers, which may fail it beforehand and see its outcome afterwards. */
#ifndef LIBIBVERBS_LAYER_CALL_H
#define LIBIBVERBS_LAYER_CALL_H

#include "libibverbs/layer.h"

/*
 * The calls that pass through no provider's table: CALL(name, whether a layer may fail it). The
 * comments give object, then result, where there is one.
 */
/* clang-format off */
#define VERBENA_LIBRARY_CALLS(CALL) \
	VERBENA_REFUSALS(CALL) \
	CALL(get_device_list, true)		/* none; list */ \
	CALL(open_device, true)			/* device; context */ \
	CALL(close_device, false)		/* context, which is gone afterwards */ \
	CALL(create_comp_channel, true)		/* context; channel */ \
	CALL(destroy_comp_channel, true)	/* channel */ \
	CALL(get_cq_event, true)		/* channel; CQ */ \
	CALL(ack_cq_events, false)		/* CQ; detail is the unsigned int count */ \
	CALL(get_async_event, true)		/* context; struct ibv_async_event */ \
	CALL(ack_async_event, false)		/* struct ibv_async_event; no context */ \
	CALL(await_acks, false)			/* struct verbena_ack_wait; no context */ \
	CALL(query_gid, true)			/* context */ \
	CALL(query_gid_ex, true)		/* context */ \
	CALL(query_gid_table, true)		/* context */ \
	CALL(query_pkey, true)			/* context */ \
	CALL(alloc_shpd, true)			/* PD */ \
	CALL(share_pd, true)			/* context; PD */ \
	CALL(reg_mr_relaxed, true)		/* PD; MR */ \
	CALL(dereg_mr_relaxed, true)		/* MR */ \
	CALL(flush_relaxed_mr, true)		/* PD */ \
	CALL(rdma_create_event_channel, true)	/* none; channel */ \
	CALL(rdma_destroy_event_channel, false)	/* channel */ \
	CALL(rdma_get_cm_event, true)		/* channel; struct rdma_cm_event */ \
	CALL(rdma_ack_cm_event, false)		/* struct rdma_cm_event */ \
	CALL(rdma_create_id, true)		/* channel or NULL; id */ \
	CALL(rdma_create_ep, true)		/* none */ \
	CALL(rdma_get_devices, true)		/* none */ \
	CALL(rdma_getaddrinfo, true)		/* none */ \
	CALL(rdma_destroy_id, true)		/* id, here and in the rest */ \
	CALL(rdma_migrate_id, true) \
	CALL(rdma_set_option, true) \
	CALL(rdma_bind_addr, true) \
	CALL(rdma_resolve_addr, true) \
	CALL(rdma_resolve_route, true) \
	CALL(rdma_listen, true) \
	CALL(rdma_get_request, true) \
	CALL(rdma_create_qp, true) \
	CALL(rdma_create_srq, true) \
	CALL(rdma_connect, true) \
	CALL(rdma_establish, true) \
	CALL(rdma_accept, true) \
	CALL(rdma_reject, true) \
	CALL(rdma_disconnect, true) \
	CALL(rdma_join_multicast, true) \
	CALL(rdma_leave_multicast, true) \
	CALL(rdma_notify, true) \
	CALL(rdma_init_qp_attr, true) \
	CALL(rdma_set_local_ece, true) \
	CALL(rdma_get_remote_ece, true) \
	CALL(rdma_resolve_addrinfo, true) \
	CALL(rdma_query_addrinfo, true) \
	CALL(rdma_write_cm_event, true)

/* These are announced only when the library itself refuses them, with VERBENA_REFUSED(). */
#define VERBENA_REFUSALS(CALL) \
	CALL(fork_init, false) CALL(import_device, false) CALL(get_pkey_index, false) \
	CALL(query_port_speed, false) CALL(qp_to_qp_ex, false) CALL(init_ah_from_wc, false) \
	CALL(resolve_eth_l2_from_gid, false) CALL(alloc_buf, false) \
	CALL(open_xrc_domain, false) CALL(close_xrc_domain, false) CALL(create_xrc_srq, false) \
	CALL(create_xrc_rcv_qp, false) CALL(reg_xrc_rcv_qp, false) CALL(unreg_xrc_rcv_qp, false) \
	CALL(modify_xrc_rcv_qp, false) CALL(query_xrc_rcv_qp, false) CALL(alloc_dmah, false) \
	CALL(dealloc_dmah, false) CALL(dm_export_dmabuf_fd, false) \
	CALL(export_buf_dmabuf_fd, false) CALL(query_comp_cntr_caps, false) \
	CALL(create_comp_cntr, false) CALL(destroy_comp_cntr, false) \
	CALL(qp_attach_comp_cntr, false) CALL(read_comp_cntr, false) CALL(set_comp_cntr, false) \
	CALL(inc_comp_cntr, false) CALL(read_err_comp_cntr, false) \
	CALL(set_err_comp_cntr, false) CALL(inc_err_comp_cntr, false)

#define VERBENA_CALL_ID(name, ...) VERBENA_CALL_##name,

/* A context's operations are here too, so that a layer can treat both kinds alike. */
enum verbena_call_id {
	VERBS_CONTEXT_OPS(VERBENA_CALL_ID, VERBENA_CALL_ID)
	VERBENA_LIBRARY_CALLS(VERBENA_CALL_ID)
	VERBENA_CALLS
};
/* clang-format on */

/* As a program knows it: "ibv_alloc_pd", "rdma_connect". */
const char *verbena_call_name(enum verbena_call_id id);
/* Whether a layer may fail it. */
bool verbena_call_can_fail(enum verbena_call_id id);

/*
 * After a call has succeeded, its object and context may be gone: the call destroyed them, or woke
 * a thread that did. Whatever after() needs of them, before() must read.
 */
struct verbena_call {
	enum verbena_call_id id;
	struct ibv_context *context; /* may be NULL */
	void *object;		     /* for an operation, its first argument */
	const void *detail;

	/* For after(). */
	void *result;
	int err; /* 0 or a negative errno */

	/* verbena_why_count() at the start. If it has changed, verbena_why() is about this call. */
	unsigned int reasons;
	unsigned int reached;		    /* a bit for each slot whose before() has run */
	uint64_t note[VERBENA_LAYER_SLOTS]; /* from a layer's before() to its after() */
};

#define VERBENA_CALL(name, of_context, on_object) \
	((struct verbena_call){                   \
		.id = VERBENA_CALL_##name, .context = (of_context), .object = (on_object) })

/* 0, or the failure that a layer wants in place of the call. Either way the end must follow. */
int verbena_call_begin(struct verbena_call *call);

/* Gives @err back. Both keep errno. */
int verbena_call_end(struct verbena_call *call, int err);

/* Evaluates @work, an expression that gives 0 or a negative errno, unless a layer refuses. */
#define verbena_announce(call, work) verbena_call_end(call, verbena_call_begin(call) ?: (work))

/*
 * For a call that the library refuses before any table is reached. Announces the failure @err,
 * whose reason has just been recorded, with no detail. Gives it back, or a layer's in its place.
 */
int announce_refusal(struct verbena_call *call, int err);

#define VERBENA_REFUSED(name, context, object, err) \
	announce_refusal(&VERBENA_CALL(name, context, object), err)

/* The same for a call that names no context or object. */
static inline int announce_bare_refusal(enum verbena_call_id id, int err)
{
	return announce_refusal(&(struct verbena_call){ .id = id }, err);
}

/* What a library says of a call that it makes for itself, and of the calls inside that one. */
enum verbena_purpose {
	VERBENA_OWN_OBJECT = 1 << 0, /* what it makes is not the program's to destroy */
	VERBENA_ATTEMPT = 1 << 1,    /* the library expects EINVAL or EBUSY, and goes on */
};

/* The calling thread's set of those. */
unsigned int *verbena_call_purpose(void);

/* Gives the result of the expression @work, and keeps its errno. */
#define verbena_call_for(purpose, work)                          \
	({                                                       \
		unsigned int *purpose_ = verbena_call_purpose(); \
		const unsigned int outer_ = *purpose_;           \
		*purpose_ |= (purpose);                          \
		__auto_type result_ = (work);                    \
		*purpose_ = outer_;                              \
		result_;                                         \
	})
#define verbena_own(work) verbena_call_for(VERBENA_OWN_OBJECT, work)
#define verbena_attempt(work) verbena_call_for(VERBENA_ATTEMPT, work)

/* A destroy call's wait until *acknowledged, under the mutex, has reached the number delivered. */
struct verbena_ack_wait {
	pthread_mutex_t *mutex;
	pthread_cond_t *cond;
	const uint32_t *acknowledged;
	uint32_t delivered;
};

/* The counts wrap, and a program that acknowledged too many must not hang for it. */
static inline int32_t verbena_acks_missing(const struct verbena_ack_wait *wait)
{
	return (int32_t)(wait->delivered - *wait->acknowledged);
}

/* Announced only if an acknowledgement is missing. A cancellation point. */
void verbena_await_acks(struct verbena_ack_wait *wait);

/* Loads and starts the plug-ins whose variables are set. Before a device or a channel is opened. */
int verbena_layers_load(void);

#endif
