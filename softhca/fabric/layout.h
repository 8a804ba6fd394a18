/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The file that a fabric's members share. It is sparse: a part gets its pages, with
 * storage_reserve(), before anybody touches it. All-zero is the initial state of every part.
 *
 * Changing anything here, or in what is kept in records and cells, needs a new version.
 */
#ifndef SOFTHCA_FABRIC_LAYOUT_H
#define SOFTHCA_FABRIC_LAYOUT_H

#include <stdalign.h>
#include <stdatomic.h>
#include <sys/uio.h>

#include "softhca/fabric/port.h"
#include "util/base.h"

#define FABRIC_MAGIC UINT64_C(0x00616e6562726576) /* "verbena" */
#define FABRIC_VERSION 4
#define FABRIC_MEMBERS 1024
#define FABRIC_TURNS 64
#define FABRIC_COMMONS (1U << 16)

/* The largest page size that mappings must be aligned to. */
#define FABRIC_ALIGN 65536
/* Processors fetch cache lines in pairs, so words with different writers stay this far apart. */
#define FABRIC_APART (2 * CACHE_LINE)

/* Bytes of the file that serve as POSIX locks, which end with a process and skip its children. */
#define LOCK_BYTE_USERS 0
#define LOCK_BYTE_MEMBER(slot) (1 + (slot))

enum table_kind {
	TABLE_QP,
	TABLE_KEY,
	TABLE_PD,
	TABLE_SRQ,
	TABLE_BINDING,
	TABLE_GROUP,
	TABLE_KINDS
};

#define TABLE_QP_SIZE (1U << 17)
#define TABLE_KEY_SIZE (1U << 19)
#define TABLE_PD_SIZE (1U << 17)
#define TABLE_SRQ_SIZE (1U << 16)
#define TABLE_BINDING_SIZE (1U << 16)
#define TABLE_GROUP_SIZE (1U << 16)

/* The tables lie end to end. */
#define TABLE_KEY_FIRST TABLE_QP_SIZE
#define TABLE_PD_FIRST (TABLE_KEY_FIRST + TABLE_KEY_SIZE)
#define TABLE_SRQ_FIRST (TABLE_PD_FIRST + TABLE_PD_SIZE)
#define TABLE_BINDING_FIRST (TABLE_SRQ_FIRST + TABLE_SRQ_SIZE)
#define TABLE_GROUP_FIRST (TABLE_BINDING_FIRST + TABLE_BINDING_SIZE)
#define TABLE_ENTRIES (TABLE_GROUP_FIRST + TABLE_GROUP_SIZE)

/*
 * What an object's owner tells the others about it. Its user gives it a meaning, in which a
 * first word of zero says nothing.
 */
struct table_record {
	alignas(CACHE_LINE) unsigned char bytes[CACHE_LINE];
};

struct member_set {
	_Atomic uint64_t word[FABRIC_MEMBERS / 64];
};

/* A copy that a member is about to make, or is making, and that others can call off. */
struct window {
	_Atomic uint32_t ticket; /* odd while open */
	_Atomic uint32_t thread;
	_Atomic uint32_t key;
	_Atomic uint32_t qpn;
	struct iovec range; /* the system call reads this very copy */
};

enum port_counter {
	PORT_SENT_BYTES, /* of payload */
	PORT_SENT_PACKETS,
	PORT_RECEIVED_BYTES,
	PORT_RECEIVED_PACKETS,
	PORT_COUNTERS
};

enum counter {
	COUNT_REQUESTS, /* that succeeded */
	COUNT_BYTES,	/* that those moved */
	COUNT_RECEIVES,
	COUNT_RNR_WAITS,
	COUNT_RETRIES,
	COUNT_ERRORS, /* completions, other than flushes */
	COUNT_DROPS,  /* UD and UC messages that it could not deliver or would not take */
	COUNTERS
};

/* They go on from one member of a slot to the next, so no death takes anything from the sums. */
struct counters {
	_Atomic uint64_t counts[COUNTERS];
	/* A requester counts its traffic for the ports at both ends. */
	_Atomic uint64_t ports[MAX_DEVICES][PORT_COUNTERS];
};

struct member {
	alignas(FABRIC_APART) _Atomic uint32_t incarnation; /* odd while the slot is taken */
	_Atomic uint32_t life;				    /* a robust futex; 0 if there is none */
	int32_t pid;
	uint32_t allows_direct;
	uint64_t pid_namespace; /* 0 if unknown */
	uint64_t cookie;	/* random, and also at cookie_address in the process */
	uint64_t cookie_address;
	/* Around every word that it has updated atomically, where nobody may write directly. */
	_Atomic uint64_t updated_start;
	_Atomic uint64_t updated_end;

