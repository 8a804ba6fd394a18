/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Getting another member's attention.
 *
 * A member that is polling needs none, and says so with a patience above zero. One that listens
 * sets its patience to zero and then looks for work once more; a sender publishes its work and then
 * reads the patience. Both steps are sequentially consistent, so one of them sees the other.
 *
 * A sender that finds the member polling skips the fence, which would make it wait for the other
 * processor. So a member that stops polling first lets such senders' stores arrive.
 */
#ifndef SOFTHCA_FABRIC_BELL_H
#define SOFTHCA_FABRIC_BELL_H

#include "softhca/fabric/clock.h"
#include "softhca/fabric/fabric.h"

#define BELL_MIN_PATIENCE_US 8
#define BELL_MAX_PATIENCE_US 1024
#define BELL_WAKING_PATIENCE_US 127 /* it has been rung; unlike the others, this is odd */

/* Who of a member's threads sleeps on its bell. */
enum sleeper {
	SLEEPER_ENGINE = 1,
	SLEEPER_CALLER = 2
};

/* Sets our own patience to zero. Look for work afterwards. */
void bell_listen(struct member *self);
NOINLINE void bell_wake(struct member *member, enum sleeper sleeper);
/* Wakes the waiting application thread if there is one, which saves a second wake-up. */
void bell_ring(struct member *member);
/* Sleeps until a ring after @ticket, or a time of CLOCK_MONOTONIC. Can give -EINTR. */
int bell_wait(struct member *member, enum sleeper sleeper, uint32_t ticket, uint64_t deadline_ns);
/* Asks @member to look at its link to @slot. */
void bell_post_news(struct member *member, unsigned int slot);
/* Both of these, for what is too rare to be worth waiting for a poll. */
void bell_summon(struct member *member, unsigned int slot);

static inline uint32_t bell_ticket(const struct member *member)
{
	return atomic_load(&member->bell);
}

static inline uint32_t bell_patience_us(const struct member *member)
{
	return atomic_load(&member->patience_us);
}

static inline bool bell_says_polling(uint32_t patience_us)
{
	return patience_us && patience_us != BELL_WAKING_PATIENCE_US;
}

static inline void bell_set_patience(struct member *member, uint32_t patience_us)
{
	/* Senders read this line for every message, so do not take it from them for nothing. */
	if (bell_patience_us(member) != patience_us)
		atomic_store(&member->patience_us, patience_us);
}

/* Only the first sender after the member began to listen makes a system call. */
static inline void bell_ring_if_listening(struct member *member)
{
	uint32_t listening = 0;

	if (unlikely(!bell_patience_us(member)) &&
	    atomic_compare_exchange_strong(&member->patience_us, &listening,
					   BELL_WAKING_PATIENCE_US))
		bell_ring(member);
}

static inline bool bell_has_news(const struct member *member)
{
	return atomic_load(&member->has_news);
}

#endif
