/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finding the devices that exist, before any provider is involved. */
#ifndef LIBIBVERBS_DISCOVER_H
#define LIBIBVERBS_DISCOVER_H

#include "libibverbs/driver.h"

/* Appends a malloc'ed struct verbs_sysfs_dev to @devices for each of the backend's devices. */
int discover_devices(struct list_node *devices);
void free_discovered(struct list_node *devices);

/* The version of the command set, as the last discovery found it. */
uint32_t discovered_uverbs_abi(void);

/* The steps below are shared with the kernel backend, and record no reason. */
int discover_in_sysfs(const char *root, struct list_node *devices);

/* Given ibdev_name, these fill in the uverbs node's name, number and ABI, and ibdev_path. */
int find_node_in_sysfs(const char *root, struct verbs_sysfs_dev *device);
int set_ibdev_path(const char *root, struct verbs_sysfs_dev *device);

/* The kernel numbers node types as the API does, but may know more of them. */
static inline enum ibv_node_type node_type_of(unsigned long number)
{
	if (number < IBV_NODE_CA || number > IBV_NODE_UNSPECIFIED)
		return IBV_NODE_UNKNOWN;
	return (enum ibv_node_type)number;
}

#endif
