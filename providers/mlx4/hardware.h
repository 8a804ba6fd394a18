/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a ConnectX reads and writes, beyond the layouts that <infiniband/mlx4dv.h> makes public. */
#ifndef MLX4_HARDWARE_H
#define MLX4_HARDWARE_H

#include <infiniband/mlx4dv.h>

/* htobe32() for initialisers. */
#define CONSTANT_BE32(value) VERBENA_BIG_ENDIAN(32, value)

/* Pages of the command descriptor. */
enum mlx4_page {
	MLX4_PAGE_UAR = 0,
	MLX4_PAGE_BLUEFLAME = 1,
	MLX4_PAGE_CLOCK = 3,
};

enum {
	MLX4_CQ_DB_SEQUENCE_SHIFT = 28,
	MLX4_CQ_DB_INDEX_MASK = 0xffffff,
};

enum {
	MLX4_SEGMENT = 16,    /* the unit of a WQE's size */
	MLX4_BLOCK = 64,      /* the unit in which the card fetches a WQE */
	MLX4_PREFETCH = 2048, /* how far it may read ahead in a send queue */
	MLX4_MAX_WQE = 1008,  /* 63 segments: the size field has six bits */
	MLX4_MAX_STRIDE = 1024,
	MLX4_MAX_RING = 32768, /* WQE counters have 16 bits, which must tell two laps apart */
	MLX4_MAX_CQE = 0x3fffff,
	MLX4_MAC_LENGTH = 6,
};

#define MLX4_WQE_OWNER 0x80000000U
#define MLX4_STAMP 0xffffffffU /* a block that starts with this has not been written yet */

enum {
	MLX4_WQE_CTRL_SIZE_MASK = 0x3f, /* in fence_size */
	MLX4_WQE_CTRL_SRQN_SHIFT = 8,	/* in srcrb_flags */
};

#define MLX4_AV_MULTICAST 0x80000000U /* in port_pd */
#define MLX4_AV_VLAN 0x20000000U

enum {
	MLX4_AV_GRH = 0x80, /* in g_slid */
	MLX4_AV_RATE_OFFSET = 5,
	MLX4_AV_MULTICAST_DLID = 0xc000,
};

enum {
	MLX4_CQE_RESERVED_MASK = 0x20, /* in owner_sr_opcode */
	MLX4_CQE_XRC_QPN = 1 << 23,    /* in the numbers of XRC receive QPs, and no others */
	MLX4_CQE_PKEY_INDEX_MASK = 0x7f,
	MLX4_CQE_PATH_BITS_MASK = 0x7f,
};

_Static_assert(sizeof(struct mlx4_wqe_ctrl_seg) == 16, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_raddr_seg) == 16, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_atomic_seg) == 16, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_av) == 32, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_datagram_seg) == 48, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_bind_seg) == 32, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_local_inval_seg) == 32, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_data_seg) == 16, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_inline_seg) == 4, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_wqe_srq_next_seg) == 16, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_cqe) == 32, "ConnectX layout");
_Static_assert(sizeof(struct mlx4_err_cqe) == 32, "ConnectX layout");

#endif
