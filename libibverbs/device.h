/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* References to devices. Each list and each context holds one. */
#ifndef LIBIBVERBS_DEVICE_H
#define LIBIBVERBS_DEVICE_H

#include "libibverbs/driver.h"

void device_hold(struct ibv_device *device);
void device_release(struct ibv_device *device);

#endif
