/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Event channels, which also carry the commands of their ids. */
#ifndef LIBRDMACM_CHANNEL_H
#define LIBRDMACM_CHANNEL_H

#include <stdatomic.h>

#include "libibverbs/backend.h"
#include "util/base.h"
#include "util/ucm.h"

struct cm_channel {
	struct rdma_event_channel rdma; /* fd is -1 once the program has destroyed it */
	const struct verbena_backend *backend;
	atomic_uint references; /* the program's and each id's, as many destroy the channel first */
};

static inline struct cm_channel *cm_channel_of(struct rdma_event_channel *channel)
{
	return container_of(channel, struct cm_channel, rdma);
}

/* Pairs with the exchange in rdma_destroy_event_channel(), which a thread may be racing with. */
static inline int cm_channel_fd(const struct rdma_event_channel *channel)
{
	return __atomic_load_n(&channel->fd, __ATOMIC_SEQ_CST);
}

void cm_channel_hold(struct rdma_event_channel *channel);
void cm_channel_release(struct rdma_event_channel *channel);

/* Runs a command, whose reply of @reply_size bytes goes to the address in @request. */
int ucm_write(struct rdma_event_channel *channel, uint32_t command, const void *request,
	      size_t size, size_t reply_size);

#endif
