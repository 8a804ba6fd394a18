/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Prints what ibv_query_device() reports. */
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

#include "examples/devinfo/devinfo.h"

static const struct name transports[] = {
	{ IBV_TRANSPORT_IB, "InfiniBand" },
	{ IBV_TRANSPORT_IWARP, "iWARP" },
	{ IBV_TRANSPORT_USNIC, "usNIC" },
	{ IBV_TRANSPORT_USNIC_UDP, "usNIC UDP" },
	{ IBV_TRANSPORT_UNSPECIFIED, "unspecified" },
	{ OTHER, "invalid transport" },
};

static const struct name atomic_caps[] = {
	{ IBV_ATOMIC_NONE, "ATOMIC_NONE" },
	{ IBV_ATOMIC_HCA, "ATOMIC_HCA" },
	{ IBV_ATOMIC_GLOB, "ATOMIC_GLOB" },
	{ OTHER, "invalid atomic capability" },
};

static const struct name device_caps[] = {
	{ IBV_DEVICE_RESIZE_MAX_WR, "RESIZE_MAX_WR" },
	{ IBV_DEVICE_BAD_PKEY_CNTR, "BAD_PKEY_CNTR" },
	{ IBV_DEVICE_BAD_QKEY_CNTR, "BAD_QKEY_CNTR" },
	{ IBV_DEVICE_RAW_MULTI, "RAW_MULTI" },
	{ IBV_DEVICE_AUTO_PATH_MIG, "AUTO_PATH_MIG" },
	{ IBV_DEVICE_CHANGE_PHY_PORT, "CHANGE_PHY_PORT" },
	{ IBV_DEVICE_UD_AV_PORT_ENFORCE, "UD_AV_PORT_ENFORCE" },
	{ IBV_DEVICE_CURR_QP_STATE_MOD, "CURR_QP_STATE_MOD" },
	{ IBV_DEVICE_SHUTDOWN_PORT, "SHUTDOWN_PORT" },
	{ IBV_DEVICE_INIT_TYPE, "INIT_TYPE" },
	{ IBV_DEVICE_PORT_ACTIVE_EVENT, "PORT_ACTIVE_EVENT" },
	{ IBV_DEVICE_SYS_IMAGE_GUID, "SYS_IMAGE_GUID" },
	{ IBV_DEVICE_RC_RNR_NAK_GEN, "RC_RNR_NAK_GEN" },
	{ IBV_DEVICE_SRQ_RESIZE, "SRQ_RESIZE" },
	{ IBV_DEVICE_N_NOTIFY_CQ, "N_NOTIFY_CQ" },
	{ IBV_DEVICE_MEM_WINDOW, "MEM_WINDOW" },
	{ IBV_DEVICE_UD_IP_CSUM, "UD_IP_CSUM" },
	{ IBV_DEVICE_XRC, "XRC" },
	{ IBV_DEVICE_MEM_MGT_EXTENSIONS, "MEM_MGT_EXTENSIONS" },
	{ IBV_DEVICE_MEM_WINDOW_TYPE_2A, "MEM_WINDOW_TYPE_2A" },
	{ IBV_DEVICE_MEM_WINDOW_TYPE_2B, "MEM_WINDOW_TYPE_2B" },
	{ IBV_DEVICE_RC_IP_CSUM, "RC_IP_CSUM" },
	{ IBV_DEVICE_RAW_IP_CSUM, "RAW_IP_CSUM" },
	{ IBV_DEVICE_MANAGED_FLOW_STEERING, "MANAGED_FLOW_STEERING" },
	{ OTHER, NULL },
};

static void print_guid(const char *label, __be64 big_endian)
{
	uint64_t guid = be64toh(big_endian);

	field(DEVICE, label, "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48), (uint16_t)(guid >> 32),
	      (uint16_t)(guid >> 16), (uint16_t)guid);
}

/* Only some drivers have one. */
static void print_board_id(struct ibv_device *device)
{
	char path[sizeof(device->ibdev_path) + sizeof("/board_id")], id[256];
	FILE *file;

	snprintf(path, sizeof(path), "%s/board_id", device->ibdev_path);
	file = fopen(path, "r");
	if (!file)
		return;
	if (fscanf(file, "%255[^\n]", id) == 1)
		field(DEVICE, "board_id", "%s", id);
	fclose(file);
}

void print_identity(struct ibv_device *device, const struct ibv_device_attr *attr)
{
	printf("hca_id:\t%s\n", ibv_get_device_name(device));
	named_field(DEVICE, "transport", transports, device->transport_type);
	if (attr->fw_ver[0])
		field(DEVICE, "fw_ver", "%s", attr->fw_ver);
	print_guid("node_guid", attr->node_guid);
	print_guid("sys_image_guid", attr->sys_image_guid);
	field(DEVICE, "vendor_id", "0x%04x", attr->vendor_id);
	field(DEVICE, "vendor_part_id", "%d", (int)attr->vendor_part_id);
	field(DEVICE, "hw_ver", "0x%X", attr->hw_ver);
	print_board_id(device);
	field(DEVICE, "phys_port_cnt", "%d", attr->phys_port_cnt);
}

#define PRINT_COUNT(attr, member) field(DEVICE, #member, "%d", (attr)->member)

void print_limits(const struct ibv_device_attr *attr)
{
	field(DEVICE, "max_mr_size", "0x%" PRIx64, attr->max_mr_size);
	field(DEVICE, "page_size_cap", "0x%" PRIx64, attr->page_size_cap);
	PRINT_COUNT(attr, max_qp);
	PRINT_COUNT(attr, max_qp_wr);
	field(DEVICE, "device_cap_flags", "0x%08x", attr->device_cap_flags);
	print_flags(device_caps, attr->device_cap_flags);
	PRINT_COUNT(attr, max_sge);
	PRINT_COUNT(attr, max_sge_rd);
	PRINT_COUNT(attr, max_cq);
	PRINT_COUNT(attr, max_cqe);
	PRINT_COUNT(attr, max_mr);
	PRINT_COUNT(attr, max_pd);
	PRINT_COUNT(attr, max_qp_rd_atom);
	PRINT_COUNT(attr, max_ee_rd_atom);
	PRINT_COUNT(attr, max_res_rd_atom);
	PRINT_COUNT(attr, max_qp_init_rd_atom);
	PRINT_COUNT(attr, max_ee_init_rd_atom);
	named_field(DEVICE, "atomic_cap", atomic_caps, attr->atomic_cap);
	PRINT_COUNT(attr, max_ee);
	PRINT_COUNT(attr, max_rdd);
	PRINT_COUNT(attr, max_mw);
	PRINT_COUNT(attr, max_raw_ipv6_qp);
	PRINT_COUNT(attr, max_raw_ethy_qp);
	PRINT_COUNT(attr, max_mcast_grp);
	PRINT_COUNT(attr, max_mcast_qp_attach);
	PRINT_COUNT(attr, max_total_mcast_qp_attach);
	PRINT_COUNT(attr, max_ah);
	PRINT_COUNT(attr, max_fmr);
	if (attr->max_fmr)
		PRINT_COUNT(attr, max_map_per_fmr);
	PRINT_COUNT(attr, max_srq);
	if (attr->max_srq) {
		PRINT_COUNT(attr, max_srq_wr);
		PRINT_COUNT(attr, max_srq_sge);
	}
	PRINT_COUNT(attr, max_pkeys);
	PRINT_COUNT(attr, local_ca_ack_delay);
}
