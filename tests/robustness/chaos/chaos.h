/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Four workers that keep each other busy, and a supervisor that kills or stops one in each round.
 *
 * Each pair has an RC and an XRC connection, each worker has a UD QP, and all share one PD. What
 * is sent, written or read is a part of one pattern. Every worker's memory is in one file, so a
 * requester can see for itself what its write has done.
 */
#ifndef TESTS_ROBUSTNESS_CHAOS_CHAOS_H
#define TESTS_ROBUSTNESS_CHAOS_CHAOS_H

#include <semaphore.h>
#include <stdatomic.h>

#include "tests/programs/random.h"
#include "tests/verbs/fixture/fixture.h"

#define WORKERS 4
#define DEPTH 4
#define STARTS 4096 /* the places in the pattern where a message can start */
#define SLOT_SIZE (1100 * KIB)
#define NOBODY (-1)

enum transport {
	BY_RC,
	BY_XRC,
	BY_UD,
	TRANSPORTS
};

/* A worker's one region. Only the pages that are used exist. */
struct area {
	_Alignas(4 * KIB) _Atomic uint64_t counter;
	_Alignas(4 * KIB) uint8_t pattern[SLOT_SIZE + STARTS];
	/* By requester, transport and responder. Written bytes and results land here. */
	uint8_t landings[WORKERS][BY_UD][WORKERS][DEPTH][SLOT_SIZE];
	uint8_t receives[TRANSPORTS][WORKERS][DEPTH][SLOT_SIZE];
};

/* A round goes through these, and each ends for all before the next begins. */
enum order {
	ORDER_RESET, /* a new worker makes its objects first */
	ORDER_CONNECT,
	ORDER_RUN, /* until told to drain, and then until every request has completed */
	ORDER_END,
};

struct place {
	sem_t has_order;
	atomic_bool obeyed;
	/* Its own flag: a worker that is still draining must not answer the next order. */
	atomic_bool drained;
	pid_t pid;
	uint64_t address;
	uint32_t key, srqn, ud_qpn;
	uint32_t rc_qpn[WORKERS], xrc_qpn[WORKERS], target_qpn[WORKERS];

	/* In this round, by responder. */
	atomic_uint turns; /* of its loop */
	atomic_uint successes[WORKERS];
	atomic_uint adds_posted[WORKERS], adds_done[WORKERS];
};

struct board {
	sem_t obeyed;
	enum order order;
	unsigned int round;
	uint64_t seed;
	bool borrowing; /* in this round RC requests use other workers' keys */
	atomic_bool drain;
	atomic_int killed;
	_Atomic uint64_t began_us;
	atomic_ullong completions, failures;
	struct ibv_shpd shared_pd;
	bool has_pd;
	struct place places[WORKERS];
};

extern struct board *board;
extern struct area *areas; /* as everybody sees them; a worker registers a mapping of its own */
extern int area_file;

/* Says what went wrong, and ends the process. */
__attribute__((noreturn)) PRINTF_LIKE(1, 2) void abandon(const char *format, ...);
__attribute__((noreturn)) void work_as(int index);

#endif
