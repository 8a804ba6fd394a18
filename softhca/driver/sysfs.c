/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writing the files that the kernel shows in /sys for an mlx4 device. */
#include "softhca/driver/sysfs.h"

#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>
#include <rdma/rdma_user_cm.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "softhca/driver/identity.h"
#include "softhca/fabric/counter_files.h"
#include "softhca/fabric/folder.h"
#include "util/reason.h"

#define UVERBS_MAJOR 231
#define UVERBS_FIRST_MINOR 192
#define TEXT_SIZE 320 /* a mask of 1,024 processors */
#define MISC_MAJOR 10
#define CM_MINOR 121
/* A character device that anybody can open, and that takes no command. */
#define STAND_IN_NODE "/dev/full"
/* 2^30 translations of a page each: no client will find too few. */
#define LOG_MTTS 27
#define LOG_MTTS_PER_SEGMENT 3
#define GUID_FORMAT "%04x:%04x:%04x:%04x"
#define GUID_PARTS(guid)                                                     \
	(unsigned int)((guid) >> 48), (unsigned int)((guid) >> 32 & 0xffff), \
		(unsigned int)((guid) >> 16 & 0xffff), (unsigned int)((guid)&0xffff)

/* Writes into one folder at a time. After an error the rest does nothing. */
struct writer {
	int root;
	const struct ports *ports;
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
	char path[sizeof(writer->folder) + 32], text[TEXT_SIZE];
	va_list arguments;
	int fd, length;

	if (writer->err)
		return;
	snprintf(path, sizeof(path), "%s/%s", writer->folder, name);
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	length = (int)strlen(text);
	text[length++] = '\n';
	fd = openat(writer->root, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
	if (fd < 0 || write(fd, text, length) != length)
		note_failure(writer, path);
	if (fd >= 0)
		close(fd);
}

/* Links spare a page for each file that says the same as another. */
static void put_same(struct writer *writer, const char *name, const char *as)
{
	char old[sizeof(writer->folder) + 40], path[sizeof(old)];

	snprintf(old, sizeof(old), "%s/%s", writer->folder, as);
	snprintf(path, sizeof(path), "%s/%s", writer->folder, name);
	if (!writer->err && linkat(writer->root, old, writer->root, path, 0))
		note_failure(writer, path);
}

static void put_link(struct writer *writer, const char *name, const char *target)
{
	char path[sizeof(writer->folder) + 32];

	snprintf(path, sizeof(path), "%s/%s", writer->folder, name);
	if (!writer->err && symlinkat(target, writer->root, path))
		note_failure(writer, path);
}

struct entry_name {
	char text[12];
};

static struct entry_name entry(unsigned int index)
{
	struct entry_name name;

