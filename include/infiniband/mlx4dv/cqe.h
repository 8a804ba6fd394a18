/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The completions of a ConnectX. Part of <infiniband/mlx4dv.h>. */
#ifndef INFINIBAND_MLX4DV_CQE_H
#define INFINIBAND_MLX4DV_CQE_H

#include <linux/types.h>
#include <stdint.h>

/* Where the 64-bit register that arms a CQ is in its page, and the two ways to arm. */
enum {
	MLX4_CQ_DOORBELL = 0x20,
};

#define MLX4_CQ_DB_REQ_NOT_SOL (1 << 24)
#define MLX4_CQ_DB_REQ_NOT (2 << 24)

/* vlan_my_qpn */
enum {
	MLX4_CQE_QPN_MASK = 0xffffff,
	MLX4_CQE_VLAN_PRESENT_MASK = 0x20000000,
};

/* owner_sr_opcode. A send's completion has the opcode of its WQE. */
enum {
	MLX4_CQE_OWNER_MASK = 0x80,
	MLX4_CQE_IS_SEND_MASK = 0x40,
	MLX4_CQE_OPCODE_MASK = 0x1f,

	MLX4_RECV_OPCODE_RDMA_WRITE_IMM = 0x00,
	MLX4_RECV_OPCODE_SEND = 0x01,
	MLX4_RECV_OPCODE_SEND_IMM = 0x02,
	MLX4_RECV_OPCODE_SEND_INVAL = 0x03,
	MLX4_CQE_OPCODE_RESIZE = 0x16, /* the last entry of a ring that has been replaced */
	MLX4_CQE_OPCODE_ERROR = 0x1e,  /* the entry is a struct mlx4_err_cqe */
};

enum mlx4_cqe_status {
	MLX4_CQE_STATUS_TCP_UDP_CSUM_OK = 0x00000004,
	MLX4_CQE_STATUS_IPV4_PKT = 0x00400000,
	MLX4_CQE_STATUS_IP_HDR_CSUM_OK = 0x10000000,
	MLX4_CQE_STATUS_IPV4_CSUM_OK = 0x10400004, /* all three */
};

struct mlx4_cqe {
	__be32 vlan_my_qpn;
	__be32 immed_rss_invalid;
	__be32 g_mlpath_rqpn; /* with XRC, the low 24 bits are the SRQ's number */
	__extension__ union {
		__extension__ struct {
			__be16 sl_vid;
			__be16 rlid;
		};
		__be32 ts_47_16; /* on a CQ that was created with timestamps */
	};
	__be32 status;
	__be32 byte_cnt;
	__be16 wqe_index;
	__be16 checksum;
	uint8_t reserved3;
	uint8_t ts_15_8;
	uint8_t ts_7_0;
	uint8_t owner_sr_opcode;
};

enum {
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

struct mlx4_err_cqe {
	uint32_t vlan_my_qpn;
	uint32_t reserved1[5];
	uint16_t wqe_index;
	uint8_t vendor_err;
	uint8_t syndrome;
	uint8_t reserved2[3];
	uint8_t owner_sr_opcode;
};

/* 0 or MLX4_CQE_OWNER_MASK. The card writes 0 on a ring's first lap, and then alternates. */
static inline uint8_t mlx4dv_get_cqe_owner(struct mlx4_cqe *cqe)
{
	return cqe->owner_sr_opcode & MLX4_CQE_OWNER_MASK;
}

/* Takes the MLX4_CQE_OWNER_MASK bit of @val. */
static inline void mlx4dv_set_cqe_owner(struct mlx4_cqe *cqe, uint8_t val)
{
	cqe->owner_sr_opcode ^= (cqe->owner_sr_opcode ^ val) & MLX4_CQE_OWNER_MASK;
}

static inline uint8_t mlx4dv_get_cqe_opcode(struct mlx4_cqe *cqe)
{
	return cqe->owner_sr_opcode & MLX4_CQE_OPCODE_MASK;
}

#endif
