/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The layer through which the application's own threads run the engine. */
#ifndef SOFTHCA_DRIVER_LAYER_H
#define SOFTHCA_DRIVER_LAYER_H

#include "softhca/driver/context.h"

void layer_attach(struct context *context, struct ibv_context *verbs_context);

#endif