	snprintf(name.text, sizeof(name.text), "%u", index);
	return name;
}

/* Writes @text as entries @first to @end - 1. */
static void put_entries(struct writer *writer, unsigned int first, unsigned int end,
			const char *text)
{
	if (first < end)
		put(writer, entry(first).text, "%s", text);
	for (unsigned int i = first + 1; i < end; i++)
		put_same(writer, entry(i).text, entry(first).text);
}

static void write_gids(struct writer *writer, const char *port, unsigned int device)
{
	const struct ports *ports = writer->ports;
	unsigned int count = port_gid_count(ports, device);
	union ibv_gid gid;

	make_folder(writer, "%s/gids", port);
	for (unsigned int i = 0; port_gid_at(ports, device, i, &gid); i++)
		put(writer, entry(i).text, GUID_FORMAT ":" GUID_FORMAT,
		    GUID_PARTS(be64toh(gid.global.subnet_prefix)),
		    GUID_PARTS(be64toh(gid.global.interface_id)));
	put_entries(writer, count, PORT_GIDS,
		    ports->ethernet ? "0000:0000:0000:0000:0000:0000:0000:0000" :
				      "fe80:0000:0000:0000:0000:0000:0000:0000");

	make_folder(writer, "%s/gid_attrs", port);
	make_folder(writer, "%s/gid_attrs/types", port);
	put_entries(writer, 0, count, "IB/RoCE v1");
	make_folder(writer, "%s/gid_attrs/ndevs", port);
	for (unsigned int i = 0; ports->ethernet && i < count; i++)
		put(writer, entry(i).text, "%s", port_gid_interface(ports, i));
}

/* The fabric has no cable and no switch, so only the first four ever move. */
static void write_counters(struct writer *writer, unsigned int device)
{
	static const char *const names[] = {
		"port_xmit_data",
		"port_rcv_data",
		"port_xmit_packets",
		"port_rcv_packets",
		"VL15_dropped",
		"excessive_buffer_overrun_errors",
		"link_downed",
		"link_error_recovery",
		"local_link_integrity_errors",
		"port_rcv_constraint_errors",
		"port_rcv_errors",
		"port_rcv_remote_physical_errors",
		"port_rcv_switch_relay_errors",
		"port_xmit_constraint_errors",
		"port_xmit_discards",
		"port_xmit_wait",
		"symbol_error",
	};

	make_folder(writer, COUNTERS_FOLDER, device);
	put(writer, names[0], "0");
	for (size_t i = 1; i < ARRAY_SIZE(names); i++)
		put_same(writer, names[i], names[0]);
}

static void write_port(struct writer *writer, const char *device_folder, unsigned int device)
{
	bool ethernet = writer->ports->ethernet;
	char port[64];

	snprintf(port, sizeof(port), "%s/ports/%d", device_folder, PORT_NUMBER);
	make_folder(writer, "%s/ports", device_folder);
	make_folder(writer, "%s", port);
	put(writer, "state", "%d: ACTIVE", IBV_PORT_ACTIVE);
	put(writer, "phys_state", "5: LinkUp");
	put(writer, "link_layer", ethernet ? "Ethernet" : "InfiniBand");
	put(writer, "rate", ethernet ? "40 Gb/sec (4X QDR)" : "56 Gb/sec (4X FDR)");
	put(writer, "cap_mask", "0x%08x",
	    IBV_PORT_CM_SUP |
		    (ethernet ? IBV_PORT_IP_BASED_GIDS :
				IBV_PORT_SYS_IMAGE_GUID_SUP | IBV_PORT_EXTENDED_SPEEDS_SUP));
	put(writer, "lid", "0x%x", ethernet ? 0 : lid_of_device(device));
	put(writer, "lid_mask_count", "0");
	put(writer, "sm_lid", "0x%x", ethernet ? 0 : SUBNET_MANAGER_LID);
	put(writer, "sm_sl", "0");

	make_folder(writer, "%s/pkeys", port);
	put(writer, "0", "0x%04x", PORT_DEFAULT_PKEY);
	put_entries(writer, 1, ethernet ? 1 : PORT_PKEYS, "0x0000");
	write_gids(writer, port, device);
	write_counters(writer, device);
}

/* It is as near to one processor as to any other. */
static void write_locality(struct writer *writer)
{
	long count = sysconf(_SC_NPROCESSORS_CONF), cpus = min(max(count, 1), CPU_SETSIZE);
	char mask[TEXT_SIZE];
	int length = snprintf(mask, sizeof(mask), "%lx", (2UL << (cpus - 1) % 32) - 1);

	for (long i = 0; i < (cpus - 1) / 32; i++)
		length += snprintf(mask + length, sizeof(mask) - length, ",ffffffff");
	put(writer, "local_cpus", "%s", mask);
	put(writer, "local_cpulist", cpus > 1 ? "0-%ld" : "%ld", cpus - 1);
	put(writer, "numa_node", "-1");
}

static void write_pci_function(struct writer *writer, const char *parent, unsigned int device)
{
	char name[24], target[64];

	make_folder(writer, "%s/device", parent);
	put(writer, "vendor", "0x%04x", PCI_VENDOR);
	put(writer, "device", "0x%04x", PCI_DEVICE);
	put(writer, "modalias", "pci:v%08Xd%08Xsv%08Xsd00000000bc02sc80i00", PCI_VENDOR, PCI_DEVICE,
	    PCI_VENDOR);
	write_locality(writer);
	put_link(writer, "driver", "../../../../module/mlx4_core");

	make_folder(writer, "%s/device/infiniband_verbs", parent);
	snprintf(name, sizeof(name), NODE_NAME_PREFIX "%u", device);
	snprintf(target, sizeof(target), "../../../../infiniband_verbs/%s", name);
	put_link(writer, name, target);

	/* Only the first device has IP addresses. */
	make_folder(writer, "%s/device/net", parent);
	if (device)
		return;
	make_folder(writer, "%s/device/net/%s", parent, writer->ports->interface);
	put(writer, "dev_port", "%d", PORT_NUMBER - 1);
	put(writer, "dev_id", "0x%x", PORT_NUMBER - 1);
}

static void write_device(struct writer *writer, unsigned int device)
{
	char folder[40];

	snprintf(folder, sizeof(folder), "class/infiniband/" DEVICE_NAME_FORMAT, device);
	make_folder(writer, "%s", folder);
	put(writer, "node_type", "%d: CA", IBV_NODE_CA);
	put(writer, "node_desc", "Verbena software device");
	put(writer, "node_guid", GUID_FORMAT, GUID_PARTS(node_guid(device)));
	put_same(writer, "sys_image_guid", "node_guid");
	put(writer, "fw_ver", "%d.%d.%d", FIRMWARE_MAJOR, FIRMWARE_MINOR, FIRMWARE_BUILD);
	put(writer, "hca_type", "MT%d", PCI_DEVICE);
	put(writer, "hw_rev", "%x", HARDWARE_VERSION);
	put(writer, "board_id", BOARD_ID);
	write_pci_function(writer, folder, device);
	write_port(writer, folder, device);
}

static void write_node(struct writer *writer, unsigned int device)
{
	char name[24], target[64];

	snprintf(name, sizeof(name), NODE_NAME_PREFIX "%u", device);
	snprintf(target, sizeof(target), "../../infiniband/" DEVICE_NAME_FORMAT "/device", device);
	make_folder(writer, "class/infiniband_verbs/%s", name);
	put(writer, "ibdev", DEVICE_NAME_FORMAT, device);
	put(writer, "abi_version", "%d", MLX4_IB_UVERBS_ABI_VERSION);
	put(writer, "dev", "%d:%u", UVERBS_MAJOR, UVERBS_FIRST_MINOR + device);
	put_link(writer, "device", target);
	snprintf(writer->folder, sizeof(writer->folder), "dev/infiniband");
	put_link(writer, name, STAND_IN_NODE);
}

/* MPI works out from these how much memory it can register. */
static void write_module(struct writer *writer)
{
	make_folder(writer, "module");
	make_folder(writer, "module/mlx4_core");
	make_folder(writer, "module/mlx4_core/parameters");
	put(writer, "log_mtts_per_seg", "%d", LOG_MTTS_PER_SEGMENT);
	put(writer, "log_num_mtt", "%d", LOG_MTTS);
}

static int write_tree(int root, const struct ports *ports, unsigned int devices)
{
	struct writer writer = { .root = root, .ports = ports };

	make_folder(&writer, "dev");
	make_folder(&writer, "dev/infiniband");
	put_link(&writer, CM_NODE_NAME, STAND_IN_NODE);
	make_folder(&writer, "class");
	make_folder(&writer, "class/infiniband");
	make_folder(&writer, "class/infiniband_verbs");
	put(&writer, "abi_version", "%d", IB_USER_VERBS_ABI_VERSION);
	make_folder(&writer, "class/misc");
	make_folder(&writer, "class/misc/" CM_NODE_NAME);
	put(&writer, "abi_version", "%d", RDMA_USER_CM_ABI_VERSION);
	put(&writer, "dev", "%d:%d", MISC_MAJOR, CM_MINOR);
	write_module(&writer);
	for (unsigned int device = 0; device < devices; device++) {
		write_device(&writer, device);
		write_node(&writer, device);
	}
	return writer.err;
}

static int publish_tree(int parent, const char *name, const struct ports *ports,
			unsigned int devices)
{
	struct draft draft;
	int err = draft_begin(&draft, parent);

	if (err)
		return err;
	err = write_tree(draft.fd, ports, devices);
	if (err) {
		draft_discard(&draft);
		return err;
	}
	err = draft_publish(&draft, name);
	return err == -EEXIST ? 0 : err;
}

/* FNV-1a, of all the bytes: ports_init() has cleared them. */
static uint32_t hash_of(const struct ports *ports)
{
	const unsigned char *bytes = (const void *)ports;
	uint32_t hash = 2166136261;

	for (size_t i = 0; i < sizeof(*ports); i++)
		hash = (hash ^ bytes[i]) * 16777619;
	return hash;
}

/* Members may differ in their devices, link and addresses. Each such view has a tree of its own. */
int sysfs_provide(struct fabric *fabric, unsigned int devices, char *root, size_t root_size)
{
	int parent = folder_open(AT_FDCWD, fabric->path);
	char name[16];
	int err = 0;

	if (parent < 0)
		return refuse(-parent, "cannot open %s: %m", fabric->path);
	snprintf(name, sizeof(name), TREE_PREFIX "%u-%08x", devices, hash_of(&fabric->ports));
	if (faccessat(parent, name, F_OK, 0))
		err = publish_tree(parent, name, &fabric->ports, devices);
	close(parent);
	if (err)
		return err;
	if (snprintf(root, root_size, "%s/%s", fabric->path, name) >= (int)root_size)
		return refuse(ENAMETOOLONG, "the tree's path is longer than %zu bytes", root_size);
	fabric->show_counters = counter_files_update;
	counter_files_update(fabric, true);
	return 0;
}
