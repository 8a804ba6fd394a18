/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Prints a port and its GIDs. */
#include <arpa/inet.h>
#include <stdio.h>

#include "examples/devinfo/devinfo.h"

static const struct name states[] = {
	{ IBV_PORT_DOWN, "PORT_DOWN" },	  { IBV_PORT_INIT, "PORT_INIT" },
	{ IBV_PORT_ARMED, "PORT_ARMED" }, { IBV_PORT_ACTIVE, "PORT_ACTIVE" },
	{ OTHER, "invalid state" },
};

static const struct name mtus[] = {
	{ IBV_MTU_256, "256" },	  { IBV_MTU_512, "512" },   { IBV_MTU_1024, "1024" },
	{ IBV_MTU_2048, "2048" }, { IBV_MTU_4096, "4096" }, { OTHER, "invalid MTU" },
};

static const struct name link_layers[] = {
	{ IBV_LINK_LAYER_UNSPECIFIED, "Unspecified" },
	{ IBV_LINK_LAYER_INFINIBAND, "InfiniBand" },
	{ IBV_LINK_LAYER_ETHERNET, "Ethernet" },
	{ OTHER, "Unknown" },
};

/* The header has no constants for these four fields. */
static const struct name virtual_lanes[] = {
	{ 1, "1" }, { 2, "2" }, { 3, "4" }, { 4, "8" }, { 5, "15" }, { OTHER, "invalid value" },
};

static const struct name widths[] = {
	{ 1, "1X" },  { 2, "4X" },  { 4, "8X" },
	{ 8, "12X" }, { 16, "2X" }, { OTHER, "invalid widthX" },
};

static const struct name lane_speeds[] = {
	{ 1, "2.5 Gbps" },   { 2, "5.0 Gbps" },	    { 4, "10.0 Gbps" },
	{ 8, "10.0 Gbps" },  { 16, "14.0 Gbps" },   { 32, "25.0 Gbps" },
	{ 64, "50.0 Gbps" }, { 128, "100.0 Gbps" }, { OTHER, "invalid speed" },
};

/* The misspelling is in the output that scripts know. */
static const struct name physical_states[] = {
	{ 1, "SLEEP" },	   { 2, "POLLING" },
	{ 3, "DISABLED" }, { 4, "PORT_CONFIGURATION TRAINNING" },
	{ 5, "LINK_UP" },  { 6, "LINK_ERROR_RECOVERY" },
	{ 7, "PHY TEST" }, { OTHER, "invalid physical state" },
};

static void print_summary(const struct ibv_port_attr *attr)
{
	named_field(PORT, "state", states, attr->state);
	named_field(PORT, "max_mtu", mtus, attr->max_mtu);
	named_field(PORT, "active_mtu", mtus, attr->active_mtu);
	field(PORT, "sm_lid", "%d", attr->sm_lid);
	field(PORT, "port_lid", "%d", attr->lid);
	field(PORT, "port_lmc", "0x%02x", attr->lmc);
	field(PORT, "link_layer", "%s", name_of(link_layers, attr->link_layer));
}

static void print_details(const struct ibv_port_attr *attr)
{
	field(PORT, "max_msg_sz", "0x%x", attr->max_msg_sz);
	field(PORT, "port_cap_flags", "0x%08x", attr->port_cap_flags);
	field(PORT, "port_cap_flags2", "0x%04x", attr->port_cap_flags2);
	named_field(PORT, "max_vl_num", virtual_lanes, attr->max_vl_num);
	field(PORT, "bad_pkey_cntr", "0x%x", attr->bad_pkey_cntr);
	field(PORT, "qkey_viol_cntr", "0x%x", attr->qkey_viol_cntr);
	field(PORT, "sm_sl", "%d", attr->sm_sl);
	field(PORT, "pkey_tbl_len", "%d", attr->pkey_tbl_len);
	field(PORT, "gid_tbl_len", "%d", attr->gid_tbl_len);
	field(PORT, "subnet_timeout", "%d", attr->subnet_timeout);
	field(PORT, "init_type_reply", "%d", attr->init_type_reply);
	named_field(PORT, "active_width", widths, attr->active_width);
	named_field(PORT, "active_speed", lane_speeds, attr->active_speed);
}

static void print_gid(int index, const struct ibv_gid_entry *entry, bool ethernet)
{
	const uint8_t *raw = entry->gid.raw;
	char address[INET6_ADDRSTRLEN];

	printf("\t\t\tGID[%3d]:\t\t", index);
	/* A RoCE v2 GID is an IP address. */
	if (entry->gid_type == IBV_GID_TYPE_ROCE_V2) {
		printf("%s, RoCE v2\n", inet_ntop(AF_INET6, raw, address, sizeof(address)));
		return;
	}
	for (size_t i = 0; i < sizeof(entry->gid.raw); i += 2)
		printf("%s%02x%02x", i ? ":" : "", raw[i], raw[i + 1]);
	puts(ethernet ? ", RoCE v1" : "");
}

static void print_gids(struct ibv_context *context, unsigned int port,
		       const struct ibv_port_attr *attr)
{
	struct ibv_gid_entry entry;

	for (int index = 0; index < attr->gid_tbl_len; index++) {
		int error = ibv_query_gid_ex(context, port, index, &entry, 0);

		if (error && error != ENODATA)
			die_why(error, "Failed to query GID %d of port %u", index, port);
		/* An unused entry may still show the subnet's prefix. */
		if (!error && entry.gid.global.interface_id)
			print_gid(index, &entry, attr->link_layer == IBV_LINK_LAYER_ETHERNET);
	}
}

void print_port(struct ibv_context *context, unsigned int port, bool verbose)
{
	struct ibv_port_attr attr;
	int error = ibv_query_port(context, port, &attr);

	if (error)
		die_why(error, "Failed to query port %u", port);
	printf("\t\tport:\t%u\n", port);
	print_summary(&attr);
	if (verbose) {
		print_details(&attr);
		if (context->device->transport_type == IBV_TRANSPORT_IB)
			named_field(PORT, "phys_state", physical_states, attr.phys_state);
		print_gids(context, port, &attr);
	}
	putchar('\n');
}
