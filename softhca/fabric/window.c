/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Copies that another member can call off, even while the copier is stopped. */
#include "softhca/fabric/window.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "softhca/fabric/clock.h"
#include "softhca/fabric/proc.h"
#include "util/cancel.h"

#define YIELD_BEFORE_SLEEPING (100 * MICROSECOND)
#define PAUSE_US 100
/* A copier that /proc does not show gets about a second: far longer than any one copy. */
#define PAUSES_FOR_UNSEEN 10000

enum whereabouts {
	MAYBE_COPYING,
	NOT_COPYING,
	UNSEEN
};

static bool shares_pids(const struct fabric *fabric, const struct member *member)
{
	return member->pid_namespace && member->pid_namespace == fabric->self->pid_namespace;
}

/* Raw system calls: a sanitizer would check the other process's addresses against our own. */
static ssize_t copy(long call, pid_t pid, const struct iovec *local, int count,
		    const struct iovec *remote)
{
	ssize_t moved = syscall(call, pid, local, (long)count, remote, 1L, 0L);

	return moved < 0 ? -errno : moved;
}

bool window_probe(const struct link *link)
{
	const struct member *peer = link->peer;
	uint64_t cookie = 0;
	const struct iovec local = { &cookie, sizeof(cookie) };
	const struct iovec remote = { u64_to_ptr(peer->cookie_address), sizeof(cookie) };

	return link->fabric->self->allows_direct && peer->allows_direct &&
	       shares_pids(link->fabric, peer) && member_shows_life(peer) &&
	       copy(SYS_process_vm_readv, peer->pid, &local, 1, &remote) == sizeof(cookie) &&
	       cookie == peer->cookie;
}

/* Cached, as it is a system call. The cookie tells when a fork has changed it. */
static pid_t thread_id(const struct fabric *fabric)
{
	static __thread uint64_t cookie;
	static __thread pid_t id;

	if (unlikely(cookie != fabric->cookie)) {
		cookie = fabric->cookie;
		id = gettid();
	}
	return id;
}

void window_open(struct fabric *fabric, uint64_t address, size_t length, uint32_t key, uint32_t qpn)
{
	struct window *window = &fabric->self->window;

	window->range.iov_base = u64_to_ptr(address);
	__atomic_store_n(&window->range.iov_len, length, __ATOMIC_RELAXED);
	atomic_store_explicit(&window->thread, thread_id(fabric), memory_order_relaxed);
	atomic_store_explicit(&window->key, key, memory_order_relaxed);
	atomic_store_explicit(&window->qpn, qpn, memory_order_relaxed);
	/* Publishes the above. Either a revoker sees this, or our check sees its withdrawal. */
	atomic_fetch_add(&window->ticket, 1);
}

bool window_was_revoked(const struct fabric *fabric)
{
	return !__atomic_load_n(&fabric->self->window.range.iov_len, __ATOMIC_SEQ_CST);
}

void window_close(struct fabric *fabric)
{
	/* Pairs with the wait in call_off(). */
	atomic_fetch_add_explicit(&fabric->self->window.ticket, 1, memory_order_release);
}

ssize_t window_write(const struct link *link, const struct iovec *from, int count)
{
	return copy(SYS_process_vm_writev, link->peer->pid, from, count,
		    &link->fabric->self->window.range);
}

ssize_t window_read(const struct link *link, const struct iovec *to, int count)
{
	return copy(SYS_process_vm_readv, link->peer->pid, to, count,
		    &link->fabric->self->window.range);
}

/* A thread stops only outside a copy, and a copy sleeps only uninterruptibly. */
static enum whereabouts locate_copier(const struct fabric *fabric, const struct member *member)
{
	struct thread_status status;

	if (!shares_pids(fabric, member) ||
	    !proc_thread_status(member->pid, atomic_load(&member->window.thread), &status))
		return UNSEEN;
	return strchr("STtZX", status.state) ? NOT_COPYING : MAYBE_COPYING;
}

static void call_off(struct fabric *fabric, unsigned int slot, uint32_t ticket)
{
	struct member *member = fabric_member(fabric, slot);
	uint32_t incarnation = atomic_load(&member->incarnation);
	uint64_t yield_until = clock_now() + YIELD_BEFORE_SLEEPING;
	unsigned int unseen = 0;
	int cancel_state;

	/* Should this hit the copier's next window, that copy moves nothing and is redone. */
	__atomic_store_n(&member->window.range.iov_len, 0, __ATOMIC_SEQ_CST);
	cancel_state = forbid_cancel();
	while (atomic_load(&member->window.ticket) == ticket) {
		enum whereabouts whereabouts;

		if (clock_now() < yield_until) {
			sched_yield();
			continue;
		}
		/* Not the life word: a dying process's copier can outlast its engine thread. */
		if (atomic_load(&member->incarnation) != incarnation || !(incarnation & 1))
			break;
		whereabouts = locate_copier(fabric, member);
		if (whereabouts == NOT_COPYING ||
		    (whereabouts == UNSEEN &&
		     (!fabric_member_alive(fabric, slot) || ++unseen > PAUSES_FOR_UNSEEN)))
			break;
		usleep(PAUSE_US);
	}
	restore_cancel(cancel_state);
}

void window_revoke_member(struct fabric *fabric, unsigned int slot)
{
	uint32_t ticket = atomic_load(&fabric_member(fabric, slot)->window.ticket);

	if (ticket & 1)
		call_off(fabric, slot, ticket);
}

void window_revoke(struct fabric *fabric, uint32_t key, uint32_t qpn)
{
	/* Pairs with window_open(). A member has a link to us before it copies. */
	atomic_thread_fence(memory_order_seq_cst);
	member_set_for_each(slot, &fabric->self->holds)
	{
		const struct window *window = &fabric_member(fabric, slot)->window;

		if (slot == fabric->slot || slot >= fabric_member_slots(fabric) ||
		    !(atomic_load(&window->ticket) & 1))
			continue;
		if (key == WINDOW_ANY || (key != WINDOW_NONE && atomic_load(&window->key) == key) ||
		    (qpn != WINDOW_NONE && atomic_load(&window->qpn) == qpn))
			window_revoke_member(fabric, slot);
	}
}
