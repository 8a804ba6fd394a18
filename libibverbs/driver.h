/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The interface between libibverbs and its providers: private ABI 34, so that a distribution's
 * providers load unchanged. No struct in these headers may grow or be reordered.
 */
#ifndef LIBIBVERBS_DRIVER_H
#define LIBIBVERBS_DRIVER_H

#include "libibverbs/driver/commands.h"
#include "libibverbs/driver/device.h"
#include "libibverbs/driver/ioctl.h"
#include "libibverbs/driver/objects.h"
#include "libibverbs/driver/ops.h"
#include "libibverbs/driver/requests.h"
#include "libibverbs/driver/services.h"

#endif
