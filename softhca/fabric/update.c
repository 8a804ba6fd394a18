/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Atomic updates, done as a card does them: a read and a write, with other updates kept out.
 *
 * A locked instruction would fault on a page that has gone. Two processes can register the same
 * memory at different addresses, so members take turns, by the word's offset in its page.
 */
#include "softhca/fabric/update.h"

#include <sched.h>
#include <string.h>

#include "softhca/fabric/clock.h"
#include "softhca/fabric/window.h"

#define FENCE_ALIGN 4096
#define SPINS 256
/* A time and not a count, since on a busy machine each yield can take many milliseconds. */
#define LONGEST_TURN (500 * MICROSECOND)

/* A turn is its holder's slot plus one, under the ticket of its window. */
static uint64_t my_turn(const struct fabric *fabric)
{
	return (uint64_t)atomic_load(&fabric->self->window.ticket) << 32 | (fabric->slot + 1);
}

/* A holder that takes too long may be stopped or dead: call its write off, and take the turn. */
static void reclaim_turn(struct fabric *fabric, _Atomic uint64_t *turn, uint64_t holder)
{
	uint32_t slot = (uint32_t)holder - 1;

	if (slot < fabric_member_slots(fabric) && slot != fabric->slot)
		window_revoke_member(fabric, slot);
	atomic_compare_exchange_strong(turn, &holder, 0);
}

static void await_free_turn(struct fabric *fabric, _Atomic uint64_t *turn)
{
	uint64_t holder = atomic_load(turn), deadline = holder ? clock_now() + LONGEST_TURN : 0;

	for (int round = 0; holder && atomic_load(turn) == holder; round++) {
		if (round < SPINS)
			cpu_relax();
		else if (clock_now() < deadline)
			sched_yield();
		else
			reclaim_turn(fabric, turn, holder);
	}
}

static bool read_and_write(const struct link *link, unsigned char *payload, void *word,
			   const struct update_operands *update, bool is_swap)
{
	const struct iovec source = { word, sizeof(uint64_t) };
	uint64_t value;

	if (!link_copy_in(link, payload, &source, 1, sizeof(value)))
		return false;
	memcpy(&value, payload, sizeof(value));
	if (is_swap && value != update->compare)
		return true;
	value = is_swap ? update->operand : value + update->operand;
	memcpy(payload + sizeof(value), &value, sizeof(value));
	return link_copy_out(link, payload + sizeof(value), &link->fabric->self->window.range, 1,
			     sizeof(value));
}

/* Writes to the word then come in cells, which this process takes one at a time. */
static void fence_off(struct fabric *fabric, uint64_t address)
{
	struct member *self = fabric->self;
	uint64_t start = address / FENCE_ALIGN * FENCE_ALIGN;

	if (likely(update_may_touch(self, address, sizeof(uint64_t))))
		return;
	atomic_store(&self->updated_start, min(start, atomic_load(&self->updated_start)));
	atomic_store(&self->updated_end, max(start + FENCE_ALIGN, atomic_load(&self->updated_end)));
	window_revoke(fabric, WINDOW_ANY, WINDOW_NONE);
}

bool update_word(const struct link *link, void *payload, void *word, bool is_swap,
		 bool (*is_wanted)(const struct link *link))
{
	struct fabric *fabric = link->fabric;
	_Atomic uint64_t *turn = &fabric->shared->header.turns[ptr_to_u64(word) / 8 % FABRIC_TURNS];
	struct update_operands operands;
	bool again, done = false;

	memcpy(&operands, payload, sizeof(operands));
	fence_off(fabric, ptr_to_u64(word));
	do {
		uint64_t mine, nobody = 0;

		await_free_turn(fabric, turn);
		/* Open first: whoever sees our turn must be able to call the write off. */
		window_open(fabric, ptr_to_u64(word), sizeof(uint64_t), WINDOW_NONE, WINDOW_NONE);
		if (is_wanted && !is_wanted(link)) {
			window_close(fabric);
			return false;
		}
		mine = my_turn(fabric);
		again = !atomic_compare_exchange_strong(turn, &nobody, mine);
		if (!again) {
			done = read_and_write(link, payload, word, &operands, is_swap);
			again = !done && window_was_revoked(fabric);
			atomic_compare_exchange_strong(turn, &mine, 0);
		}
		window_close(fabric);
	} while (again);
	return done;
}
