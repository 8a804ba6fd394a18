/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What becomes of a QP's requests. The layer makes up no completion. It swaps a request for one
 * that the device itself fails or loses, and corrects what the completion says of that.
 */
#ifndef LAYERS_FAULT_QP_H
#define LAYERS_FAULT_QP_H

#include "layers/fault/fault.h"

/* No region has this key, and none could hold the address. */
#define BAD_SGE ((struct ibv_sge){ .addr = UINT64_C(1) << 63, .length = 1, .lkey = 0xffffff0b })

enum fate {
	FATE_SENT,
	FATE_DROPPED, /* UD: misaddressed. UC: becomes a write of no bytes */
	FATE_FAILED,  /* becomes a send of BAD_SGE */
};

struct verdict {
	enum fate fate;
	enum ibv_wc_status status;
	unsigned int rule;
};

/* Where the books stood, for taking back requests that the provider did not accept. */
struct bookmark {
	uint64_t writes_posted;
	bool failing;
};

/*
 * The rules that acted on requests that the provider has not accepted yet. The next attempt gets
 * the same: if it were counted again, the counts would follow how often a queue happened to be
 * full.
 */
struct draws {
	struct draw {
		unsigned int traffic;
		rule_set acting;
	} * list;
	size_t count, room;
	size_t used; /* by the attempt that is under way */
};

struct fault_qp {
	struct fault_context *context;
	struct ibv_qp *verbs;
	enum ibv_qp_type type;
	struct ibv_cq *send_cq;
	bool signals_all;

	/* Held across a post, so that the books are in the queue's order. Taken before the lock. */
	pthread_mutex_t posting;
	struct draws draws;

	/* The rest is under the lock. */
	struct list_node entry;
	bool dying;
	uint8_t port, timeout, retries;
	uint32_t qkey;

	bool failing; /* a FATE_FAILED request has not completed yet */
	uint64_t failing_wr_id;
	bool broken;   /* known to be in an error state, which has no room for a second error */
	bool flushing; /* failed behind the device's back: its successes must be called flushes */
	bool injected; /* the last error was this one: */
	struct verdict cause;

	/* UC: signalled writes are numbered, to know which of them were sends. */
	uint64_t writes_posted, writes_done;
	struct list_node dropped_sends;

	/* An extended QP's batch. The provider keeps other threads out of it. */
	struct ibv_qp_ex below;
	struct bookmark batch;
	enum fate building;
	int batch_err;
	char batch_reason[160];
};

/* NULL unless some rule could act on its traffic. */
static inline struct fault_qp *fault_qp_of(struct ibv_context *context, uint32_t qp_num)
{
	return layer_map_get(&fault_context_of(context)->qps, (uintptr_t)qp_num + 1);
}

/* qp.c */
void qp_force_error(struct fault_qp *qp); /* locked */

/* qp_ex.c */
void qp_ex_wrap(struct fault_qp *qp);

/* fate.c */

struct request {
	uint64_t wr_id;
	enum ibv_wr_opcode opcode;
	unsigned int flags;
};

/* These four need the posting mutex. The last two end an attempt at one or more requests. */
struct bookmark fate_bookmark(struct fault_qp *qp);
int fate_decide(struct fault_qp *qp, const struct request *request); /* or a negative errno */
void fate_accept(struct fault_qp *qp);
void fate_take_back(struct fault_qp *qp, struct bookmark mark);

void fate_forget_writes(struct fault_qp *qp); /* locked */
void fate_misaddress(struct fault_qp *qp, uint32_t *remote_qpn, uint32_t *remote_qkey);
/*
 * Corrects the status and opcode of a completion, of which also wr_id and qp_num are filled in.
 * Gives whether a rule is why it failed, and then records the reason.
 */
bool fate_complete(struct ibv_cq *cq, struct ibv_wc *wc);

#endif
