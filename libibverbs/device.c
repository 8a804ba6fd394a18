/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The device list: what discovery found and a provider claimed. */
#include "libibverbs/device.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

#include "libibverbs/backend.h"
#include "libibverbs/boundary.h"
#include "libibverbs/discover.h"
#include "libibverbs/layer/host.h"
#include "libibverbs/log.h"
#include "libibverbs/provider.h"
#include "libibverbs/sysfs.h"
#include "util/cancel.h"

bool verbs_allow_disassociate_destroy;

/*
 * A copy of the last listing, so that the next gives the same devices. They outlive the program's
 * list, and an array points at their first bytes, so leak checkers do not report them.
 */
static struct ibv_device **known;
static pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;

void device_hold(struct ibv_device *device)
{
	atomic_fetch_add(&verbs_device_of(device)->refcount, 1);
}

void device_release(struct ibv_device *device)
{
	struct verbs_device *vdev = verbs_device_of(device);
	struct verbs_sysfs_dev *sysfs = vdev->sysfs;

	/* Pairs with the other holders' releases: their use of the device is over. */
	if (atomic_fetch_sub(&vdev->refcount, 1) != 1)
		return;
	if (vdev->ops->uninit_device)
		vdev->ops->uninit_device(vdev);
	free(sysfs);
}

static enum ibv_transport_type transport_of(enum ibv_node_type node_type)
{
	switch (node_type) {
	case IBV_NODE_CA:
	case IBV_NODE_SWITCH:
	case IBV_NODE_ROUTER:
		return IBV_TRANSPORT_IB;
	case IBV_NODE_RNIC:
		return IBV_TRANSPORT_IWARP;
	case IBV_NODE_USNIC:
		return IBV_TRANSPORT_USNIC;
	case IBV_NODE_USNIC_UDP:
		return IBV_TRANSPORT_USNIC_UDP;
	case IBV_NODE_UNSPECIFIED:
		return IBV_TRANSPORT_UNSPECIFIED;
	default:
		return IBV_TRANSPORT_UNKNOWN;
	}
}

/* Loads providers only until one takes the device. */
static const struct verbs_device_ops *find_provider(struct verbs_sysfs_dev *sysfs)
{
	const struct verbs_device_ops *ops;

	do
		ops = provider_match(sysfs);
	while (!ops && provider_load_more());
	return ops;
}

/* The listing succeeds without a device that this refuses, but its user needs the reason. */
static int new_device(struct verbs_sysfs_dev *sysfs, struct ibv_device **result)
{
	const struct verbs_device_ops *ops = find_provider(sysfs);
	struct ibv_device public = {
		.node_type = sysfs->node_type,
		.transport_type = transport_of(sysfs->node_type),
	};
	struct verbs_device *vdev;

	if (!ops) {
		log_notice("no userspace device-specific driver found for %s", sysfs->sysfs_name);
		return refuse(ENODEV, "no provider took %s (%s, driver ABI version %u)",
			      sysfs->ibdev_name, sysfs->sysfs_name, sysfs->abi_ver);
	}
	if (snprintf(public.dev_path, sizeof(public.dev_path), "%s/class/infiniband_verbs/%s",
		     ibv_get_sysfs_path(), sysfs->sysfs_name) >= IBV_SYSFS_PATH_MAX)
		return refuse(ENAMETOOLONG, "the sysfs path of %s is longer than %d bytes",
			      sysfs->ibdev_name, IBV_SYSFS_PATH_MAX - 1);
	memcpy(public.name, sysfs->ibdev_name, sizeof(public.name));
	memcpy(public.dev_name, sysfs->sysfs_name, sizeof(public.dev_name));
	memcpy(public.ibdev_path, sysfs->ibdev_path, sizeof(public.ibdev_path));

	vdev = ops->alloc_device(sysfs);
	if (!vdev)
		return refuse(ENOMEM, "the provider %s could not set up %s", ops->name,
			      sysfs->ibdev_name);
	vdev->device = public;
	vdev->ops = ops;
	vdev->sysfs = sysfs;
	atomic_init(&vdev->refcount, 1);
	*result = &vdev->device;
	return 0;
}

/* Names are used again after a hot-plug, so the index or the time must agree too. */
static bool same_device(const struct verbs_sysfs_dev *a, const struct verbs_sysfs_dev *b)
{
	return strcmp(a->sysfs_name, b->sysfs_name) == 0 &&
	       strcmp(a->ibdev_name, b->ibdev_name) == 0 && a->ibdev_idx == b->ibdev_idx &&
	       a->time_created.tv_sec == b->time_created.tv_sec &&
	       a->time_created.tv_nsec == b->time_created.tv_nsec;
}

/* Gives a new reference, or NULL. Keeps or frees @sysfs. */
static struct ibv_device *device_for(struct verbs_sysfs_dev *sysfs)
{
	struct ibv_device *device = NULL;

