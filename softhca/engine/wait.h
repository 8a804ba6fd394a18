/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where an application thread sleeps until the engine has something for it. */
#ifndef SOFTHCA_ENGINE_WAIT_H
#define SOFTHCA_ENGINE_WAIT_H

#include "softhca/engine/engine.h"

struct waitpoint {
	_Atomic uint32_t signals;
	unsigned int sleepers;
};

void waitpoint_signal(struct engine *engine, struct waitpoint *point);

/*
 * Drops the lock while it sleeps, and may return with no signal given. Like read(), it is a
 * cancellation point, and gives -EINTR for a signal handler without SA_RESTART.
 *
 * With @serve, the caller offers to be woken by peers and do the engine's work itself, which saves
 * the wake-up of the engine's thread.
 */
int waitpoint_wait(struct engine *engine, struct waitpoint *point, bool serve);

#endif
