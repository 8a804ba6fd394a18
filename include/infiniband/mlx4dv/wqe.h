/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The segments of a ConnectX's work requests. Part of <infiniband/mlx4dv.h>. */
#ifndef INFINIBAND_MLX4DV_WQE_H
#define INFINIBAND_MLX4DV_WQE_H

#include <linux/types.h>
#include <stdint.h>
#include <string.h>

/* <endian.h> hides its conversions from strictly conforming programs. */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define VERBENA_BIG_ENDIAN(bits, value) __builtin_bswap##bits(value)
#else
#define VERBENA_BIG_ENDIAN(bits, value) (value)
#endif

/* Where the 32-bit register that announces sends is in its page. */
enum {
	MLX4_SEND_DOORBELL = 0x14,
};

enum {
	MLX4_OPCODE_NOP = 0x00,
	MLX4_OPCODE_SEND_INVAL = 0x01,
	MLX4_OPCODE_RDMA_WRITE = 0x08,
	MLX4_OPCODE_RDMA_WRITE_IMM = 0x09,
	MLX4_OPCODE_SEND = 0x0a,
	MLX4_OPCODE_SEND_IMM = 0x0b,
	MLX4_OPCODE_LSO = 0x0e,
	MLX4_OPCODE_RDMA_READ = 0x10,
	MLX4_OPCODE_ATOMIC_CS = 0x11,
	MLX4_OPCODE_ATOMIC_FA = 0x12,
	MLX4_OPCODE_MASKED_ATOMIC_CS = 0x14,
	MLX4_OPCODE_MASKED_ATOMIC_FA = 0x15,
	MLX4_OPCODE_BIND_MW = 0x18,
	MLX4_OPCODE_FMR = 0x19,
	MLX4_OPCODE_LOCAL_INVAL = 0x1b,
	MLX4_OPCODE_CONFIG_CMD = 0x1f,
};

enum {
	MLX4_WQE_CTRL_FENCE = 0x40, /* in fence_size; the others are in srcrb_flags */
	MLX4_WQE_CTRL_SOLICIT = 0x02,
	MLX4_WQE_CTRL_CQ_UPDATE = 0x0c,
	MLX4_WQE_CTRL_IP_HDR_CSUM = 0x10,
	MLX4_WQE_CTRL_TCP_UDP_CSUM = 0x20,
	MLX4_WQE_CTRL_STRONG_ORDER = 0x80,
};

struct mlx4_wqe_ctrl_seg {
	__be32 owner_opcode; /* with the WQE's index in bits 23:8 for BlueFlame */
	__extension__ union {
		__extension__ struct {
			uint8_t reserved[3];
			uint8_t fence_size; /* the low 6 bits count units of 16 bytes */
		};
		__be32 bf_qpn;
	};
	/* The flags share a word with an XRC SRQ's number, or with a raw frame's first 2 bytes. */
	__extension__ union {
		__be32 srcrb_flags;
		__be16 srcrb_flags16[2];
	};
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

__extension__ enum {
	MLX4_WQE_MW_REMOTE_READ = 0x20000000, /* in flags1 */
	MLX4_WQE_MW_REMOTE_WRITE = 0x40000000,
	MLX4_WQE_MW_ATOMIC = 0x80000000,
	MLX4_WQE_BIND_ZERO_BASED = 0x40000000, /* in flags2 */
	MLX4_WQE_BIND_TYPE_2 = 0x80000000,
};

struct mlx4_wqe_bind_seg {
	__be32 flags1;
	__be32 flags2;
	__be32 new_rkey;
	__be32 lkey;
	__be64 addr;
	__be64 length;
};

struct mlx4_wqe_local_inval_seg {
	uint64_t reserved1;
	__be32 mem_key;
	uint32_t reserved2;
	uint64_t reserved3[2];
};

struct mlx4_wqe_lso_seg {
	__be32 mss_hdr_size;
	__extension__ __be32 header[0];
};

__extension__ enum {
	MLX4_INLINE_SEG = 0x80000000, /* in byte_count: the bytes follow it */
	MLX4_INLINE_ALIGN = 64,	      /* no inline segment crosses a multiple of this */
	MLX4_INVALID_LKEY = 0x100,    /* ends a short scatter list */
};

struct mlx4_wqe_data_seg {
	__be32 byte_count;
	__be32 lkey;
	__be64 addr;
};

struct mlx4_wqe_inline_seg {
	__be32 byte_count;
};

struct mlx4_wqe_srq_next_seg {
	uint16_t reserved1;
	__be16 next_wqe_index;
	uint32_t reserved2[3];
};

/*
 * These take numbers in the host's byte order, but for @imm, which is copied. They order nothing:
 * the caller sees to it that the card meets the owner bit last.
 */
static inline void mlx4dv_set_ctrl_seg(struct mlx4_wqe_ctrl_seg *seg, uint32_t owner_opcode,
				       uint8_t fence_size, uint32_t srcrb_flags, uint32_t imm)
{
	seg->imm = imm;
	seg->srcrb_flags = VERBENA_BIG_ENDIAN(32, srcrb_flags);
	seg->fence_size = fence_size;
	seg->owner_opcode = VERBENA_BIG_ENDIAN(32, owner_opcode);
}

static inline void mlx4dv_set_dgram_seg(struct mlx4_wqe_datagram_seg *seg, uint32_t port_pd,
					uint8_t g_slid, uint16_t dlid, uint8_t gid_index,
					uint8_t stat_rate, uint8_t hop_limit,
					uint32_t sl_tclass_flowlabel, uint8_t *dgid, uint32_t dqpn,
					uint32_t qkey, uint16_t vlan, uint8_t *mac)
{
	struct mlx4_av *route = &seg->av;

	memcpy(route->dgid, dgid, sizeof(route->dgid));
	memcpy(seg->mac, mac, sizeof(seg->mac));
	route->port_pd = VERBENA_BIG_ENDIAN(32, port_pd);
	route->sl_tclass_flowlabel = VERBENA_BIG_ENDIAN(32, sl_tclass_flowlabel);
	route->dlid = VERBENA_BIG_ENDIAN(16, dlid);
	route->g_slid = g_slid;
	route->gid_index = gid_index;
	route->stat_rate = stat_rate;
	route->hop_limit = hop_limit;
	seg->dqpn = VERBENA_BIG_ENDIAN(32, dqpn);
	seg->qkey = VERBENA_BIG_ENDIAN(32, qkey);
	seg->vlan = VERBENA_BIG_ENDIAN(16, vlan);
}

static inline void mlx4dv_set_data_seg(struct mlx4_wqe_data_seg *seg, uint32_t length,
				       uint32_t lkey, uintptr_t address)
{
	seg->addr = VERBENA_BIG_ENDIAN(64, address);
	seg->lkey = VERBENA_BIG_ENDIAN(32, lkey);
	seg->byte_count = VERBENA_BIG_ENDIAN(32, length);
}

#endif
