/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The events that wait in a channel, and a listener's backlog. */
#ifndef SOFTHCA_CM_EVENTS_H
#define SOFTHCA_CM_EVENTS_H

#include "softhca/cm/groups.h"

/* Sets memory aside for what a command leads to, so that no event is lost for lack of it. */
int events_reserve(struct id *id);

/* These fill in the ids. */
void event_post(struct id *id, const struct rdma_ucm_event_resp *record);
void event_post_plain(struct id *id, enum cm_event_type type, int status);
/* The program's own, which takes none of that memory. */
int event_post_written(struct id *id, const struct rdma_ucm_event_resp *record);
/* Queues the request of a new id for its listener. */
int event_post_request(struct id *id, const struct rdma_ucm_event_resp *record);
/* The event names the group, by @uid and its handle, in place of its id. */
int event_post_join(struct group *group, uint64_t uid, const struct rdma_ucm_event_resp *record);

/* False if the channel has none. */
bool event_take(struct cm_channel *channel, struct rdma_ucm_event_resp *record);
/* The id is being destroyed. Also destroys the ids of a listener's unreported requests. */
void events_withdraw_for(struct id *id);
void events_withdraw_join(const struct group *group);
/* Moves the id, with its events and those ids. */
void events_migrate(struct id *id, struct cm_channel *channel);

#endif
