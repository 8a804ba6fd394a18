/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Loading providers, and finding the one that drives a device. */
#ifndef LIBIBVERBS_PROVIDER_H
#define LIBIBVERBS_PROVIDER_H

#include "libibverbs/driver.h"

bool provider_is_own(const struct verbs_device_ops *ops);

/* Reads VERBENA_PROVIDER. This and the calls below are made under the device list's lock. */
int provider_read_choice(void);

/* Loads the next group of providers. False once there are no more. */
bool provider_load_more(void);

/* False for our own libmlx4 when the user asked for the distribution's. */
bool provider_is_wanted(const struct verbs_device_ops *ops);

/* The provider, among those loaded, that takes the device; or NULL. Sets device->match. */
const struct verbs_device_ops *provider_match(struct verbs_sysfs_dev *device);

#endif
