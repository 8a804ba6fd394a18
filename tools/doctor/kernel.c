/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Examines the kernel's devices and their nodes in /dev. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "tools/doctor/doctor.h"

/* A character device, as sysfs describes it. */
struct node {
	const char *user; /* what needs it */
	const char *name;
	struct line number; /* "231:192", or empty */
	enum level if_unusable;
};

/* Gives 0, an errno, or ENODEV for another file in its place. */
static int check_identity(const struct node *node, const char *path, struct stat *status)
{
	char number[32];

	if (stat(path, status))
		return errno;
	snprintf(number, sizeof(number), "%u:%u", major(status->st_rdev), minor(status->st_rdev));
	if (*node->number.text &&
	    (!S_ISCHR(status->st_mode) || strcmp(number, node->number.text) != 0))
		return ENODEV;
	return 0;
}

static void report_missing(const struct node *node, const char *path, int error)
{
	struct line numbers = node->number;
	char *colon = strchr(numbers.text, ':');

	if (error == ENODEV)
		finding(node->if_unusable, "%s: %s is not the character device %s", node->user,
			path, node->number.text);
	else
		finding(node->if_unusable, "%s: cannot find %s: %s", node->user, path,
			strerror(error));
	advice("give a container the host's nodes, as with docker run --device /dev/infiniband");
	if (!colon)
		return;
	*colon = ' ';
	advice("on a host, as root: %smknod -m 666 %s c %s",
	       error == ENODEV ? "remove it, then " : "", path, numbers.text);
}

static void advise_access(const char *path, const struct stat *status)
{
	const struct group *group = getgrgid(status->st_gid);

	if (group && status->st_gid && (status->st_mode & 060) == 060)
		advice("join the group %s, and log in again", group->gr_name);
	else
		advice("as root: chmod 666 %s; a udev rule with MODE=\"0666\" makes that last",
		       path);
}

static bool try_open(const struct node *node, const char *path, const struct stat *status)
{
	int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	int error = errno;

	if (fd >= 0) {
		close(fd);
		finding(FINE, "%s: %s is open to this user", node->user, path);
		return true;
	}
	finding(node->if_unusable, "%s: cannot open %s (mode %04o, owner %u, group %u): %s",
		node->user, path, status->st_mode & 07777, status->st_uid, status->st_gid,
		strerror(error));
	if (error == EACCES)
		advise_access(path, status);
	else if (error == EPERM)
		advice("the container's or service's device list, or its network namespace, excludes it");
	return false;
}

static bool examine_node(const struct node *node)
{
	char *path = format("/dev/infiniband/%s", node->name);
	/* The libraries look here next. */
	char *other = format("/dev/char/%s", node->number.text);
	struct stat status;
	int error = check_identity(node, path, &status);
	bool usable = false;

	if (!error)
		usable = try_open(node, path, &status);
	else if (*node->number.text && !check_identity(node, other, &status))
		usable = try_open(node, other, &status);
	else
		report_missing(node, path, error);
	free(other);
	free(path);
	return usable;
}

static bool examine_verbs_node(const char *root, const char *device)
{
	struct listing nodes = list_folder("%s/class/infiniband_verbs", root);
	struct node node = { .user = device, .if_unusable = PROBLEM };
	bool usable = false;

	for (int i = 0; i < nodes.count && !node.name; i++) {
		const char *name = name_at(&nodes, i);

		if (!strcmp(read_line("%s/class/infiniband_verbs/%s/ibdev", root, name).text,
			    device))
			node.name = name;
	}
	if (node.name) {
		node.number = read_line("%s/class/infiniband_verbs/%s/dev", root, node.name);
		usable = examine_node(&node);
	} else {
		finding(PROBLEM, "%s has no uverbs device: its driver serves only the kernel",
			device);
		advice("dmesg may say why");
	}
	free_listing(&nodes);
	return usable;
}

static void examine_connection_manager(const char *root)
{
	const struct node node = {
		.user = "librdmacm",
		.name = "rdma_cm",
		.number = read_line("%s/class/misc/rdma_cm/dev", root),
		.if_unusable = WARNING,
	};

	if (exists("%s/class/misc/rdma_cm", root)) {
		examine_node(&node);
		return;
	}
	finding(WARNING, "rdma_ucm is not loaded, so programs cannot connect through librdmacm");
	advise_module("rdma_ucm");
}

bool examine_kernel(void)
{
	const char *root = sysfs_root();
	struct listing devices = list_folder("%s/class/infiniband", root);
	bool loaded, usable = false;

	heading("\nKernel devices");
	loaded = examine_modules(root);
	for (int i = 0; i < devices.count; i++) {
		const char *name = name_at(&devices, i);
		bool works = loaded && examine_verbs_node(root, name) && probe_kernel_device(name);

		usable |= examine_ports(root, name) && works;
	}
	if (devices.count) {
		examine_connection_manager(root);
	} else {
		finding(PROBLEM, "the kernel has no RDMA device in this network namespace");
		advice("without a card, use verbena run, or as root: "
		       "rdma link add rxe0 type rxe netdev INTERFACE");
	}
	examine_locked_memory();
	free_listing(&devices);
	return usable;
}
