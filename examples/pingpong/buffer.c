/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The memory that messages pass through: pinned, paged on demand, or on the device. */
#include <stdlib.h>
#include <unistd.h>

#include "examples/pingpong/pingpong.h"

static void register_pinned(struct pingpong *pp, struct buffer *buffer)
{
	buffer->mr = ibv_reg_mr(pp->pd, buffer->host, buffer->length, IBV_ACCESS_LOCAL_WRITE);
}

static void register_on_demand(struct pingpong *pp, struct buffer *buffer)
{
	const unsigned int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ON_DEMAND;
	const struct ibv_odp_caps *caps = &pp->device.odp_caps;
	bool xrc = pp->qp_type == IBV_QPT_XRC_SEND;
	uint32_t present = xrc ? pp->device.xrc_odp_caps : caps->per_transport_caps.rc_odp_caps;
	uint32_t needed =
		IBV_ODP_SUPPORT_SEND |
		(pp->opt.shared_receives ? IBV_ODP_SUPPORT_SRQ_RECV : IBV_ODP_SUPPORT_RECV);

	if (!(caps->general_caps & IBV_ODP_SUPPORT) || (present & needed) != needed)
		die("This device has no on-demand paging for %s sends and receives",
		    xrc ? "XRC" : "RC");
	if (!pp->opt.implicit_odp)
		buffer->mr = ibv_reg_mr(pp->pd, buffer->host, buffer->length, access);
	else if (caps->general_caps & IBV_ODP_SUPPORT_IMPLICIT)
		buffer->mr = ibv_reg_mr(pp->pd, NULL, SIZE_MAX, access);
	else
		die("This device has no implicit on-demand paging");
}

static void register_on_device(struct pingpong *pp, struct buffer *buffer)
{
	struct ibv_alloc_dm_attr attr = { .length = buffer->length };

	if (buffer->length > pp->device.max_dm_size)
		die("This device has %llu bytes of device memory; the messages need %zu",
		    (unsigned long long)pp->device.max_dm_size, buffer->length);
	buffer->dm = ibv_alloc_dm(pp->context, &attr);
	if (!buffer->dm)
		die_why(errno, "Couldn't allocate device memory");
	buffer->mr = ibv_reg_dm_mr(pp->pd, buffer->dm, 0, buffer->length,
				   IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ZERO_BASED);
}

static void prefetch(struct pingpong *pp)
{
	struct ibv_sge all = buffer_sge(&pp->buffer, 0, pp->buffer.length);
	int error = ibv_advise_mr(pp->pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
				  IBV_ADVISE_MR_FLAG_FLUSH, &all, 1);

	if (error)
		die_why(error, "Couldn't prefetch MR");
}

static void allocate(struct pingpong *pp, struct buffer *buffer)
{
	size_t page = sysconf(_SC_PAGESIZE);
	/* write_message() writes whole words, and no region may be empty. */
	size_t room = align_up(max(pp->opt.size, 1), CACHE_LINE);

	buffer->in_offset = pp->qp_type == IBV_QPT_UD ? sizeof(struct ibv_grh) : 0;
	buffer->out_offset = buffer->in_offset + (pp->opt.server && pp->opt.check ? room : 0);
	buffer->length = buffer->out_offset + room;
	buffer->host = aligned_alloc(page, align_up(buffer->length, page));
	if (!buffer->host)
		die("Couldn't allocate %zu bytes for the messages", buffer->length);
	/* No check passes on these bytes, should a message fail to replace them. */
	memset(buffer->host, 0xff, buffer->length);
}

void create_buffer(struct pingpong *pp)
{
	struct buffer *buffer = &pp->buffer;

	allocate(pp, buffer);
	if (pp->opt.device_memory)
		register_on_device(pp, buffer);
	else if (pp->opt.odp)
		register_on_demand(pp, buffer);
	else
		register_pinned(pp, buffer);
	if (!buffer->mr)
		die_why(errno, "Couldn't register MR");
	buffer_to_device(buffer, 0, buffer->length);
	if (pp->opt.prefetch)
		prefetch(pp);
}

struct ibv_sge buffer_sge(const struct buffer *buffer, size_t offset, size_t length)
{
	return (struct ibv_sge){
		/* Addresses in device memory start from zero. */
		.addr = buffer->dm ? offset : ptr_to_u64(buffer->host + offset),
		.length = length,
		.lkey = buffer->mr->lkey,
	};
}

/* Copies to device memory go in units of 4 bytes, for which allocate() leaves room. */
void buffer_to_device(struct buffer *buffer, size_t offset, size_t length)
{
	int error;

	if (!buffer->dm)
		return;
	error = ibv_memcpy_to_dm(buffer->dm, offset, buffer->host + offset, align_up(length, 4));
	if (error)
		die_why(error, "Couldn't write to device memory");
}

void buffer_from_device(struct buffer *buffer, size_t offset, size_t length)
{
	int error;

	if (!buffer->dm)
		return;
	error = ibv_memcpy_from_dm(buffer->host + offset, buffer->dm, offset, length);
	if (error)
		die_why(error, "Couldn't read from device memory");
}
