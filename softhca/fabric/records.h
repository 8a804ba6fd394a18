/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the engine publishes of its objects, in table records and in commons. */
#ifndef SOFTHCA_FABRIC_RECORDS_H
#define SOFTHCA_FABRIC_RECORDS_H

#include <infiniband/verbs.h>

#include "softhca/fabric/layout.h"

/*
 * A QPN's bits 17:0 are an index: into the QP table, or past its end into the commons. The next
 * five tell the uses of an index apart, and bit 23 marks an XRC receive QP, as on a card.
 */
#define QP_INDICES (2 * TABLE_QP_SIZE)
#define QPN_GENERATIONS 32
#define QPN_XRC (1U << 23)
#define QPN_MULTICAST 0xffffffU

/*
 * The gate is the one word that a requester checks before a direct copy and advances after it. It
 * has the connection's epoch, what is allowed directly just now, and the PSN expected next.
 */
#define GATE_EPOCH_SHIFT 32
#define GATE_ACCESS_SHIFT 24
#define GATE_ACCESS(flags) ((uint64_t)(flags) << GATE_ACCESS_SHIFT)

/* Why a send queue stands still. */
enum qp_wait {
	QP_NOT_WAITING,
	QP_WAITS_FOR_RECEIVE,
	QP_WAITS_FOR_ANSWER,
};

struct qp_record {
	_Atomic uint64_t gate;
	uint32_t generation;
	/* These stand still while the gate allows anything. */
	struct connection {
		uint32_t qpn;
		uint32_t pd;
		uint32_t peer_qpn; /* 0 until it is connected */
		uint8_t transport; /* enum ibv_qp_type */
		uint8_t mtu;
		uint8_t port; /* see port_id() */
		uint8_t peer_port;
	} connection;
	/* Only for onlookers. */
	_Atomic uint8_t state; /* enum ibv_qp_state */
	_Atomic uint8_t wait;  /* enum qp_wait */
};

/* Regions have this in their access, and windows do not. */
#define ACCESS_LOCAL_READ (1U << 31)

struct region {
	uint32_t pd;
	uint32_t access; /* enum ibv_access_flags */
	uint64_t iova;	 /* the address that requests use */
	uint64_t length;
	uint64_t address; /* in the process that owns the key */
	uint32_t qpn;	  /* the only QP that may use it, or 0 */
};

/* The owner goes by its own copy. This one is for direct copies and shared PDs. */
struct key_record {
	_Atomic uint32_t key; /* 0 while the rest is not valid */
	uint32_t unused;
	uint32_t generation;
	struct region region;
};

struct pd_record {
	uint64_t unused;
	_Atomic uint32_t was_shared; /* a PD that had this entry may have outlived its creator */
};

/* One QP's membership of a multicast group. */
struct group_record {
	_Atomic uint32_t qpn; /* 0 while the rest is not valid */
	uint16_t lid;
	uint8_t port;
	union ibv_gid gid;
};

_Static_assert(sizeof(struct qp_record) <= sizeof(struct table_record), "a table record");
_Static_assert(sizeof(struct key_record) <= sizeof(struct table_record), "a table record");

enum common_kind {
	COMMON_FREE,
	COMMON_UNFINISHED,
	COMMON_SHARED_PD,
	COMMON_XRC_DOMAIN,
	COMMON_XRC_TARGET,
};

struct shared_pd_record {
	uint64_t share_key;
	uint32_t pd;
	uint8_t port;
};

struct xrc_domain_record {
	_Atomic uint32_t confirmed; /* its own id, once it has won its name */
	uint8_t port;
	uint64_t file_system;
	uint64_t inode;
};

#define TARGET_EVENTS 3

/* An XRC receive QP. */
struct xrc_target_record {
	struct ibv_qp_attr attr;
	uint32_t domain;

	/* A responder that lags may write these after the QP's end: no other kind reaches here. */
	struct qp_record qp;
	_Atomic uint64_t status; /* the state, and a version that tells when attr has changed */
	_Atomic uint32_t events[TARGET_EVENTS];
};
_Static_assert(sizeof(struct xrc_target_record) <= COMMON_RECORD_SIZE, "a common's record");

#endif
