/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The engine's own thread. Both calls are made without the lock. */
#ifndef SOFTHCA_ENGINE_THREAD_H
#define SOFTHCA_ENGINE_THREAD_H

#include "softhca/engine/engine.h"

/* On return the fabric shows this member as alive. */
int engine_thread_start(struct engine *engine);
void engine_thread_stop(struct engine *engine);

#endif
