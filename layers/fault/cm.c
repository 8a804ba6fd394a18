/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a dead device or a port that is down does to librdmacm's ids. It stands between that library
 * and the backend, so the library treats a made-up event as it does any other.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "layers/fault/channel.h"
#include "layers/fault/fault.h"
#include "libibverbs/backend.h"
#include "util/ucm.h"

/* All under the lock. */
struct fault_id {
	struct list_node entry, on_channel, waiting;
	struct fault_channel *channel;
	uint64_t uid; /* the address of its struct rdma_cm_id */
	uint32_t handle;
	unsigned int generation;

	rule_set rules; /* of its device; none while it has no device */
	uint8_t port;
	bool owes_unreachable, owes_removal, removed;
	int32_t extra_events; /* given to the library, less those that the backend knows of */
};

struct message {
	struct rdma_ucm_cmd_hdr header;
	union {
		struct rdma_ucm_create_id create;
		struct rdma_ucm_destroy_id destroy;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_migrate_id migrate;
		struct rdma_ucm_disconnect disconnect;
		struct rdma_ucm_get_event get_event;
	};
};

static const struct verbena_backend *below;
static struct verbena_backend wrapper;
static struct list_node ids = LIST_INITIALIZER(ids);
static struct layer_map by_uid, by_handle;

static struct fault_id *id_by_handle(uint32_t handle)
{
	return layer_map_get(&by_handle, (uintptr_t)handle + 1);
}

/* Puts the id on its channel's queue, or takes it off, according to whether it is owed an event. */
static void set_waiting(struct fault_id *id, bool waiting)
{
	eventfd_t one;

	if (waiting && !list_linked(&id->waiting)) {
		list_append(&id->channel->waiting, &id->waiting);
		eventfd_write(id->channel->counter_fd, 1);
	} else if (!waiting && list_linked(&id->waiting)) {
		list_remove(&id->waiting);
		if (id->generation == fault_generation)
			eventfd_read(id->channel->counter_fd, &one);
	}
}

static void forget(struct fault_id *id)
{
	set_waiting(id, false);
	list_remove(&id->entry);
	list_remove(&id->on_channel);
	layer_map_remove_value(&by_uid, id->uid, id);
	layer_map_remove_value(&by_handle, (uintptr_t)id->handle + 1, id);
	free(id);
}

/* A kernel destroys the id, which ends its connection for the peer. */
static void report_removal(struct fault_id *id)
{
	struct message message = {
		.header = { .cmd = RDMA_USER_CM_CMD_DISCONNECT, .in = sizeof(message.disconnect) },
		.disconnect.id = id->handle,
	};

	if (id->removed || id->generation != fault_generation || !state_killers(id->rules))
		return;
	id->removed = true;
	id->owes_removal = true;
	set_waiting(id, true);
	below->write(id->channel->backend_fd, &message, sizeof(message.header) + message.header.in);
}

void cm_report_removals(void)
{
	list_for_each(struct fault_id, id, &ids, entry)
		report_removal(id);
}

static rule_set rules_of_id(const struct rdma_cm_id *rdma)
{
	return rdma->verbs ? fault_context_of(rdma->verbs)->rules : 0;
}

static void note_device(struct fault_id *id, const struct rdma_cm_id *rdma)
{
	if (!id || !rdma || !rdma->verbs)
		return;
	id->rules = rules_of_id(rdma);
	id->port = rdma->port_num;
	report_removal(id);
}

/* Without memory the id is not followed, and behaves as if there were no rules. */
static struct fault_id *follow(struct fault_channel *channel, uint64_t uid, uint32_t handle)
{
	struct fault_id *id = calloc(1, sizeof(*id));

	if (!id)
		return NULL;
	id->channel = channel;
	id->uid = uid;
	id->handle = handle;
	id->generation = fault_generation;
	list_init(&id->waiting);
	list_append(&ids, &id->entry);
	list_append(&channel->ids, &id->on_channel);
	if (!layer_map_put(&by_uid, uid, id) &&
	    !layer_map_put(&by_handle, (uintptr_t)handle + 1, id))
		return id;
	forget(id);
	return NULL;
}

