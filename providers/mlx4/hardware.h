/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a ConnectX reads and writes: registers, WQEs and CQEs, all big-endian. */
#ifndef MLX4_HARDWARE_H
#define MLX4_HARDWARE_H

#include <endian.h>
#include <linux/types.h>
#include <stdint.h>

/* htobe32() for initialisers. */
#if __BYTE_ORDER == __LITTLE_ENDIAN
#define CONSTANT_BE32(value) __builtin_bswap32(value)
#else
#define CONSTANT_BE32(value) (value)
#endif

/* Pages of the command descriptor. */
enum mlx4_page {
	MLX4_PAGE_UAR = 0,
	MLX4_PAGE_BLUEFLAME = 1,
	MLX4_PAGE_CLOCK = 3,
};

/* Registers in the UAR. */
enum {
	MLX4_SEND_DOORBELL = 0x14,
	MLX4_CQ_DOORBELL = 0x20,
};

enum {
	MLX4_CQ_DB_REQ_NOT_SOL = 1 << 24,
	MLX4_CQ_DB_REQ_NOT = 2 << 24,
	MLX4_CQ_DB_SEQUENCE_SHIFT = 28,
	MLX4_CQ_DB_INDEX_MASK = 0xffffff,
};

/* A CQ's doorbell record. */
struct mlx4_cq_record {
	__be32 consumer_index;
	__be32 arm;
};

enum {
	MLX4_SEGMENT = 16,     /* the unit of a WQE's size */
	MLX4_BLOCK = 64,       /* the unit in which the card fetches a WQE */
	MLX4_PREFETCH = 2048,  /* how far it may read ahead in a send queue */
	MLX4_MAX_WQE = 1008,   /* 63 segments: the size field has six bits */
	MLX4_MAX_RING = 32768, /* WQE counters have 16 bits, which must tell two laps apart */
	MLX4_MAX_CQE = 0x3fffff,
	MLX4_INVALID_LKEY = 0x100, /* ends a short scatter list */
};

#define MLX4_WQE_OWNER 0x80000000U
#define MLX4_INLINE_SEG 0x80000000U
#define MLX4_STAMP 0xffffffffU /* a block that starts with this has not been written yet */

enum {
	MLX4_OPCODE_SEND_INVAL = 0x01,
	MLX4_OPCODE_RDMA_WRITE = 0x08,
	MLX4_OPCODE_RDMA_WRITE_IMM = 0x09,
	MLX4_OPCODE_SEND = 0x0a,
	MLX4_OPCODE_SEND_IMM = 0x0b,
	MLX4_OPCODE_RDMA_READ = 0x10,
	MLX4_OPCODE_ATOMIC_CS = 0x11,
	MLX4_OPCODE_ATOMIC_FA = 0x12,
};

/* mlx4_wqe_ctrl_seg.fence_size */
enum {
	MLX4_WQE_CTRL_SIZE_MASK = 0x3f,
	MLX4_WQE_CTRL_FENCE = 0x40,
};

/* mlx4_wqe_ctrl_seg.srcrb_flags */
enum {
	MLX4_WQE_CTRL_SOLICIT = 0x02,
	MLX4_WQE_CTRL_CQ_UPDATE = 0x0c,
	MLX4_WQE_CTRL_IP_HDR_CSUM = 0x10,
	MLX4_WQE_CTRL_TCP_UDP_CSUM = 0x20,
};

struct mlx4_wqe_ctrl_seg {
	__be32 owner_opcode; /* with the WQE's index in bits 23:8 for BlueFlame */
	union {
		struct {
			uint8_t reserved[3];
			uint8_t fence_size;
		};
		__be32 bf_qpn;
	};
	__be32 srcrb_flags;
	__be32 imm;
};

struct mlx4_wqe_raddr_seg {
	__be64 raddr;
	__be32 rkey;
	__be32 reserved;
};

struct mlx4_wqe_atomic_seg {
	__be64 swap_add;
	__be64 compare;
};

#define MLX4_AV_MULTICAST 0x80000000U /* in port_pd */
#define MLX4_AV_VLAN 0x20000000U

enum {
	MLX4_AV_GRH = 0x80, /* in g_slid */
	MLX4_AV_RATE_OFFSET = 5,
	MLX4_AV_MULTICAST_DLID = 0xc000,
};

