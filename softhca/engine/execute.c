/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Carrying out one piece of a request. Its first piece checks all of it, before any byte moves. */
#include <inttypes.h>

#include "softhca/engine/arrival.h"
#include "softhca/engine/bind.h"
#include "softhca/engine/detour.h"
#include "softhca/engine/xrc_receive.h"
#include "softhca/fabric/update.h"

#define invalid(arrival, ...) arrival_refuse(arrival, VERDICT_INVALID_REQUEST, __VA_ARGS__)

static const struct access_rule {
	unsigned int flag;
	const char *name;
} access_rules[] = {
	[OP_WRITE] = { IBV_ACCESS_REMOTE_WRITE, "writes" },
	[OP_READ] = { IBV_ACCESS_REMOTE_READ, "reads" },
	[OP_COMPARE_SWAP] = { IBV_ACCESS_REMOTE_ATOMIC, "atomics" },
	[OP_FETCH_ADD] = { IBV_ACCESS_REMOTE_ATOMIC, "atomics" },
};

static COLD enum verdict refuse_key(struct arrival *arrival, enum verdict verdict,
				    const struct key_use *use)
{
	key_explain(arrival->qp->engine, use, arrival->note, sizeof(arrival->note));
	return verdict;
}

/* UC keeps the receive of a message that broke off, for the next one. */
static bool hold_receive(struct qp *qp)
{
	return qp->receive.segments || receive_queue_take(qp->rq, &qp->receive);
}

/* Finds the first @needed bytes of the receive in hand. Entries past those are not checked. */
static enum verdict resolve_receive(struct arrival *arrival, uint64_t needed, struct spans *spans)
{
	const struct qp *qp = arrival->qp;
	uint64_t found = 0;

	spans_clear(spans);
	for (int i = 0; i < qp->receive.segment_count && found < needed; i++) {
		const struct data_segment *segment = &qp->receive.segments[i];
		const struct key_use use = {
			.key = be32toh(segment->lkey),
			.pd = qp->rq->pd,
			.access = IBV_ACCESS_LOCAL_WRITE,
			.iova = be64toh(segment->address),
			.length = min((uint64_t)be32toh(segment->length), needed - found),
		};

		if (use.key == LKEY_END_OF_LIST && !use.length)
			break;
		if (!use.length)
			continue;
		if (unlikely(!key_add_span(qp->engine, &use, spans))) {
			arrival->syndrome = SYNDROME_LOCAL_PROTECTION;
			return refuse_key(arrival, VERDICT_OPERATION_ERROR, &use);
		}
		found += use.length;
	}
	if (likely(found == needed))
		return VERDICT_DONE;
	arrival->syndrome = SYNDROME_LOCAL_LENGTH;
	return invalid(arrival,
		       "the receive has %" PRIu64 " bytes; the message needs %" PRIu64 "%s", found,
		       needed, qp->type == IBV_QPT_UD ? ", 40 of them for the GRH" : "");
}

static COLD enum copy_result take_detour(const struct arrival *arrival, enum operation operation,
					 uint32_t pd, uint32_t access, const struct spans *spans)
{
	return detour_copy(&(struct piece){ arrival->qp, DETOUR_ARRIVAL, operation, arrival->link,
					    arrival->parcel.payload, pd, access },
			   spans);
}

static enum verdict scatter_receive(struct arrival *arrival, const struct spans *spans)
{
	const struct parcel *parcel = &arrival->parcel;
	const struct qp *qp = arrival->qp;
	enum copy_result result = COPY_FAULT;

	if (unlikely(spans->foreign))
		result = take_detour(arrival, OP_WRITE, qp->rq->pd, IBV_ACCESS_LOCAL_WRITE, spans);
	else if (likely(spans_scatter(spans, arrival->link, parcel->payload, parcel->length,
				      qp->engine->in_thread)))
		return VERDICT_DONE;
	if (result != COPY_FAULT)
		return result == COPY_DONE ? VERDICT_DONE : VERDICT_LATER;
	arrival->syndrome = SYNDROME_LOCAL_PROTECTION;
	return arrival_refuse(
		arrival, VERDICT_OPERATION_ERROR,
		"the receive's memory is registered, but no longer mapped for writing");
}

static COLD enum verdict scatter_and_invalidate(struct arrival *arrival, const struct spans *spans)
{
	uint32_t key = be32toh(arrival->packet.immediate);
	const char *fault = invalidation_fault(arrival->qp, key, true);
	enum verdict verdict;

	if (fault) {
		arrival->syndrome = SYNDROME_LOCAL_ACCESS;
		return arrival_refuse(arrival, VERDICT_ACCESS_ERROR,
				      "the rkey to invalidate, %#x, %s", key, fault);
	}
	verdict = scatter_receive(arrival, spans);
	if (!verdict)
		invalidate_window(arrival->qp->engine, key);
	return verdict;
}

static enum verdict receive_send(struct arrival *arrival)
{
	const struct parcel *parcel = &arrival->parcel;
	struct qp *qp = arrival->qp;
	struct spans spans;
	enum verdict verdict;
	uint64_t needed;
	uint32_t offset;

	if (arrival->packet.flags & PACKET_FIRST) {
		if (unlikely(qp->receive.segments) && detour_occupies(qp, arrival->link))
			return VERDICT_LATER;
		if (unlikely(!hold_receive(qp)))
			return VERDICT_NOT_READY;
		/* A datagram leaves room for a GRH, whether or not it has one. */
		qp->received = qp->type == IBV_QPT_UD ? sizeof(struct grh) : 0;
	} else if (unlikely(!qp->receive.segments)) {
		return invalid(arrival, "a message went on that had not begun");
	}
	needed = (uint64_t)qp->received + arrival->packet.remaining;
	verdict = resolve_receive(arrival, needed, &spans);
	if (unlikely(verdict))
		return verdict;
	offset = qp->received + arrival->length - parcel->length;
	if (parcel->length != needed)
		spans_cut(&spans, offset, parcel->length);
	if (unlikely(arrival->packet.flags & PACKET_INVALIDATE) && arrival_is_last(arrival))
		return scatter_and_invalidate(arrival, &spans);
	return scatter_receive(arrival, &spans);
}

