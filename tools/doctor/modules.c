/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Examines the kernel's modules: the core's, and those that the cards on the PCI bus need. */
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "tools/doctor/doctor.h"

#define MELLANOX "0x15b3"
#define PCI_BASE_NETWORK 0x02
#define PCI_NETWORK_INFINIBAND 0x0207
#define PCI_SERIAL_INFINIBAND 0x0c06

/* Drivers whose RDMA half is a module of its own. */
static const struct split_driver {
	const char *base;
	const char *module;
	bool always_rdma; /* or only some of its cards can */
} split_drivers[] = {
	{ "mlx4_core", "mlx4_ib", true },    { "mlx5_core", "mlx5_ib", true },
	{ "bnxt_en", "bnxt_re", false },     { "cxgb4", "iw_cxgb4", false },
	{ "hns3", "hns_roce_hw_v2", false }, { "i40e", "irdma", false },
	{ "ice", "irdma", false },	     { "qede", "qedr", false },
};

/* False also if there is no list to go by, as in most containers. */
static bool kernel_lacks(const char *release, const char *module)
{
	char *path = format("/lib/modules/%s/modules.dep", release);
	char *file = format("/%s.ko", module);
	FILE *list = fopen(path, "re");
	bool lacks = list;
	char *line = NULL;
	size_t size = 0;

	while (lacks && getline(&line, &size, list) >= 0) {
		/* A module's file may have a dash where its name has an underscore. */
		for (char *dash = line; (dash = strchr(dash, '-'));)
			*dash = '_';
		lacks = !strstr(line, file);
	}
	if (list)
		fclose(list);
	free(line);
	free(file);
	free(path);
	return lacks;
}

void advise_module(const char *module)
{
	struct utsname system;

	if (!uname(&system) && kernel_lacks(system.release, module))
		advice("Linux %s has no module %s: install its extra modules, or another kernel",
		       system.release, module);
	else
		advice("as root on the host: modprobe %s", module);
}

static bool is_rdma_card(const char *card)
{
	unsigned long class = strtoul(read_line("%s/class", card).text, NULL, 16) >> 8;
	bool mellanox = !strcmp(read_line("%s/vendor", card).text, MELLANOX);

	return class == PCI_SERIAL_INFINIBAND || class == PCI_NETWORK_INFINIBAND ||
	       (mellanox && class >> 8 == PCI_BASE_NETWORK);
}

static void examine_card(const char *root, const char *card, const char *address)
{
	struct line driver = read_link_name("%s/driver", card);

	if (exists("%s/infiniband", card))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(split_drivers); i++) {
		const struct split_driver *split = &split_drivers[i];

		if (strcmp(driver.text, split->base) != 0)
			continue;
		finding(split->always_rdma ? PROBLEM : NOTE,
			"the card at %s has the driver %s but no RDMA device, which %s %s", address,
			split->base, split->module,
			split->always_rdma ? "makes" : "makes for some models");
		if (exists("%s/module/%s", root, split->module))
			advice("%s is loaded: the device may be in a bond or another network "
			       "namespace, or else dmesg says why",
			       split->module);
		else
			advise_module(split->module);
		return;
	}
	if (!is_rdma_card(card))
		return;
	if (*driver.text)
		finding(PROBLEM, "the RDMA card at %s is bound to %s, which made no RDMA device",
			address, driver.text);
	else
		finding(PROBLEM, "the RDMA card at %s has no driver", address);
	advice("lspci -k -s %s names its driver, and dmesg says why that failed", address);
}

bool examine_modules(const char *root)
{
	struct listing cards = list_folder("%s/bus/pci/devices", root);
	bool loaded = exists("%s/class/infiniband_verbs/abi_version", root);

	if (loaded) {
		finding(FINE, "ib_uverbs is loaded");
	} else if (!exists("%s/class", root)) {
		finding(PROBLEM, "%s is not a sysfs: it has no folder named class", root);
		advice("mount sysfs there, or correct SYSFS_PATH");
	} else {
		finding(PROBLEM, "ib_uverbs is not loaded: there is no %s/class/infiniband_verbs",
			root);
		advise_module("ib_uverbs");
	}
	for (int i = 0; i < cards.count; i++) {
		char *card = format("%s/bus/pci/devices/%s", root, name_at(&cards, i));

		examine_card(root, card, name_at(&cards, i));
		free(card);
	}
	free_listing(&cards);
	return loaded;
}
