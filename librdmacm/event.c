/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads events, and does the library's part of each before the program sees it. */
#include <infiniband/marshall.h>
#include <stdlib.h>
#include <unistd.h>

#include "libibverbs/layer/call.h"
#include "librdmacm/id.h"

/* Besides a negative errno, what finishing an event can give. */
enum {
	DELIVER,
	DISCARD
};

static const void *keep_private_data(struct cm_event *event, const uint8_t *data, uint8_t length)
{
	return length ? memcpy(event->private_data, data, length) : NULL;
}

static void copy_conn_param(struct cm_event *event, const struct rdma_ucm_conn_param *conn)
{
	event->rdma.param.conn = (struct rdma_conn_param){
		.private_data =
			keep_private_data(event, conn->private_data, conn->private_data_len),
		.private_data_len = conn->private_data_len,
		.responder_resources = conn->responder_resources,
		.initiator_depth = conn->initiator_depth,
		.flow_control = conn->flow_control,
		.retry_count = conn->retry_count,
		.rnr_retry_count = conn->rnr_retry_count,
		.srq = conn->srq,
		.qp_num = conn->qp_num,
	};
}

static void copy_ud_param(struct cm_event *event, struct rdma_ucm_ud_param *ud)
{
	struct rdma_ud_param *param = &event->rdma.param.ud;

	param->private_data = keep_private_data(event, ud->private_data, ud->private_data_len);
	param->private_data_len = ud->private_data_len;
	param->qp_num = ud->qp_num;
	param->qkey = ud->qkey;
	ibv_copy_ah_attr_from_kern(&param->ah_attr, &ud->ah_attr);
}

static void decode(struct cm_event *event, struct rdma_ucm_event_resp *reply)
{
	struct rdma_cm_event *rdma = &event->rdma;

	rdma->event = reply->event;
	rdma->status = (int)reply->status;
	if (reply->event == RDMA_CM_EVENT_MULTICAST_JOIN ||
	    reply->event == RDMA_CM_EVENT_MULTICAST_ERROR)
		event->group = u64_to_ptr(reply->uid);
	event->owner = event->group ? cm_group_owner(event->group) : u64_to_ptr(reply->uid);
	rdma->id = &event->owner->rdma;

	if (reply->event == RDMA_CM_EVENT_USER || reply->event == RDMA_CM_EVENT_INTERNAL)
		memcpy(&rdma->param.arg, &reply->param, sizeof(rdma->param.arg));
	else if (cm_is_datagram(event->owner))
		copy_ud_param(event, &reply->param.ud);
	else
		copy_conn_param(event, &reply->param.conn);
}

static void finish_resolution(struct cm_id *id, struct rdma_cm_event *event,
			      enum rdma_cm_event_type failure)
{
	event->status = cm_refresh_route(id);
	if (event->status)
		event->event = failure;
}

static int finish_request(struct cm_id *listener, struct rdma_event_channel *channel,
			  struct rdma_cm_event *event, const struct rdma_ucm_event_resp *reply)
{
	struct cm_id *id;
	int err = cm_adopt_request(listener, channel, reply->id, &id);

	/* The peer has been rejected. To an event loop, an error would be the channel's end. */
	if (err)
		return listener->synchronous ? err : DISCARD;
	id->remote_ece = reply->ece;
	if (!cm_is_datagram(id)) {
		id->asked_reads = event->param.conn.responder_resources;
		id->offered_reads = event->param.conn.initiator_depth;
	}
	event->id = &id->rdma;
	event->listen_id = &listener->rdma;
	return DELIVER;
}

static void finish_response(struct cm_id *id, struct rdma_cm_event *event)
{
	id->phase = CM_RESPONDED;
	if (!id->rdma.qp)
		return;
	event->status = cm_answer_response(id);
	event->event = event->status ? RDMA_CM_EVENT_CONNECT_ERROR : RDMA_CM_EVENT_ESTABLISHED;
	if (event->status) {
		cm_qp_set_state(id, IBV_QPS_ERR);
		id->phase = CM_CLOSED;
		id->qp_failed = true;
	}
}

static int finish(struct cm_id *id, struct rdma_event_channel *channel, struct cm_event *event,
		  const struct rdma_ucm_event_resp *reply)
{
	switch (event->rdma.event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		finish_resolution(id, &event->rdma, RDMA_CM_EVENT_ADDR_ERROR);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		finish_resolution(id, &event->rdma, RDMA_CM_EVENT_ROUTE_ERROR);
		break;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		return finish_request(id, channel, &event->rdma, reply);
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		id->remote_ece = reply->ece;
		finish_response(id, &event->rdma);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		id->phase = CM_CONNECTED;
		break;
	case RDMA_CM_EVENT_REJECTED:
		cm_qp_set_state(id, IBV_QPS_ERR);
		__attribute__((fallthrough));
	case RDMA_CM_EVENT_DISCONNECTED:
		id->phase = CM_CLOSED;
		return id->qp_failed ? DISCARD : DELIVER;
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
		id->phase = CM_CLOSED;
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		if (id->device)
			cm_device_mark_gone(id->device);
		break;
	case RDMA_CM_EVENT_MULTICAST_JOIN:
	case RDMA_CM_EVENT_MULTICAST_ERROR:
		cm_group_finish_event(event);
		break;
	case RDMA_CM_EVENT_ADDRINFO_RESOLVED:
	case RDMA_CM_EVENT_ADDRINFO_ERROR:
	case RDMA_CM_EVENT_INTERNAL:
		cm_lookup_finish_event(id, &event->rdma);
		break;
	default:
		break;
	}
	return DELIVER;
}

