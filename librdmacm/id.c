/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creates, migrates and destroys ids. */
#include "librdmacm/id.h"

#include <stdlib.h>

#include "libibverbs/layer/call.h"
#include "util/cancel.h"

void cm_lock(struct cm_id *id)
{
	int cancel_state = lock_uncancellable(&id->mutex);

	id->cancel_state = cancel_state;
}

void cm_unlock(struct cm_id *id)
{
	unlock_uncancellable(&id->mutex, id->cancel_state);
}

/* After a migration, later events may be acknowledged before the wait begins. */
void cm_wait_for_acks(struct cm_id *id, const uint32_t *acknowledged, uint32_t reported)
{
	struct verbena_ack_wait wait = { &id->mutex, &id->acknowledgement, acknowledged, reported };

	verbena_await_acks(&wait);
}

int cm_require_device(const struct cm_id *id)
{
	if (!id->device)
		return refuse(EINVAL, "the id has no device: resolve an address, or bind to one");
	return 0;
}

static struct cm_id *alloc_id(struct rdma_event_channel *channel, void *context,
			      enum rdma_port_space ps, enum ibv_qp_type qp_type)
{
	struct cm_id *id = calloc(1, sizeof(*id));

	if (!id)
		return NULL;
	id->rdma.channel = channel;
	id->rdma.context = context;
	id->rdma.ps = ps;
	id->rdma.qp_type = qp_type;
	pthread_mutex_init(&id->mutex, NULL);
	pthread_cond_init(&id->acknowledgement, NULL);
	list_init(&id->groups);
	cm_channel_hold(channel);
	return id;
}

static void leave_channel(struct rdma_event_channel *channel, bool is_own)
{
	if (is_own)
		rdma_destroy_event_channel(channel);
	cm_channel_release(channel);
}

static void free_id(struct cm_id *id)
{
	cm_free_groups(id);
	if (id->device)
		cm_device_put(id->device);
	leave_channel(id->rdma.channel, id->synchronous);
	pthread_cond_destroy(&id->acknowledgement);
	pthread_mutex_destroy(&id->mutex);
	free(id->request_qp_attr);
	free(id->connect_prefix);
	free(id);
}

static int check_port_space(enum rdma_port_space ps)
{
	if (ps == RDMA_PS_TCP || ps == RDMA_PS_UDP || ps == RDMA_PS_IPOIB || ps == RDMA_PS_IB)
		return 0;
	return refuse(EINVAL, "the port space is %#x; it must be RDMA_PS_TCP, UDP, IPOIB or IB",
		      ps);
}

static int create_in_backend(struct cm_id *id)
{
	struct rdma_ucm_create_id request = {
		.uid = ptr_to_u64(id),
		.ps = id->rdma.ps,
		.qp_type = id->rdma.qp_type,
	};
	struct rdma_ucm_create_id_resp reply = { 0 };
	int err = cm_query(id, RDMA_USER_CM_CMD_CREATE_ID, &request, &reply);

	id->handle = reply.id;
	return err;
}

static int create_id(struct rdma_event_channel *channel, void *context, enum rdma_port_space ps,
		     enum ibv_qp_type qp_type, void **result)
{
	struct rdma_event_channel *own = NULL;
	struct cm_id *id;
	int err = check_port_space(ps);

	if (err)
		return err;
	if (!qp_type)
		qp_type = ps == RDMA_PS_UDP || ps == RDMA_PS_IPOIB ? IBV_QPT_UD : IBV_QPT_RC;
	if (!channel) {
		channel = own = verbena_own(rdma_create_event_channel());
		if (!own)
			return -errno;
	}
	id = alloc_id(channel, context, ps, qp_type);
	if (!id) {
		rdma_destroy_event_channel(own);
		return refuse(ENOMEM, "no memory for an id");
	}
	id->synchronous = own;
	err = create_in_backend(id);
	if (err) {
		free_id(id);
		return err;
	}
	*result = &id->rdma;
	return 0;
}

/* A @qp_type of 0 is the usual one for the port space. */
int cm_create_id(struct rdma_event_channel *channel, void *context, enum rdma_port_space ps,
		 enum ibv_qp_type qp_type, struct cm_id **id)
{
	struct verbena_call call = VERBENA_CALL(rdma_create_id, NULL, channel);
	int err = verbena_layers_load();

	if (!err)
		err = verbena_announce(&call,
				       create_id(channel, context, ps, qp_type, &call.result));
	if (!err)
		*id = cm_id_of(call.result);
	return err;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
		   enum rdma_port_space ps)
{
	struct cm_id *created = NULL;
	int err;

