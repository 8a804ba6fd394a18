/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Two members of a fabric in one process, with a QP of each kind between them, and with no library:
 * steps write the rings. They share a PD, so each can name the other's keys.
 *
 * Whatever the steps are, no copy may leave its region, no region without the right may change, and
 * each request and receive must complete once and in order.
 */
#ifndef TESTS_ROBUSTNESS_FUZZ_RIG_H
#define TESTS_ROBUSTNESS_FUZZ_RIG_H

#include "softhca/engine/pd.h"
#include "softhca/engine/region.h"
#include "softhca/engine/xrc_receive.h"
#include "softhca/engine/xrc_target.h"
#include "tests/robustness/fuzz/isolation.h"

#define DEPTH 8
#define IOVA 0x100000 /* of every region */
#define OPEN_SIZE (300 * 1024)
#define RIG_QKEY 0x11
#define GROUP_LID 0xc001

enum rig_setting {
	RIG_DIRECT = 1,
	RIG_ETHERNET = 2,
	RIG_POLLING = 4,
	RIG_LARGE_CQES = 8
};

/* A step's target is a side in its lowest bit, and one of these above it. */
enum lane {
	LANE_RC,
	LANE_UC,
	LANE_UD,
	LANE_XRC,
	LANE_SRQ,
	LANE_LOOPBACK,
	LANES
};

enum rig_key {
	KEY_OPEN,
	KEY_READ_ONLY,
	KEY_OTHER_PD,
	KEY_TYPE_1,
	KEY_TYPE_2,
	KEYS
};

enum rig_action {
	SEND,	 /* the bytes are a WQE. With an odd argument the engine is not told */
	RECEIVE, /* likewise */
	POLL,	 /* as the application */
	TICK,	 /* as the engine's thread, after the argument in milliseconds */
	MODIFY,	 /* to the state that the argument is, or from RESET to RTS with a struct tuning */
	REISSUE, /* withdraws the key that the argument is, and issues it again */
	UNMAP,	 /* or maps again */
	DIE,	 /* side 1 does */
	RIG_ACTIONS
};

/* Zeros give a connection that works. */
struct tuning {
	uint8_t mtu, denied_access, psn, pkey_index, no_reads, lid;
};

struct receives {
	struct receive_queue *queue;
	__be32 record;
	uint32_t posted, completed;
	uint32_t pending; /* a bit for each slot */
};

struct lane_end {
	struct qp qp;
	uint32_t posted, completed;
	uint32_t signalled; /* a bit for each slot */
	struct receives receives;
};

struct side {
	struct fabric fabric;
	struct engine *engine;
	bool dead;
	struct cq cq;
	__be32 cq_records[2];
	uint32_t polled;
	unsigned char *memory[KEY_TYPE_1];
	struct key keys[KEYS];
	struct lane_end ends[LANES];

	/* One SRQ serves LANE_SRQ and LANE_XRC. */
	struct receive_queue srq;
	struct receives shared;
	struct xrc_srq xrc_srq;
	struct xrc_domain domain;
	struct xrc_target target;
};

extern struct side sides[2];
/* Completions with no error, since rig_begin(). */
extern unsigned int rig_successes;

static inline int rig_target(int side, enum lane lane)
{
	return lane << 1 | side;
}

/* rig.c */
void rig_begin(uint8_t settings);
/* Takes the QP from any state to RTS, with its queues empty. Needs the engine's lock. */
void rig_connect(int side, enum lane lane, const struct tuning *tuning);
void rig_end(void);

/* rig_steps.c */
void rig_step(enum rig_action action, struct step *step);
void rig_take_completions(struct side *side);
/* Runs both sides until nothing more happens. False if a request is left that should have ended. */
bool rig_settle(void);

/* rig_seeds.c */
/* Writes a seed for each kind of request. @meddle, if any, adds steps between the sides' turns. */
void rig_write_seeds(void (*meddle)(int turn));

#endif
