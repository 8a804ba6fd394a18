/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Fuzzes the readers of a channel, by damaging cells, answers and errands on their way. */
#include "softhca/engine/errand.h"
#include "tests/robustness/fuzz/rig.h"

/* These act on the channel that goes out from the target's side. Damage is an exclusive or. */
enum action {
	DAMAGE_CELL = RIG_ACTIONS, /* or its answer: the oldest, or the argument's after that */
	DAMAGE_COUNT,
	DAMAGE_ERRAND,
	FORGE_CELL,   /* the bytes are a header and a payload */
	FORGE_ERRAND, /* the bytes are a struct errand. For an odd argument it asks for help */
	ACTIONS
};

void fuzz_begin(uint8_t settings)
{
	rig_begin(settings);
}

static void damage(void *memory, size_t size, const struct step *step)
{
	for (size_t i = 0; i < min(size, step->size); i++)
		((uint8_t *)memory)[i] ^= step->bytes[i];
}

static void forge_cell(struct peer *peer, const struct step *step)
{
	size_t length = max(step->size, CELL_HEADER_SIZE) - CELL_HEADER_SIZE;
	struct parcel parcel;

	if (!link_prepare(&peer->link, length, &parcel))
		return;
	memcpy(parcel.header, step->bytes, CELL_HEADER_SIZE);
	memcpy(parcel.payload, step->bytes + CELL_HEADER_SIZE, length);
	peer->flights[peer->link.sent % LINK_CELLS] = (struct flight){ 0 };
	link_send(&peer->link);
}

/* It takes the place of any real one, whose sender then collects the wrong result. */
static void forge_errand(struct peer *peer, const struct side *to, const struct step *step)
{
	const struct errand *errand = (const void *)step->bytes;
	const struct key_use use = { errand->key, errand->pd,	errand->access,
				     errand->qpn, errand->iova, errand->length };
	const struct peer before = *peer;

	errand_post_assist(peer, &use, to->ends[LANE_RC].qp.record->gate ^ errand->gate,
			   ptr_to_u64(assistable.iov_base) + errand->address, false);
	if (step->argument % 2 == 0)
		peer->link.out->errand.operation = errand->operation;
	peer->has_errand = before.has_errand;
	peer->errand_length = before.errand_length;
}

static void meddle_with(struct peer *peer, const struct side *to, const struct step *step)
{
	struct link *link = &peer->link;

	switch (step->action % ACTIONS) {
	case DAMAGE_CELL:
		damage(&link->out->cells[(link->settled + step->argument) % LINK_CELLS],
		       sizeof(struct cell), step);
		break;
	case DAMAGE_COUNT:
		damage(&link->out->answered, sizeof(link->out->answered), step);
		break;
	case DAMAGE_ERRAND:
		damage(&link->out->errand, sizeof(link->out->errand), step);
		break;
	case FORGE_CELL:
		forge_cell(peer, step);
		break;
	default:
		forge_errand(peer, to, step);
	}
	bell_post_news(link->peer, link->fabric->slot);
}

int fuzz_step(struct step *step)
{
	struct side *from = &sides[step->target % 2], *to = &sides[!(step->target % 2)];
	struct peer *peer;

	if (step->action % ACTIONS < RIG_ACTIONS)
		rig_step(step->action % ACTIONS, step);
	else if (!sides[1].dead && !peer_of_slot(from->engine, to->fabric.slot, &peer))
		meddle_with(peer, to, step);
	return 0;
}

/* A damaged channel may stand still, so requests need to end only when their QPs fail. */
void fuzz_end(void)
{
	for (int turn = 0; turn < 4; turn++)
		rig_step(TICK, &(struct step){ .target = !(turn % 2), .argument = 1 });
	rig_end();
}

/* Damage that changes nothing yet, at each moment when there is something to damage. */
static void meddle(int turn)
{
	static const uint8_t nothing[sizeof(struct cell) - CELL_INLINE_SIZE];

	if (turn < 2)
		seed_step(DAMAGE_CELL, 0, 0, nothing, sizeof(nothing));
	if (turn == 1)
		seed_step(DAMAGE_COUNT, 0, 0, nothing, sizeof(uint32_t));
	if (turn < 3)
		seed_step(DAMAGE_ERRAND, turn % 2, 0, nothing, sizeof(nothing));
}

static void seed_forgeries(enum operation operation, uint32_t access, enum rig_key key)
{
	struct {
		struct packet packet;
		uint64_t payload[2];
	} cell = { 0 };
	struct errand errand = {
		.operation = operation, .access = access, .iova = IOVA, .length = 8
	};
	const struct qp *qp = &sides[1].ends[LANE_RC].qp;

	seed_begin(RIG_DIRECT);
	errand.key = sides[1].keys[key].value;
	errand.pd = qp->pd;
	errand.qpn = qp->number;
	memcpy(&cell.packet, &qp->incoming, sizeof(qp->incoming));
	cell.packet.operation = operation;
	cell.packet.flags |= PACKET_RESTART;
	cell.packet.psn = qp_expected_psn(qp);
	cell.packet.remaining = is_atomic(operation) ? sizeof(uint64_t) : sizeof(cell.payload);
	cell.packet.key = errand.key;
	cell.packet.address = IOVA;
	seed_step(FORGE_CELL, 0, 0, &cell, sizeof(cell));
	for (int help = 0; help < 2; help++) {
		seed_step(FORGE_ERRAND, 0, help, &errand, sizeof(errand));
		seed_step(POLL, 1, 0, NULL, 0);
	}
	seed_end();
}

void fuzz_write_seeds(void)
{
	rig_write_seeds(meddle);
	seed_forgeries(OP_WRITE, IBV_ACCESS_REMOTE_WRITE, KEY_OPEN);
	seed_forgeries(OP_READ, IBV_ACCESS_REMOTE_READ, KEY_READ_ONLY);
	seed_forgeries(OP_WRITE, IBV_ACCESS_REMOTE_READ, KEY_READ_ONLY);
	seed_forgeries(OP_COMPARE_SWAP, IBV_ACCESS_REMOTE_ATOMIC, KEY_OPEN);
}
