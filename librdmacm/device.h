/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The devices that ids are bound to, each opened once, with its default PD and XRC domain. */
#ifndef LIBRDMACM_DEVICE_H
#define LIBRDMACM_DEVICE_H

#include <infiniband/verbs.h>

#include "util/list.h"

#define CM_NO_DEVICE_INDEX (-1)

struct cm_device {
	/* Fixed while it is open. */
	struct ibv_context *verbs;
	uint8_t max_responder_resources;
	uint8_t max_initiator_depth;

	struct ibv_pd *pd; /* fixed while it has an id */

	/* Under the lock in device.c. */
	struct list_node entry;
	struct ibv_xrcd *xrcd;
	unsigned int ids;
	unsigned int listings; /* by rdma_get_devices() */
	bool gone;	       /* removed, or a parent process's: no further id gets it */
};

/* Takes an id's reference to the device that a query named. */
int cm_device_get(__be64 guid, int index, struct cm_device **device);
void cm_device_put(struct cm_device *device);

/* The caller holds a reference. */
int cm_device_default_xrcd(struct cm_device *device, struct ibv_xrcd **xrcd);
void cm_device_mark_gone(struct cm_device *device);

static inline bool cm_device_is_iwarp(const struct cm_device *device)
{
	return device->verbs->device->transport_type == IBV_TRANSPORT_IWARP;
}

#endif
