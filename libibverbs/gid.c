/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* GID tables: by the kernel's methods where it has them, and otherwise from sysfs. */
#include "libibverbs/gid.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <stdlib.h>

#include "libibverbs/boundary.h"
#include "libibverbs/context.h"
#include "libibverbs/layer/call.h"
#include "libibverbs/sysfs.h"

/* An empty entry is -ENODATA, without a reason: to most callers that is no failure. */
static int read_gid(struct ibv_device *device, uint32_t port_num, uint32_t index,
		    union ibv_gid *gid)
{
	char text[48];
	int length = sysfs_read(text, sizeof(text), "%s/ports/%u/gids/%u", device->ibdev_path,
				port_num, index);

	if (length == -ENOENT)
		return refuse(EINVAL, "%s has no GID index %d on port %u", device->name, (int)index,
			      port_num);
	if (length < 0)
		return refuse(-length, "%s: cannot read GID index %u of port %u: %s", device->name,
			      index, port_num, strerror(-length));
	if (!parse_hex_groups(text, 8, gid->raw))
		return refuse(EINVAL, "%s: GID index %u of port %u reads \"%s\"", device->name,
			      index, port_num, text);
	return gid->global.subnet_prefix || gid->global.interface_id ? 0 : -ENODATA;
}

/* Kernels before RoCE v2 have no gid_attrs, and their Ethernet GIDs are all of version 1. */
static int read_entry(struct ibv_context *context, uint32_t port_num, uint32_t index,
		      struct ibv_gid_entry *entry)
{
	struct ibv_gid_entry found = { .gid_index = index, .port_num = port_num };
	const char *folder = context->device->ibdev_path;
	struct ibv_port_attr port;
	char text[32];
	int err;

	err = read_gid(context->device, port_num, index, &found.gid);
	if (!err)
		err = query_any_port(context, port_num, &port);
	if (err)
		return err;
	found.gid_type =
		port.link_layer == IBV_LINK_LAYER_ETHERNET ? IBV_GID_TYPE_ROCE_V1 : IBV_GID_TYPE_IB;
	if (sysfs_read(text, sizeof(text), "%s/ports/%u/gid_attrs/types/%u", folder, port_num,
		       index) > 0 &&
	    strcmp(text, "RoCE v2") == 0)
		found.gid_type = IBV_GID_TYPE_ROCE_V2;
	if (sysfs_read(text, sizeof(text), "%s/ports/%u/gid_attrs/ndevs/%u", folder, port_num,
		       index) > 0)
		found.ndev_ifindex = if_nametoindex(text);
	*entry = found;
	return 0;
}

static int query_entry(struct ibv_context *context, uint32_t port_num, uint32_t index,
		       struct ibv_gid_entry *entry)
{
	int err = cmd_query_gid_entry(context, port_num, index, 0, entry, sizeof(*entry));

	return err == -EOPNOTSUPP ? read_entry(context, port_num, index, entry) : err;
}

int verbena_layer_bare_gid(struct ibv_context *context, uint8_t port_num, int index,
			   union ibv_gid *gid)
{
	struct ibv_gid_entry entry;
	int err = cmd_query_gid_entry(context, port_num, index, 0, &entry, sizeof(entry));

	if (err == -EOPNOTSUPP)
		err = read_gid(context->device, port_num, index, &entry.gid);
	if (err && err != -ENODATA)
		return err;
	*gid = err ? (union ibv_gid){ 0 } : entry.gid;
	return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
	struct verbena_call call = VERBENA_CALL(query_gid, context, context);

	return as_minus_one(
		verbena_announce(&call, verbena_layer_bare_gid(context, port_num, index, gid)));
}

int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned int index,
		       enum ibv_gid_type_sysfs *type)
{
	struct ibv_gid_entry entry;
	int err = query_entry(context, port_num, index, &entry);

	if (err && err != -ENODATA)
		return as_minus_one(err);
	*type = !err && entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? IBV_GID_TYPE_SYSFS_ROCE_V2 :
								 IBV_GID_TYPE_SYSFS_IB_ROCE_V1;
	return 0;
}