static void take_made_up_event(struct fault_id *id, struct rdma_ucm_event_resp *reply)
{
	*reply = (struct rdma_ucm_event_resp){ .uid = id->uid, .id = id->handle };
	if (id->owes_unreachable) {
		reply->event = RDMA_CM_EVENT_UNREACHABLE;
		reply->status = -ETIMEDOUT;
		id->owes_unreachable = false;
	} else {
		reply->event = RDMA_CM_EVENT_DEVICE_REMOVAL;
		id->owes_removal = false;
	}
	id->extra_events++;
	set_waiting(id, id->owes_removal);
}

/* Nothing follows a removal. The library itself rejects a request on a device that has gone. */
static int take_event(struct fault_channel *channel, const struct message *message, size_t length)
{
	struct fault_id *id = list_first(&channel->waiting, struct fault_id, waiting);
	struct rdma_ucm_event_resp *reply = u64_to_ptr(message->get_event.response);

	if (id) {
		take_made_up_event(id, reply);
		return 0;
	}
	for (;;) {
		int err = below->write(channel->backend_fd, message, length);

		id = err < 0 ? NULL : layer_map_get(&by_uid, reply->uid);
		if (!id || !id->removed || reply->event == RDMA_CM_EVENT_CONNECT_REQUEST)
			return err;
		id->extra_events--;
	}
}

/* The library waits until as many events as the reply says have been acknowledged. */
static int destroy_id(struct fault_channel *channel, const struct message *message, size_t length)
{
	struct rdma_ucm_destroy_id_resp *reply = u64_to_ptr(message->destroy.response);
	struct fault_id *id = id_by_handle(message->destroy.id);
	int err = below->write(channel->backend_fd, message, length);

	if (err >= 0 && id) {
		reply->events_reported += id->extra_events;
		forget(id);
	}
	return err;
}

static int migrate_id(struct fault_channel *to, struct message message, size_t length)
{
	struct rdma_ucm_migrate_resp *reply = u64_to_ptr(message.migrate.response);
	struct fault_channel *from = channel_of((int)message.migrate.fd);
	struct fault_id *id = id_by_handle(message.migrate.id);
	int err;

	if (from)
		message.migrate.fd = from->backend_fd;
	err = below->write(to->backend_fd, &message, length);
	if (err < 0 || !id)
		return err;
	reply->events_reported += id->extra_events;
	set_waiting(id, false);
	list_remove(&id->on_channel);
	list_append(&to->ids, &id->on_channel);
	id->channel = to;
	set_waiting(id, id->owes_unreachable || id->owes_removal);
	return err;
}

static bool loses_request(struct fault_id *id)
{
	if (!id || !state_downers(id->rules, id->port))
		return false;
	id->owes_unreachable = true;
	set_waiting(id, true);
	return true;
}

/* A passive id gets events only from here on. A datagram id's reply has no answer to miss. */
static int accept_id(struct fault_channel *channel, const struct message *message, size_t length)
{
	const struct rdma_cm_id *rdma = u64_to_ptr(message->accept.uid);
	bool is_lost = state_downers(rules_of_id(rdma), rdma->port_num);
	int err = is_lost ? 0 : below->write(channel->backend_fd, message, length);
	struct fault_id *id = id_by_handle(message->accept.id);

	if (err < 0)
		return err;
	id = id ? id : follow(channel, message->accept.uid, message->accept.id);
	note_device(id, rdma);
	if (rdma->qp_type != IBV_QPT_UD)
		loses_request(id);
	return err;
}

