/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A port's attributes, speed and P_Key table. */
#include <endian.h>
#include <stdlib.h>

#include "libibverbs/boundary.h"
#include "libibverbs/context.h"
#include "libibverbs/layer/call.h"
#include "libibverbs/ops.h"
#include "libibverbs/sysfs.h"
#include "util/number.h"

#undef ibv_query_port

/* The caller's struct may be from an older release or a newer one. */
int query_port_sized(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *attr,
		     size_t size)
{
	struct ibv_port_attr full;
	int error;

	memset(&full, 0, sizeof(full));
	error = call_query_port(context, port_num, &full);
	if (error)
		return error;
	memset(attr, 0, size);
	memcpy(attr, &full, min(size, sizeof(full)));
	return 0;
}

int query_port_oldest(struct ibv_context *context, uint8_t port_num,
		      struct _compat_ibv_port_attr *attr)
{
	return query_port_sized(context, port_num, (struct ibv_port_attr *)attr,
				offsetof(struct ibv_port_attr, port_cap_flags2));
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
		   struct _compat_ibv_port_attr *port_attr)
{
	return query_port_oldest(context, port_num, port_attr);
}

int query_any_port(struct ibv_context *context, uint32_t port_num, struct ibv_port_attr *attr)
{
	if (port_num > UINT8_MAX)
		return VERBENA_REFUSED(query_port, context, context,
				       refuse(EINVAL, "port_num is %u; providers take up to %d",
					      port_num, UINT8_MAX));
	return -abs(query_port_sized(context, port_num, attr, sizeof(*attr)));
}

/* Width and speed are each one bit, which selects a value. 0 for anything else. */
static unsigned int value_of_bit(unsigned int bit, const unsigned int *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (bit == 1U << i)
			return values[i];
	return 0;
}

static int speed_refused(struct ibv_context *context, int err)
{
	return as_errno(VERBENA_REFUSED(query_port_speed, context, context, err));
}

int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed)
{
	/* SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR */
	static const unsigned int lane_speeds[] = { 25, 50, 100, 100, 140, 250, 500, 1000 };
	static const unsigned int lanes[] = { 1, 4, 8, 12, 2 };
	struct ibv_port_attr attr = { 0 };
	int err = query_any_port(context, port_num, &attr);
	uint64_t speed;

	if (err)
		return as_errno(err);
	speed = value_of_bit(attr.active_speed, lane_speeds, ARRAY_SIZE(lane_speeds));
	speed *= value_of_bit(attr.active_width, lanes, ARRAY_SIZE(lanes));
	if (!speed && attr.state == IBV_PORT_ACTIVE)
		return speed_refused(context,
				     refuse(EOPNOTSUPP,
					    "active_speed %u with active_width %u is no known rate",
					    attr.active_speed, attr.active_width));
	*port_speed = speed;
	return 0;
}

static int read_pkey(struct ibv_device *device, uint8_t port_num, int index, __be16 *pkey)
{
	unsigned long long value;
	char text[16];
	int length = sysfs_read(text, sizeof(text), "%s/ports/%u/pkeys/%d", device->ibdev_path,
				port_num, index);

	if (length < 0)
		return refuse(-length, "%s: cannot read P_Key index %d of port %u: %s",
			      device->name, index, port_num, strerror(-length));
	if (!parse_number(text, 16, 0, UINT16_MAX, &value))
		return refuse(EINVAL, "%s: P_Key index %d of port %u reads \"%s\"", device->name,
			      index, port_num, text);
	*pkey = htobe16(value);
	return 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
	struct verbena_call call = VERBENA_CALL(query_pkey, context, context);

	return as_minus_one(
		verbena_announce(&call, read_pkey(context->device, port_num, index, pkey)));
}

int ibv_get_pkey_index(struct ibv_context *context, uint8_t port_num, __be16 pkey)
{
	for (int index = 0;; index++) {
		__be16 entry = 0;
		int err = read_pkey(context->device, port_num, index, &entry);

		if (err == -ENOENT)
			verbena_set_why("%s: P_Key %#06x is not among the %d entries of port %u",
					context->device->name, be16toh(pkey), index, port_num);
		if (err)
			return as_minus_one(VERBENA_REFUSED(get_pkey_index, context, context, err));
		if (entry == pkey)
			return index;
	}
}
