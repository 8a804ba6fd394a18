/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What goes in a cell: one piece of a request, and then the responder's verdict on it.
 *
 * A piece stands for as many InfiniBand packets as its length needs at the path's MTU, and takes
 * as many PSNs. A read or atomic brings room for its result.
 */
#ifndef SOFTHCA_ENGINE_PACKET_H
#define SOFTHCA_ENGINE_PACKET_H

#include "softhca/fabric/layout.h"
#include "softhca/fabric/port.h"

enum operation {
	OP_SEND,
	OP_WRITE,
	OP_READ,
	OP_COMPARE_SWAP,
	OP_FETCH_ADD,
	OP_MAIL, /* for no QP, and the rest of the packet is unused */
	/* Never in a packet. */
	OP_BIND,
	OP_INVALIDATE,
};

enum packet_flag {
	PACKET_FIRST = 1 << 0,	 /* of its message */
	PACKET_RESTART = 1 << 1, /* the requester has nothing else in flight */
	PACKET_IMMEDIATE = 1 << 2,
	PACKET_SOLICITED = 1 << 3,
	PACKET_GRH = 1 << 4,	    /* the payload begins with one */
	PACKET_INVALIDATE = 1 << 5, /* the key is in place of an immediate */
};

/* All but the first two come with a note in the cell that says why. */
enum verdict {
	VERDICT_DONE, /* as sent, so that success costs the responder no store */
	VERDICT_NOT_READY,
	VERDICT_IGNORED, /* a card would stay silent, and the requester's timer would run out */
	VERDICT_INVALID_REQUEST,
	VERDICT_ACCESS_ERROR,
	VERDICT_OPERATION_ERROR,
	VERDICT_BAD_RESPONSE, /* the requester would reject the size of the reply's packets */
	VERDICTS,
	VERDICT_LATER = VERDICTS, /* not an answer: the cell stays, and is judged again */
};

struct packet {
	uint8_t operation;
	uint8_t flags;
	uint8_t verdict;
	uint8_t transport; /* enum ibv_qp_type */
	uint8_t mtu : 4;
	uint8_t sl : 4;
	uint8_t source_port : 4;
	uint8_t dest_port : 4;
	uint16_t srq;
	uint32_t source_qpn;
	uint32_t dest_qpn;
	uint32_t psn;
	uint32_t remaining; /* bytes of the message from this piece on */
	uint32_t key;	    /* rkey or Q_Key */
	union {
		__be32 immediate;
		uint32_t rnr_timer; /* with VERDICT_NOT_READY */
	};
	uint64_t address;
};
_Static_assert(sizeof(struct packet) == CELL_HEADER_SIZE, "a packet is a cell's header");
_Static_assert(2 * MAX_DEVICES <= 1 << 4 && TABLE_SRQ_SIZE <= 1 << 16, "the narrow fields");

static inline bool is_atomic(enum operation operation)
{
	return operation == OP_COMPARE_SWAP || operation == OP_FETCH_ADD;
}

static inline bool brings_data_back(enum operation operation)
{
	return operation == OP_READ || is_atomic(operation);
}

static inline uint32_t packets_in(uint32_t length, enum ibv_mtu mtu)
{
	return length ? ((length - 1) >> mtu_shift(mtu)) + 1 : 1;
}

static inline uint32_t psn_after(uint32_t psn, uint32_t length, enum ibv_mtu mtu)
{
	return (psn + packets_in(length, mtu)) & 0xffffff;
}

#endif