static int check_request(uint32_t flags, size_t entry_size)
{
	if (flags)
		return refuse(EINVAL, "flags is %#x; none are defined", flags);
	if (entry_size < sizeof(struct ibv_gid_entry))
		return refuse(EINVAL, "entry_size is %zu; an entry has %zu bytes", entry_size,
			      sizeof(struct ibv_gid_entry));
	return 0;
}

static void store_entry(void *to, size_t entry_size, const struct ibv_gid_entry *entry)
{
	memset(to, 0, entry_size);
	memcpy(to, entry, sizeof(*entry));
}

int gid_get(struct ibv_context *context, uint32_t port_num, uint32_t index,
	    struct ibv_gid_entry *entry)
{
	int err = query_entry(context, port_num, index, entry);

	if (err == -ENODATA)
		verbena_set_why("%s: GID index %u of port %u is empty", context->device->name,
				index, port_num);
	return err;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
		      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
	struct verbena_call call = VERBENA_CALL(query_gid_ex, context, context);
	struct ibv_gid_entry found;
	int err = verbena_call_begin(&call);

	if (!err)
		err = check_request(flags, entry_size);
	if (!err)
		err = gid_get(context, port_num, gid_index, &found);
	if (!err)
		store_entry(entry, entry_size, &found);
	return as_errno(verbena_call_end(&call, err));
}

struct table {
	char *entries;
	size_t entry_size;
	size_t capacity;
	size_t count;
};

static int read_port_table(struct ibv_context *context, uint32_t port_num, struct table *table)
{
	struct ibv_port_attr port;
	int err = query_any_port(context, port_num, &port);

	if (err)
		return err;
	for (int index = 0; index < port.gid_tbl_len; index++) {
		struct ibv_gid_entry entry;

		err = read_entry(context, port_num, index, &entry);
		if (err == -ENODATA)
			continue;
		if (err)
			return err;
		if (table->count == table->capacity)
			return refuse(EINVAL, "max_entries is %zu; %s has more GIDs",
				      table->capacity, context->device->name);
		store_entry(table->entries + table->count++ * table->entry_size, table->entry_size,
			    &entry);
	}
	return 0;
}

static int read_table(struct ibv_context *context, struct table *table)
{
	struct ibv_device_attr device;
	int err = -abs(ibv_query_device(context, &device));

	for (uint32_t port_num = 1; !err && port_num <= device.phys_port_cnt; port_num++)
		err = read_port_table(context, port_num, table);
	return err;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
			     size_t max_entries, uint32_t flags, size_t entry_size)
{
	struct verbena_call call = VERBENA_CALL(query_gid_table, context, context);
	struct table table = { (char *)entries, entry_size, max_entries, 0 };
	int err = verbena_call_begin(&call);

	if (!err)
		err = check_request(flags, entry_size);
	if (!err)
		err = cmd_query_gid_table(context, flags, entries, max_entries, entry_size,
					  &table.count);
	if (err == -EOPNOTSUPP)
		err = read_table(context, &table);
	return verbena_call_end(&call, err) ? -as_errno(err) : (ssize_t)table.count;
}

int gid_find(struct ibv_context *context, uint8_t port_num, const union ibv_gid *gid, bool roce_v2)
{
	char text[INET6_ADDRSTRLEN];
	struct ibv_port_attr port;
	int err = query_any_port(context, port_num, &port);

	if (err)
		return err;
	for (int index = 0; index < port.gid_tbl_len; index++) {
		struct ibv_gid_entry entry;

		err = query_entry(context, port_num, index, &entry);
		if (err && err != -ENODATA)
			return err;
		if (!err && memcmp(entry.gid.raw, gid->raw, sizeof(gid->raw)) == 0 &&
		    (entry.gid_type == IBV_GID_TYPE_ROCE_V2) == roce_v2)
			return index;
	}
	return refuse(EINVAL, "%s: port %u has no %sGID %s", context->device->name, port_num,
		      roce_v2 ? "RoCE v2 " : "", inet_ntop(AF_INET6, gid, text, sizeof(text)));
}
