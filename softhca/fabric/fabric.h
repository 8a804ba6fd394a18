/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A process's place in a fabric: the directory where processes meet, and its slot among them.
 *
 * Nothing here waits for another process, and any of them may die at any instruction. The caller
 * serialises its own threads.
 */
#ifndef SOFTHCA_FABRIC_FABRIC_H
#define SOFTHCA_FABRIC_FABRIC_H

#include <limits.h>
#include <linux/futex.h>
#include <sys/types.h>

#include "softhca/fabric/layout.h"
#include "util/tuning.h"

struct fabric {
	struct fabric_shared *shared;
	int fd;
	char path[PATH_MAX];
	struct ports ports;
	/* Optional. Updates the counters' files: @at_once, or else if that is due. */
	void (*show_counters)(struct fabric *fabric, bool at_once);

	/* Between fabric_join() and fabric_leave(). */
	struct member *self;
	unsigned int slot;
	uint64_t cookie;
	uint32_t free_hint[TABLE_KINDS];
	uint32_t free_common_hint;
	uint32_t *common_holds; /* how many this process has on each */
	struct robust_list_head robust_head;
	struct robust_list robust_entry;
};

/* Finds or makes the fabric @name in the user's directory @parent, and keeps it in existence. */
int fabric_attach(struct fabric *fabric, const char *parent, const char *name);
/* For a process that is ending: removes its user's fabrics that nobody uses any more. */
void fabric_abandon(struct fabric *fabric);
/* For a forked child: drops what it inherited, without touching the parent's place. */
void fabric_forget(struct fabric *fabric);

int fabric_join(struct fabric *fabric, bool allow_direct);
void fabric_leave(struct fabric *fabric);
/* From now on, the end of the calling thread shows the others that this member is dead. */
void fabric_hold_life(struct fabric *fabric);
bool fabric_member_alive(const struct fabric *fabric, unsigned int slot);
/* Frees what dead members have left, unless another member just has. */
void fabric_reap_in_turn(struct fabric *fabric, uint64_t now);

/*
 * For a chore that looks at every slot, and so would take time in the square of their number if
 * each member did it. True at most about once in an @interval, for the whole fabric.
 */
static inline bool fabric_chore_is_due(_Atomic uint64_t *done_at, uint64_t now, uint64_t interval)
{
	/* Unsigned, so a time from another time namespace is long ago. */
	if (now - atomic_load_explicit(done_at, memory_order_relaxed) < interval)
		return false;
	atomic_store_explicit(done_at, now, memory_order_relaxed);
	return true;
}

static inline struct member *fabric_member(const struct fabric *fabric, unsigned int slot)
{
	return &fabric->shared->members[slot];
}

static inline unsigned int fabric_member_slots(const struct fabric *fabric)
{
	/* Pairs with fabric_raise(): these slots have their pages. */
	uint32_t ready =
		atomic_load_explicit(&fabric->shared->header.members_ready, memory_order_acquire);

	return min(ready, FABRIC_MEMBERS);
}

/* One load tells both death and exec, if the member has a robust futex at all. */
static inline bool member_shows_life(const struct member *member)
{
	return atomic_load(&member->life) & FUTEX_TID_MASK;
}

static inline bool member_set_has(const struct member_set *set, unsigned int slot)
{
	return atomic_load(&set->word[slot / 64]) >> slot % 64 & 1;
}

static inline void member_set_add(struct member_set *set, unsigned int slot)
{
	atomic_fetch_or(&set->word[slot / 64], UINT64_C(1) << slot % 64);
}

static inline void member_set_remove(struct member_set *set, unsigned int slot)
{
	atomic_fetch_and(&set->word[slot / 64], ~(UINT64_C(1) << slot % 64));
}

/* The first slot of @set from @slot on, or FABRIC_MEMBERS. */
static inline unsigned int member_set_next(const struct member_set *set, unsigned int slot)
{
	for (; slot < FABRIC_MEMBERS; slot = (slot | 63) + 1) {
		uint64_t rest = atomic_load(&set->word[slot / 64]) >> slot % 64;

		if (rest)
			return slot + __builtin_ctzll(rest);
	}
	return FABRIC_MEMBERS;
}

#define member_set_for_each(slot, set)                                             \
	for (unsigned int slot = member_set_next(set, 0); (slot) < FABRIC_MEMBERS; \
	     (slot) = member_set_next(set, (slot) + 1))

#endif
