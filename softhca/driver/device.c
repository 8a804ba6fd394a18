/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Queries of the device and its port. */
#include <rdma/mlx4-abi.h>
#include <unistd.h>

#include "softhca/driver/command.h"
#include "softhca/driver/identity.h"
#include "softhca/engine/cq.h"
#include "softhca/fabric/table.h"

#define WIDTH_4X 2
#define SPEED_QDR 4
#define SPEED_FDR 16
#define PHYSICAL_LINK_UP 5
#define TWO_DATA_LANES 2
#define EIGHT_DATA_LANES 4

static struct ib_uverbs_query_device_resp describe_device(const struct context *context)
{
	return (struct ib_uverbs_query_device_resp){
		.fw_ver = (uint64_t)FIRMWARE_MAJOR << 32 | FIRMWARE_MINOR << 16 | FIRMWARE_BUILD,
		.node_guid = htobe64(node_guid(context->device)),
		.sys_image_guid = htobe64(node_guid(context->device)),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = ~(uint64_t)(getpagesize() - 1),
		.vendor_id = VENDOR_OUI,
		.vendor_part_id = PCI_DEVICE,
		.hw_ver = HARDWARE_VERSION,
		.device_cap_flags = IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
				    IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_XRC |
				    IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B |
				    IBV_DEVICE_MEM_MGT_EXTENSIONS,
		.max_qp = TABLE_QP_SIZE - TABLE_RESERVED,
		.max_qp_wr = MAX_QP_WR,
		.max_sge = MAX_SGE,
		.max_sge_rd = MAX_SGE_RD,
		.max_cq = MAX_CQ,
		.max_cqe = MAX_CQE,
		.max_mr = TABLE_KEY_SIZE - TABLE_RESERVED,
		.max_mw = TABLE_KEY_SIZE - TABLE_RESERVED,
		.max_pd = TABLE_PD_SIZE - TABLE_RESERVED,
		.max_qp_rd_atom = MAX_RESPONDER_READS,
		.max_res_rd_atom = MAX_RESPONDER_READS * (TABLE_QP_SIZE - TABLE_RESERVED),
		.max_qp_init_rd_atom = MAX_INITIATOR_READS,
		.atomic_cap = IBV_ATOMIC_HCA,
		.max_mcast_grp = TABLE_GROUP_SIZE - TABLE_RESERVED,
		.max_mcast_qp_attach = TABLE_GROUP_SIZE - TABLE_RESERVED,
		.max_total_mcast_qp_attach = TABLE_GROUP_SIZE - TABLE_RESERVED,
		.max_ah = INT_MAX,
		.max_srq = TABLE_SRQ_SIZE - TABLE_RESERVED,
		/* In the extended dialect it is the provider that takes the spare slot off. */
		.max_srq_wr =
			context->settings->extended ? MAX_QUEUE_ENTRIES : MAX_QUEUE_ENTRIES - 1,
		.max_srq_sge = MAX_SRQ_SGE,
		.max_pkeys = pkey_count(context_ports(context)),
		.local_ca_ack_delay = 15,
		.phys_port_cnt = 1,
	};
}

int command_query_device(struct context *context, struct command *command)
{
	*(struct ib_uverbs_query_device_resp *)command->reply = describe_device(context);
	return 0;
}

int command_query_device_ex(struct context *context, struct command *command)
{
	const struct ib_uverbs_ex_query_device *request = command->request;
	struct ib_uverbs_ex_query_device_resp *reply = command->reply;
	struct mlx4_uverbs_ex_query_device_resp *driver_reply = command->driver_reply;

	if (request->comp_mask || request->reserved)
		return refuse(EINVAL, "comp_mask is %#x; no bit of it is defined",
			      request->comp_mask);
	reply->base = describe_device(context);
	reply->device_cap_flags_ex = reply->base.device_cap_flags;
	reply->timestamp_mask = DEVICE_CLOCK_MASK;
	reply->hca_core_clock = DEVICE_CLOCK_KHZ;
	reply->cq_moderation_caps.max_cq_moderation_count = UINT16_MAX;
	reply->cq_moderation_caps.max_cq_moderation_period = UINT16_MAX;
	/* The zeros that remain say that there are no raw packets, work queues, RSS or TSO. */
	reply->response_length = min(command->reply_size, sizeof(*reply));
	driver_reply->comp_mask = MLX4_IB_QUERY_DEV_RESP_MASK_CORE_CLOCK_OFFSET;
	driver_reply->hca_core_clock_offset = CLOCK_OFFSET;
	driver_reply->response_length = min(command->driver_reply_size, sizeof(*driver_reply));
	return 0;
}

static void add_infiniband(struct ib_uverbs_query_port_resp *port, unsigned int device)
{
	port->link_layer = IBV_LINK_LAYER_INFINIBAND;
	port->port_cap_flags |= IBV_PORT_SYS_IMAGE_GUID_SUP | IBV_PORT_EXTENDED_SPEEDS_SUP;
	port->lid = lid_of_device(device);
	port->sm_lid = SUBNET_MANAGER_LID;
	port->max_vl_num = EIGHT_DATA_LANES;
	port->subnet_timeout = 18;
	port->active_speed = SPEED_FDR;
}

static void add_ethernet(struct ib_uverbs_query_port_resp *port)
{
	port->link_layer = IBV_LINK_LAYER_ETHERNET;
	port->port_cap_flags |= IBV_PORT_IP_BASED_GIDS;
	port->max_vl_num = TWO_DATA_LANES;
	port->active_speed = SPEED_QDR;
}

int command_query_port(struct context *context, struct command *command)
{
	const struct ib_uverbs_query_port *request = command->request;
	struct ib_uverbs_query_port_resp *reply = command->reply;

	if (request->port_num != PORT_NUMBER)
		return refuse(EINVAL, "port_num is %u; this device has only port %d",
			      request->port_num, PORT_NUMBER);
	*reply = (struct ib_uverbs_query_port_resp){
		.port_cap_flags = IBV_PORT_CM_SUP,
		.max_msg_sz = PORT_MAX_MESSAGE,
		.gid_tbl_len = PORT_GIDS,
		.pkey_tbl_len = pkey_count(context_ports(context)),
		.state = IBV_PORT_ACTIVE,
		.max_mtu = PORT_MTU,
		.active_mtu = PORT_MTU,
		.active_width = WIDTH_4X,
		.phys_state = PHYSICAL_LINK_UP,
	};
	if (context_ports(context)->ethernet)
		add_ethernet(reply);
	else
		add_infiniband(reply, context->device);
	return 0;
}
