/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Seeds for the rig: a request of each kind on each transport, with near and far memory. */
#include "tests/robustness/fuzz/rig.h"

#define SIGNALLED CONTROL_WANTS_CQE
#define TURNS 8
#define SLOW_TURN_MS 30

struct plan {
	enum lane lane;
	enum wqe_opcode opcode;
	uint32_t length;
	bool is_inline;
	bool foreign; /* each side's keys are the other's */
	bool multicast;
};

struct wqe {
	union {
		struct control_segment control;
		uint8_t bytes[256];
	};
	size_t size;
};

static void append(struct wqe *wqe, const void *segment, size_t size)
{
	memcpy(wqe->bytes + wqe->size, segment, size);
	wqe->size += align_up(size, SEGMENT_SIZE);
}

#define APPEND(wqe, type, ...) append(wqe, &(struct type){ __VA_ARGS__ }, sizeof(struct type))

static struct wqe begin_wqe(enum wqe_opcode opcode, uint32_t immediate)
{
	return (struct wqe){
		.control = { .owner_opcode = htobe32(opcode),
			     .flags = htobe32(SIGNALLED | sides[1].xrc_srq.number
								  << CONTROL_SRQ_SHIFT),
			     .immediate = htobe32(immediate) },
		.size = sizeof(struct control_segment),
	};
}

static void post(struct wqe *wqe, int side, enum lane lane)
{
	wqe->control.fence_size = wqe->size / SEGMENT_SIZE;
	seed_step(SEND, rig_target(side, lane), 0, wqe->bytes, wqe->size);
}

static struct data_segment buffer(int side, uint32_t offset, uint32_t length)
{
	return (struct data_segment){ htobe32(length), htobe32(sides[side].keys[KEY_OPEN].value),
				      htobe64(IOVA + offset) };
}

static void address_datagram(struct wqe *wqe, bool multicast)
{
	struct datagram_segment datagram = {
		.port_pd = htobe32(sides[0].ends[LANE_UD].qp.pd),
		.grh_path_bits = DATAGRAM_HAS_GRH,
		.dlid = htobe16(multicast ? GROUP_LID : lid_of_device(0)),
		.dgid = { 0xff },
		.qpn = htobe32(multicast ? QPN_MULTICAST : sides[1].ends[LANE_UD].qp.number),
		.qkey = htobe32(RIG_QKEY),
	};

	if (!multicast)
		memcpy(datagram.dgid, &sides[0].ends[LANE_UD].qp.attr.ah_attr.grh.dgid, 16);
	append(wqe, &datagram, sizeof(datagram));
}

static void post_request(const struct plan *plan, int receiver)
{
	bool sends = plan->opcode == WQE_SEND || plan->opcode == WQE_SEND_IMMEDIATE;
	struct data_segment data = buffer(plan->foreign, 0, plan->length);
	struct wqe wqe = begin_wqe(plan->opcode, 1);

	if (plan->lane == LANE_UD)
		address_datagram(&wqe, plan->multicast);
	if (!sends)
		APPEND(&wqe, address_segment, htobe64(IOVA + 64),
		       htobe32(sides[receiver ^ plan->foreign].keys[KEY_OPEN].value), 0);
	if (plan->opcode == WQE_COMPARE_SWAP || plan->opcode == WQE_FETCH_ADD)
		APPEND(&wqe, atomic_segment, htobe64(1), 0);
	if (plan->is_inline)
		data.length = htobe32(DATA_INLINE | 12);
	append(&wqe, &data, sizeof(data));
	post(&wqe, 0, plan->lane);
}

static void take_turns(void (*meddle)(int turn))
{
	for (int turn = 0; turn < TURNS; turn++) {
		if (meddle)
			meddle(turn);
		seed_step(turn < TURNS - 2 ? POLL : TICK, turn % 2 == 0, 0, NULL, 0);
	}
}

static void finish(unsigned int successes)
{
	require(rig_settle() && rig_successes >= successes);
	seed_end();
}

/* Twice, since the first of a connection goes another way than the rest. */
static void seed_request(uint8_t settings, const struct plan *plan, void (*meddle)(int turn))
{
	int receiver = plan->lane != LANE_LOOPBACK;

	seed_begin(settings);
	for (int i = 0; i < 2; i++) {
		const struct data_segment list[] = {
			buffer(receiver ^ plan->foreign, 0, 100),
			buffer(receiver, 128, OPEN_SIZE - 128),
			{ .lkey = htobe32(LKEY_END_OF_LIST) },
		};

		seed_step(RECEIVE, rig_target(receiver, plan->lane), 0, list, sizeof(list));
		post_request(plan, receiver);
		take_turns(i ? meddle : NULL);
	}
	finish(2);
}

