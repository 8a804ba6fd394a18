/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What an event says of a call's object and result, and of the events that a program reads. */
#include <arpa/inet.h>
#include <infiniband/verbena.h>
#include <stdio.h>
#include <string.h>

#include "layers/trace/trace.h"
#include "libibverbs/event.h"

enum object {
	OF_OTHER,
	OF_NONE, /* a context or an event, which shows in another way */
	OF_PD,
	OF_MR,
	OF_CQ,
	OF_QP,
	OF_SRQ,
};

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define FIRST_OF(type, ...) type
#define IS(a, b) __builtin_types_compatible_p(a, b)
#define OBJECT_OF(type) (IS(type, struct ibv_context *) ? OF_NONE : \
	IS(type, struct ibv_pd *) ? OF_PD : \
	IS(type, struct ibv_mr *) || IS(type, struct verbs_mr *) ? OF_MR : \
	IS(type, struct ibv_cq *) || IS(type, struct ibv_cq_ex *) ? OF_CQ : \
	IS(type, struct ibv_qp *) ? OF_QP : IS(type, struct ibv_srq *) ? OF_SRQ : OF_OTHER)
#define KINDS(name, missing, result, types, ...) \
	[VERBENA_CALL_##name] = { OBJECT_OF(FIRST_OF types), OBJECT_OF(result) },

static const struct {
	enum object object, result;
} kinds[VERBENA_CALLS] = {
	VERBS_CONTEXT_OPS(KINDS, KINDS)
	[VERBENA_CALL_open_device] = { OF_NONE, OF_OTHER },
	[VERBENA_CALL_close_device] = { OF_NONE, OF_OTHER },
	[VERBENA_CALL_create_comp_channel] = { OF_NONE, OF_OTHER },
	[VERBENA_CALL_get_cq_event] = { OF_OTHER, OF_CQ },
	[VERBENA_CALL_ack_cq_events] = { OF_CQ, OF_OTHER },
	[VERBENA_CALL_get_async_event] = { OF_NONE, OF_NONE },
	[VERBENA_CALL_query_gid] = { OF_NONE, OF_OTHER },
	[VERBENA_CALL_query_gid_ex] = { OF_NONE, OF_OTHER },
	[VERBENA_CALL_query_gid_table] = { OF_NONE, OF_OTHER },
	[VERBENA_CALL_query_pkey] = { OF_NONE, OF_OTHER },
	[VERBENA_CALL_alloc_shpd] = { OF_PD, OF_OTHER },
	[VERBENA_CALL_share_pd] = { OF_NONE, OF_PD },
	[VERBENA_CALL_reg_mr_relaxed] = { OF_PD, OF_MR },
	[VERBENA_CALL_dereg_mr_relaxed] = { OF_MR, OF_OTHER },
	[VERBENA_CALL_flush_relaxed_mr] = { OF_PD, OF_OTHER },
	[VERBENA_CALL_rdma_get_cm_event] = { OF_OTHER, OF_NONE },
};
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

void describe_choice(struct json *args, const char *key, unsigned int value,
		     const char *const *names, size_t count)
{
	if (value < count && names[value])
		json_text(args, key, names[value]);
	else
		json_number(args, key, value);
}

void describe_failure(struct json *args, int err, unsigned int reasons)
{
	json_number(args, "errno", -err);
	json_text(args, "error", strerror(-err));
	if (reasons != verbena_why_count())
		json_text(args, "why", verbena_why());
}

static void describe(struct json *args, enum object kind, const void *object, const char *other)
{
	static const char *const keys[] = { [OF_PD] = "pd", [OF_CQ] = "cq", [OF_SRQ] = "srq" };

	if (!object || kind == OF_NONE)
		return;
	if (kind == OF_QP) {
		json_number(args, "qp", ((const struct ibv_qp *)object)->qp_num);
	} else if (kind == OF_MR) {
		json_hex(args, "lkey", ((const struct ibv_mr *)object)->lkey);
		json_hex(args, "rkey", ((const struct ibv_mr *)object)->rkey);
	} else {
		json_hex(args, kind ? keys[kind] : other, (uintptr_t)object);
	}
}

void describe_object(struct json *args, const struct verbena_call *call)
{
	if (call->context)
		json_text(args, "device", call->context->device->name);
	else if (call->id == VERBENA_CALL_open_device && call->object)
		json_text(args, "device", ((const struct ibv_device *)call->object)->name);
	describe(args, kinds[call->id].object, call->object,
		 call->id >= VERBENA_CALL_rdma_destroy_id ? "id" : "object");
	if (call->id == VERBENA_CALL_ack_cq_events)
		json_number(args, "count", *(const unsigned int *)call->detail);
}

void describe_result(struct json *args, const struct verbena_call *call)
{
	describe(args, kinds[call->id].result, call->result,
		 call->id == VERBENA_CALL_rdma_create_id ? "id" : "result");
}

#define NAME(prefix, name) [prefix##name] = #name

void describe_qp_init(struct json *args, enum ibv_qp_type type, const struct ibv_qp_cap *cap)
{
	static const char *const types[] = {
		NAME(IBV_QPT_, RC),	    NAME(IBV_QPT_, UC),	      NAME(IBV_QPT_, UD),
		NAME(IBV_QPT_, RAW_PACKET), NAME(IBV_QPT_, XRC_SEND), NAME(IBV_QPT_, XRC_RECV),
	};

	describe_choice(args, "qp_type", type, types, ARRAY_SIZE(types));
	json_number(args, "max_send_wr", cap->max_send_wr);
	json_number(args, "max_recv_wr", cap->max_recv_wr);
	json_number(args, "max_send_sge", cap->max_send_sge);
	json_number(args, "max_recv_sge", cap->max_recv_sge);
	json_number(args, "max_inline_data", cap->max_inline_data);
}

void describe_qp_attr(struct json *args, const struct ibv_qp_attr *attr, int mask)
{
	static const char *const states[] = {
		NAME(IBV_QPS_, RESET), NAME(IBV_QPS_, INIT), NAME(IBV_QPS_, RTR),
		NAME(IBV_QPS_, RTS),   NAME(IBV_QPS_, SQD),  NAME(IBV_QPS_, SQE),
		NAME(IBV_QPS_, ERR),
	};
	char gid[INET6_ADDRSTRLEN];

#define FIELD(bit, field) \
	if (mask & (bit)) \
	json_number(args, #field, attr->field)

	json_hex(args, "attr_mask", (unsigned int)mask);
	if (mask & IBV_QP_STATE)
		describe_choice(args, "qp_state", attr->qp_state, states, ARRAY_SIZE(states));
	FIELD(IBV_QP_PORT, port_num);
	FIELD(IBV_QP_QKEY, qkey);
	FIELD(IBV_QP_ACCESS_FLAGS, qp_access_flags);
	FIELD(IBV_QP_PATH_MTU, path_mtu);
	FIELD(IBV_QP_DEST_QPN, dest_qp_num);
	FIELD(IBV_QP_RQ_PSN, rq_psn);
	FIELD(IBV_QP_SQ_PSN, sq_psn);
	FIELD(IBV_QP_TIMEOUT, timeout);
	FIELD(IBV_QP_RETRY_CNT, retry_cnt);
	FIELD(IBV_QP_RNR_RETRY, rnr_retry);
	FIELD(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
	if (mask & IBV_QP_AV)
		json_number(args, "dlid", attr->ah_attr.dlid);
	if ((mask & IBV_QP_AV) && attr->ah_attr.is_global)
		json_text(args, "dgid",
			  inet_ntop(AF_INET6, &attr->ah_attr.grh.dgid, gid, sizeof(gid)));
}

void trace_async_event(const struct ibv_async_event *event)
{
	struct json args;

	json_start(&args);
	json_number(&args, "event_type", event->event_type);
	switch (event_subject_of(event->event_type)) {
	case EVENT_OF_CQ:
		describe(&args, OF_CQ, event->element.cq, NULL);
		break;
	case EVENT_OF_QP:
		describe(&args, OF_QP, event->element.qp, NULL);
		break;
	case EVENT_OF_SRQ:
		describe(&args, OF_SRQ, event->element.srq, NULL);
		break;
	case EVENT_OF_WQ:
		describe(&args, OF_OTHER, event->element.wq, "object");
		break;
	case EVENT_OF_PORT:
		json_number(&args, "port_num", event->element.port_num);
		break;
	}
	trace_event(PHASE_INSTANT, "async_event", ibv_event_type_str(event->event_type),
		    trace_now(), &args);
}

static void describe_address(struct json *args, const char *key, const struct sockaddr_storage *any)
{
	const struct sockaddr_in6 *in6 = (const struct sockaddr_in6 *)any;
	const struct sockaddr_in *in = (const struct sockaddr_in *)any;
	char host[INET6_ADDRSTRLEN], text[sizeof(host) + sizeof("[]:65535")];

	if (any->ss_family == AF_INET)
		snprintf(text, sizeof(text), "%s:%u",
			 inet_ntop(AF_INET, &in->sin_addr, host, sizeof(host)),
			 ntohs(in->sin_port));
	else if (any->ss_family == AF_INET6)
		snprintf(text, sizeof(text), "[%s]:%u",
			 inet_ntop(AF_INET6, &in6->sin6_addr, host, sizeof(host)),
			 ntohs(in6->sin6_port));
	else
		return;
	json_text(args, key, text);
}

/* rdma_event_str() is in a library that the program need not have loaded. */
static const char *cm_event_name(unsigned int type)
{
#define CM(name) [RDMA_CM_EVENT_##name] = "RDMA_CM_EVENT_" #name
	/* clang-format off */
	static const char *const names[] = {
		CM(ADDR_CHANGE), CM(ADDR_ERROR), CM(ADDR_RESOLVED), CM(ADDRINFO_ERROR),
		CM(ADDRINFO_RESOLVED), CM(CONNECT_ERROR), CM(CONNECT_REQUEST), CM(CONNECT_RESPONSE),
		CM(DEVICE_REMOVAL), CM(DISCONNECTED), CM(ESTABLISHED), CM(INTERNAL),
		CM(MULTICAST_ERROR), CM(MULTICAST_JOIN), CM(REJECTED), CM(ROUTE_ERROR),
		CM(ROUTE_RESOLVED), CM(TIMEWAIT_EXIT), CM(UNREACHABLE), CM(USER),
	};
	/* clang-format on */

	return type < ARRAY_SIZE(names) ? names[type] : "unknown";
}

void trace_cm_event(const struct rdma_cm_event *event)
{
	struct json args;

	json_start(&args);
	json_hex(&args, "id", (uintptr_t)event->id);
	if (event->listen_id)
		json_hex(&args, "listen_id", (uintptr_t)event->listen_id);
	json_number(&args, "status", event->status);
	describe_address(&args, "local", &event->id->route.addr.src_storage);
	describe_address(&args, "peer", &event->id->route.addr.dst_storage);
	trace_event(PHASE_INSTANT, "cm_event", cm_event_name(event->event), trace_now(), &args);
}