	alignas(FABRIC_APART) _Atomic uint32_t bell;
	_Atomic uint32_t patience_us;  /* how long to let it find a cell by polling; 0: ring */
	_Atomic uint32_t caller_waits; /* an application thread sleeps on the bell */
	_Atomic int32_t cpu;	       /* where it last polled */
	_Atomic uint32_t has_news;
	_Atomic uint32_t alerted; /* part of the news: one of its commons has something to say */

	alignas(FABRIC_APART) struct member_set news; /* links that it should look at */
	struct member_set holds; /* slots that it has a link to, and that cannot be reused */
	struct window window;

	alignas(FABRIC_APART) struct counters counters;
	uint64_t counts_at_join[COUNTERS];
};

#define COMMON_RECORD_SIZE 320

/* An object that several members hold. */
struct common {
	alignas(CACHE_LINE) _Atomic uint64_t state;
	struct member_set holders;
	alignas(CACHE_LINE) unsigned char record[COMMON_RECORD_SIZE];
};

struct fabric_header {
	uint64_t magic;
	uint32_t version;
	_Atomic uint32_t members_ready; /* slots that have their pages */
	_Atomic uint32_t entries_ready[TABLE_KINDS];
	_Atomic uint32_t commons_ready;
	_Atomic uint64_t reaped_at;
	_Atomic uint64_t summed_at;  /* when the ports' counters were last added up */
	_Atomic uint64_t sum_shown;  /* of all that the files show */
	_Atomic uint64_t last_named; /* a count, and the XRC domain that last won a name */
	alignas(FABRIC_APART) _Atomic uint64_t turns[FABRIC_TURNS];
};

struct fabric_shared {
	struct fabric_header header;
	struct member members[FABRIC_MEMBERS];
	alignas(4096) _Atomic uint16_t owners[TABLE_ENTRIES]; /* slot + 1; 0 if free */
	struct table_record records[TABLE_ENTRIES];
	struct common commons[FABRIC_COMMONS];
	/* The low byte of each binding's port, or of its last. A search skips records by these. */
	_Atomic uint8_t port_bytes[TABLE_BINDING_SIZE];
};

#define LINK_CELLS 256
#define LINK_FIRST_BULK_SIZE (32 * 1024) /* pairs with only small messages never get more */
#define LINK_BULK_SIZE (512 * 1024)
#define LINK_MAX_PAYLOAD (128 * 1024)
#define CELL_HEADER_SIZE 40
#define CELL_INLINE_SIZE 80

#define CELL_LENGTH_BITS 18

/* One request, answered in place. Up to 16 bytes of payload share the header's cache line. */
struct cell {
	alignas(FABRIC_APART) _Atomic uint16_t sequence; /* its number plus one, written last */
	uint16_t answered; /* as in the opposite channel, unless that has had a refusal lately */
	uint32_t extent; /* the payload's length; above it, its bulk line if it does not fit here */
	alignas(8) unsigned char header[CELL_HEADER_SIZE];
	unsigned char payload[CELL_INLINE_SIZE];
};
_Static_assert(sizeof(struct cell) == FABRIC_APART, "a cell is one pair of cache lines");

/* A use of the receiver's memory on the sender's behalf. It passes any cells that are waiting. */
struct errand {
	_Atomic uint32_t state;
	uint32_t operation;
	uint32_t key;
	uint32_t pd;
	uint32_t access;
	uint32_t qpn;
	uint64_t iova;
	uint32_t length;
	/* For help with a direct copy. */
	uint64_t gate;
	uint64_t address;
};

/* One direction of a link. The receiver writes the three words. */
struct channel {
	alignas(FABRIC_APART) _Atomic uint32_t answered;
	_Atomic uint32_t refused;			/* no cell from this number on has been */
	alignas(FABRIC_APART) _Atomic uint32_t watched; /* the receiver looks here without news */
	alignas(FABRIC_APART) struct errand errand;
	struct cell cells[LINK_CELLS];
	alignas(4096) unsigned char bulk[LINK_BULK_SIZE];
	unsigned char errand_bytes[LINK_MAX_PAYLOAD];
};

struct link_shared {
	struct channel channels[2];
};

/* The links follow struct fabric_shared, one for each pair of slots. Each is mapped by itself. */
#define FIRST_LINK_OFFSET align_up(sizeof(struct fabric_shared), FABRIC_ALIGN)
#define LINK_SPAN align_up(sizeof(struct link_shared), FABRIC_ALIGN)

#endif
