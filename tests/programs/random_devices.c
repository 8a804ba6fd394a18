/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A preload that makes up devices from the seed in DEVICE_SEED. With it, two programs that describe
 * devices can be compared on attributes and events that no device at hand has.
 */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/programs/random.h"
#include "util/base.h"

#define DEVICES 3
#define PORTS 2
#define GIDS 4

struct port {
	struct ibv_port_attr attr;
	struct ibv_gid_entry gids[GIDS];
};

struct device {
	struct ibv_device device;
	struct ibv_device_attr_ex attr;
	struct port ports[PORTS];
	struct verbs_context context;
};

/* Part of the provider interface, but rdma-core's ibv_devinfo calls it. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index, int *type);

static struct device devices[DEVICES];
static struct ibv_device *list[DEVICES + 1];
static uint64_t state;

static unsigned int below(unsigned int limit)
{
	return next_random(&state) % limit;
}

/* Many lines appear only for a field that is not zero, so some fields of each width are. */
static void scramble(void *memory, size_t length)
{
	fill_random(&state, memory, length);
	for (size_t width = 2; width <= 8; width *= 2)
		for (size_t at = 0; at + width <= length; at += width)
			if (!below(5))
				memset((char *)memory + at, 0, width);
}

static void invent_port(struct port *port)
{
	scramble(port, sizeof(*port));
	port->attr.state = below(7);
	port->attr.max_mtu = below(7);
	port->attr.active_mtu = below(7);
	port->attr.gid_tbl_len = below(GIDS + 1);
	port->attr.max_vl_num = below(7);
	port->attr.active_width = (1 << below(7)) >> 1;
	port->attr.active_speed = (1 << below(9)) >> 1;
	port->attr.phys_state = below(9);
	port->attr.link_layer = below(4);
	for (int i = 0; i < GIDS; i++)
		port->gids[i].gid_type = port->attr.link_layer == IBV_LINK_LAYER_ETHERNET ?
						 IBV_GID_TYPE_ROCE_V1 + below(2) :
						 IBV_GID_TYPE_IB;
}

static void invent_device(struct device *d, int index)
{
	snprintf(d->device.name, sizeof(d->device.name), "random%d", index);
	/* The test gives some of these folders a board_id. */
	snprintf(d->device.ibdev_path, sizeof(d->device.ibdev_path), "random%d", index);
	d->device.transport_type = (int)below(7) - 1;
	scramble(&d->attr, sizeof(d->attr));
	snprintf(d->attr.orig_attr.fw_ver, sizeof(d->attr.orig_attr.fw_ver), "%s",
		 below(4) ? "2.42.5000" : "");
	d->attr.orig_attr.atomic_cap = below(4);
	d->attr.orig_attr.phys_port_cnt = d->attr.phys_port_cnt_ex = 1 + below(PORTS);
	for (int i = 0; i < PORTS; i++)
		invent_port(&d->ports[i]);
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	const char *seed = getenv("DEVICE_SEED");
	int count;

	state = strtoull(seed ? seed : "", NULL, 0);
	count = (int)(state % (DEVICES + 1));
	for (int i = 0; i < count; i++) {
		invent_device(&devices[i], i);
		list[i] = &devices[i].device;
	}
	if (num_devices)
		*num_devices = count;
	return list;
}

void ibv_free_device_list(struct ibv_device **unused)
{
}

const char *ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
	return container_of(device, struct device, device)->attr.orig_attr.node_guid;
}

static struct device *device_of(struct ibv_context *context)
{
	return container_of(context->device, struct device, device);
}

static int query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t size)
{
	memcpy(attr, &device_of(context)->attr, min(size, sizeof(*attr)));
	return 0;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
		      size_t size)
{
	memcpy(attr, &device_of(context)->ports[port - 1].attr, min(size, sizeof(*attr)));
	return 0;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct verbs_context *verbs = &container_of(device, struct device, device)->context;

	verbs->sz = sizeof(*verbs);
	verbs->query_device_ex = query_device;
	verbs->query_port = query_port;
	verbs->context.device = device;
	verbs->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	verbs->context.num_comp_vectors = (int)below(64);
	verbs->context.async_fd = (int)below(64);
	return &verbs->context;
}

int ibv_close_device(struct ibv_context *context)
{
	return 0;
}

static struct ibv_gid_entry *gid_at(struct ibv_context *context, uint32_t port, uint32_t index)
{
	return &device_of(context)->ports[port - 1].gids[index];
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	*gid = gid_at(context, port, index)->gid;
	return 0;
}

int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index, int *type)
{
	*type = gid_at(context, port, index)->gid_type == IBV_GID_TYPE_ROCE_V2;
	return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
		      struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
	*entry = *gid_at(context, port, index);
	return entry->gid.global.subnet_prefix || entry->gid.global.interface_id ? 0 : ENODATA;
}

/* Each kind of event once, and one that has no name. */
int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	static int type;

	if (type > IBV_EVENT_WQ_FATAL + 1) {
		errno = EIO;
		return -1;
	}
	event->event_type = type++;
	event->element.port_num = 1 + (int)below(PORTS);
	return 0;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
}
