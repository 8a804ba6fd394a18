/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Address handles, and the address that answers a datagram. */
#include <netinet/in.h>
#include <netinet/ip.h>

#include "libibverbs/boundary.h"
#include "libibverbs/gid.h"
#include "libibverbs/layer/call.h"
#include "libibverbs/neighbour.h"
#include "libibverbs/ops.h"

#define NEXT_HEADER_IB 0x1b

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ibv_ah *ah = call_create_ah(pd, attr);

	if (ah) {
		ah->context = pd->context;
		ah->pd = pd;
	}
	return ah;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	return call_destroy_ah(ah);
}

static bool checksum_holds(const struct iphdr *ip)
{
	uint16_t words[sizeof(*ip) / 2];
	uint32_t sum = 0;

	memcpy(words, ip, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum += words[i];
	return sum % 0xffff == 0;
}

static union ibv_gid gid_of_ipv4(__be32 address)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	memcpy(&gid.raw[12], &address, sizeof(address));
	return gid;
}

/*
 * RoCE v2 over IPv4 puts its header in the last 20 of the 40 bytes, and leaves the first 20
 * undefined. If they happen to look like a GRH, the checksum decides. Gives an equivalent GRH.
 */
static int read_header(const void *received, struct ibv_grh *grh)
{
	struct iphdr ip;
	bool is_grh;

	memcpy(grh, received, sizeof(*grh));
	memcpy(&ip, (const char *)received + sizeof(*grh) - sizeof(ip), sizeof(ip));
	is_grh = be32toh(grh->version_tclass_flow) >> 28 == 6;
	if (ip.version == 4 && (!is_grh || (ip.ihl == 5 && checksum_holds(&ip)))) {
		*grh = (struct ibv_grh){
			.version_tclass_flow = htobe32(6U << 28 | (uint32_t)ip.tos << 20),
			.next_hdr = IPPROTO_UDP,
			.hop_limit = ip.ttl,
			.sgid = gid_of_ipv4(ip.saddr),
			.dgid = gid_of_ipv4(ip.daddr),
		};
		return 0;
	}
	if (!is_grh)
		return refuse(EPROTONOSUPPORT, "grh holds neither a GRH nor an IP header");
	if (grh->next_hdr != NEXT_HEADER_IB && grh->next_hdr != IPPROTO_UDP)
		return refuse(EPROTONOSUPPORT, "grh's next_hdr is %#x; expected %#x or UDP",
			      grh->next_hdr, NEXT_HEADER_IB);
	return 0;
}

static int reverse_route(struct ibv_context *context, uint8_t port_num,
			 const struct ibv_grh *received, struct ibv_global_route *route)
{
	struct ibv_grh grh;
	int index, err;

	if (!received)
		return refuse(EINVAL, "grh is NULL, but wc_flags has IBV_WC_GRH");
	err = read_header(received, &grh);
	if (err)
		return err;
	index = gid_find(context, port_num, &grh.dgid, grh.next_hdr == IPPROTO_UDP);
	if (index < 0)
		return index;
	if (index > UINT8_MAX)
		return refuse(ERANGE, "the GID has index %d; sgid_index holds up to %d", index,
			      UINT8_MAX);
	route->dgid = grh.sgid;
	route->sgid_index = index;
	route->flow_label = be32toh(grh.version_tclass_flow) & IB_GRH_FLOWLABEL_MASK;
	route->traffic_class = be32toh(grh.version_tclass_flow) >> 20 & 0xff;
	route->hop_limit = grh.hop_limit;
	return 0;
}

static int address_of_sender(struct ibv_context *context, uint8_t port_num, struct ibv_wc *wc,
			     struct ibv_grh *grh, struct ibv_ah_attr *ah_attr)
{
	struct ibv_ah_attr attr;
	int err;

	memset(&attr, 0, sizeof(attr));
	attr.dlid = wc->slid;
	attr.sl = wc->sl;
	attr.src_path_bits = wc->dlid_path_bits;
	attr.port_num = port_num;
	attr.is_global = !!(wc->wc_flags & IBV_WC_GRH);
	err = attr.is_global ? reverse_route(context, port_num, grh, &attr.grh) : 0;
	if (!err)
		memcpy(ah_attr, &attr, sizeof(attr));
	return err;
}

int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port_num, struct ibv_wc *wc,
			struct ibv_grh *grh, struct ibv_ah_attr *ah_attr)
{
	int err = address_of_sender(context, port_num, wc, grh, ah_attr);

	return err ? as_minus_one(VERBENA_REFUSED(init_ah_from_wc, context, context, err)) : 0;
}

struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
				     uint8_t port_num)
{
	struct ibv_ah_attr attr;
	int err = address_of_sender(pd->context, port_num, wc, grh, &attr);

	if (err)
		return as_null(VERBENA_REFUSED(create_ah, pd->context, pd, err));
	return ibv_create_ah(pd, &attr);
}

int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
				uint8_t eth_mac[ETHERNET_LL_SIZE], uint16_t *vid)
{
	struct ibv_gid_entry source;
	struct next_hop hop;
	int err;

	err = gid_get(context, attr->port_num, attr->grh.sgid_index, &source);
	if (!err)
		err = neighbour_resolve(&source, &attr->grh.dgid, &hop);
	if (err)
		return -as_errno(VERBENA_REFUSED(resolve_eth_l2_from_gid, context, context, err));
	memcpy(eth_mac, hop.mac, sizeof(hop.mac));
	if (vid)
		*vid = hop.vlan;
	return 0;
}
