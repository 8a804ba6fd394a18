/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Random lists of work requests, good and bad, and the completions that each must cause. */
#include <stdlib.h>

#include "tests/provider/transcript/transcript.h"

#define BAD_KEY 0x7fffff00

static struct ibv_sge sges[MAX_LIST][MAX_SGE + 1];

static uint64_t random_address(void)
{
	return REGION_IOVA + pick(0, REGION_SIZE / 2);
}

/* Cuts @length bytes at @address into @count pieces, of at least @least bytes each. */
static void split(struct ibv_sge *sge, int count, uint64_t address, uint32_t length, uint32_t least)
{
	for (int i = 0; i < count; i++) {
		uint32_t most = length - least * (count - 1 - i);
		uint32_t part = i == count - 1 ?
					length :
					pick(least, one_in(3) ? most : max(least, most / 4));

		sge[i] =
			(struct ibv_sge){ .addr = address, .length = part, .lkey = world.mr->lkey };
		address += part;
		length -= part;
	}
}

/* Mostly one, as in real programs. */
static int random_count(uint32_t least, uint32_t most)
{
	return (int)(most && one_in(2) ? 1 : pick(least, most));
}

void post_receives(struct end *end)
{
	struct ibv_recv_wr list[MAX_LIST], *bad = NULL;
	int count = random_count(1, MAX_LIST), error;
	uint32_t max_sge = end->receives->max_sge;
	struct ibv_srq *srq = end->receives->srq;

	for (int i = 0; i < count; i++) {
		list[i] = (struct ibv_recv_wr){ .wr_id = pick(0, UINT32_MAX),
						.next = i + 1 < count ? &list[i + 1] : NULL,
						.sg_list = sges[i] };
		list[i].num_sge = one_in(100) ? (int)max_sge + 1 : random_count(1, max_sge);
		split(sges[i], list[i].num_sge, random_address(), RECEIVE_SIZE, 1);
	}
	error = srq ? ibv_post_srq_recv(srq, list, &bad) : ibv_post_recv(end->qp, list, &bad);
	if (srq && error == -1)
		error = ENOMEM; /* a known fault of the distribution's provider */
	count = error ? (int)(bad - list) : count;
	note("receive qp %x took %d error %d", end->qp->qp_num, count, error);
	if (end->flushing && !srq)
		end->side->recv_cq.due += count;
	else
		end->receives->waiting += count;
	settle(end);
}

static bool uses_receive(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM ||
	       opcode == IBV_WR_RDMA_WRITE_WITH_IMM || opcode == IBV_WR_SEND_WITH_INV;
}

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static enum ibv_wr_opcode random_opcode(enum ibv_qp_type type)
{
	if (type == IBV_QPT_UD)
		return pick(IBV_WR_SEND, IBV_WR_SEND_WITH_IMM);
	return pick(0, type == IBV_QPT_UC ? IBV_WR_SEND_WITH_IMM : IBV_WR_ATOMIC_FETCH_AND_ADD);
}

static uint64_t inline_source(void)
{
	static uint8_t pool[2 * MAX_MESSAGE];
	static bool filled;

	for (size_t i = 0; !filled && i < sizeof(pool); i++)
		pool[i] = pick(0, UINT8_MAX);
	filled = true;
	return ptr_to_u64(pool) + pick(0, MAX_MESSAGE);
}

static uint64_t random_u64(void)
{
	uint64_t high = pick(0, UINT32_MAX);

	return high << 32 | pick(0, UINT32_MAX);
}

static void set_target(const struct end *end, struct ibv_send_wr *wr)
{
	if (end->target)
		require(!ibv_get_srq_num(end->peer->receives->srq, &wr->qp_type.xrc.remote_srqn),
			"get an SRQ's number");
	if (end->qp->qp_type == IBV_QPT_UD) {
		wr->wr.ud.ah = world.ahs[pick(0, ARRAY_SIZE(world.ahs) - 1)];
		wr->wr.ud.remote_qpn = end->peer->qp->qp_num;
		wr->wr.ud.remote_qkey = one_in(4) ? 0x80000000 : QKEY;
	} else if (is_atomic(wr->opcode)) {
		wr->wr.atomic.remote_addr = random_address() / 8 * 8;
		wr->wr.atomic.compare_add = random_u64();
		wr->wr.atomic.swap = random_u64();
		wr->wr.atomic.rkey = world.mr->rkey;
	} else {
		wr->wr.rdma.remote_addr = random_address();
		wr->wr.rdma.rkey = world.mr->rkey;
	}
}

static void set_data(const struct end *end, struct ibv_send_wr *wr)
{
	uint32_t most = MAX_MESSAGE;
	uint64_t address = random_address();

	wr->num_sge = is_atomic(wr->opcode) ? 1 : random_count(0, end->cap.max_send_sge);
	if (is_atomic(wr->opcode)) {
		split(wr->sg_list, 1, address, 8, 0);
		return;
	}
	if (wr->opcode != IBV_WR_RDMA_READ && one_in(2)) {
		wr->send_flags |= IBV_SEND_INLINE;
		address = inline_source();
		most = end->cap.max_inline_data;
	}
	split(wr->sg_list, wr->num_sge, address, pick(0, one_in(2) ? min(most, 48) : most), 0);
}