/* Side 1 binds a window. Side 0 writes through it, and then somebody invalidates it. */
static void seed_window(enum rig_key type, bool remotely, void (*meddle)(int turn))
{
	struct wqe wqe;
	uint32_t rkey;

	seed_begin(RIG_DIRECT);
	rkey = sides[1].keys[type].value ^ 1;
	wqe = begin_wqe(WQE_BIND, 0);
	APPEND(&wqe, bind_segment, htobe32(BIND_READ | BIND_WRITE | BIND_ATOMIC),
	       htobe32(type == KEY_TYPE_2 ? BIND_TYPE_2 : 0), htobe32(rkey),
	       htobe32(sides[1].keys[KEY_OPEN].value), htobe64(IOVA), htobe64(64));
	post(&wqe, 1, LANE_RC);
	wqe = begin_wqe(WQE_WRITE, 0);
	APPEND(&wqe, address_segment, htobe64(IOVA), htobe32(rkey), 0);
	APPEND(&wqe, data_segment, htobe32(DATA_INLINE | 8), 0, 0);
	post(&wqe, 0, LANE_RC);
	take_turns(NULL);
	seed_step(RECEIVE, rig_target(1, LANE_RC), 0, NULL, 0);
	wqe = begin_wqe(remotely ? WQE_SEND_INVALIDATE : WQE_LOCAL_INVALIDATE, rkey);
	if (!remotely)
		APPEND(&wqe, invalidate_segment, .key = htobe32(rkey));
	post(&wqe, !remotely, LANE_RC);
	take_turns(meddle);
	finish(type == KEY_TYPE_2 ? 3 : 2);
}

/* Each of the piece's two errands takes longer than the responder would wait for one in silence. */
static void seed_slow_owner(void)
{
	seed_begin(0);
	post_request(&(struct plan){ LANE_LOOPBACK, WQE_WRITE, 200, .foreign = true }, 0);
	for (int turn = 0; turn < 4 * TURNS; turn++)
		seed_step(TICK, turn % 2 == 0, SLOW_TURN_MS, NULL, 0);
	require(rig_successes == 1);
	finish(1);
}

/* One of each of the other steps, for mutations to copy. */
static void seed_upheaval(void)
{
	static const struct plan plan = { LANE_RC, WQE_SEND, 8 };

	seed_begin(RIG_LARGE_CQES);
	post_request(&plan, 1);
	seed_step(MODIFY, 0, IBV_QPS_SQD, NULL, 0);
	take_turns(NULL);
	seed_step(MODIFY, 0, IBV_QPS_RESET, &(struct tuning){ 0 }, sizeof(struct tuning));
	seed_step(REISSUE, 1, KEY_OPEN, NULL, 0);
	seed_step(UNMAP, 0, 0, NULL, 0);
	post_request(&plan, 1);
	seed_step(DIE, 0, 0, NULL, 0);
	finish(0);
}

void rig_write_seeds(void (*meddle)(int turn))
{
	static const struct plan plans[] = {
		{ LANE_RC, WQE_SEND, 8 },
		{ LANE_RC, WQE_SEND_IMMEDIATE, .is_inline = true },
		{ LANE_RC, WQE_SEND, 40000 },
		{ LANE_RC, WQE_WRITE, 140000 },
		{ LANE_RC, WQE_WRITE_IMMEDIATE, 200 },
		{ LANE_RC, WQE_READ, 40000 },
		{ LANE_RC, WQE_FETCH_ADD, 8 },
		{ LANE_UC, WQE_SEND, 200 },
		{ LANE_UC, WQE_WRITE, 40000 },
		{ LANE_UD, WQE_SEND_IMMEDIATE, 200 },
		{ LANE_UD, WQE_SEND, 8, .multicast = true },
		{ LANE_XRC, WQE_SEND, 40000 },
		{ LANE_XRC, WQE_READ, 8 },
		{ LANE_SRQ, WQE_SEND, 8 },
		{ LANE_LOOPBACK, WQE_COMPARE_SWAP, 8 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(plans); i++) {
		struct plan plan = plans[i];

		seed_request(RIG_DIRECT | RIG_POLLING, &plan, meddle);
		seed_request(RIG_ETHERNET, &plan, meddle);
		plan.foreign = true;
		seed_request(i % 3 == 2 ? RIG_DIRECT : 0, &plan, meddle);
	}
	seed_window(KEY_TYPE_1, false, meddle);
	seed_window(KEY_TYPE_2, false, meddle);
	seed_window(KEY_TYPE_2, true, meddle);
	seed_slow_owner();
	seed_upheaval();
}
