/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writing the files that the kernel shows in /sys for an mlx4 device. */
#include "softhca/driver/sysfs.h"

#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>
#include <rdma/rdma_user_cm.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "softhca/driver/identity.h"
#include "softhca/fabric/folder.h"
#include "softhca/fabric/port.h"
#include "util/reason.h"

#define UVERBS_MAJOR 231
#define UVERBS_FIRST_MINOR 192
#define MISC_MAJOR 10
#define CM_MINOR 121
#define GUID_FORMAT "%04x:%04x:%04x:%04x"
#define GUID_PARTS(guid)                                                     \
	(unsigned int)((guid) >> 48), (unsigned int)((guid) >> 32 & 0xffff), \
		(unsigned int)((guid) >> 16 & 0xffff), (unsigned int)((guid)&0xffff)

/* Writes into one folder at a time. After an error the rest does nothing. */
struct writer {
	int root;
	char folder[96];
	int err;
};

static void note_failure(struct writer *writer, const char *path)
{
	writer->err = refuse(errno == ENOSPC || errno == EDQUOT ? ENOMEM : errno,
			     "cannot make %s in the fabric's directory: %m", path);
}

static PRINTF_LIKE(2, 3) void make_folder(struct writer *writer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(writer->folder, sizeof(writer->folder), format, arguments);
	va_end(arguments);
	if (!writer->err && mkdirat(writer->root, writer->folder, 0700))
		note_failure(writer, writer->folder);
}

