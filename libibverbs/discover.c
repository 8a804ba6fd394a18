/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Lists the backend's devices, from sysfs if it has no better way. */
#include "libibverbs/discover.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "libibverbs/backend.h"
#include "libibverbs/cmd/core.h"
#include "libibverbs/log.h"
#include "libibverbs/sysfs.h"
#include "util/number.h"
#include "util/reason.h"

#define VERBS_CLASS "%s/class/infiniband_verbs"

static _Atomic uint32_t uverbs_abi = UVERBS_ABI_NEWEST;

uint32_t discovered_uverbs_abi(void)
{
	return uverbs_abi;
}

int set_ibdev_path(const char *root, struct verbs_sysfs_dev *device)
{
	size_t size = sizeof(device->ibdev_path);
	int length = snprintf(device->ibdev_path, size, "%s/class/infiniband/%s", root,
			      device->ibdev_name);

	return (size_t)length < size ? 0 : -ENAMETOOLONG;
}

/* "231:192", or 0 if that cannot be read. */
static dev_t read_device_number(const char *root, const char *node)
{
	unsigned long long major, minor;
	char text[32], *colon;

	if (sysfs_read(text, sizeof(text), VERBS_CLASS "/%s/dev", root, node) < 0)
		return 0;
	colon = strchr(text, ':');
	if (!colon)
		return 0;
	*colon = '\0';
	if (!parse_number(text, 10, 0, UINT_MAX, &major) ||
	    !parse_number(colon + 1, 10, 0, UINT_MAX, &minor))
		return 0;
	return makedev(major, minor);
}

static int read_node(const char *root, const char *node, struct verbs_sysfs_dev *device)
{
	unsigned long long abi = 0;
	char text[32];

	if (snprintf(device->sysfs_name, sizeof(device->sysfs_name), "%s", node) >=
	    (int)sizeof(device->sysfs_name))
		return -ENAMETOOLONG;
	/* The oldest kernels have no such file. */
	if (sysfs_read(text, sizeof(text), VERBS_CLASS "/%s/abi_version", root, node) >= 0 &&
	    !parse_number(text, 10, 0, UINT32_MAX, &abi))
		return -EINVAL;
	device->abi_ver = abi;
	device->sysfs_cdev = read_device_number(root, node);
	return 0;
}

static int read_ibdev_name(const char *root, const char *node, char name[IBV_SYSFS_NAME_MAX])
{
	int length = sysfs_read(name, IBV_SYSFS_NAME_MAX, VERBS_CLASS "/%s/ibdev", root, node);

	if (length < 0)
		return length;
	return *name && !strchr(name, '/') ? 0 : -EINVAL;
}

static int read_device(const char *root, const char *node, struct verbs_sysfs_dev *device)
{
	struct stat status;
	char text[32];
	int err;

	err = read_ibdev_name(root, node, device->ibdev_name);
	if (!err)
		err = set_ibdev_path(root, device);
	if (!err)
		err = read_node(root, node, device);
	if (err)
		return err;
	/* Missing if the device belongs to another network namespace. */
	if (stat(device->ibdev_path, &status))
		return -errno;
	device->time_created = status.st_mtim;
	device->ibdev_idx = -1;
	device->node_type = IBV_NODE_UNKNOWN;
	if (sysfs_read(text, sizeof(text), "%s/node_type", device->ibdev_path) > 0)
		device->node_type = node_type_of(strtoul(text, NULL, 10)); /* "1: CA" */
	return 0;
}

static int is_node(const struct dirent *entry)
{
	return strncmp(entry->d_name, "uverbs", strlen("uverbs")) == 0;
}

/* Visits uverbs0, uverbs1... in order, until a visit gives other than 0. */
static int for_each_node(const char *root, int (*visit)(const char *, const char *, void *),
			 void *context)
{
	struct dirent **entries;
	char path[PATH_MAX];
	int count, result = 0;

	if (snprintf(path, sizeof(path), VERBS_CLASS, root) >= PATH_MAX)
		return -ENAMETOOLONG;
	count = scandir(path, &entries, is_node, versionsort);
	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		if (!result)
			result = visit(root, entries[i]->d_name, context);
		free(entries[i]);
	}
	free(entries);
	return result;
}

static int add_device(const char *root, const char *node, void *devices)
{
	struct verbs_sysfs_dev *device = calloc(1, sizeof(*device));
	int err;

	if (!device)
		return -ENOMEM;
	err = read_device(root, node, device);
	if (err) {
		/* One broken device must not hide the others. */
		log_notice("cannot read the sysfs files of %s: %s", node, strerror(-err));
		free(device);
		return 0;
	}
	list_append(devices, &device->entry);
	return 0;
}

void free_discovered(struct list_node *devices)
{
	list_for_each_safe(struct verbs_sysfs_dev, device, devices, entry)
		free(device);
	list_init(devices);
}

int discover_in_sysfs(const char *root, struct list_node *devices)
{
	int err = for_each_node(root, add_device, devices);

	if (err)
		free_discovered(devices);
	return err;
}

static int take_if_owner(const char *root, const char *node, void *context)
{
	struct verbs_sysfs_dev *device = context;
	char name[IBV_SYSFS_NAME_MAX];

	return !read_ibdev_name(root, node, name) && strcmp(name, device->ibdev_name) == 0 &&
	       !read_node(root, node, device);
}

int find_node_in_sysfs(const char *root, struct verbs_sysfs_dev *device)
{
	return for_each_node(root, take_if_owner, device) > 0 ? 0 : -ENODEV;
}

/* A backend that lists its own devices needs no sysfs, and is then taken to be recent. */
static int check_uverbs_abi(const char *root, bool optional)
{
	unsigned long long version;
	char text[32];
	int length = sysfs_read(text, sizeof(text), VERBS_CLASS "/abi_version", root);

	if (length < 0 && optional)
		return 0;
	if (length < 0)
		return refuse(ENOSYS,
			      "the kernel has no RDMA support (" VERBS_CLASS "/abi_version: %s); "
			      "load ib_uverbs, or use the software device with \"verbena run\"",
			      root, strerror(-length));
	if (!parse_number(text, 10, UVERBS_ABI_OLDEST, UVERBS_ABI_NEWEST, &version))
		return refuse(ENOSYS,
			      "the kernel's uverbs ABI version is %s; this library speaks %d to %d",
			      text, UVERBS_ABI_OLDEST, UVERBS_ABI_NEWEST);
	uverbs_abi = version;
	return 0;
}

int discover_devices(struct list_node *devices)
{
	const struct verbena_backend *backend;
	const char *root;
	bool listed;
	int err;

	err = verbena_get_backend(&backend);
	if (!err)
		err = backend->sysfs_root(&root);
	if (err)
		return err;

	listed = backend->discover && !backend->discover(devices);
	err = check_uverbs_abi(root, listed);
	if (err || !listed)
		free_discovered(devices);
	if (err || listed)
		return err;

	err = discover_in_sysfs(root, devices);
	return err ? refuse(-err, "cannot list " VERBS_CLASS ": %s", root, strerror(-err)) : 0;
}
