/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Address handles. They are datagram segments made ahead of time; the driver never sees one. */
#include <stdlib.h>

#include "providers/mlx4/mlx4.h"

enum {
	VLAN_IDS = 0x1000, /* any larger id means that there is no VLAN */
	FLOW_LABEL_MASK = 0xfffff,
	PATH_BITS_MASK = 0x7f,
};

static void set_global_route(struct mlx4_av *av, const struct ibv_global_route *grh)
{
	av->g_slid |= MLX4_AV_GRH;
	av->gid_index = grh->sgid_index;
	av->hop_limit = grh->hop_limit;
	av->sl_tclass_flowlabel |=
		htobe32((uint32_t)grh->traffic_class << 20 | (grh->flow_label & FLOW_LABEL_MASK));
	memcpy(av->dgid, grh->dgid.raw, sizeof(av->dgid));
}

static void set_infiniband_path(struct mlx4_av *av, const struct ibv_ah_attr *attr)
{
	av->g_slid |= attr->src_path_bits & PATH_BITS_MASK;
	av->dlid = htobe16(attr->dlid);
	av->sl_tclass_flowlabel |= htobe32((uint32_t)attr->sl << 28);
}

static uint16_t vlan_in_gid(const union ibv_gid *gid)
{
	return gid->raw[11] << 8 | gid->raw[12];
}

static bool is_link_local(const union ibv_gid *gid)
{
	static const uint8_t prefix[8] = { 0xfe, 0x80 };

	return !memcmp(gid->raw, prefix, sizeof(prefix));
}

/* The interface id is a modified EUI-64, whose middle holds the VLAN. */
static int resolve_link_local(struct mlx4_wqe_datagram_seg *segment, const union ibv_gid *gid)
{
	memcpy(segment->mac, &gid->raw[8], MLX4_MAC_LENGTH / 2);
	memcpy(segment->mac + MLX4_MAC_LENGTH / 2, &gid->raw[13], MLX4_MAC_LENGTH / 2);
	segment->mac[0] ^= 2;
	return vlan_in_gid(gid);
}

/* A group's GID names no VLAN, so the frame goes out on that of the source. */
static int resolve_multicast(struct mlx4_wqe_datagram_seg *segment, struct ibv_context *context,
			     const struct ibv_ah_attr *attr)
{
	union ibv_gid source;

	if (ibv_query_gid(context, attr->port_num, attr->grh.sgid_index, &source))
		return refuse(EINVAL, "grh.sgid_index is %u; port %u has no such GID",
			      attr->grh.sgid_index, attr->port_num);
	segment->mac[0] = 0x33;
	segment->mac[1] = 0x33;
	memcpy(&segment->mac[2], &attr->grh.dgid.raw[12], MLX4_MAC_LENGTH - 2);
	segment->av.dlid = htobe16(MLX4_AV_MULTICAST_DLID);
	segment->av.port_pd |= htobe32(MLX4_AV_MULTICAST);
	return vlan_in_gid(&source);
}

static int resolve_neighbour(struct mlx4_wqe_datagram_seg *segment, struct ibv_context *context,
			     struct ibv_ah_attr *attr)
{
	uint16_t vlan = UINT16_MAX;

	errno = 0;
	if (ibv_resolve_eth_l2_from_gid(context, attr, segment->mac, &vlan))
		return errno ? -errno : -EHOSTUNREACH;
	return vlan;
}

/* Sets the destination's MAC and returns its VLAN id. */
static int resolve_mac(struct mlx4_wqe_datagram_seg *segment, struct ibv_context *context,
		       struct ibv_ah_attr *attr, int traits)
{
	const union ibv_gid *gid = &attr->grh.dgid;

	if (traits & MLX4_PORT_IP_BASED_GIDS)
		return resolve_neighbour(segment, context, attr);
	if (is_link_local(gid))
		return resolve_link_local(segment, gid);
	if (gid->raw[0] == 0xff)
		return resolve_multicast(segment, context, attr);
	return refuse(
		EINVAL,
		"grh.dgid starts with %02x%02x; port %u takes only link-local and multicast GIDs",
		gid->raw[0], gid->raw[1], attr->port_num);
}

static int set_ethernet_path(struct mlx4_wqe_datagram_seg *segment, struct ibv_context *context,
			     struct ibv_ah_attr *attr, int traits)
{
	int vlan;

	if (!attr->is_global)
		return refuse(EINVAL, "is_global is 0; port %u is Ethernet and needs a GRH",
			      attr->port_num);
	vlan = resolve_mac(segment, context, attr, traits);
	if (vlan < 0)
		return vlan;
	segment->av.sl_tclass_flowlabel |= htobe32((uint32_t)attr->sl << 29);
	if (vlan < VLAN_IDS) {
		segment->av.port_pd |= htobe32(MLX4_AV_VLAN);
		segment->vlan = htobe16(attr->sl << 13 | vlan);
	}
	return 0;
}

static int build_segment(struct mlx4_wqe_datagram_seg *segment, struct ibv_pd *pd,
			 struct ibv_ah_attr *attr)
{
	int traits = mlx4_port_traits(mlx4_context_of(pd->context), attr->port_num);
	int err = traits < 0 ? traits : mlx4_use_pd(pd);

	if (err)
		return err;
	segment->av.port_pd = htobe32((uint32_t)attr->port_num << 24 | mlx4_pd_of(pd)->pdn);
	if (attr->static_rate)
		segment->av.stat_rate = attr->static_rate + MLX4_AV_RATE_OFFSET;
	if (attr->is_global)
		set_global_route(&segment->av, &attr->grh);
	if (traits & MLX4_PORT_ETHERNET)
		return set_ethernet_path(segment, pd->context, attr, traits);
	set_infiniband_path(&segment->av, attr);
	return 0;
}

struct ibv_ah *mlx4_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct mlx4_ah *ah = calloc(1, sizeof(*ah));
	int err;

	if (!ah)
		return mlx4_fail(refuse(ENOMEM, "no memory for an address handle"));
	err = build_segment(&ah->segment, pd, attr);
	if (err) {
		free(ah);
		return mlx4_fail(err);
	}
	return &ah->ibv;
}

int mlx4_destroy_ah(struct ibv_ah *ah)
{
	free(mlx4_ah_of(ah));
	return 0;
}
