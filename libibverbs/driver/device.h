/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How a provider claims devices and opens contexts on them. */
#ifndef LIBIBVERBS_DRIVER_DEVICE_H
#define LIBIBVERBS_DRIVER_DEVICE_H

#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <sys/types.h>
#include <time.h>

#include "libibverbs/driver/ops.h"
#include "util/list.h"

enum verbs_match_kind {
	VERBS_MATCH_END = 0,
	VERBS_MATCH_PCI = 1,
	VERBS_MATCH_MODALIAS = 2,
	VERBS_MATCH_DRIVER_ID = 3,
};

/* One row of a match table, which ends with a zeroed row. */
struct verbs_match_ent {
	void *driver_data;
	union {
		const char *modalias; /* a glob */
		uint64_t driver_id;   /* enum rdma_driver_id */
	} u;
	uint16_t vendor; /* PCI ids */
	uint16_t device;
	uint8_t kind; /* enum verbs_match_kind */
};

/* verbs_sysfs_dev.flags: which of the lazily read members are valid */
enum {
	VERBS_SYSFS_HAS_MODALIAS = 1 << 0,
	VERBS_SYSFS_HAS_GUID = 1 << 1,
};

/* What discovery knows of a device before any provider has claimed it. */
struct verbs_sysfs_dev {
	struct list_node entry;
	void *provider_data;
	const struct verbs_match_ent *match;
	unsigned int flags;
	char sysfs_name[64]; /* "uverbs0" */
	dev_t sysfs_cdev;
	char ibdev_name[64]; /* "mlx4_0" */
	char ibdev_path[256];
	char modalias[512];
	uint64_t node_guid;
	uint32_t driver_id;
	enum ibv_node_type node_type;
	int ibdev_idx;
	uint32_t num_ports;
	uint32_t abi_ver; /* of the kernel driver's own data */
	struct timespec time_created;
};

struct verbs_device {
	struct ibv_device device;
	const struct verbs_device_ops *ops;
	atomic_int refcount;
	struct list_node entry;
	struct verbs_sysfs_dev *sysfs;
	uint64_t core_support; /* enum ib_uverbs_core_support */
};

struct verbs_device_ops {
	const char *name;

	uint32_t match_min_abi_version;
	uint32_t match_max_abi_version;
	const struct verbs_match_ent *match_table;
	const struct verbs_device_ops **static_providers;
	/* Optional. Has the last word, whatever the table said. */
	bool (*match_device)(struct verbs_sysfs_dev *sysfs_dev);

	/* These own @cmd_fd, also when they fail. */
	struct verbs_context *(*alloc_context)(struct ibv_device *device, int cmd_fd,
					       void *private_data);
	struct verbs_context *(*import_context)(struct ibv_device *device, int cmd_fd);

	/* Gives a zeroed device, for the library to fill in and count references on. */
	struct verbs_device *(*alloc_device)(struct verbs_sysfs_dev *sysfs_dev);
	void (*uninit_device)(struct verbs_device *device);
};

_Static_assert(sizeof(struct verbs_match_ent) == 24, "provider ABI 34");
_Static_assert(sizeof(struct verbs_sysfs_dev) == 992, "provider ABI 34");
_Static_assert(sizeof(struct verbs_device) == 712, "provider ABI 34");
_Static_assert(sizeof(struct verbs_device_ops) == 72, "provider ABI 34");
_Static_assert(sizeof(struct verbs_context) == 608 + sizeof(pthread_mutex_t), "provider ABI 34");

static inline struct verbs_device *verbs_device_of(struct ibv_device *device)
{
	return container_of(device, struct verbs_device, device);
}

static inline struct verbs_context *verbs_context_of(struct ibv_context *context)
{
	return container_of(context, struct verbs_context, context);
}

/* For a provider's constructor, which may run before the library's own. */
void verbs_register_driver_34(const struct verbs_device_ops *ops);

/* As ibv_open_device(), with an argument for the provider's alloc_context. */
struct ibv_context *verbs_open_device(struct ibv_device *device, void *private_data);

/*
 * Allocates @alloc_size zeroed bytes and sets up a context with default operations in them.
 * @context_offset is not an address, but the offset of the verbs_context, cast to a pointer.
 */
void *_verbs_init_and_alloc_context(struct ibv_device *device, int cmd_fd, size_t alloc_size,
				    struct verbs_context *context_offset, uint32_t driver_id);

/* Installs the operations that are not NULL. */
void verbs_set_ops(struct verbs_context *vctx, const struct verbs_context_ops *ops);

/* Closes the command and event descriptors. The provider frees the memory. */
void verbs_uninit_context(struct verbs_context *context);

#endif
