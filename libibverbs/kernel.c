/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel backend: each operation is a system call on a uverbs device. */
#include "libibverbs/kernel.h"

#include <fcntl.h>
#include <limits.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "libibverbs/discover.h"
#include "libibverbs/log.h"
#include "util/reason.h"

#define REAL_SYSFS "/sys"

static const char *sysfs_path = REAL_SYSFS;
static char sysfs_override[PATH_MAX];

static void read_sysfs_override(void)
{
	const char *path = secure_getenv("SYSFS_PATH");
	size_t length;

	if (!path || !*path)
		return;
	snprintf(sysfs_override, sizeof(sysfs_override), "%s", path);
	length = strlen(sysfs_override);
	while (length && sysfs_override[length - 1] == '/')
		sysfs_override[--length] = '\0';
	sysfs_path = sysfs_override;
}

static int kernel_sysfs_root(const char **path)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_sysfs_override);
	*path = sysfs_path;
	return 0;
}

static int check_node(const char *path, dev_t number)
{
	struct stat status;

	if (stat(path, &status))
		return -errno;
	return !number || (S_ISCHR(status.st_mode) && status.st_rdev == number) ? 0 : -ENODEV;
}

/* A container may have the node under another name. The number says which is the right one. */
static int find_node(char path[PATH_MAX], const char *node, dev_t number)
{
	int err;

	snprintf(path, PATH_MAX, "/dev/infiniband/%s", node);
	err = check_node(path, number);
	if (!err || !number)
		return err;
	snprintf(path, PATH_MAX, "/dev/char/%u:%u", major(number), minor(number));
	return check_node(path, number) ? err : 0;
}

/* A container sees all the host's devices in sysfs, but has nodes only for its own. */
static void drop_devices_without_nodes(struct list_node *devices)
{
	char path[PATH_MAX];

	list_for_each_safe(struct verbs_sysfs_dev, device, devices, entry) {
		if (!find_node(path, device->sysfs_name, device->sysfs_cdev))
			continue;
		log_notice("%s has no node /dev/infiniband/%s", device->ibdev_name,
			   device->sysfs_name);
		list_remove(&device->entry);
		free(device);
	}
}

/* The user's tree decides what is listed, but only netlink has the ids that providers match. */
static int discover_in_named_tree(const char *root, struct list_node *devices)
{
	struct list_node real = LIST_INITIALIZER(real);
	int err = discover_in_sysfs(root, devices);

	if (err || netlink_discover(root, &real))
		return err;
	list_for_each_safe(struct verbs_sysfs_dev, twin, &real, entry) {
		list_for_each(struct verbs_sysfs_dev, device, devices, entry) {
			if (device->sysfs_cdev == twin->sysfs_cdev) {
				device->driver_id = twin->driver_id;
				device->ibdev_idx = twin->ibdev_idx;
			}
		}
		free(twin);
	}
	return 0;
}

static int kernel_discover(struct list_node *devices)
{
	const char *root;
	int err;

	kernel_sysfs_root(&root);
	if (strcmp(root, REAL_SYSFS) != 0)
		return discover_in_named_tree(root, devices);

	err = netlink_discover(root, devices);
	if (err)
		err = discover_in_sysfs(root, devices);
	if (!err)
		drop_devices_without_nodes(devices);
	return err;
}

static int kernel_open(const char *node, dev_t number)
{
	char path[PATH_MAX];
	int err = find_node(path, node, number);
	int fd;

	if (err)
		return refuse(-err, "cannot find /dev/infiniband/%s: %s", node, strerror(-err));
	fd = open(path, O_RDWR | O_CLOEXEC);
	return fd < 0 ? refuse(errno, "cannot open %s: %m", path) : fd;
}

static void kernel_close(int fd)
{
	close(fd);
}

/* The kernel gives only an errno. The callers, which know the command, make a reason of it. */
static int transferred(ssize_t result, size_t length)
{
	if (result < 0)
		return -errno;
	return (size_t)result == length ? 0 : -EIO;
}

static int kernel_write(int fd, const void *command, size_t length)
{
	return transferred(write(fd, command, length), length);
}

static int kernel_ioctl(int fd, struct ib_uverbs_ioctl_hdr *method)
{
	return ioctl(fd, RDMA_VERBS_IOCTL, method) ? -errno : 0;
}

static int kernel_read_event(int fd, void *event, size_t length)
{
	return transferred(read(fd, event, length), length);
}

const struct verbena_backend kernel_backend = {
	.sysfs_root = kernel_sysfs_root,
	.discover = kernel_discover,
	.open = kernel_open,
	.close = kernel_close,
	.write = kernel_write,
	.ioctl = kernel_ioctl,
	.read_event = kernel_read_event,
	.copies_on_fork = netlink_copies_on_fork,
	.bare_errors = true,
	.importable = true,
};
