/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Getting an id's request to whoever listens at its destination.
 *
 * Many servers tell their client to go ahead just before they listen. Between hosts they win that
 * race: the client needs a route, a QP from the firmware and a trip over the wire. Here all that
 * takes microseconds, and the client may even have the server's processor. So a request that finds
 * no listener counts as still on its way for a while.
 */
#include "softhca/cm/request.h"

#include "softhca/cm/bindings.h"
#include "softhca/cm/protocol.h"
#include "softhca/fabric/clock.h"

/* Long enough for a busy scheduler to get round to the server. */
#define LISTENER_GRACE (100 * MILLISECOND)
#define RETRY_INTERVAL (2 * MILLISECOND)

struct held_request {
	uint64_t deadline;
	struct message message;
};

/* -ENOENT, with no reason, says that nobody listens. */
static int send_to_listener(struct id *id, struct message *request)
{
	unsigned int slot;
	int err;

	if (!binding_find_listener(id, &slot, &request->to))
		return -ENOENT;
	id->remote_slot = (int)slot;
	err = protocol_send(id, request);
	if (err)
		id->remote_slot = NO_SLOT;
	return err;
}

static void retry_soon(const struct id *id)
{
	id->cm->mailbox.tick_within(&id->cm->mailbox, RETRY_INTERVAL);
}

static int hold(struct id *id, const struct message *request)
{
	struct held_request *held = malloc(sizeof(*held));

	if (!held)
		return refuse(ENOMEM, "no memory for a connection request");
	*held = (struct held_request){ clock_now() + LISTENER_GRACE, *request };
	id_enter(id, ID_REQ_SENT);
	id->held_request = held;
	retry_soon(id);
	return 0;
}

int request_send(struct id *id, struct message *request)
{
	int err = send_to_listener(id, request);

	if (err == -ENOENT)
		return hold(id, request);
	if (!err)
		id_enter(id, ID_REQ_SENT);
	return err;
}

/* However late this runs, it looks once more before it gives up. */
void request_retry(struct id *id, uint64_t now)
{
	struct held_request *held = id->held_request;
	int err = send_to_listener(id, &held->message);

	if (!err) {
		id->held_request = NULL;
		free(held);
	} else if (now < held->deadline) {
		retry_soon(id);
	} else {
		protocol_fail_request(id, err);
	}
}
