/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Chooses the steps: transcribe SEED REQUESTS FILE */
#include "tests/provider/transcript/transcript.h"
#include "util/number.h"

/* More than a step adds to one CQ: a flushed RQ, and a few lists. */
#define STEP_ENTRIES 64

static struct cq *random_cq(void)
{
	struct side *side = &world.sides[pick(0, 1)];

	return one_in(2) ? &side->send_cq : &side->recv_cq;
}

/* Leaves whatever is unpolled for the provider to clean out. */
static void start_afresh(struct end link[2])
{
	if (one_in(2)) {
		destroy_link(link);
		create_link(link);
	} else {
		move_to(&link[0], IBV_QPS_RESET);
		move_to(&link[1], IBV_QPS_RESET);
		settle(link);
	}
	connect_link(link);
}

static void step(void)
{
	struct end *link = world.links[pick(0, ARRAY_SIZE(world.links) - 1)];
	struct end *end = &link[pick(0, 1)];
	struct cq *cq = random_cq();
	uint32_t choice = pick(0, 199);

	for (struct side *side = world.sides; side < world.sides + 2; side++) {
		make_room(&side->send_cq, STEP_ENTRIES);
		make_room(&side->recv_cq, STEP_ENTRIES);
	}
	if (choice < (end->flushing ? 40 : 1))
		start_afresh(link);
	else if (choice < 3)
		fail_link(end);
	else if (choice < 130)
		post_sends(end);
	else if (choice < 145)
		post_receives(end);
	else if (choice < 148)
		arm(cq);
	else if (choice < 151)
		use_window(end);
	else if (choice < 153)
		resize(cq);
	else
		poll_some(cq, (int)pick(1, 24));
}

int main(int argc, char **argv)
{
	unsigned long long seed, requests;

	if (argc != 4 || !parse_number(argv[1], 10, 0, UINT32_MAX, &seed) ||
	    !parse_number(argv[2], 10, 1, UINT32_MAX, &requests)) {
		fprintf(stderr, "usage: %s SEED REQUESTS FILE\n", argv[0]);
		return 2;
	}
	transcript = fopen(argv[3], "we");
	require(transcript, "open the transcript");
	seed_random(seed << 16);
	open_world();
	for (size_t i = 0; i < ARRAY_SIZE(world.links); i++) {
		create_link(world.links[i]);
		connect_link(world.links[i]);
	}
	while (world.requests < requests)
		step();
	for (size_t i = 0; i < ARRAY_SIZE(world.links); i++)
		destroy_link(world.links[i]);
	close_world();
	require(!fclose(transcript), "write the transcript");
	return 0;
}
