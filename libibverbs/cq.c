/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completion queues and their channels. */
#include <inttypes.h>
#include <stdlib.h>

#include "libibverbs/boundary.h"
#include "libibverbs/compat/abi.h"
#include "libibverbs/context.h"
#include "libibverbs/event.h"
#include "libibverbs/layer/host.h"
#include "libibverbs/ops.h"

static int create_channel(struct ibv_context *context, void **result)
{
	struct ibv_comp_channel *channel = calloc(1, sizeof(*channel));
	int err;

	if (!channel)
		return refuse(ENOMEM, "no memory for a completion channel");
	channel->context = context;
	err = cmd_create_comp_channel(context, &channel->fd);
	if (err)
		free(channel);
	else
		*result = channel;
	return err;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	struct ibv_context *real = context_of_either_version(context);
	struct verbena_call call = VERBENA_CALL(create_comp_channel, real, real);
	int err = verbena_announce(&call, create_channel(real, &call.result));

	return err ? as_null(err) : call.result;
}

/* Gives the new count. */
static int add_users(struct ibv_comp_channel *channel, int change)
{
	int users;

	pthread_mutex_lock(&channel->context->mutex);
	channel->refcnt += change;
	users = channel->refcnt;
	pthread_mutex_unlock(&channel->context->mutex);
	return users;
}

static int destroy_channel(struct ibv_comp_channel *channel)
{
	int users = add_users(channel, 0);

	if (users)
		return refuse(EBUSY, "the completion channel is still used by %d CQ%s", users,
			      users == 1 ? "" : "s");
	private_of(channel->context)->backend->close(channel->fd);
	free(channel);
	return 0;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	struct verbena_call call = VERBENA_CALL(destroy_comp_channel, channel->context, channel);

	return as_errno(verbena_announce(&call, destroy_channel(channel)));
}

void verbs_init_cq(struct ibv_cq *cq, struct ibv_context *context, struct ibv_comp_channel *channel,
		   void *cq_context)
{
	cq->context = context;
	cq->channel = channel;
	cq->cq_context = cq_context;
	cq->comp_events_completed = 0;
	cq->async_events_completed = 0;
	pthread_mutex_init(&cq->mutex, NULL);
	pthread_cond_init(&cq->cond, NULL);
	if (channel)
		add_users(channel, 1);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq *cq = call_create_cq(context, cqe, channel, comp_vector);

	if (cq)
		verbs_init_cq(cq, context, channel, cq_context);
	return cq;
}

struct ibv_cq_ex *create_extended_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_cq_ex *cq;

	if (attr->wc_flags & ~(uint64_t)IBV_CREATE_CQ_SUP_WC_FLAGS) {
		int err =
			refuse(EOPNOTSUPP, "wc_flags is %#" PRIx64 "; only the bits %#x are known",
			       attr->wc_flags, IBV_CREATE_CQ_SUP_WC_FLAGS);

		return as_null(VERBENA_REFUSED(create_cq_ex, context, context, err));
	}
	cq = call_create_cq_ex(context, attr);
	if (cq)
		verbs_init_cq(ibv_cq_ex_to_cq(cq), context, attr->channel, attr->cq_context);
	return cq;
}

int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	return call_resize_cq(cq, cqe);
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	struct ibv_comp_channel *channel = cq->channel;
	int error = call_destroy_cq(cq);

	if (!error && channel)
		add_users(channel, -1);
	return error;
}

static int get_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	struct ib_uverbs_comp_event_desc event;
	int err = context_read_event(channel->context, channel->fd, &event, sizeof(event));

	if (err)
		return as_minus_one(err);
	*cq = u64_to_ptr(event.cq_handle);
	*cq_context = (*cq)->cq_context;
	private_of((*cq)->context)->ops.cq_event(*cq);
	return 0;
}

static void ack_events(struct ibv_cq *cq, unsigned int nevents)
{
	count_acks(&cq->mutex, &cq->cond, &cq->comp_events_completed, nevents);
}

static int get_event_announced(struct ibv_comp_channel *channel, struct ibv_cq **cq,
			       void **cq_context)
{
	struct verbena_call call = VERBENA_CALL(get_cq_event, channel->context, channel);
	int err = verbena_call_begin(&call);

	if (!err && get_event(channel, cq, cq_context))
		err = -errno;
	if (!err)
		call.result = *cq;
	return as_minus_one(verbena_call_end(&call, err));
}

static void ack_events_announced(struct ibv_cq *cq, unsigned int nevents)
{
	struct verbena_call call = VERBENA_CALL(ack_cq_events, cq->context, cq);

	call.detail = &nevents;
	verbena_call_begin(&call);
	ack_events(cq, nevents);
	verbena_call_end(&call, 0);
}

/* These run for each message, so they do not ask whether there are layers. */
static __typeof__(get_event) *chosen_get = get_event;
static __typeof__(ack_events) *chosen_ack = ack_events;

void announce_cq_events(void)
{
	chosen_get = get_event_announced;
	chosen_ack = ack_events_announced;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	return chosen_get(channel, cq, cq_context);
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents)
{
	chosen_ack(cq, nevents);
}
