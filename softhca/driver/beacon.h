/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A descriptor that is readable while events are queued, for poll and epoll, and a way to wait. */
#ifndef SOFTHCA_DRIVER_BEACON_H
#define SOFTHCA_DRIVER_BEACON_H

#include "softhca/driver/process.h"
#include "softhca/engine/wait.h"

struct beacon {
	struct file file;
	struct waitpoint waitpoint;
	uint32_t count; /* as in the eventfd */
};

/* For a zeroed beacon. */
int beacon_install(struct beacon *beacon, const struct file_kind *kind);

/* These need the engine's lock. */
void beacon_raise(struct beacon *beacon);
void beacon_lower(struct beacon *beacon);
/* Waits for a count above zero, unless the descriptor is O_NONBLOCK. See waitpoint_wait(). */
int beacon_await(struct beacon *beacon, bool serve);

#endif