/* No command blocks, so each runs under the lock, and no event can come between its steps. */
static int run_command(struct fault_channel *channel, const void *command, size_t length)
{
	struct message message = { 0 };
	int err;

	memcpy(&message, command, min(length, sizeof(message)));
	if (message.header.cmd == RDMA_USER_CM_CMD_GET_EVENT)
		return take_event(channel, &message, length);
	if (message.header.cmd == RDMA_USER_CM_CMD_DESTROY_ID)
		return destroy_id(channel, &message, length);
	if (message.header.cmd == RDMA_USER_CM_CMD_MIGRATE_ID)
		return migrate_id(channel, message, length);
	if (message.header.cmd == RDMA_USER_CM_CMD_CONNECT &&
	    loses_request(id_by_handle(message.connect.id)))
		return 0;
	if (message.header.cmd == RDMA_USER_CM_CMD_ACCEPT && message.accept.uid)
		return accept_id(channel, &message, length);

	err = below->write(channel->backend_fd, command, length);
	if (err >= 0 && message.header.cmd == RDMA_USER_CM_CMD_CREATE_ID) {
		struct rdma_ucm_create_id_resp *reply = u64_to_ptr(message.create.response);

		follow(channel, message.create.uid, reply->id);
	}
	return err;
}

static int write_command(int fd, const void *command, size_t length)
{
	const struct rdma_ucm_cmd_hdr *header = command;
	int err;

	if (!channel_of(fd))
		return below->write(fd, command, length);
	do {
		int cancel_state = fault_lock();
		struct fault_channel *channel = channel_of(fd);

		err = channel ? run_command(channel, command, length) :
				refuse(EBADF, "the event channel was destroyed");
		fault_unlock(cancel_state);
		if (err != -EAGAIN || header->cmd != RDMA_USER_CM_CMD_GET_EVENT)
			return err;
		err = channel_wait(fd);
	} while (!err);
	return err;
}

static int open_node(const char *node, dev_t number)
{
	int backend_fd = below->open(node, number);
	int cancel_state, fd;

	if (backend_fd < 0 || strcmp(node, "rdma_cm") != 0)
		return backend_fd;
	cancel_state = fault_lock();
	fd = channel_open(backend_fd);
	fault_unlock(cancel_state);
	if (fd < 0)
		below->close(backend_fd);
	return fd;
}

static void close_node(int fd)
{
	int cancel_state = fault_lock();
	struct fault_channel *channel = channel_of(fd);

	if (channel) {
		fd = channel->backend_fd;
		list_for_each_safe(struct fault_id, id, &channel->ids, on_channel)
			forget(id);
		channel_free(channel);
	}
	fault_unlock(cancel_state);
	below->close(fd);
}

const struct verbena_backend *cm_wrap_backend(const struct verbena_backend *backend)
{
	if (!rules.of_state)
		return backend;
	below = backend;
	wrapper = *backend;
	wrapper.open = open_node;
	wrapper.close = close_node;
	wrapper.write = write_command;
	return &wrapper;
}

/* A resolution that succeeded below fails here, if it could not have. */
static void review_event(struct rdma_cm_event *event)
{
	struct rdma_cm_id *rdma = event->id;
	rule_set applying = rules_of_id(rdma);
	rule_set killers = state_killers(applying);
	rule_set downers = state_downers(applying, rdma->port_num);

	if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED && killers) {
		event->event = RDMA_CM_EVENT_ADDR_ERROR;
		event->status = -ENODEV;
		return;
	}
	if (event->event == RDMA_CM_EVENT_ROUTE_RESOLVED && downers) {
		event->event = RDMA_CM_EVENT_ROUTE_ERROR;
		event->status = -ETIMEDOUT;
	}
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL && killers)
		verbena_set_why(INJECTED "the device has gone", first_rule(killers) + 1);
	if (event->status == -ETIMEDOUT && downers)
		verbena_set_why(INJECTED "the port is down", first_rule(downers) + 1);
	note_device(layer_map_get(&by_uid, (uintptr_t)rdma), rdma);
}

/* Neither call lets another thread destroy its id. */
void cm_after(struct verbena_call *call)
{
	int cancel_state;

	if (call->id != VERBENA_CALL_rdma_get_cm_event && call->id != VERBENA_CALL_rdma_bind_addr)
		return;
	cancel_state = fault_lock();
	if (call->id == VERBENA_CALL_rdma_get_cm_event)
		review_event(call->result);
	else
		note_device(layer_map_get(&by_uid, (uintptr_t)call->object), call->object);
	fault_unlock(cancel_state);
}
