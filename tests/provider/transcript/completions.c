/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Waits for the card without consuming anything, and polls and arms when the seed says so. */
#include <endian.h>
#include <sched.h>
#include <time.h>

#include "tests/provider/transcript/transcript.h"

#define PATIENCE_SECONDS 30

static bool is_written(const struct cq *cq, uint32_t index)
{
	size_t size = cq->ring.size / cq->count;
	const uint8_t *owner = cq->ring.base + index % cq->count * size + size - 1;

	return __atomic_load_n(owner, __ATOMIC_ACQUIRE) >> 7 == index / cq->count % 2;
}

static void take_event(struct cq *cq)
{
	struct ibv_cq *source;
	void *context;

	require(!ibv_get_cq_event(cq->ibv->channel, &source, &context), "get an event");
	ibv_ack_cq_events(source, 1);
	cq->armed = false;
	note("event");
}

void await(struct cq *cq)
{
	time_t deadline = time(NULL) + PATIENCE_SECONDS;

	for (; cq->seen != cq->due; cq->seen++) {
		while (!is_written(cq, cq->seen)) {
			require(time(NULL) < deadline, "get a completion that is due");
			ibv_poll_cq(cq->ibv, 0, NULL);
			sched_yield();
		}
		if (cq->armed)
			take_event(cq);
	}
	require(!is_written(cq, cq->due), "account for a completion");
}

static void note_side(struct side *side)
{
	struct area *areas[] = { &side->send_cq.ring,	&side->send_cq.record, &side->recv_cq.ring,
				 &side->recv_cq.record, &side->shared.ring,    &side->shared.record,
				 &side->xrc.ring,	&side->xrc.record };

	await(&side->send_cq);
	await(&side->recv_cq);
	for (size_t i = 0; i < ARRAY_SIZE(areas); i++)
		note_changes(areas[i]);
}

static void note_end(struct end *end)
{
	note_changes(&end->sq);
	note_changes(&end->own.ring);
	note_changes(&end->own.record);
}

/* Ends a step that concerned @end's link, or no link if it is NULL. */
void settle(struct end *end)
{
	note_side(&world.sides[0]);
	note_side(&world.sides[1]);
	if (end) {
		note_end(end);
		note_end(end->peer);
	}
	note_registers(end && end->sq.datagram_stride);
}

static void retire_sends(const struct ibv_wc *wc)
{
	for (size_t i = 0; i < ARRAY_SIZE(world.links); i++)
		for (struct end *end = world.links[i]; end < world.links[i] + 2; end++)
			if (end->qp->qp_num == wc->qp_num)
				end->retired = (uint32_t)wc->wr_id + 1;
}

void poll_some(struct cq *cq, int most)
{
	/* Zeroed, since a distribution's provider adds an invalidation to the old flags. */
	struct ibv_wc wc[MOST_CQ_ENTRIES];
	int count = ibv_poll_cq(cq->ibv, most, memset(wc, 0, most * sizeof(*wc)));

	note("poll %s for %d gives %d", cq->ring.name, most, count);
	for (int i = 0; i < count; i++) {
		note_completion(&wc[i]);
		if (cq == &world.sides[0].send_cq || cq == &world.sides[1].send_cq)
			retire_sends(&wc[i]);
	}
	settle(NULL);
}

uint32_t unpolled(const struct cq *cq)
{
	return (cq->due - be32toh(*(const uint32_t *)cq->record.base)) % (1 << 24);
}

void make_room(struct cq *cq, uint32_t entries)
{
	uint32_t room = cq->count - 1 - unpolled(cq);

	if (room < entries)
		poll_some(cq, (int)(entries - room));
}

/* Drained first, and in the end armed for anything, so that the very next CQE brings the event. */
void arm(struct cq *cq)
{
	poll_some(cq, MOST_CQ_ENTRIES);
	for (int solicited_only = !cq->armed && one_in(2); solicited_only >= 0; solicited_only--) {
		note("arm %d gives %d", solicited_only, ibv_req_notify_cq(cq->ibv, solicited_only));
		settle(NULL);
	}
	cq->armed = true;
}
