/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Events that report a failure, and events that are not acknowledged as they should be. */
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <time.h>

#include "layers/check/check.h"
#include "libibverbs/event.h"
#include "util/cancel.h"

/* Reasons for a rejection, from the InfiniBand CM. */
enum {
	REJECTED_NO_LISTENER = 8,
	REJECTED_BY_PROGRAM = 28,
};

/* Without the lock. */
void cq_event_done(struct verbena_call *call)
{
	struct cq *cq = find(call->result);

	if (!cq)
		return;
	atomic_store_explicit(&cq->armed, false, memory_order_relaxed);
	atomic_fetch_add_explicit(&cq->unacknowledged, 1, memory_order_relaxed);
}

void check_cq_ack(const struct verbena_call *call)
{
	unsigned int count = *(const unsigned int *)call->detail, got;
	struct cq *cq = find(call->object);

	if (!cq)
		return;
	got = atomic_fetch_sub_explicit(&cq->unacknowledged, count, memory_order_relaxed);
	if (count <= got)
		return;
	cq->unacknowledged += count - got;
	lock();
	report("ibv_ack_cq_events on %s acknowledges too many: nevents is %u, and %u await that, so "
	       "ibv_destroy_cq may not wait for a later one; acknowledge each event once",
	       cq->object.name, count, got);
	unlock();
}

static int32_t missing_after_a_second(const struct verbena_ack_wait *wait)
{
	struct timespec deadline;
	int32_t missing;
	int state;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec++;
	state = lock_uncancellable(wait->mutex);
	while (verbena_acks_missing(wait) > 0 &&
	       !pthread_cond_clockwait(wait->cond, wait->mutex, CLOCK_MONOTONIC, &deadline))
		continue;
	missing = verbena_acks_missing(wait);
	unlock_uncancellable(wait->mutex, state);
	return missing;
}

/* Does the first second of the wait. */
void watch_ack_wait(const struct verbena_ack_wait *wait, enum verbena_call_id call,
		    const void *object)
{
	const char *kind = "asynchronous", *ack = "ibv_ack_async_event";
	int32_t missing = missing_after_a_second(wait);

	if (missing <= 0)
		return;
	if (call >= VERBENA_CALL_rdma_create_event_channel) {
		kind = "CM";
		ack = "rdma_ack_cm_event";
	} else if (call == VERBENA_CALL_destroy_cq &&
		   wait->acknowledged == &((const struct ibv_cq *)object)->comp_events_completed) {
		kind = "completion";
		ack = "ibv_ack_cq_events";
	}
	lock();
	report("%s on %s has waited for a second: it has %d unacknowledged %s event%s; call %s for "
	       "each event that the program got",
	       verbena_call_name(call), name_of(object, "an object"), missing, kind,
	       plural(missing), ack);
	unlock();
}

static const struct alarm {
	const char *name;
	const char *text;
} alarms[] = {
#define ALARM(type, text) [IBV_EVENT_##type] = { "IBV_EVENT_" #type, text }
	ALARM(QP_FATAL,
	      "it is in the error state, with no completion to say why; check that its CQs have not overrun"),
	ALARM(QP_REQ_ERR,
	      "its peer sent an invalid request; check the peer's opcode, alignment and reads in flight against this QP's qp_access_flags and max_dest_rd_atomic"),
	ALARM(QP_ACCESS_ERR,
	      "its peer named memory that it may not; check the peer's rkey, address and length, and the region's access flags"),
	ALARM(PATH_MIG_ERR, "it could not move to its alternate path; check alt_ah_attr"),
	ALARM(SRQ_ERR, "it has failed, and its QPs with it; create it anew"),
	ALARM(WQ_FATAL, "it has failed; create it anew"),
	ALARM(DEVICE_FATAL, "the device has failed or been removed; close it, and open it again"),
	ALARM(PORT_ERR,
	      "the link is down; check the cable and the subnet manager, and wait for IBV_EVENT_PORT_ACTIVE"),
#undef ALARM
};

/* The program has heard that @verbs has failed, or with NULL that all of them have. */
static void note_seen(struct ibv_context *context, const struct ibv_qp *verbs)
{
	for_each_object(struct qp, qp, KIND_QP)
		if (qp->verbs->context == context && (!verbs || qp->verbs == verbs))
			qp->called_unseen = true;
}

