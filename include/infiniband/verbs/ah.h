/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Addresses, their handles, and link rates. */
#ifndef INFINIBAND_VERBS_AH_H
#define INFINIBAND_VERBS_AH_H

#include <infiniband/verbs/port.h>

#ifdef __cplusplus
extern "C" {
#endif

enum ibv_rate {
	IBV_RATE_MAX = 0, /* the port's own rate */
	IBV_RATE_2_5_GBPS = 2,
	IBV_RATE_5_GBPS = 5,
	IBV_RATE_10_GBPS = 3,
	IBV_RATE_20_GBPS = 6,
	IBV_RATE_30_GBPS = 4,
	IBV_RATE_40_GBPS = 7,
	IBV_RATE_60_GBPS = 8,
	IBV_RATE_80_GBPS = 9,
	IBV_RATE_120_GBPS = 10,
	IBV_RATE_14_GBPS = 11,
	IBV_RATE_56_GBPS = 12,
	IBV_RATE_112_GBPS = 13,
	IBV_RATE_168_GBPS = 14,
	IBV_RATE_25_GBPS = 15,
	IBV_RATE_100_GBPS = 16,
	IBV_RATE_200_GBPS = 17,
	IBV_RATE_300_GBPS = 18,
	IBV_RATE_28_GBPS = 19,
	IBV_RATE_50_GBPS = 20,
	IBV_RATE_400_GBPS = 21,
	IBV_RATE_600_GBPS = 22,
	IBV_RATE_800_GBPS = 23,
	IBV_RATE_1200_GBPS = 24,
};

/* Multiples of 2.5 Gbit/s, and Mbit/s. A value with no counterpart gives -1 or IBV_RATE_MAX. */
__attribute__((__const__)) int ibv_rate_to_mult(enum ibv_rate rate);
__attribute__((__const__)) enum ibv_rate mult_to_ibv_rate(int mult);
__attribute__((__const__)) int ibv_rate_to_mbps(enum ibv_rate rate);
__attribute__((__const__)) enum ibv_rate mbps_to_ibv_rate(int mbps);

struct ibv_global_route {
	union ibv_gid dgid;
	uint32_t flow_label;
	uint8_t sgid_index;
	uint8_t hop_limit;
	uint8_t traffic_class;
};

/* The global route header, as it lies in the first 40 bytes of a UD receive. */
struct ibv_grh {
	__be32 version_tclass_flow;
	__be16 paylen;
	uint8_t next_hdr;
	uint8_t hop_limit;
	union ibv_gid sgid;
	union ibv_gid dgid;
};

struct ibv_ah_attr {
	struct ibv_global_route grh; /* used if is_global is set */
	uint16_t dlid;
	uint8_t sl;
	uint8_t src_path_bits;
	uint8_t static_rate; /* enum ibv_rate */
	uint8_t is_global;
	uint8_t port_num;
};

struct ibv_ah {
	struct ibv_context *context;
	struct ibv_pd *pd;
	uint32_t handle;
};

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int ibv_destroy_ah(struct ibv_ah *ah);

/* The address that answers a received datagram. Fails with -1 and errno. */
int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port_num, struct ibv_wc *wc,
			struct ibv_grh *grh, struct ibv_ah_attr *ah_attr);
struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
				     uint8_t port_num);

#define ETHERNET_LL_SIZE 6

/* The next hop's MAC address and, unless @vid is NULL, the VLAN. Fails with a negative errno. */
int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
				uint8_t eth_mac[ETHERNET_LL_SIZE], uint16_t *vid);

#define IB_ROCE_UDP_ENCAP_VALID_PORT_MIN 0xc000
#define IB_ROCE_UDP_ENCAP_VALID_PORT_MAX 0xffff
#define IB_GRH_FLOWLABEL_MASK 0xfffff

/* Folds a flow label's 20 bits into the 14 that a RoCE v2 source port has free. */
static inline uint16_t ibv_flow_label_to_udp_sport(uint32_t fl)
{
	uint32_t label = fl & IB_GRH_FLOWLABEL_MASK;

	return (uint16_t)(IB_ROCE_UDP_ENCAP_VALID_PORT_MIN | ((label ^ (label >> 14)) & 0x3fff));
}

#ifdef __cplusplus
}
#endif

#endif
