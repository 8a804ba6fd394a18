/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The library's side of the layers. */
#ifndef LIBIBVERBS_LAYER_HOST_H
#define LIBIBVERBS_LAYER_HOST_H

#include "libibverbs/layer/call.h"

/* A slot is set once, with release order, when its plug-in has started. */
extern const struct verbena_plugin *_Atomic layer_plugins[VERBENA_LAYER_SLOTS];

/* The backend as the plug-ins have wrapped it, or @plain if none has. */
const struct verbena_backend *layers_backend(const struct verbena_backend *plain);
bool layers_hide(struct ibv_device *device);

int layers_attach(struct ibv_context *context);
void layers_detach(struct ibv_context *context);

/* Makes ibv_get_cq_event() and ibv_ack_cq_events() announce themselves. */
void announce_cq_events(void);

/* As context_read_event() on async_fd, for a context that allows injection. */
int injected_events_read(struct ibv_context *context, struct ib_uverbs_async_event_desc *event);
void injected_events_free(struct ibv_context *context);

#endif