	for (struct ibv_device **old = known; old && *old; old++) {
		if (same_device(verbs_device_of(*old)->sysfs, sysfs)) {
			device_hold(*old);
			free(sysfs);
			return *old;
		}
	}
	if (new_device(sysfs, &device))
		free(sysfs);
	return device;
}

/* Empties @found into both lists, and gives the number of devices in each. */
static int claim_devices(struct list_node *found, struct ibv_device **list,
			 struct ibv_device **copy)
{
	int count = 0;

	list_for_each_safe(struct verbs_sysfs_dev, sysfs, found, entry) {
		struct ibv_device *device;

		list_remove(&sysfs->entry);
		device = device_for(sysfs);
		if (device) {
			device_hold(device);
			list[count] = device;
			copy[count++] = device;
		}
	}
	return count;
}

/* Gives the number of devices. */
static int list_devices(struct ibv_device ***result)
{
	struct list_node found = LIST_INITIALIZER(found);
	struct ibv_device **list, **copy;
	int count = 0;
	int err;

	err = provider_read_choice();
	if (!err)
		err = discover_devices(&found);
	if (err)
		return err;

	list_for_each(struct verbs_sysfs_dev, sysfs, &found, entry)
		count++;
	list = calloc(count + 1, sizeof(struct ibv_device *));
	copy = calloc(count + 1, sizeof(struct ibv_device *));
	if (!list || !copy) {
		free(list);
		free(copy);
		free_discovered(&found);
		return refuse(ENOMEM, "no memory for a list of %d devices", count);
	}
	count = claim_devices(&found, list, copy);
	ibv_free_device_list(known);
	known = copy;
	*result = list;
	return count;
}

static bool is_set_and_not_zero(const char *variable)
{
	const char *value = secure_getenv(variable);

	return value && strcmp(value, "0") != 0;
}

static void read_environment(void)
{
	if ((secure_getenv("RDMAV_FORK_SAFE") || secure_getenv("IBV_FORK_SAFE")) && ibv_fork_init())
		log_warning("fork()-safety was requested, but memory is already registered");
	verbs_allow_disassociate_destroy = is_set_and_not_zero("RDMAV_ALLOW_DISASSOC_DESTROY") ||
					   is_set_and_not_zero("MLX4_DEVICE_FATAL_CLEANUP");
}

/* Gives the number that are left. */
static int drop_hidden(struct ibv_device **list)
{
	int count = 0;

	for (struct ibv_device **device = list; *device; device++) {
		if (layers_hide(*device))
			device_release(*device);
		else
			list[count++] = *device;
	}
	list[count] = NULL;
	return count;
}

static void lock_known(void)
{
	pthread_mutex_lock(&known_lock);
}

static void unlock_known(void)
{
	pthread_mutex_unlock(&known_lock);
}

/*
 * The last handler to be registered is the first to run before a fork. So the backend is loaded
 * first: its locks nest inside this one.
 */
static void prepare_listing(void)
{
	const struct verbena_backend *backend;

	read_environment();
	verbena_get_backend(&backend);
	pthread_atfork(lock_known, unlock_known, unlock_known);
}

static int get_list(void **result, int *count)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct ibv_device **list = NULL;
	int cancel_state, found;

	pthread_once(&once, prepare_listing);
	cancel_state = lock_uncancellable(&known_lock);
	found = list_devices(&list);
	unlock_uncancellable(&known_lock, cancel_state);
	if (!list)
		return found;
	*count = drop_hidden(list);
	*result = list;
	return 0;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	struct verbena_call call = VERBENA_CALL(get_device_list, NULL, NULL);
	int count = 0;
	int err;

	/* A layer that does not load fails the opening of a device, and not the list. */
	verbena_layers_load();
	err = verbena_announce(&call, get_list(&call.result, &count));
	if (num_devices)
		*num_devices = count;
	return err ? as_null(err) : call.result;
}

void ibv_free_device_list(struct ibv_device **list)
{
	for (struct ibv_device **device = list; device && *device; device++)
		device_release(*device);
	free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

int ibv_get_device_index(struct ibv_device *device)
{
	const struct verbs_sysfs_dev *sysfs = verbs_device_of(device)->sysfs;

	return sysfs ? sysfs->ibdev_idx : -1;
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
	const struct verbs_sysfs_dev *sysfs = verbs_device_of(device)->sysfs;
	char text[32];
	__be64 guid;

	if (sysfs && (sysfs->flags & VERBS_SYSFS_HAS_GUID))
		return htobe64(sysfs->node_guid);
	if (ibv_read_sysfs_file(device->ibdev_path, "node_guid", text, sizeof(text)) < 0)
		return 0;
	if (!parse_hex_groups(text, 4, (uint8_t *)&guid)) {
		verbena_set_why("the node_guid of %s is \"%s\", which is no GUID", device->name,
				text);
		return 0;
	}
	return guid;
}
