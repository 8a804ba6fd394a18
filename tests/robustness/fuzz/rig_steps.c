/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The steps that both members can take, and the checks on their completions. */
#include "softhca/engine/peer.h"
#include "tests/robustness/fuzz/rig.h"

/* More than the retries and waits of a full queue can need. */
#define QUIET_TICKS 4
#define MOST_TICKS 2000

unsigned int rig_successes;

static void check_send(struct lane_end *end, uint16_t index)
{
	require((uint16_t)(index - end->completed) < end->posted - end->completed);
	for (; (uint16_t)end->completed != index; end->completed++)
		require(!(end->signalled >> end->completed % DEPTH & 1));
	end->completed++;
}

static void check_receive(struct receives *receives, uint16_t index)
{
	require(receives->pending >> index % DEPTH & 1);
	require(receives->queue->shared || index == (uint16_t)receives->completed);
	receives->pending &= ~(1U << index % DEPTH);
	receives->completed++;
}

static void check_completion(struct side *side, const struct cqe *cqe)
{
	uint32_t qpn = be32toh(cqe->qpn) & QPN_MASK;
	uint16_t index = be16toh(cqe->wqe_index);
	int lane = 0;

	while (lane < LANES && side->ends[lane].qp.number != qpn)
		lane++;
	require(lane < LANES || (qpn & QPN_XRC && !(cqe->owner_opcode & CQE_IS_SEND)));
	if (cqe->owner_opcode & CQE_IS_SEND)
		check_send(&side->ends[lane], index);
	else if (lane == LANES || lane == LANE_SRQ)
		check_receive(&side->shared, index);
	else
		check_receive(&side->ends[lane].receives, index);
	rig_successes += cqe->owner_opcode % WQE_OPCODES != CQE_ERROR;
}

void rig_take_completions(struct side *side)
{
	while (side->polled != side->cq.produced)
		check_completion(side, cq_entry(&side->cq, side->polled++));
	side->cq_records[0] = htobe32(side->polled & CQ_INDEX_MASK);
}

static void post_send(struct lane_end *end, const struct step *step)
{
	const struct send_queue *sq = &end->qp.sq;
	unsigned int slot = end->posted % DEPTH;
	struct control_segment *wqe = (void *)(sq->ring + (slot << sq->stride_shift));

	if (end->posted - end->completed == DEPTH)
		return;
	memcpy(wqe, step->bytes, 1U << sq->stride_shift);
	wqe->owner_opcode &= htobe32(~CONTROL_OWNER);
	wqe->owner_opcode |= htobe32(end->posted++ & DEPTH ? CONTROL_OWNER : 0);
	end->signalled &= ~(1U << slot);
	end->signalled |= ((be32toh(wqe->flags) & CONTROL_WANTS_CQE) == CONTROL_WANTS_CQE) << slot;
	if (step->argument % 2 == 0)
		engine_posted_sends(end->qp.engine, end->qp.number);
}

static void post_receive(struct receives *receives, const struct step *step)
{
	const struct receive_queue *queue = receives->queue;
	unsigned int slot = receives->posted % DEPTH;
	struct srq_segment *wqe = (void *)(queue->ring + (slot << queue->stride_shift));

	if (receives->pending >> slot & 1)
		return;
	if (queue->shared)
		wqe->next = htobe16(slot + 1);
	memcpy(wqe + queue->shared, step->bytes,
	       (1U << queue->stride_shift) - queue->shared * sizeof(*wqe));
	receives->pending |= 1U << slot;
	receives->record = htobe32(++receives->posted & 0xffff);
}

/* Only the transitions that the driver lets through. */
static void modify(int which, enum lane lane, const struct step *step)
{
	struct qp *qp = &sides[which].ends[lane].qp;
	enum ibv_qp_state state = step->argument % (IBV_QPS_ERR + 1);

	if (state == IBV_QPS_ERR || (state == IBV_QPS_SQD && qp->state == IBV_QPS_RTS) ||
	    (state == IBV_QPS_RTS && qp->state != IBV_QPS_ERR && !qp->sq.draining))
		qp_modify(qp, state, 0);
	else if (state == IBV_QPS_RESET)
		rig_connect(which, lane, (const struct tuning *)step->bytes);
}

static void reissue(struct side *side, struct key *key)
{
	key_withdraw(side->engine, key);
	if (key->kind != KEY_REGION)
		key->region = (struct region){ .pd = key->region.pd };
	require(!key_issue(side->engine, key));
}

static void command(enum rig_action action, int which, enum lane lane, const struct step *step)
{
	struct side *side = &sides[which];

	engine_enter(side->engine);
	if (action == MODIFY)
		modify(which, lane, step);
	else
		reissue(side, &side->keys[step->argument % KEYS]);
	engine_leave(side->engine);
}

void rig_step(enum rig_action action, struct step *step)
{
	struct side *side = &sides[step->target % 2];
	enum lane lane = step->target / 2 % LANES;
	struct lane_end *end = &side->ends[lane];

	if (side->dead)
		return;
	switch (action) {
	case SEND:
		post_send(end, step);
		break;
	case RECEIVE:
		post_receive(lane == LANE_XRC || lane == LANE_SRQ ? &side->shared : &end->receives,
			     step);
		engine_posted_receives(side->engine, end->qp.number);
		break;
	case POLL:
		engine_poll(side->engine);
		break;
	case TICK:
		isolation_tick(side->engine, step->argument * MILLISECOND);
		break;
	case UNMAP:
		copies_fault = !copies_fault;
		break;
	case DIE:
		if (!sides[1].dead)
			atomic_store(&sides[1].fabric.self->life, FUTEX_OWNER_DIED);
		sides[1].dead = true;
		break;
	default:
		command(action, step->target % 2, lane, step);
	}
	rig_take_completions(side);
}

static bool is_busy(const struct side *side)
{
	for (const struct lane_end *end = side->ends; end < side->ends + LANES; end++)
		if (!side->dead && end->qp.state != IBV_QPS_SQD &&
		    end->qp.sq.done.index != end->posted)
			return true;
	return false;
}

/* Changes whenever a cell moves or a request ends. */
static uint32_t activity(const struct side *side)
{
	uint32_t sum = side->cq.produced;

	list_for_each(struct peer, peer, &side->engine->all_peers, node)
		sum += peer->link.sent + peer->link.received + peer->link.settled;
	for (int lane = 0; lane < LANES; lane++)
		sum += side->ends[lane].qp.sq.next.psn + side->ends[lane].qp.sq.retries;
	return sum;
}

bool rig_settle(void)
{
	uint32_t seen = 0;

	for (int tick = 0, quiet = 0; is_busy(&sides[0]) || is_busy(&sides[1]); tick++) {
		uint32_t now = 0;

		if (quiet == QUIET_TICKS * DEPTH * LANES || tick == MOST_TICKS)
			return false;
		for (struct side *side = sides; side < sides + 2 && !side->dead; side++) {
			isolation_tick(side->engine, quiet ? 100 * MILLISECOND : MICROSECOND);
			rig_take_completions(side);
			now += activity(side);
		}
		quiet = now == seen ? quiet + 1 : 0;
		seen = now;
	}
	return true;
}