struct mlx4_av {
	__be32 port_pd;
	uint8_t reserved1;
	uint8_t g_slid;
	__be16 dlid;
	uint8_t reserved2;
	uint8_t gid_index;
	uint8_t stat_rate;
	uint8_t hop_limit;
	__be32 sl_tclass_flowlabel;
	uint8_t dgid[16];
};

struct mlx4_wqe_datagram_seg {
	struct mlx4_av av;
	__be32 dqpn;
	__be32 qkey;
	__be16 vlan;
	uint8_t mac[6];
};

struct mlx4_wqe_data_seg {
	__be32 byte_count;
	__be32 lkey;
	__be64 addr;
};

struct mlx4_wqe_inline_seg {
	__be32 byte_count;
	uint8_t data[];
};

struct mlx4_wqe_srq_next_seg {
	uint16_t reserved1;
	__be16 next_wqe_index;
	uint32_t reserved2[3];
};

/* mlx4_cqe.owner_sr_opcode */
enum {
	MLX4_CQE_OWNER_MASK = 0x80,
	MLX4_CQE_IS_SEND_MASK = 0x40,
	MLX4_CQE_RESERVED_MASK = 0x20,
	MLX4_CQE_OPCODE_MASK = 0x1f,

	MLX4_RECV_OPCODE_RDMA_WRITE_IMM = 0x00,
	MLX4_RECV_OPCODE_SEND = 0x01,
	MLX4_RECV_OPCODE_SEND_IMM = 0x02,
	MLX4_RECV_OPCODE_SEND_INVAL = 0x03,
	MLX4_CQE_OPCODE_ERROR = 0x1e,
};

enum {
	MLX4_CQE_QPN_MASK = 0xffffff,
	MLX4_CQE_PKEY_INDEX_MASK = 0x7f,
	MLX4_CQE_PATH_BITS_MASK = 0x7f,
	MLX4_CQE_STATUS_IPV4_CSUM_OK = 0x10400004, /* an IPv4 packet, with both sums right */
};

enum mlx4_syndrome {
	MLX4_CQE_SYNDROME_LOCAL_LENGTH_ERR = 0x01,
	MLX4_CQE_SYNDROME_LOCAL_QP_OP_ERR = 0x02,
	MLX4_CQE_SYNDROME_LOCAL_PROT_ERR = 0x04,
	MLX4_CQE_SYNDROME_WR_FLUSH_ERR = 0x05,
	MLX4_CQE_SYNDROME_MW_BIND_ERR = 0x06,
	MLX4_CQE_SYNDROME_BAD_RESP_ERR = 0x10,
	MLX4_CQE_SYNDROME_LOCAL_ACCESS_ERR = 0x11,
	MLX4_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR = 0x12,
	MLX4_CQE_SYNDROME_REMOTE_ACCESS_ERR = 0x13,
	MLX4_CQE_SYNDROME_REMOTE_OP_ERR = 0x14,
	MLX4_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR = 0x15,
	MLX4_CQE_SYNDROME_RNR_RETRY_EXC_ERR = 0x16,
	MLX4_CQE_SYNDROME_REMOTE_ABORTED_ERR = 0x22,
};

/* The last 32 bytes of a CQ's entry. */
struct mlx4_cqe {
	__be32 vlan_my_qpn;
	__be32 immed_rss_invalid;
	__be32 g_mlpath_rqpn;
	union {
		struct {
			__be16 sl_vid;
			__be16 rlid;
		};
		__be32 ts_47_16; /* on a CQ that was created with timestamps */
	};
	__be32 status;
	__be32 byte_cnt;
	__be16 wqe_index;
	uint8_t vendor_err; /* these two only in an error completion */
	uint8_t syndrome;
	uint8_t reserved;
	uint8_t ts_15_8;
	uint8_t ts_7_0;
	uint8_t owner_sr_opcode;
};

_Static_assert(sizeof(struct mlx4_cq_record) == 8, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_ctrl_seg) == 16, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_raddr_seg) == 16, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_atomic_seg) == 16, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_av) == 32, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_datagram_seg) == 48, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_data_seg) == 16, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_inline_seg) == 4, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_srq_next_seg) == 16, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_cqe) == 32, "ConnectX layout");

#endif
