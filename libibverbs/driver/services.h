/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What else the library does for providers and librdmacm: sysfs, fork protection, logging. */
#ifndef LIBIBVERBS_DRIVER_SERVICES_H
#define LIBIBVERBS_DRIVER_SERVICES_H

#include <infiniband/marshall.h>

#include "libibverbs/driver/device.h"

enum verbs_log_level {
	VERBS_LOG_LEVEL_NONE = 0,
	VERBS_LOG_ERR = 1,
	VERBS_LOG_WARN = 2,
	VERBS_LOG_INFO = 3,
	VERBS_LOG_DEBUG = 4,
};

PRINTF_LIKE(3, 4) void __verbs_log(struct verbs_context *ctx, uint32_t level, const char *fmt, ...);

/* Whether a destroy command that fails with EIO, because the device has gone, counts as done. */
extern bool verbs_allow_disassociate_destroy;

const char *ibv_get_sysfs_path(void);

/* These give the length of the text, without its final newline, or -1. */
int ibv_read_sysfs_file(const char *dir, const char *file, char *buf, size_t size);
PRINTF_LIKE(4, 5)
int ibv_read_ibdev_sysfs_file(char *buf, size_t size, struct verbs_sysfs_dev *sysfs_dev,
			      const char *fnfmt, ...);

enum ibv_gid_type_sysfs {
	IBV_GID_TYPE_SYSFS_IB_ROCE_V1 = 0,
	IBV_GID_TYPE_SYSFS_ROCE_V2 = 1,
};

int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned int index,
		       enum ibv_gid_type_sysfs *type);

/* Keep memory that the device uses out of child processes. Calls nest. */
int ibv_dontfork_range(void *base, size_t size);
int ibv_dofork_range(void *base, size_t size);

#endif
