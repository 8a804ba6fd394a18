/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Claims ConnectX, ConnectX-2 and ConnectX-3 devices. */
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>

#include "providers/mlx4/mlx4.h"

#define OLDEST_ABI_VERSION 2

/* clang-format off */
#define MELLANOX(id) { .kind = VERBS_MATCH_PCI, .vendor = 0x15b3, .device = (id) }

static const struct verbs_match_ent matches[] = {
	{ .kind = VERBS_MATCH_DRIVER_ID, .u.driver_id = RDMA_DRIVER_MLX4 },
	/* ConnectX and ConnectX-2 */
	MELLANOX(0x6340), MELLANOX(0x634a), MELLANOX(0x6354), MELLANOX(0x6732),
	MELLANOX(0x673c), MELLANOX(0x6368), MELLANOX(0x6750), MELLANOX(0x6372),
	MELLANOX(0x675a), MELLANOX(0x6764), MELLANOX(0x6746), MELLANOX(0x676e),
	/* Virtual functions and ConnectX-3 */
	MELLANOX(0x1002), MELLANOX(0x1003), MELLANOX(0x1004), MELLANOX(0x1005),
	MELLANOX(0x1006), MELLANOX(0x1007), MELLANOX(0x1008), MELLANOX(0x1009),
	MELLANOX(0x100a), MELLANOX(0x100b), MELLANOX(0x100c), MELLANOX(0x100d),
	MELLANOX(0x100e), MELLANOX(0x100f), MELLANOX(0x1010),
	/* Hyper-V's Network Direct */
	{ .kind = VERBS_MATCH_MODALIAS, .u.modalias = "vmbus:3daf2e8ca732094bab99bd1f1c86b501" },
	{ .kind = VERBS_MATCH_END },
};
/* clang-format on */

static struct verbs_device *alloc_device(struct verbs_sysfs_dev *sysfs_dev)
{
	struct mlx4_device *device = calloc(1, sizeof(*device));

	if (!device)
		return mlx4_fail(refuse(ENOMEM, "no memory for device %s", sysfs_dev->ibdev_name));
	device->abi_version = sysfs_dev->abi_ver;
	return &device->verbs;
}

static void free_device(struct verbs_device *device)
{
	free(container_of(device, struct mlx4_device, verbs));
}

const struct verbs_device_ops mlx4_device_ops = {
	.name = "mlx4",
	.match_min_abi_version = OLDEST_ABI_VERSION,
	.match_max_abi_version = MLX4_IB_UVERBS_ABI_VERSION,
	.match_table = matches,
	.alloc_device = alloc_device,
	.uninit_device = free_device,
	.alloc_context = mlx4_alloc_context,
};

__attribute__((constructor)) static void register_provider(void)
{
	verbs_register_driver_34(&mlx4_device_ops);
}