void async_event_done(struct verbena_call *call)
{
	const struct ibv_async_event *event = call->result;
	enum ibv_event_type type = event->event_type;
	const char *device = call->context->device->name;
	struct cq *cq = type == IBV_EVENT_CQ_ERR ? find(event->element.cq) : NULL;
	const struct alarm *alarm = type < ARRAY_SIZE(alarms) ? &alarms[type] : NULL;

	if (cq)
		report_overrun(cq);
	if (type == IBV_EVENT_DEVICE_FATAL ||
	    (alarm && alarm->name && event_subject_of(type) == EVENT_OF_QP))
		note_seen(call->context, type == IBV_EVENT_DEVICE_FATAL ? NULL : event->element.qp);
	if (!alarm || !alarm->name)
		return;
	if (type == IBV_EVENT_PORT_ERR)
		report("%s on port %d of %s: %s", alarm->name, event->element.port_num, device,
		       alarm->text);
	else
		report("%s on %s: %s", alarm->name,
		       type == IBV_EVENT_DEVICE_FATAL ? device : name_of(event->element.qp, device),
		       alarm->text);
}

static const char *rejection_of(int status)
{
	if (status == REJECTED_NO_LISTENER || status == -ECONNREFUSED)
		return "nobody listens there; start the server first, and check the address and port";
	if (status == REJECTED_BY_PROGRAM)
		return "the peer's program rejected it, or destroyed its id; see that program";
	return "the peer's connection manager rejected it; check the parameters of both sides";
}

/* Any step can fail for these, which say nothing of the network or the peer. */
static const char *shortage_of(int status)
{
	if (status == -EMFILE || status == -ENFILE)
		return "there was no free file descriptor; close some, or raise the limit with ulimit -n";
	return status == -ENOMEM ? "memory ran out; free some, and try again" : NULL;
}

static bool say_cm_failure(struct text *text, const struct rdma_cm_event *event)
{
#define CASE(type, cause)            \
	case RDMA_CM_EVENT_##type:   \
		name = #type;        \
		explanation = cause; \
		break
	const char *name, *explanation;

	switch (event->event) {
		CASE(ADDR_ERROR,
		     "no RDMA device reaches that address; check the address, the route and the interface");
		CASE(ROUTE_ERROR,
		     "no path to it was found; check the subnet manager and the ports");
		CASE(CONNECT_ERROR,
		     "the connection could not be completed; check the QP and the connection parameters");
		CASE(UNREACHABLE,
		     "the peer did not answer, or has no such service; check that it is alive and reads its events");
		CASE(REJECTED, rejection_of(event->status));
		CASE(MULTICAST_ERROR, "the group could not be joined, or was lost; join it again");
		CASE(DEVICE_REMOVAL, "its device is being removed; destroy the id");
	default:
		return false;
	}
#undef CASE
	return say(text, "RDMA_CM_EVENT_%s with status %d: %s", name, event->status,
		   shortage_of(event->status) ?: explanation);
}

static void say_peer(struct text *text, struct rdma_cm_id *id)
{
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if (!getnameinfo(rdma_get_peer_addr(id), sizeof(struct sockaddr_storage), host,
			 sizeof(host), port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV))
		say(text, ", for %s port %s,", host, port);
}

/* A request's id is for whoever has the listener. */
static void note_request(const struct rdma_cm_event *event)
{
	const struct object *listener = find(event->listen_id);
	struct object *id = object_add(KIND_ID, sizeof(*id), NULL, event->id);

	if (id && listener)
		id->is_librarys = listener->is_librarys;
}

/* The event is not acknowledged yet, so its id is still there. */
bool cm_event_done(const struct verbena_call *call)
{
	const struct rdma_cm_event *event = call->result;
	struct text text = { 0 };

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		note_request(event);
		return false;
	}
	if (!event->status && event->event != RDMA_CM_EVENT_DEVICE_REMOVAL)
		return false;
	say(&text, "%s", name_of(event->id, "a CM id"));
	say_peer(&text, event->id);
	say(&text, " got ");
	if (!say_cm_failure(&text, event))
		return false;
	report_text(&text);
	return true;
}
