/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The backend that talks to Linux. */
#ifndef LIBIBVERBS_KERNEL_H
#define LIBIBVERBS_KERNEL_H

#include "libibverbs/backend.h"

extern const struct verbena_backend kernel_backend;

/* These ask the kernel's RDMA netlink service. Its absence is usual, so they record no reason. */
int netlink_discover(const char *sysfs_root, struct list_node *devices);
bool netlink_copies_on_fork(void);

#endif
