/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A port that is down for this process alone. Its QPs neither send nor take a packet. */
#ifndef SOFTHCA_ENGINE_OUTAGE_H
#define SOFTHCA_ENGINE_OUTAGE_H

#include "softhca/engine/engine.h"

/* Once a port is down, no peer's direct copy is under way through it. */
void outage_set(struct engine *engine, unsigned int device, bool down);

#endif