static enum verdict check_qp_access(struct arrival *arrival)
{
	const struct access_rule *rule = &access_rules[arrival->packet.operation];
	const struct qp *qp = arrival->qp;

	if (likely(qp_remote_access(qp) & rule->flag))
		return VERDICT_DONE;
	if (qp->attr.qp_access_flags & rule->flag)
		return invalid(arrival, "%s need a max_dest_rd_atomic above 0", rule->name);
	return invalid(arrival, "qp_access_flags is %#x, which does not allow %s",
		       qp->attr.qp_access_flags, rule->name);
}

/* Always guarded: the owner makes no call, so it cannot be blamed for the moment of an unmap. */
static enum copy_result touch(const struct arrival *arrival, const struct key_use *use,
			      struct spans *spans)
{
	const struct parcel *parcel = &arrival->parcel;
	enum operation operation = arrival->packet.operation;
	uint64_t end = ptr_to_u64(spans->span[0].iov_base) + arrival->length;
	bool done;

	spans_cut(spans, 0, arrival->length);
	if (operation == OP_WRITE && spans->count)
		spans_split_last_word(spans, end);
	if (unlikely(spans->foreign))
		return take_detour(arrival, operation, use->pd, use->access, spans);
	if (is_atomic(operation))
		done = update_word(arrival->link, parcel->payload, spans->span[0].iov_base,
				   operation == OP_COMPARE_SWAP, NULL);
	else if (operation == OP_READ)
		done = spans_gather(spans, arrival->link, parcel->payload, parcel->length, true);
	else
		done = spans_scatter(spans, arrival->link, parcel->payload, parcel->length, true);
	return done ? COPY_DONE : COPY_FAULT;
}

static enum verdict access_memory(struct arrival *arrival)
{
	const struct packet *packet = &arrival->packet;
	const struct key_use use = {
		.key = packet->key,
		.pd = arrival->qp->pd,
		.access = access_rules[packet->operation].flag,
		.qpn = arrival->qp->number,
		.iova = packet->address,
		.length = max(packet->remaining, arrival->length),
	};
	enum copy_result result;
	struct spans spans;

	if (!use.length)
		return VERDICT_DONE;
	if (unlikely(is_atomic(packet->operation) && packet->address % sizeof(uint64_t)))
		return invalid(arrival, "an atomic's address, %#" PRIx64 ", is not a multiple of 8",
			       packet->address);
	spans_clear(&spans);
	if (unlikely(!key_add_span(arrival->qp->engine, &use, &spans)))
		return refuse_key(arrival, VERDICT_ACCESS_ERROR, &use);
	result = touch(arrival, &use, &spans);
	if (likely(result != COPY_FAULT))
		return result == COPY_DONE ? VERDICT_DONE : VERDICT_LATER;
	return arrival_refuse(arrival, VERDICT_ACCESS_ERROR,
			      "the memory of rkey %#x is registered, but no longer mapped",
			      use.key);
}

static NOINLINE enum verdict serve_one_sided(struct arrival *arrival)
{
	bool takes_receive = arrival->packet.flags & PACKET_IMMEDIATE && arrival_is_last(arrival);
	enum verdict verdict = check_qp_access(arrival);
	struct qp *qp = arrival->qp;

	if (unlikely(verdict))
		return verdict;
	if (takes_receive && unlikely(!hold_receive(qp)))
		return VERDICT_NOT_READY;
	if (arrival->packet.flags & PACKET_FIRST)
		qp->received = 0;
	verdict = access_memory(arrival);
	if (unlikely(verdict) && verdict != VERDICT_LATER &&
	    arrival->packet.flags & PACKET_IMMEDIATE && qp->reliable && hold_receive(qp))
		arrival->syndrome = SYNDROME_LOCAL_ACCESS;
	return verdict;
}

/* Unequal MTUs go unnoticed for as long as every message fits one packet of the smaller. */
static COLD enum verdict check_mtus(struct arrival *arrival)
{
	unsigned int theirs = 1U << mtu_shift(packet_mtu(&arrival->packet));
	unsigned int ours = 1U << mtu_shift(arrival->qp->attr.path_mtu);

	if (arrival->packet.remaining <= min(theirs, ours))
		return VERDICT_DONE;
	return arrival_refuse(arrival,
			      arrival->packet.operation == OP_READ ? VERDICT_BAD_RESPONSE :
								     VERDICT_INVALID_REQUEST,
			      "path_mtu is %u at the requester and %u at the responder", theirs,
			      ours);
}

enum verdict arrival_execute(struct arrival *arrival)
{
	struct qp *qp = arrival->qp;

	if (unlikely(qp_is_stand_in(qp))) {
		const char *fault = stand_in_use_srq(qp, arrival->packet.srq);

		if (fault)
			return invalid(arrival, "remote_srqn %#x %s", arrival->packet.srq, fault);
	}
	if (qp->type != IBV_QPT_UD && unlikely(packet_mtu(&arrival->packet) != qp->attr.path_mtu)) {
		enum verdict verdict = check_mtus(arrival);

		if (verdict)
			return verdict;
	}
	return arrival->packet.operation == OP_SEND ? receive_send(arrival) :
						      serve_one_sided(arrival);
}
