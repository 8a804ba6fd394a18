/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The folder that stands for /sys, and has /dev/infiniband in it too. */
#ifndef SOFTHCA_DRIVER_SYSFS_H
#define SOFTHCA_DRIVER_SYSFS_H

#include "softhca/fabric/fabric.h"

/* Makes the tree for @devices devices in the fabric's directory, unless it is there already. */
int sysfs_provide(struct fabric *fabric, unsigned int devices, char *root, size_t root_size);

#endif
