/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The providers that have registered, and which of them takes a device. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "libibverbs/log.h"
#include "libibverbs/provider.h"
#include "libibverbs/sysfs.h"

struct provider {
	const struct verbs_device_ops *ops;
	struct provider *_Atomic next;
};

/*
 * In order of registration, and never shortened. It has no lock, because constructors append under
 * the dynamic loader's lock, which readers take too. The append's exchange pairs with their loads.
 */
static struct provider *_Atomic providers;

void verbs_register_driver_34(const struct verbs_device_ops *ops)
{
	struct provider *provider = calloc(1, sizeof(*provider));
	struct provider *_Atomic *link = &providers;
	struct provider *present = NULL;

	if (!provider) {
		log_warning("no memory to register the provider %s", ops->name);
		return;
	}
	provider->ops = ops;
	while (!atomic_compare_exchange_strong(link, &present, provider)) {
		link = &present->next;
		present = NULL;
	}
}

static bool matches_alias(const struct verbs_match_ent *row, const char *alias)
{
	char pci[32];

	if (row->kind == VERBS_MATCH_MODALIAS)
		return fnmatch(row->u.modalias, alias, 0) == 0;
	if (row->kind != VERBS_MATCH_PCI)
		return false;
	snprintf(pci, sizeof(pci), "pci:v%08Xd%08Xsv", row->vendor, row->device);
	return strncmp(alias, pci, strlen(pci)) == 0;
}

static bool matches_driver_id(const struct verbs_match_ent *row, struct verbs_sysfs_dev *device)
{
	return row->kind == VERBS_MATCH_DRIVER_ID && device->driver_id != RDMA_DRIVER_UNKNOWN &&
	       row->u.driver_id == device->driver_id;
}

static bool matches_name(const struct verbs_match_ent *row, struct verbs_sysfs_dev *device)
{
	char alias[sizeof("rdma_device:N") + sizeof(device->ibdev_name)];

	snprintf(alias, sizeof(alias), "rdma_device:N%s", device->ibdev_name);
	return matches_alias(row, alias);
}

static bool matches_modalias(const struct verbs_match_ent *row, struct verbs_sysfs_dev *device)
{
	if (!(device->flags & VERBS_SYSFS_HAS_MODALIAS)) {
		device->flags |= VERBS_SYSFS_HAS_MODALIAS;
		if (sysfs_read(device->modalias, sizeof(device->modalias), "%s/device/modalias",
			       device->ibdev_path) < 0)
			device->modalias[0] = '\0';
	}
	return device->modalias[0] && matches_alias(row, device->modalias);
}

static const struct verbs_match_ent *
find_row(const struct verbs_device_ops *ops, struct verbs_sysfs_dev *device,
	 bool (*matches)(const struct verbs_match_ent *, struct verbs_sysfs_dev *))
{
	for (const struct verbs_match_ent *row = ops->match_table;
	     row && row->kind != VERBS_MATCH_END; row++)
		if (matches(row, device))
			return row;
	return NULL;
}

/* Given device->match, which may be NULL. */
static bool accepts(const struct verbs_device_ops *ops, struct verbs_sysfs_dev *device)
{
	if (ops->match_device ? !ops->match_device(device) : !device->match)
		return false;
	if (device->abi_ver < ops->match_min_abi_version ||
	    device->abi_ver > ops->match_max_abi_version) {
		log_notice(
			"the kernel driver of %s has ABI version %u; the provider %s speaks %u to %u",
			device->ibdev_name, device->abi_ver, ops->name, ops->match_min_abi_version,
			ops->match_max_abi_version);
		return false;
	}
	return provider_is_wanted(ops);
}

const struct verbs_device_ops *provider_match(struct verbs_sysfs_dev *device)
{
	/* The driver's id is certain, while a device can be given any name. */
	for (struct provider *provider = providers; provider; provider = provider->next) {
		device->match = find_row(provider->ops, device, matches_driver_id);
		if (device->match && accepts(provider->ops, device))
			return provider->ops;
	}
	for (struct provider *provider = providers; provider; provider = provider->next) {
		device->match = find_row(provider->ops, device, matches_name);
		if (!device->match)
			device->match = find_row(provider->ops, device, matches_modalias);
		if (accepts(provider->ops, device))
			return provider->ops;
	}
	return NULL;
}
