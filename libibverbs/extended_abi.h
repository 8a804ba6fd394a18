/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the extended command dialect adds to the kernel's. Both sides of the seam use this file, as
 * both use the kernel's headers for mainline.
 */
#ifndef LIBIBVERBS_EXTENDED_ABI_H
#define LIBIBVERBS_EXTENDED_ABI_H

#include <linux/types.h>

enum extended_command {
	EXTENDED_CMD_ALLOC_SHPD = 46,
	EXTENDED_CMD_SHARE_PD,
	EXTENDED_CMD_REG_MR_RELAXED,   /* as REG_MR */
	EXTENDED_CMD_DEREG_MR_RELAXED, /* as DEREG_MR */
	EXTENDED_CMD_FLUSH_RELAXED_MR,
};

/* As with the kernel's requests, the user_handle that follows these is not part of the struct. */
struct extended_alloc_shpd {
	__aligned_u64 response;
	__u32 pd_handle;
	__u32 reserved;
	__aligned_u64 share_key;
};

struct extended_alloc_shpd_resp {
	__u32 shpd_handle;
	__u32 reserved;
};

/* The reply is that of ALLOC_PD. */
struct extended_share_pd {
	__aligned_u64 response;
	__u32 shpd_handle;
	__u32 reserved;
	__aligned_u64 share_key;
};

struct extended_flush_relaxed_mr {
	__u32 pd_handle;
	__u32 reserved;
};

/*
 * Queues that the mlx4 driver allocates. A command that creates or resizes a queue, and has no
 * driver request, gets one of the driver replies below. Map offsets are in the command descriptor.
 */
#define EXTENDED_QUEUE_REVISION 1

/* Zeroed, except that a CQ's entries are marked invalid. */
struct extended_buffer {
	__u32 revision;
	__u32 reserved;
	__aligned_u64 map_offset;
	__aligned_u64 map_length;
};

/* One doorbell record of 4 bytes, zeroed. Other records share its page. */
struct extended_record {
	__aligned_u64 map_offset;
	__u32 map_length; /* 0 if there is no record */
	__u32 offset;
};

/* A work queue within a buffer. */
struct extended_ring {
	__u32 offset;
	__u32 count; /* a power of two; 0 if there is no such queue */
	__u32 stride;
};

struct extended_create_cq_resp {
	struct extended_buffer buffer;
	__u32 cqn;
	__u32 count;
	struct extended_record consumer_index;
	struct extended_record arm;
};

/* The old ring's mapping stays readable until the CQ's next resize or its end. */
struct extended_resize_cq_resp {
	struct extended_buffer buffer;
	__u32 count;
	__u32 reserved;
};

/* The driver sizes both queues from the capabilities. An XRC receive QP has no such reply. */
struct extended_create_qp_resp {
	struct extended_buffer buffer;
	struct extended_ring sq;
	struct extended_ring rq;
	__u32 sq_headroom; /* included in sq.count */
	__u32 reserved;
	struct extended_record rq_record;
};

/* Here and in the core's fields, the number of work requests includes the spare slot. */
struct extended_create_srq_resp {
	struct extended_buffer buffer;
	__u32 srqn;
	__u32 count;
	__u32 stride;
	__u32 reserved;
	struct extended_record record;
};

_Static_assert(sizeof(struct extended_alloc_shpd) == 24, "wire format");
_Static_assert(sizeof(struct extended_share_pd) == 24, "wire format");
_Static_assert(sizeof(struct extended_create_cq_resp) == 64, "wire format");
_Static_assert(sizeof(struct extended_resize_cq_resp) == 32, "wire format");
_Static_assert(sizeof(struct extended_create_qp_resp) == 72, "wire format");
_Static_assert(sizeof(struct extended_create_srq_resp) == 56, "wire format");

#endif