/* Counts the event as acknowledged. After that its id may be destroyed at any moment. */
void cm_settle_event(struct cm_event *event)
{
	struct cm_id *id = event->owner;

	if (!id)
		return;
	event->owner = NULL;
	pthread_mutex_lock(&id->mutex);
	id->acknowledged++;
	if (event->group)
		cm_group_count_ack(event->group);
	pthread_cond_broadcast(&id->acknowledgement);
	pthread_mutex_unlock(&id->mutex);
}

/* The wait is the only cancellation point, so an event that has been read is never half done. */
static int next_event(struct rdma_event_channel *channel, struct cm_event *event)
{
	struct rdma_ucm_event_resp reply = { 0 };
	struct rdma_ucm_get_event request = { .response = ptr_to_u64(&reply) };
	int result = ucm_write(channel, RDMA_USER_CM_CMD_GET_EVENT, &request, sizeof(request),
			       sizeof(reply));

	if (result)
		return result;
	memset(event, 0, sizeof(*event));
	decode(event, &reply);
	cm_lock(event->owner);
	result = finish(event->owner, channel, event, &reply);
	cm_unlock(event->owner);
	if (result != DELIVER)
		cm_settle_event(event);
	return result;
}

static int next_event_to_deliver(struct rdma_event_channel *channel, struct cm_event *event)
{
	int result;

	pthread_cleanup_push(free, event);
	do
		result = next_event(channel, event);
	while (result == DISCARD);
	pthread_cleanup_pop(false);
	return result;
}

static int get_event(struct rdma_event_channel *channel, void **result)
{
	/* Before the read, which cannot be undone. */
	struct cm_event *event = malloc(sizeof(*event));
	int err;

	if (!event)
		return refuse(ENOMEM, "no memory for an event");
	err = next_event_to_deliver(channel, event);
	if (err) {
		free(event);
		return err;
	}
	*result = &event->rdma;
	return 0;
}

int cm_get_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	struct verbena_call call = VERBENA_CALL(rdma_get_cm_event, NULL, channel);
	int err = verbena_announce(&call, get_event(channel, &call.result));

	if (!err)
		*event = call.result;
	return err;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	int err;

	if (!channel || !event)
		return as_minus_one(refuse(EINVAL, "%s is NULL", channel ? "event" : "channel"));
	err = cm_get_event(channel, event);
	/*
	 * Programs destroy a channel without stopping its event thread. A call that began a moment
	 * earlier waits for ever, and so does one that lost the race.
	 */
	while (err == -EBADF && cm_channel_fd(channel) < 0)
		pause();
	return as_minus_one(err);
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
	struct verbena_call call = VERBENA_CALL(rdma_ack_cm_event, NULL, event);

	if (!event)
		return as_minus_one(refuse(EINVAL, "event is NULL"));
	verbena_call_begin(&call);
	cm_settle_event(cm_event_of(event));
	verbena_call_end(&call, 0);
	free(cm_event_of(event));
	return 0;
}

const char *rdma_event_str(enum rdma_cm_event_type event)
{
#define NAME(suffix) [RDMA_CM_EVENT_##suffix] = "RDMA_CM_EVENT_" #suffix
	static const char *const names[] = {
		NAME(ADDR_RESOLVED),  NAME(ADDR_ERROR),	       NAME(ROUTE_RESOLVED),
		NAME(ROUTE_ERROR),    NAME(CONNECT_REQUEST),   NAME(CONNECT_RESPONSE),
		NAME(CONNECT_ERROR),  NAME(UNREACHABLE),       NAME(REJECTED),
		NAME(ESTABLISHED),    NAME(DISCONNECTED),      NAME(DEVICE_REMOVAL),
		NAME(MULTICAST_JOIN), NAME(MULTICAST_ERROR),   NAME(ADDR_CHANGE),
		NAME(TIMEWAIT_EXIT),  NAME(ADDRINFO_RESOLVED), NAME(ADDRINFO_ERROR),
		NAME(USER),	      NAME(INTERNAL),
	};
#undef NAME

	return (size_t)event < ARRAY_SIZE(names) ? names[event] : "UNKNOWN EVENT";
}
