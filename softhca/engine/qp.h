/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A QP as the card holds it: its queues, its state, and what it shows to peers. */
#ifndef SOFTHCA_ENGINE_QP_H
#define SOFTHCA_ENGINE_QP_H

#include "softhca/engine/cq.h"
#include "softhca/engine/flight.h"
#include "softhca/engine/packet.h"
#include "softhca/engine/path.h"
#include "softhca/engine/receive_queue.h"
#include "softhca/fabric/records.h"

#define REASON_SIZE 200

/* A place in the stream of a send queue. */
struct position {
	uint32_t index; /* free-running */
	uint32_t offset;
	uint32_t psn;
};

struct send_queue {
	char *ring;
	uint32_t count;
	uint8_t stride_shift;
	struct cq *cq;

	struct position next;
	struct position done;
	uint32_t epoch; /* cells of an earlier one no longer count */
	uint32_t in_flight;
	uint32_t reads_in_flight; /* and atomics */
	struct peer *peer;	  /* the one last used, if it is still there */
	struct list_node waiting; /* on the runnable or detoured list, or a peer's blocked list */
	bool held;		  /* until nothing is in flight */
	bool paused;		  /* until the QP's timer runs out */
	bool out_of_retries;	  /* and that is the end of the request */
	bool draining;		  /* in SQD, up to drain_end */
	uint32_t drain_end;
	uint32_t group_entry; /* how far the multicast at next has come */
	struct hunch goes_direct;
	enum qp_wait wait;
	uint8_t retries;
	uint8_t rnr_retries;
	uint8_t rnr_timer;    /* as the peer last gave it */
	uint64_t grace_began; /* when the RNR retries ran out, or 0 */
	/* If it brings data: the one piece in flight, whose result is taking a detour. */
	struct flight landing;
};

struct qp {
	struct engine *engine;
	uint32_t number;
	uint32_t pd;
	enum ibv_qp_type type;
	enum ibv_qp_state state;
	uint8_t device;
	uint8_t port;
	bool reliable;
	bool blocks_own_multicast;
	enum ibv_mtu mtu;
	struct path path; /* unless it is UD */
	bool is_plain;	  /* enough for the shortcut */
	bool is_cut_off;  /* by its pkey_index, or by a port that is down */
	struct packet_start outgoing;
	struct packet_start incoming;
	struct qp_record *record;
	struct send_queue sq;

	struct receive_queue *rq; /* own_rq, or a shared one */
	struct cq *receive_cq;
	struct receive receive; /* for the message that is arriving */
	uint32_t received;	/* its bytes so far */
	bool established;
	bool refusing; /* after one refusal, the cells that were already behind it are void */
	struct receive_queue own_rq;
	uint32_t srq_number; /* for a stand-in's completions */
	uint32_t groups;     /* that it is attached to */
	uint32_t *group_entries;

	struct ibv_qp_attr attr;
	void (*raise)(struct qp *qp, enum ibv_event_type event);
	struct list_node node;
	struct timer timer;
	char *reason; /* for its error completions */

	/* UD and UC messages that went nowhere. Each cause is that of the first. */
	uint32_t lost; /* of those that it sent */
	char *lost_cause;
	uint32_t dropped_from; /* the sender of the first that it would not take */
	char *dropped_cause;
};

/*
 * With the engine, PD, type, device, queues and @raise set. It gets a number, and is in RESET. An
 * XRC send QP has an empty own_rq, and its send CQ as receive CQ.
 */
int qp_init(struct qp *qp);
void qp_destroy(struct qp *qp);
/* The driver has checked the transition, and stored the attributes of @mask in qp->attr. */
void qp_modify(struct qp *qp, enum ibv_qp_state state, int mask);
/* Goes to the error state, and flushes. */
COLD void qp_fail(struct qp *qp);
/* Completes what a failed queue holds. True if there was anything. */
COLD bool qp_flush(struct qp *qp);
COLD void qp_establish(struct qp *qp);
void qp_set_state(struct qp *qp, enum ibv_qp_state state);
/* Works out what follows from qp->attr. */
void qp_find_path(struct qp *qp);
/* Its port has gone down, or come back. */
void qp_follow_port(struct qp *qp);
COLD void qp_check_drained(struct qp *qp);
PRINTF_LIKE(2, 3) COLD void qp_blame(struct qp *qp, const char *format, ...);
COLD void qp_note_lost(struct qp *qp, const char *cause);
COLD void qp_note_dropped(struct qp *qp, uint32_t source, const char *cause);
void qp_forget_troubles(struct qp *qp);

