/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a ConnectX reads and writes in queues. The provider has its own description of the same
 * bytes; sharing one would hide a mistake from both.
 */
#ifndef SOFTHCA_ENGINE_FORMAT_H
#define SOFTHCA_ENGINE_FORMAT_H

#include <endian.h>
#include <linux/types.h>
#include <stdint.h>

#include "util/sanitizer.h"

#define QPN_MASK 0xffffffU
#define PSN_MASK 0xffffffU
#define SEGMENT_SIZE 16

enum wqe_opcode {
	WQE_SEND_INVALIDATE = 0x01,
	WQE_WRITE = 0x08,
	WQE_WRITE_IMMEDIATE = 0x09,
	WQE_SEND = 0x0a,
	WQE_SEND_IMMEDIATE = 0x0b,
	WQE_READ = 0x10,
	WQE_COMPARE_SWAP = 0x11,
	WQE_FETCH_ADD = 0x12,
	WQE_BIND = 0x18,
	WQE_LOCAL_INVALIDATE = 0x1b,
	WQE_OPCODES = 0x20,
};

#define CONTROL_OWNER (1U << 31)
#define CONTROL_FENCE 0x40
#define CONTROL_SIZE_MASK 0x3f
#define CONTROL_SOLICITED 0x02
#define CONTROL_WANTS_CQE 0x0c
#define CONTROL_SRQ_SHIFT 8

struct control_segment {
	__be32 owner_opcode;
	uint8_t blueflame_qpn[3];
	uint8_t fence_size;
	__be32 flags;
	__be32 immediate;
};

struct address_segment {
	__be64 address;
	__be32 rkey;
	__be32 reserved;
};

struct atomic_segment {
	__be64 operand;
	__be64 compare;
};

#define BIND_READ (1U << 29)
#define BIND_WRITE (1U << 30)
#define BIND_ATOMIC (1U << 31)
#define BIND_ZERO_BASED (1U << 30)
#define BIND_TYPE_2 (1U << 31)

struct bind_segment {
	__be32 access;
	__be32 kind;
	__be32 rkey;
	__be32 lkey;
	__be64 address;
	__be64 length;
};

struct invalidate_segment {
	__be64 reserved1;
	__be32 key;
	__be32 reserved2[5];
};

#define DATAGRAM_PD_MASK 0xffffffU
#define DATAGRAM_HAS_GRH 0x80
#define QKEY_USE_OWN (1U << 31)

struct datagram_segment {
	__be32 port_pd;
	uint8_t reserved1;
	uint8_t grh_path_bits;
	__be16 dlid;
	uint8_t reserved2;
	uint8_t gid_index;
	uint8_t rate;
	uint8_t hop_limit;
	__be32 sl_class_flow;
	uint8_t dgid[16];
	__be32 qpn;
	__be32 qkey;
	__be16 vlan;
	uint8_t mac[6];
};

#define DATA_INLINE (1U << 31)
#define DATA_ZERO_MEANS (1U << 31) /* in a send WQE, a plain length of 0 is 2 GiB */
#define LKEY_END_OF_LIST 0x100

struct data_segment {
	__be32 length;
	__be32 lkey;
	__be64 address;
};

struct srq_segment {
	__be16 reserved1;
	__be16 next;
	__be32 reserved2[3];
};

enum syndrome {
	SYNDROME_NONE = 0x00,
	SYNDROME_LOCAL_LENGTH = 0x01,
	SYNDROME_LOCAL_QP_OPERATION = 0x02,
	SYNDROME_LOCAL_PROTECTION = 0x04,
	SYNDROME_FLUSHED = 0x05,
	SYNDROME_BIND = 0x06,
	SYNDROME_BAD_RESPONSE = 0x10,
	SYNDROME_LOCAL_ACCESS = 0x11,
	SYNDROME_REMOTE_INVALID_REQUEST = 0x12,
	SYNDROME_REMOTE_ACCESS = 0x13,
	SYNDROME_REMOTE_OPERATION = 0x14,
	SYNDROME_RETRIES_EXCEEDED = 0x15,
	SYNDROME_RNR_RETRIES_EXCEEDED = 0x16,
};

enum cqe_opcode {
	CQE_RECEIVED_WRITE_IMMEDIATE = 0x00,
	CQE_RECEIVED_SEND = 0x01,
	CQE_RECEIVED_SEND_IMMEDIATE = 0x02,
	CQE_RECEIVED_SEND_INVALIDATE = 0x03,
	CQE_RESIZE = 0x16,
	CQE_ERROR = 0x1e,
	CQE_IS_SEND = 0x40,
	CQE_OWNER = 0x80,
};

#define CQE_HAS_GRH (1U << 31)
#define CQE_INVALID_FILL 0xcc

struct cqe {
	__be32 qpn;
	__be32 immediate; /* or the P_Key index */
	__be32 source;
	__be16 sl; /* with the next, the clock's high bits on a timestamping CQ */
	__be16 slid;
	__be32 checksum_status;
	__be32 length;
	__be16 wqe_index;
	uint8_t vendor_error;
	uint8_t syndrome;
	uint8_t reserved;
	uint8_t clock_low[2];
	uint8_t owner_opcode;
};

#define CQ_INDEX_MASK 0xffffffU
#define ARM_COMMAND(word) ((word) >> 24 & 3)

enum arm_command {
	ARM_NONE,
	ARM_SOLICITED,
	ARM_ANY
};

struct grh {
	__be32 version_class_flow;
	__be16 payload_length;
	uint8_t next_header;
	uint8_t hop_limit;
	uint8_t sgid[16];
	uint8_t dgid[16];
};

_Static_assert(sizeof(struct control_segment) == 16, "hardware format");
_Static_assert(sizeof(struct address_segment) == 16, "hardware format");
_Static_assert(sizeof(struct atomic_segment) == 16, "hardware format");
_Static_assert(sizeof(struct bind_segment) == 32, "hardware format");
_Static_assert(sizeof(struct invalidate_segment) == 32, "hardware format");
_Static_assert(sizeof(struct datagram_segment) == 48, "hardware format");
_Static_assert(sizeof(struct data_segment) == 16, "hardware format");
_Static_assert(sizeof(struct srq_segment) == 16, "hardware format");
_Static_assert(sizeof(struct cqe) == 32, "hardware format");
_Static_assert(sizeof(struct grh) == 40, "wire format");

/* Reads an owner word or doorbell record. Pairs with the barrier before the provider wrote it. */
static inline uint32_t read_handover(const __be32 *word)
{
	__be32 value = __atomic_load_n(word, __ATOMIC_ACQUIRE);

	tsan_take_over(word);
	return be32toh(value);
}

#endif
