/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Asks about the device, its ports and its clock. */
#include <stdio.h>

#include "libibverbs/extensions.h"
#include "providers/mlx4/mlx4.h"
#include "util/dma.h"

/* Also leaves the driver's part of the reply in @answer, zeroed where the driver said nothing. */
static int query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t attr_size,
			struct mlx4_uverbs_ex_query_device_resp *answer)
{
	struct {
		struct ib_uverbs_ex_query_device_resp core;
		struct mlx4_uverbs_ex_query_device_resp driver;
	} reply = { 0 };
	size_t reply_size = sizeof(reply);
	uint64_t firmware;
	int err;

	err = -ibv_cmd_query_device_any(context, input, attr, attr_size, &reply.core, &reply_size);
	if (err)
		return err;
	firmware = reply.core.base.fw_ver;
	snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "%u.%u.%03u",
		 (uint16_t)(firmware >> 32), (uint16_t)(firmware >> 16), (uint16_t)firmware);
	/* In the extended dialect the driver counts the WQE that an SRQ keeps spare. */
	if (verbena_is_extended(context) && attr->orig_attr.max_srq_wr > 0)
		attr->orig_attr.max_srq_wr--;
	*answer = reply.driver;
	return 0;
}

int mlx4_query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			 struct ibv_device_attr_ex *attr, size_t attr_size)
{
	struct mlx4_uverbs_ex_query_device_resp answer;
	int err = query_device(context, input, attr, attr_size, &answer);

	if (err)
		return -err;
	if (attr_size >= offsetof(struct ibv_device_attr_ex, tso_caps) + sizeof(attr->tso_caps)) {
		attr->tso_caps.max_tso = answer.tso_caps.max_tso;
		attr->tso_caps.supported_qpts = answer.tso_caps.supported_qpts;
	}
	if (attr_size >= offsetof(struct ibv_device_attr_ex, rss_caps) + sizeof(attr->rss_caps)) {
		attr->rss_caps.rx_hash_fields_mask = answer.rss_caps.rx_hash_fields_mask;
		attr->rss_caps.rx_hash_function = answer.rss_caps.rx_hash_function;
	}
	return 0;
}

static uint32_t at_most(uint32_t reported, uint32_t representable)
{
	return min(reported, representable);
}

/* Sets @clock_offset to where the clock is in its page, or to -1 if there is none. */
int mlx4_read_limits(struct mlx4_context *context, int64_t *clock_offset)
{
	const uint32_t most_sge = MLX4_MAX_WQE / MLX4_SEGMENT;
	struct mlx4_uverbs_ex_query_device_resp answer;
	struct ibv_device_attr_ex attr;
	int err = query_device(&context->verbs.context, NULL, &attr, sizeof(attr), &answer);

	if (err)
		return err;
	context->max = (struct mlx4_limits){
		.qp_wr = at_most(attr.orig_attr.max_qp_wr,
				 MLX4_MAX_RING - MLX4_PREFETCH / MLX4_BLOCK - 1),
		.sge = at_most(attr.orig_attr.max_sge, most_sge),
		.srq_wr = at_most(attr.orig_attr.max_srq_wr, MLX4_MAX_RING - 1),
		.srq_sge = at_most(attr.orig_attr.max_srq_sge, most_sge),
		.ports = attr.orig_attr.phys_port_cnt,
		.inline_receive = at_most(answer.max_inl_recv_sz, MLX4_MAX_STRIDE),
	};
	context->ud_checksums = attr.orig_attr.device_cap_flags & IBV_DEVICE_UD_IP_CSUM;
	context->raw_checksums = attr.orig_attr.device_cap_flags & IBV_DEVICE_RAW_IP_CSUM;
	*clock_offset = -1;
	if (answer.comp_mask & MLX4_IB_QUERY_DEV_RESP_MASK_CORE_CLOCK_OFFSET)
		*clock_offset = (int64_t)(answer.hca_core_clock_offset % context->page_size);
	return 0;
}

int mlx4_query_port(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *attr)
{
	struct ibv_query_port request;

	return ibv_cmd_query_port(context, port_num, attr, &request, sizeof(request));
}

/* Returns a set of enum mlx4_port_trait. Only the first call for a port asks the driver. */
int mlx4_port_traits(struct mlx4_context *context, uint8_t port_num)
{
	uint8_t traits = __atomic_load_n(&context->port_traits[port_num], __ATOMIC_RELAXED);
	struct ibv_port_attr attr;
	int err;

	if (traits)
		return traits;
	if (port_num < 1 || port_num > context->max.ports)
		return refuse(EINVAL, "port_num is %u; this device has ports 1 to %u", port_num,
			      context->max.ports);
	err = -mlx4_query_port(&context->verbs.context, port_num, &attr);
	if (err)
		return err;
	traits = MLX4_PORT_KNOWN;
	if (attr.link_layer == IBV_LINK_LAYER_ETHERNET)
		traits |= MLX4_PORT_ETHERNET;
	if (attr.port_cap_flags & IBV_PORT_IP_BASED_GIDS)
		traits |= MLX4_PORT_IP_BASED_GIDS;
	__atomic_store_n(&context->port_traits[port_num], traits, __ATOMIC_RELAXED);
	return traits;
}

static uint64_t read_clock(const char *clock)
{
	uint32_t high, low;

	/* The low half may carry into the high one between the two reads. */
	do {
		high = mmio_read32(clock);
		low = mmio_read32(clock + sizeof(high));
	} while (high != mmio_read32(clock));
	return (uint64_t)be32toh(high) << 32 | be32toh(low);
}

int mlx4_query_rt_values(struct ibv_context *ibv_context, struct ibv_values_ex *values)
{
	const struct mlx4_context *context = mlx4_context_of(ibv_context);

	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return -refuse(EINVAL, "comp_mask is %#x; only IBV_VALUES_MASK_RAW_CLOCK exists",
			       values->comp_mask);
	if (!values->comp_mask)
		return 0;
	if (!context->clock_page)
		return -refuse(EOPNOTSUPP, "the driver of %s does not expose the card's clock",
			       ibv_context->device->name);
	values->raw_clock = (struct timespec){
		.tv_nsec = (long)read_clock(context->clock_page + context->clock_offset),
	};
	return 0;
}
