/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Runs seeded random work on the software device, and writes down all that the provider does.
 *
 * Two sides, each with a send CQ, a receive CQ and two SRQs, are joined by links of two QPs. One QP
 * sends at a time, and each step waits for the CQEs that it must cause. So the transcript depends
 * on the seed and the provider alone, and not on when the device ran.
 */
#ifndef TESTS_PROVIDER_TRANSCRIPT_H
#define TESTS_PROVIDER_TRANSCRIPT_H

#include <infiniband/verbs.h>
#include <rdma/mlx4-abi.h>
#include <stdio.h>

#include "util/base.h"

enum {
	CQ_ENTRIES = 128, /* at first, and at least */
	MOST_CQ_ENTRIES = 512,
	MAX_SGE = 32,
	MAX_LIST = 8,
	MAX_MESSAGE = 1024, /* the MTU, so that a datagram holds it */
	RECEIVE_SIZE = MAX_MESSAGE + 40,
	REGION_SIZE = 1 << 16,
	QKEY = 0x11223344,
};

/* Where the card sees the region, so that addresses in WQEs are the same in every process. */
#define REGION_IOVA UINT64_C(0x123400000000)

/* Memory that the provider shares with the card, and how it looked when last written down. */
struct area {
	char name[24];
	uint8_t *base;
	uint8_t *shadow;
	size_t size;
	size_t datagram_stride; /* not 0 if it holds UD WQEs */
};

struct cq {
	struct ibv_cq *ibv;
	struct area ring;
	struct area record;
	uint32_t count;
	uint32_t due; /* the number of CQEs that the card must have written by the end of this step
		       */
	uint32_t seen;
	bool armed;
};

/* An RQ or an SRQ. */
struct receives {
	struct ibv_srq *srq; /* or NULL */
	struct area ring;
	struct area record;
	uint32_t max_sge;
	uint32_t waiting; /* posted, and not yet used by a message */
};

struct side {
	struct cq send_cq;
	struct cq recv_cq;
	struct receives shared;
	struct receives xrc;
};

struct end {
	struct ibv_qp *qp;
	struct ibv_qp *target; /* with XRC, the QP through which it receives */
	struct ibv_qp_cap cap;
	bool signals_all;
	bool flushing;
	struct side *side;
	struct end *peer;
	struct area sq;
	size_t sq_stride;
	uint32_t sq_count;
	uint32_t posted;
	uint32_t retired;
	struct receives own;
	struct receives *receives;
};

struct world {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_mw *windows[2]; /* of types 1 and 2 */
	struct ibv_xrcd *xrcd;
	uint16_t lid;
	struct ibv_ah *ahs[4];
	struct area uar;
	struct area blueflame;
	struct side sides[2];
	struct end links[5][2];
	unsigned long requests;
};

extern struct world world;

/* record.c */
extern FILE *transcript;
PRINTF_LIKE(1, 2) void note(const char *format, ...);
_Noreturn void give_up(const char *what);
void seed_random(uint64_t seed);
uint32_t pick(uint32_t least, uint32_t most);
bool one_in(uint32_t n);
void watch(struct area *area, const char *name, uint64_t address, size_t size);
void unwatch(struct area *area);
void note_changes(struct area *area);
void note_registers(bool datagram);
void note_completion(const struct ibv_wc *wc);

static inline void require(bool condition, const char *what)
{
	if (!condition)
		give_up(what);
}

/* commands.c: the driver data of the newest command of each kind */
extern struct mlx4_ib_alloc_ucontext_resp context_reply;
extern struct mlx4_ib_create_cq cq_request;
extern struct mlx4_ib_create_srq srq_request;
extern struct mlx4_ib_create_qp qp_request;

/* objects.c */
void resize(struct cq *cq);
void open_world(void);
void close_world(void);
void create_link(struct end link[2]);
void destroy_link(struct end link[2]);
void connect_link(struct end link[2]);
void move_to(struct end *end, enum ibv_qp_state state);

/* completions.c */
void await(struct cq *cq);
void settle(struct end *end);
void poll_some(struct cq *cq, int most);
uint32_t unpolled(const struct cq *cq);
void make_room(struct cq *cq, uint32_t entries);
void arm(struct cq *cq);

/* requests.c */
void post_receives(struct end *end);
void post_sends(struct end *end);
void use_window(struct end *end);
void fail_link(struct end *end);

#endif
