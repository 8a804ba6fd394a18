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
	OP_ASSIST,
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
	VERDICT_BUSY,	      /* the memory is another process's, which is slow to answer */
	VERDICTS,
	VERDICT_LATER = VERDICTS, /* not an answer: the cell stays, and is judged again */
};

/* Above the timer: the queue has had receives before, and has run dry. */
#define RNR_RAN_DRY (1U << 8)

struct packet {
	uint8_t operation;
	uint8_t flags;
	uint8_t verdict;
	uint8_t transport; /* enum ibv_qp_type */
	/* Two halves each. A compiler would write bit-fields by reading the shared line back. */
	uint8_t sl_mtu;
	uint8_t ports;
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

/* A packet up to its PSN: what is the same for all the plain sends of a connection. */
struct packet_start {
	uint64_t words[2];
};
_Static_assert(sizeof(struct packet_start) == offsetof(struct packet, psn), "a packet's start");

static inline struct packet packet_read(const void *header)
{
	struct packet packet = *(const struct packet *)header;

	/* Keeps the compiler from reading the shared header again after it has been checked. */
	atomic_signal_fence(memory_order_seq_cst);
	return packet;
}

static inline uint8_t halves(unsigned int high, unsigned int low)
{
	return high << 4 | low;
}

static inline unsigned int packet_sl(const struct packet *packet)
{
	return packet->sl_mtu >> 4;
}

static inline enum ibv_mtu packet_mtu(const struct packet *packet)
{
	return packet->sl_mtu & 0xf;
}

static inline uint8_t packet_source_port(const struct packet *packet)
{
	return packet->ports >> 4;
}

static inline uint8_t packet_dest_port(const struct packet *packet)
{
	return packet->ports & 0xf;
}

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