static PRINTF_LIKE(3, 4) void put(struct writer *writer, const char *name, const char *format, ...)
{
	char path[sizeof(writer->folder) + 32], text[80];
	va_list arguments;
	int fd, length;

	if (writer->err)
		return;
	snprintf(path, sizeof(path), "%s/%s", writer->folder, name);
	va_start(arguments, format);
	length = vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text[length++] = '\n';
	fd = openat(writer->root, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
	if (fd < 0 || write(fd, text, length) != length)
		note_failure(writer, path);
	if (fd >= 0)
		close(fd);
}

/* Entries 2 and up are the same as entry 1. Links spare a page for each. */
static void repeat_empty_entry(struct writer *writer, int count)
{
	char first[sizeof(writer->folder) + 16], path[sizeof(first)];

	snprintf(first, sizeof(first), "%s/1", writer->folder);
	for (int i = 2; i < count && !writer->err; i++) {
		snprintf(path, sizeof(path), "%s/%d", writer->folder, i);
		if (linkat(writer->root, first, writer->root, path, 0))
			note_failure(writer, path);
	}
}

static void write_port(struct writer *writer, const char *device_folder, unsigned int device)
{
	make_folder(writer, "%s/ports", device_folder);
	make_folder(writer, "%s/ports/%d", device_folder, PORT_NUMBER);
	put(writer, "state", "%d: ACTIVE", IBV_PORT_ACTIVE);
	put(writer, "phys_state", "5: LinkUp");
	put(writer, "link_layer", "InfiniBand");
	put(writer, "rate", "56 Gb/sec (4X FDR)");
	put(writer, "lid", "%#x", lid_of_device(device));
	put(writer, "lid_mask_count", "0");
	put(writer, "sm_lid", "%#x", SUBNET_MANAGER_LID);
	put(writer, "sm_sl", "0");

	make_folder(writer, "%s/ports/%d/gids", device_folder, PORT_NUMBER);
	put(writer, "0", GUID_FORMAT ":" GUID_FORMAT, GUID_PARTS(PORT_SUBNET_PREFIX),
	    GUID_PARTS(node_guid(device) + PORT_NUMBER));
	put(writer, "1", GUID_FORMAT ":" GUID_FORMAT, GUID_PARTS(PORT_SUBNET_PREFIX), 0, 0, 0, 0);
	repeat_empty_entry(writer, PORT_GIDS);

	make_folder(writer, "%s/ports/%d/pkeys", device_folder, PORT_NUMBER);
	put(writer, "0", "0x%04x", PORT_DEFAULT_PKEY);
	put(writer, "1", "0x0000");
	repeat_empty_entry(writer, PORT_PKEYS);

	make_folder(writer, "%s/ports/%d/gid_attrs", device_folder, PORT_NUMBER);
	make_folder(writer, "%s/ports/%d/gid_attrs/types", device_folder, PORT_NUMBER);
	put(writer, "0", "IB/RoCE v1");
}

static void write_pci_function(struct writer *writer, const char *parent)
{
	make_folder(writer, "%s/device", parent);
	put(writer, "vendor", "0x%04x", PCI_VENDOR);
	put(writer, "device", "0x%04x", PCI_DEVICE);
	put(writer, "modalias", "pci:v%08Xd%08Xsv%08Xsd00000000bc02sc80i00", PCI_VENDOR, PCI_DEVICE,
	    PCI_VENDOR);
}

static void write_device(struct writer *writer, unsigned int device)
{
	char folder[64];

	snprintf(folder, sizeof(folder), "class/infiniband/" DEVICE_NAME_FORMAT, device);
	make_folder(writer, "%s", folder);
	put(writer, "node_type", "%d: CA", IBV_NODE_CA);
	put(writer, "node_desc", "Verbena software device");
	put(writer, "node_guid", GUID_FORMAT, GUID_PARTS(node_guid(device)));
	put(writer, "sys_image_guid", GUID_FORMAT, GUID_PARTS(node_guid(device)));
	put(writer, "fw_ver", "%d.%d.%d", FIRMWARE_MAJOR, FIRMWARE_MINOR, FIRMWARE_BUILD);
	put(writer, "hca_type", "MT%d", PCI_DEVICE);
	put(writer, "hw_rev", "%x", HARDWARE_VERSION);
	put(writer, "board_id", BOARD_ID);
	write_pci_function(writer, folder);
	write_port(writer, folder, device);

	snprintf(folder, sizeof(folder), "class/infiniband_verbs/" NODE_NAME_PREFIX "%u", device);
	make_folder(writer, "%s", folder);
	put(writer, "ibdev", DEVICE_NAME_FORMAT, device);
	put(writer, "abi_version", "%d", MLX4_IB_UVERBS_ABI_VERSION);
	put(writer, "dev", "%d:%u", UVERBS_MAJOR, UVERBS_FIRST_MINOR + device);
	write_pci_function(writer, folder);
}

static int write_tree(int root, unsigned int devices)
{
	struct writer writer = { .root = root };

	make_folder(&writer, "class");
	make_folder(&writer, "class/infiniband");
	make_folder(&writer, "class/infiniband_verbs");
	put(&writer, "abi_version", "%d", IB_USER_VERBS_ABI_VERSION);
	make_folder(&writer, "class/misc");
	make_folder(&writer, "class/misc/" CM_NODE_NAME);
	put(&writer, "abi_version", "%d", RDMA_USER_CM_ABI_VERSION);
	put(&writer, "dev", "%d:%d", MISC_MAJOR, CM_MINOR);
	for (unsigned int device = 0; device < devices; device++)
		write_device(&writer, device);
	return writer.err;
}

static int publish_tree(int parent, const char *name, unsigned int devices)
{
	struct draft draft;
	int err = draft_begin(&draft, parent);

	if (err)
		return err;
	err = write_tree(draft.fd, devices);
	if (err) {
		draft_discard(&draft);
		return err;
	}
	err = draft_publish(&draft, name);
	return err == -EEXIST ? 0 : err;
}

/* Members may see different numbers of devices, so each number has a tree of its own. */
int sysfs_provide(const char *fabric_path, unsigned int devices, char *root, size_t root_size)
{
	int parent = folder_open(AT_FDCWD, fabric_path);
	char name[16];
	int err = 0;

	if (parent < 0)
		return refuse(-parent, "cannot open %s: %m", fabric_path);
	snprintf(name, sizeof(name), "sys%u", devices);
	if (faccessat(parent, name, F_OK, 0))
		err = publish_tree(parent, name, devices);
	close(parent);
	snprintf(root, root_size, "%s/%s", fabric_path, name);
	return err;
}