/* If its oldest request is being held back, says why. */
bool qp_explain_wait(const struct qp *qp, char *text, size_t size);

COLD void qps_fail_after_overrun(struct engine *engine);
/* Looks at the next @count QPs for work that was posted with no call to the library. */
bool qps_find_unannounced(struct engine *engine, unsigned int count);

static inline uint32_t qp_index(uint32_t qpn)
{
	return qpn % QP_INDICES;
}

/* Also finds the stand-in for an XRC receive QP that this process has received through. */
static inline struct qp *qp_find(const struct engine *engine, uint32_t qpn)
{
	struct qp *qp = sparse_get(&engine->qps, qp_index(qpn));

	return likely(qp && qp->number == qpn) ? qp : NULL;
}

/* It has no queue of its own, though a program can post to the handle with its number. */
static inline bool qp_is_stand_in(const struct qp *qp)
{
	return qp->type == IBV_QPT_XRC_RECV;
}

static inline bool qp_port_is_down(const struct qp *qp)
{
	return qp->engine->port_is_down[device_of_port(qp->port)];
}

/* Ahead of time, so that the data path has one test for both causes. */
static inline void qp_check_cut_off(struct qp *qp)
{
	qp->is_cut_off = qp->attr.pkey_index || qp_port_is_down(qp);
}

static inline uint32_t qp_expected_psn(const struct qp *qp)
{
	return atomic_load_explicit(&qp->record->gate, memory_order_relaxed) & PSN_MASK;
}

/* No direct copy runs beside a cell of its QP, so the gate is ours alone until link_answer(). */
static inline void qp_expect_psn(struct qp *qp, uint32_t psn)
{
	uint64_t gate = atomic_load_explicit(&qp->record->gate, memory_order_relaxed);

	atomic_store_explicit(&qp->record->gate, (gate & ~(uint64_t)PSN_MASK) | psn,
			      memory_order_relaxed);
}

/* The owner may change the gate's access at any time. After a reset the PSN is not ours to move. */
static inline void gate_advance(struct qp_record *record, uint64_t seen, uint32_t psn)
{
	uint64_t gate = seen;

	while (gate >> GATE_EPOCH_SHIFT == seen >> GATE_EPOCH_SHIFT &&
	       !atomic_compare_exchange_weak(&record->gate, &gate,
					     (gate & ~(uint64_t)PSN_MASK) | psn))
		;
}

static inline void qp_set_wait(struct qp *qp, enum qp_wait wait)
{
	qp->sq.wait = wait;
	atomic_store_explicit(&qp->record->wait, wait, memory_order_relaxed);
}

/* The driver of a card takes reads and atomics away from a QP that has no resources for them. */
static inline unsigned int qp_remote_access(const struct qp *qp)
{
	unsigned int access = qp->attr.qp_access_flags;

	return qp->attr.max_dest_rd_atomic ? access : access & IBV_ACCESS_REMOTE_WRITE;
}

/* The WQE with a free-running @index, or NULL if it is not the card's yet. */
static inline const struct control_segment *send_queue_peek(const struct send_queue *sq,
							    uint32_t index)
{
	const struct control_segment *wqe =
		(const void *)(sq->ring + ((size_t)(index & (sq->count - 1)) << sq->stride_shift));

	return !(read_handover(&wqe->owner_opcode) & CONTROL_OWNER) == !(index & sq->count) ? wqe :
											      NULL;
}

/* The requester will run in the next pass. */
static inline void qp_schedule(struct qp *qp)
{
	if (!list_linked(&qp->sq.waiting))
		list_append(&qp->engine->runnable, &qp->sq.waiting);
}

#endif
