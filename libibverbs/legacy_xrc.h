/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The legacy XRC names, for the libraries. They cannot define VERBENA_LEGACY_XRC, which would make
 * structs longer than their other callers and their providers have them.
 */
#ifndef LIBIBVERBS_LEGACY_XRC_H
#define LIBIBVERBS_LEGACY_XRC_H

#include <infiniband/verbs.h>
#include <infiniband/verbs/legacy_xrc.h>

#include "util/list.h"

#define LEGACY_QPT_XRC ((enum ibv_qp_type)5)

/* struct ibv_qp_init_attr as a legacy program has it. */
struct legacy_qp_init_attr {
	struct ibv_qp_init_attr common;
	struct ibv_xrcd *xrc_domain;
};

/* Only for the legacy calls and LEGACY_QPT_XRC: any other caller's struct ends before this. */
static inline struct ibv_xrcd *legacy_domain_of(const struct ibv_qp_init_attr *attr)
{
	return ((const struct legacy_qp_init_attr *)attr)->xrc_domain;
}

/* The receive QPs with which a context is registered. */
struct xrc_registry {
	pthread_mutex_t mutex;
	struct list_node registrations;
};

void xrc_registry_init(struct xrc_registry *registry);

/* With @release, unregisters from each. */
void xrc_registry_close(struct xrc_registry *registry, bool release);

/* If a QP's @event is that of a legacy receive QP, gives it the legacy form. */
void xrc_convert_event(struct ibv_context *context, struct ibv_async_event *event);

struct ibv_qp *xrc_create_send_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);

#endif
