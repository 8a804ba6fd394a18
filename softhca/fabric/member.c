/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Taking a slot in the fabric, and clearing the slots of the dead.
 *
 * A slot belongs to whoever holds its lock: its member, or one that is clearing it. Clearing can
 * be repeated, so it does not matter if that one dies too.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "softhca/fabric/bell.h"
#include "softhca/fabric/common.h"
#include "softhca/fabric/folder.h"
#include "softhca/fabric/link.h"
#include "softhca/fabric/storage.h"
#include "softhca/fabric/table.h"
#include "util/reason.h"

#define REAP_INTERVAL (25 * MILLISECOND)

static bool is_taken(const struct member *member)
{
	return atomic_load(&member->incarnation) & 1;
}

static void set_taken(struct member *member, bool taken)
{
	if (is_taken(member) != taken)
		atomic_fetch_add(&member->incarnation, 1);
}

bool fabric_member_alive(const struct fabric *fabric, unsigned int slot)
{
	const struct member *member = fabric_member(fabric, slot);

	if (member == fabric->self)
		return true;
	if (!is_taken(member))
		return false;
	if (atomic_load(&member->life))
		return member_shows_life(member);
	return storage_locked_by_other(fabric->fd, LOCK_BYTE_MEMBER(slot));
}

static bool holds(const struct fabric *fabric, unsigned int holder, unsigned int slot)
{
	const struct member *member = fabric_member(fabric, holder);

	return holder != slot && is_taken(member) && member_set_has(&member->holds, slot);
}

static void clear_slot(struct fabric *fabric, unsigned int slot)
{
	struct member *member = fabric_member(fabric, slot);

	/* Pairs with link_open(): either it sees the slot free, or we see its hold. */
	set_taken(member, false);
	atomic_store(&member->life, 0);
	table_free_all(fabric, slot);
	commons_release_all(fabric, slot);
	member_set_for_each(peer, &member->holds)
	{
		if (peer < fabric_member_slots(fabric) && holds(fabric, peer, slot)) {
			/* It may have cells to read yet, and erases the link itself. */
			bell_post_news(fabric_member(fabric, peer), slot);
			bell_ring_if_listening(fabric_member(fabric, peer));
		} else {
			link_erase(fabric, slot, peer);
		}
		member_set_remove(&member->holds, peer);
	}
}

static void reap(struct fabric *fabric)
{
	for (unsigned int slot = 0; slot < fabric_member_slots(fabric); slot++) {
		if (!is_taken(fabric_member(fabric, slot)) || fabric_member_alive(fabric, slot) ||
		    !storage_lock(fabric->fd, LOCK_BYTE_MEMBER(slot), F_WRLCK))
			continue;
		clear_slot(fabric, slot);
		storage_lock(fabric->fd, LOCK_BYTE_MEMBER(slot), F_UNLCK);
	}
}

void fabric_reap_in_turn(struct fabric *fabric, uint64_t now)
{
	if (fabric_chore_is_due(&fabric->shared->header.reaped_at, now, REAP_INTERVAL))
		reap(fabric);
}

static bool is_held(const struct fabric *fabric, unsigned int slot)
{
	for (unsigned int holder = 0; holder < fabric_member_slots(fabric); holder++)
		if (holds(fabric, holder, slot))
			return true;
	return false;
}

/* Known only if /proc shows this namespace, since that is where other members look at us. */
static uint64_t pid_namespace(void)
{
	char link[16] = "", pid[16];
	struct stat status;

	snprintf(pid, sizeof(pid), "%d", getpid());
	if (readlink("/proc/self", link, sizeof(link) - 1) < 0 || strcmp(link, pid) != 0 ||
	    stat("/proc/self/ns/pid", &status))
		return 0;
	return status.st_ino;
}

static void describe_self(struct fabric *fabric, struct member *member, bool allow_direct)
{
	fabric->cookie = fabric_random();
	member->pid = getpid();
	member->allows_direct = allow_direct;
	member->pid_namespace = pid_namespace();
	member->cookie = fabric->cookie;
	member->cookie_address = ptr_to_u64(&fabric->cookie);
	atomic_store(&member->updated_start, UINT64_MAX);
	atomic_store(&member->updated_end, 0);
	atomic_store(&member->patience_us, 0);
	atomic_store(&member->caller_waits, 0);
	atomic_store(&member->cpu, -1);
	atomic_fetch_and(&member->window.ticket, ~1U);
	memset(&member->news, 0, sizeof(member->news));
	for (int i = 0; i < COUNTERS; i++)
		member->counts_at_join[i] = atomic_load(&member->counters.counts[i]);
}

/* With the slot's lock held. Gives -EBUSY if a link to the previous member still exists. */
static int take_slot(struct fabric *fabric, unsigned int slot, bool allow_direct)
{
	struct member *member = fabric_member(fabric, slot);
	int err = fabric_reserve(fabric, member, sizeof(*member));

	if (err)
		return err;
	fabric_raise(&fabric->shared->header.members_ready, slot + 1);
	clear_slot(fabric, slot);
	if (is_held(fabric, slot))
		return -EBUSY;
	describe_self(fabric, member, allow_direct);
	set_taken(member, true);
	/* Pairs with link_open(): one that saw the slot free is going to erase the link. */
	if (is_held(fabric, slot)) {
		clear_slot(fabric, slot);
		return -EBUSY;
	}
	fabric->self = member;
	fabric->slot = slot;
	memset(fabric->free_hint, 0, sizeof(fabric->free_hint));
	return 0;
}

static void forget_holds(struct fabric *fabric)
{
	free(fabric->common_holds);
	fabric->common_holds = NULL;
}

int fabric_join(struct fabric *fabric, bool allow_direct)
{
	/* A forked child has its parent's. */
	forget_holds(fabric);
	reap(fabric);
	for (unsigned int slot = 0; slot < FABRIC_MEMBERS; slot++) {
		int err;

		/* The first test only saves a system call that walks every member's lock. */
		if ((slot < fabric_member_slots(fabric) && is_taken(fabric_member(fabric, slot)) &&
		     member_shows_life(fabric_member(fabric, slot))) ||
		    !storage_lock(fabric->fd, LOCK_BYTE_MEMBER(slot), F_WRLCK))
			continue;
		err = take_slot(fabric, slot, allow_direct);
		if (!err)
			return 0;
		storage_lock(fabric->fd, LOCK_BYTE_MEMBER(slot), F_UNLCK);
		if (err != -EBUSY)
			return err;
	}
	return refuse(EUSERS, "%s has no free slot; a fabric allows %d processes", fabric->path,
		      FABRIC_MEMBERS);
}

void fabric_leave(struct fabric *fabric)
{
	clear_slot(fabric, fabric->slot);
	forget_holds(fabric);
	fabric->self = NULL;
	storage_lock(fabric->fd, LOCK_BYTE_MEMBER(fabric->slot), F_UNLCK);
}

/*
 * This replaces the C library's robust list, so the thread must use no robust mutex. Only the word
 * is in shared memory: a damaged fabric cannot send the kernel's list walk astray.
 */
void fabric_hold_life(struct fabric *fabric)
{
	fabric->robust_entry.next = &fabric->robust_head.list;
	fabric->robust_head = (struct robust_list_head){
		.list.next = &fabric->robust_entry,
		.futex_offset =
			(long)(ptr_to_u64(&fabric->self->life) - ptr_to_u64(&fabric->robust_entry)),
	};
	if (!syscall(SYS_set_robust_list, &fabric->robust_head, sizeof(fabric->robust_head)))
		atomic_store(&fabric->self->life, gettid());
}