	if (!id)
		return as_minus_one(refuse(EINVAL, "id is NULL"));
	err = cm_create_id(channel, context, ps, 0, &created);
	if (created)
		*id = &created->rdma;
	return as_minus_one(err);
}

static int destroy_in_backend(struct rdma_event_channel *channel, uint32_t handle,
			      uint32_t *events_reported)
{
	struct rdma_ucm_destroy_id_resp reply = { 0 };
	struct rdma_ucm_destroy_id request = { .response = ptr_to_u64(&reply), .id = handle };
	int err = ucm_write(channel, RDMA_USER_CM_CMD_DESTROY_ID, &request, sizeof(request),
			    sizeof(reply));

	*events_reported = reply.events_reported;
	return err;
}

static int destroy_id(struct cm_id *id)
{
	uint32_t reported = 0;

	cm_lookup_abandon(id);
	/* Closing a channel has destroyed its ids in the backend. */
	if (id->rdma.channel->fd >= 0) {
		int err = destroy_in_backend(id->rdma.channel, id->handle, &reported);

		if (err)
			return err;
	}
	cm_drop_event(id);
	cm_wait_for_acks(id, &id->acknowledged, reported);
	free_id(id);
	return 0;
}

int cm_destroy_id(struct cm_id *id)
{
	struct verbena_call call = VERBENA_CALL(rdma_destroy_id, id->rdma.verbs, &id->rdma);

	return verbena_announce(&call, destroy_id(id));
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
	return as_minus_one(cm_destroy_id(cm_id_of(id)));
}

static int move_to_channel(struct cm_id *id, struct rdma_event_channel *channel, bool is_own,
			   uint32_t *events_reported)
{
	struct rdma_ucm_migrate_resp reply = { 0 };
	struct rdma_ucm_migrate_id request = {
		.response = ptr_to_u64(&reply),
		.id = id->handle,
		.fd = id->rdma.channel->fd,
	};
	int err = ucm_write(channel, RDMA_USER_CM_CMD_MIGRATE_ID, &request, sizeof(request),
			    sizeof(reply));

	if (err)
		return err;
	cm_channel_hold(channel);
	leave_channel(id->rdma.channel, id->synchronous);
	id->rdma.channel = channel;
	id->synchronous = is_own;
	*events_reported = reply.events_reported;
	return 0;
}

static int migrate(struct cm_id *id, struct rdma_event_channel *channel)
{
	struct rdma_event_channel *own = NULL;
	uint32_t reported;
	int err;

	if (id->synchronous && (!channel || channel == id->rdma.channel))
		return refuse(EINVAL, "the id is synchronous already");
	if (!channel) {
		channel = own = verbena_own(rdma_create_event_channel());
		if (!own)
			return -errno;
	}
	cm_lock(id);
	err = move_to_channel(id, channel, own, &reported);
	cm_unlock(id);
	if (err) {
		rdma_destroy_event_channel(own);
		return err;
	}
	cm_drop_event(id);
	cm_wait_for_acks(id, &id->acknowledged, reported);
	return 0;
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
	struct verbena_call call = VERBENA_CALL(rdma_migrate_id, id->verbs, id);

	return as_minus_one(verbena_announce(&call, migrate(cm_id_of(id), channel)));
}

/*
 * Wraps the id that the backend made for a request. That is on the @channel where the request was
 * read, which the listener may have left since. A failure destroys it, and so rejects.
 */
int cm_adopt_request(struct cm_id *listener, struct rdma_event_channel *channel, uint32_t handle,
		     struct cm_id **result)
{
	const struct rdma_cm_id *model = &listener->rdma;
	struct cm_id *id = alloc_id(channel, model->context, model->ps, model->qp_type);
	uint32_t reported;
	int err;

	if (!id) {
		destroy_in_backend(channel, handle, &reported);
		return refuse(ENOMEM, "no memory for the id of a request");
	}
	id->handle = handle;
	id->phase = CM_REQUESTED;
	id->unaccepted = true;
	err = cm_refresh_route(id);
	if (!err)
		err = cm_require_device(id);
	if (!err && listener->synchronous)
		err = migrate(id, NULL);
	else if (!err && model->channel != channel)
		err = migrate(id, model->channel);
	if (err) {
		destroy_in_backend(channel, handle, &reported);
		free_id(id);
		return err;
	}
	*result = id;
	return 0;
}
