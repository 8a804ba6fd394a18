/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A worker's objects, and the two halves of its work. */
#ifndef TESTS_ROBUSTNESS_CHAOS_WORKER_H
#define TESTS_ROBUSTNESS_CHAOS_WORKER_H

#include "tests/robustness/chaos/chaos.h"

struct request {
	enum ibv_wr_opcode opcode;
	uint16_t start;
	int owner;  /* of the remote memory */
	int lender; /* of the local memory */
};

/* The sends to one peer by one transport. UD has one for all. */
struct lane {
	struct ibv_qp *qp;
	uint32_t posted, completed;
	uint16_t messages;
	uint64_t next_count[WORKERS]; /* the least that a counter can hold now */
	bool failed;
	struct request requests[DEPTH];
};

/* The receives of an RC QP, the XRC SRQ or the UD QP. */
struct inbox {
	struct ibv_qp *qp;
	struct ibv_srq *srq;
	bool pending[DEPTH];
	bool closed;
};

struct worker {
	int index;
	struct place *place;
	uint64_t dice;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_ah *ah;
	struct ibv_qp *targets[WORKERS];
	/* UD, and XRC's inbox, have the worker's own index. */
	struct lane lanes[TRANSPORTS][WORKERS];
	struct inbox inboxes[TRANSPORTS][WORKERS];
	uint16_t next_message[BY_UD][WORKERS];
};

void fill_inbox(struct worker *self, enum transport transport, int peer);
/* Takes and checks what has completed. False if nothing has. */
bool take_completions(struct worker *self);
void run_traffic(struct worker *self);

#endif