static struct ibv_send_wr random_request(const struct end *end, int place,
					 enum ibv_wr_opcode opcode)
{
	struct ibv_send_wr wr = { .wr_id = end->posted + place,
				  .sg_list = sges[place],
				  .opcode = opcode };

	wr.send_flags = pick(0, IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED);
	wr.imm_data = pick(0, UINT32_MAX);
	set_target(end, &wr);
	set_data(end, &wr);
	return wr;
}

/* Makes a request one that the provider must refuse. */
static void spoil(const struct end *end, struct ibv_send_wr *wr)
{
	switch (pick(0, 2)) {
	case 0:
		wr->num_sge = (int)end->cap.max_send_sge + 1;
		break;
	case 1:
		wr->opcode = IBV_WR_SEND;
		wr->send_flags |= IBV_SEND_INLINE;
		wr->num_sge = random_count(1, max(end->cap.max_send_sge, 1));
		split(wr->sg_list, wr->num_sge, inline_source(), end->cap.max_inline_data + 1, 0);
		break;
	default:
		wr->opcode = IBV_WR_DRIVER1;
	}
}

static void expect(struct end *end, const struct ibv_send_wr *wr)
{
	note("send type %d opcode %d flags %x sges %d", end->qp->qp_type, wr->opcode,
	     wr->send_flags, wr->num_sge);
	if (end->flushing || end->signals_all || wr->send_flags & IBV_SEND_SIGNALED)
		end->side->send_cq.due++;
	if (!end->flushing && uses_receive(wr->opcode)) {
		end->peer->side->recv_cq.due++;
		end->peer->receives->waiting--;
	}
	end->posted++;
	world.requests++;
}

/*
 * A distribution's provider half writes a request before refusing it. The card never reads those
 * bytes, but they would show through later WQEs' padding, so the slot at @spoilt is put back.
 */
static int post_list(struct end *end, struct ibv_send_wr *list, int count, int spoilt)
{
	size_t offset = (end->posted + spoilt) % end->sq_count * end->sq_stride + sizeof(uint32_t);
	struct ibv_send_wr *bad = NULL;
	int error, taken;

	for (int i = 0; i < count; i++)
		list[i].next = i + 1 < count ? &list[i + 1] : NULL;
	error = ibv_post_send(end->qp, list, &bad);
	taken = error ? (int)(bad - list) : count;
	note("post qp %x took %d of %d error %d", end->qp->qp_num, taken, count, error);
	if (taken == spoilt)
		memcpy(end->sq.base + offset, end->sq.shadow + offset,
		       end->sq_stride - sizeof(uint32_t));
	return taken;
}

static void post_and_expect(struct end *end, struct ibv_send_wr *list, int count, int spoilt)
{
	int taken = post_list(end, list, count, spoilt);

	for (int i = 0; i < taken; i++)
		expect(end, &list[i]);
	settle(end);
}

static uint32_t room_to_send(const struct end *end)
{
	return end->cap.max_send_wr - (end->posted - end->retired);
}

/* Returns how many requests it made: it stops at one for which the peer has no receive. */
static int fill_list(struct end *end, struct ibv_send_wr *list, int wanted)
{
	uint32_t receives = end->flushing ? MAX_LIST : end->peer->receives->waiting;

	for (int i = 0; i < wanted; i++) {
		list[i] = random_request(end, i, random_opcode(end->qp->qp_type));
		if (uses_receive(list[i].opcode) && !receives--)
			return i;
		/* Or the queue would often fill with no completion to come. */
		if ((uint32_t)i + 1 == room_to_send(end) && !one_in(8))
			list[i].send_flags |= IBV_SEND_SIGNALED;
	}
	return wanted;
}

/*
 * No list is refused at its second request. The first would then be a list of one, which may go by
 * BlueFlame or by the doorbell, and the providers choose differently.
 */
void post_sends(struct end *end)
{
	struct ibv_send_wr list[MAX_LIST];
	int count, spoilt = -1;

	if (!end->flushing && end->peer->receives->waiting < MAX_LIST)
		post_receives(end->peer);
	count = fill_list(end, list, room_to_send(end) == 1 ? 1 : random_count(1, MAX_LIST));
	if (!count)
		return;
	if (one_in(40)) {
		spoilt = count > 2 && one_in(2) ? 2 : 0;
		spoil(end, &list[spoilt]);
	}
	post_and_expect(end, list, count, spoilt);
}

static struct ibv_mw_bind_info random_range(void)
{
	struct ibv_mw_bind_info range = { .mr = world.mr, .addr = random_address() };

