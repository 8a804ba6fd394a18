/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reasons for what comes as a bare number: the kernel's errno, and an event's status. */
#include "librdmacm/explain.h"

#include "librdmacm/id.h"

/* The answers to a request for a datagram service. */
enum {
	SIDR_UNSUPPORTED = 1,
	SIDR_REJECTED = 2,
};

#define CMD(name) RDMA_USER_CM_CMD_##name
#define ANY_COMMAND UINT32_MAX
#define KERNEL_ENOTSUPP 524 /* not meant to reach programs, and unknown to strerror() */

/* The first match holds. */
static const struct {
	uint32_t command;
	int error;
	const char *cause;
} causes[] = {
	{ CMD(BIND), EACCES, "a port below 1024 needs CAP_NET_BIND_SERVICE" },
	{ CMD(BIND), EADDRINUSE, "another id has this port" },
	{ CMD(BIND), EADDRNOTAVAIL, "the address is not local, or a wildcard id has the port" },
	{ CMD(BIND), EINVAL, "the id is bound, or the address lacks a scope or suits no such id" },
	{ CMD(BIND), ENODEV, "no RDMA device has this address" },
	{ CMD(RESOLVE_ADDR), EADDRINUSE, "another id has the source port" },
	{ CMD(RESOLVE_ADDR), EADDRNOTAVAIL, "the source address is not local, or no port is free" },
	{ CMD(RESOLVE_ADDR), EINVAL, "the id is past this step, or is bound in another family" },
	{ CMD(RESOLVE_ADDR), ENODEV, "no RDMA device has the source address" },
	{ CMD(RESOLVE_ADDR), ENETUNREACH, "the host has no route to this address" },
	{ CMD(RESOLVE_ROUTE), EINVAL, "the address is not resolved, or the route already is" },
	{ CMD(LISTEN), EADDRINUSE, "another id shares the port; a listener needs it alone" },
	{ CMD(LISTEN), EINVAL, "the id is already listening, resolving or connected" },
	{ CMD(CONNECT), EINVAL, "the route is not resolved, or qp_num names no usable QP" },
	{ CMD(ACCEPT), EINVAL, "the peer has withdrawn, or qp_num names no usable QP" },
	{ CMD(REJECT), EINVAL, "the id has no request or response to answer" },
	{ CMD(DISCONNECT), EINVAL, "the id is not connected" },
	{ CMD(INIT_QP_ATTR), EINVAL, "the connection is not at a step that has this QP state" },
	{ CMD(NOTIFY), EINVAL, "the id has accepted no request, or the event is not COMM_EST" },
	{ CMD(NOTIFY), EISCONN, "the connection is established already" },
	{ CMD(GET_EVENT), EAGAIN, "no event is waiting, and the channel is O_NONBLOCK" },
	{ CMD(GET_EVENT), EINTR, "a signal ended the wait for an event" },
	{ CMD(SET_OPTION), EINVAL, "the value is wrong, or the id is past the step that uses it" },
	{ CMD(JOIN_MCAST), EINVAL, "joining needs a datagram id that is bound to a device" },
	{ CMD(JOIN_MCAST), KERNEL_ENOTSUPP, "the device or its link cannot join such a group" },
	{ UCM_CMD_RESOLVE_IB_SERVICE, EINVAL, "service lookup needs a bound id and Linux 6.18" },
	{ ANY_COMMAND, EACCES, "the channel was opened before a fork or a change of credentials" },
	{ ANY_COMMAND, ENXIO, "the id's device was removed" },
	{ ANY_COMMAND, ENOENT, "the id has been destroyed" },
};

void ucm_explain(uint32_t command, int error)
{
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (causes[i].error == error &&
		    (causes[i].command == command || causes[i].command == ANY_COMMAND)) {
			verbena_set_why("%s", causes[i].cause);
			return;
		}
	verbena_set_why("the kernel refused rdma_ucm command %u: %s", command, strerror(error));
}

static const char *meaning_of(const struct rdma_cm_event *event)
{
	bool rejected = event->event == RDMA_CM_EVENT_REJECTED;

	if (event->status < 0)
		return strerror(-event->status);
	if (event->status == (rejected ? REJ_INVALID_SERVICE_ID : SIDR_UNSUPPORTED))
		return "nobody listens there";
	if (event->status == (rejected ? REJ_CONSUMER_DEFINED : SIDR_REJECTED))
		return "the peer's program rejected it";
	if (rejected && event->status == REJ_TIMEOUT)
		return "the peer gave up waiting";
	return "the peer ended the attempt";
}

int cm_refuse_for_event(int error, const struct rdma_cm_event *event)
{
	const struct rdma_cm_id *id = event->id;

	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		return refuse(error, "the device %s was removed",
			      id->verbs ? id->verbs->device->name : "of the id");
	return refuse(error, "%s for %s, with status %d: %s", rdma_event_str(event->event),
		      cm_address_text(&id->route.addr.dst_addr).text, event->status,
		      meaning_of(event));
}