	range.length = pick(1, REGION_SIZE / 2);
	range.mw_access_flags = pick(0, 7) * IBV_ACCESS_REMOTE_WRITE;
	return range;
}

static void bind_type_1(struct end *end)
{
	struct ibv_mw_bind bind = { end->posted, IBV_SEND_SIGNALED, random_range() };
	struct ibv_mw *mw = world.windows[0];

	require(!ibv_bind_mw(end->qp, mw, &bind), "bind a window");
	note("bound type 1 to key %x", mw->rkey);
	expect(end,
	       &(struct ibv_send_wr){ .opcode = IBV_WR_BIND_MW, .send_flags = bind.send_flags });
	settle(end);
}

static void bind_type_2_and_invalidate(struct end *end)
{
	struct ibv_mw *mw = world.windows[1];
	struct ibv_send_wr wr = { .wr_id = end->posted,
				  .opcode = IBV_WR_BIND_MW,
				  .send_flags = IBV_SEND_SIGNALED | pick(0, IBV_SEND_FENCE),
				  .bind_mw = { mw, ibv_inc_rkey(mw->rkey), random_range() } };

	mw->rkey = wr.bind_mw.rkey;
	if (one_in(2))
		wr.bind_mw.bind_info.mw_access_flags |= IBV_ACCESS_ZERO_BASED;
	post_and_expect(end, &wr, 1, -1);
	wr.wr_id++;
	wr.opcode = IBV_WR_LOCAL_INV;
	if (end->qp->qp_type == IBV_QPT_RC && end->receives->waiting && one_in(2)) {
		end = end->peer;
		wr = random_request(end, 0, IBV_WR_SEND_WITH_INV);
		wr.send_flags |= IBV_SEND_SIGNALED;
	}
	wr.invalidate_rkey = mw->rkey;
	post_and_expect(end, &wr, 1, -1);
}

/* Leaves the type 2 window free, so that any QP can bind it next. */
void use_window(struct end *end)
{
	if (end->qp->qp_type == IBV_QPT_UD || end->flushing || room_to_send(end) < 2 ||
	    !room_to_send(end->peer))
		return;
	if (one_in(3))
		bind_type_1(end);
	else
		bind_type_2_and_invalidate(end);
}

/* Once this completes, none of the QP's unsignalled requests can still be flushed. */
static void finish_sends(struct end *end)
{
	struct ibv_send_wr wr = random_request(
		end, 0, end->qp->qp_type == IBV_QPT_UD ? IBV_WR_SEND : IBV_WR_RDMA_WRITE);

	wr.send_flags |= IBV_SEND_SIGNALED;
	post_and_expect(end, &wr, 1, -1);
}

/* A request that the provider takes and the card fails. Returns whether it uses up a receive. */
static bool make_doomed(const struct end *end, struct ibv_send_wr *wr)
{
	enum {
		LOCAL_KEY,
		WRONG_TRANSPORT,
		REMOTE_KEY = 1,
		MISALIGNED,
		TOO_LONG
	};
	bool reliable = end->qp->qp_type == IBV_QPT_RC || end->target;
	uint32_t fault = pick(LOCAL_KEY, reliable ? TOO_LONG : WRONG_TRANSPORT);

	*wr = random_request(end, 0, IBV_WR_ATOMIC_FETCH_AND_ADD);
	if (fault == LOCAL_KEY) {
		wr->opcode = IBV_WR_SEND;
		wr->sg_list->lkey = BAD_KEY;
	} else if (reliable && fault == REMOTE_KEY) {
		wr->wr.atomic.rkey = BAD_KEY;
	} else if (fault == MISALIGNED) {
		wr->wr.atomic.remote_addr++;
	} else if (fault == TOO_LONG) {
		wr->opcode = IBV_WR_SEND;
		wr->sg_list->length = RECEIVE_SIZE + 1;
	}
	return fault == TOO_LONG;
}

static void expect_flush(struct end *end)
{
	move_to(end, IBV_QPS_ERR);
	end->side->recv_cq.due += end->own.waiting;
	end->own.waiting = 0;
}

static bool can_fail(const struct end *end)
{
	return room_to_send(end) >= 2 && end->receives->waiting >= 2 && end->cap.max_send_sge;
}

/* Ends in both QPs flushing, if there is room for the requests that lead there. */
void fail_link(struct end *end)
{
	struct ibv_send_wr wr;
	bool receive_fails;

	if (!can_fail(end) || !can_fail(end->peer))
		return;
	finish_sends(end);
	finish_sends(end->peer);
	receive_fails = make_doomed(end, &wr);
	require(post_list(end, &wr, 1, -1) == 1, "post a doomed request");
	end->posted++;
	end->side->send_cq.due++;
	await(&end->side->send_cq);
	if (receive_fails) {
		end->peer->side->recv_cq.due++;
		end->peer->receives->waiting--;
	}
	expect_flush(end);
	expect_flush(end->peer);
	settle(end);
}
