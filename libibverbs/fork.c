/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Keeps registered pages out of child processes. Otherwise the parent's next write after fork()
 * would move it to a copy of the page, and leave the device with the child's.
 *
 * Users are counted for each ordinary page. A huge page can only be advised whole, so a range is
 * widened when the kernel refuses it, and a huge page is given back once no part of it has a user.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libibverbs/backend.h"
#include "libibverbs/boundary.h"
#include "libibverbs/driver.h"
#include "libibverbs/layer/call.h"
#include "libibverbs/range_map.h"
#include "util/cancel.h"

enum protection {
	UNDECIDED, /* nothing has been registered */
	OFF,	   /* something was, without protection, so it is too late */
	ON,
};

/* Leaves UNDECIDED once, under the lock. The store publishes the map to the loads outside it. */
static _Atomic enum protection protection;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct range_map users;

static void lock_users(void)
{
	pthread_mutex_lock(&lock);
}

static void unlock_users(void)
{
	pthread_mutex_unlock(&lock);
}

/* Registered before any other of Verbena's, so run last: this lock nests inside all the others. */
static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(lock_users, unlock_users, unlock_users);
}

static uintptr_t base_page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

static uintptr_t page_size_at(uintptr_t address)
{
	static const char field[] = "KernelPageSize:";
	FILE *smaps = fopen("/proc/self/smaps", "re");
	uintptr_t size = 0;
	bool inside = false;
	size_t capacity = 0;
	char *line = NULL;

	if (!smaps)
		return base_page_size();
	while (!size && getline(&line, &capacity, smaps) > 0) {
		char *rest;
		uintptr_t start = strtoull(line, &rest, 16);

		if (*rest == '-')
			inside = start <= address && address < strtoull(rest + 1, NULL, 16);
		else if (inside && strncmp(line, field, strlen(field)) == 0)
			size = strtoull(line + strlen(field), NULL, 10) * 1024;
	}
	free(line);
	fclose(smaps);
	return size ? size : base_page_size();
}

static int advise(struct range range, int advice)
{
	if (range.start >= range.end)
		return 0;
	return madvise(u64_to_ptr(range.start), range.end - range.start, advice) ? -errno : 0;
}

/* Advises the real pages that @range touches, except one at either end that leaves @limit. */
static int advise_pages(struct range range, struct range limit, int advice)
{
	int err = advise(range, advice);
	uintptr_t first, last;

	if (err != -EINVAL)
		return err;
	first = page_size_at(range.start);
	last = page_size_at(range.end - 1);
	range.start &= ~(first - 1);
	range.end = align_up(range.end, last);
	if (range.start < limit.start)
		range.start += first;
	if (range.end > limit.end)
		range.end -= last;
	return advise(range, advice);
}

/* Lets children have the parts of @range that have no user. */
static int give_back(struct range range)
{
	int result = 0;

	for (struct run *run = range_map_find(&users, range.start);
	     run && run->range.start < range.end; run = range_map_next(&users, run)) {
		struct range part = { max(range.start, run->range.start),
				      min(range.end, run->range.end) };
		int err = run->count ? 0 : advise_pages(part, run->range, MADV_DOFORK);

		/* ENOMEM only says that some of it has been unmapped. */
		if (err && err != -ENOMEM)
			result = err;
	}
	return result;
}

static int add_user(struct range range)
{
	/* All of it, since pages that have users may have been mapped anew. */
	int err = advise_pages(range, (struct range){ 0, UINTPTR_MAX }, MADV_DONTFORK);

	if (!err)
		err = range_map_add(&users, range, 1);
	if (err)
		give_back(range);
	return err;
}

static int remove_user(struct range range)
{
	int err = range_map_add(&users, range, -1);

	return err ? err : give_back(range);
}

static int change_users(void *base, size_t size, int (*change)(struct range), const char *advice)
{
	uintptr_t page = base_page_size();
	uintptr_t start = ptr_to_u64(base);
	int cancel_state, err;
	uintptr_t end;

	if (__builtin_add_overflow(start, size, &end) || end > UINTPTR_MAX - page)
		return refuse(EINVAL, "%zu bytes at %p pass the end of the address space", size,
			      base);
	cancel_state = lock_uncancellable(&lock);
	err = change((struct range){ start & ~(page - 1), align_up(end, page) });
	unlock_uncancellable(&lock, cancel_state);
	if (err)
		return refuse(-err, "%s failed for %zu bytes at %p: %s", advice, size, base,
			      err == -ENOMEM ? "they are not all mapped, or memory ran out" :
					       strerror(-err));
	return 0;
}

static bool protecting(void)
{
	if (protection == UNDECIDED) {
		pthread_mutex_lock(&lock);
		if (protection == UNDECIDED)
			protection = OFF;
		pthread_mutex_unlock(&lock);
	}
	return protection == ON;
}

int ibv_dontfork_range(void *base, size_t size)
{
	if (!size || !protecting())
		return 0;
	return as_minus_one(change_users(base, size, add_user, "MADV_DONTFORK"));
}

int ibv_dofork_range(void *base, size_t size)
{
	if (!size || protection != ON)
		return 0;
	return as_minus_one(change_users(base, size, remove_user, "MADV_DOFORK"));
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
	const struct verbena_backend *backend;

	if (!verbena_get_backend(&backend) && backend->copies_on_fork && backend->copies_on_fork())
		return IBV_FORK_UNNEEDED;
	return protection == ON ? IBV_FORK_ENABLED : IBV_FORK_DISABLED;
}

static int turn_on(void)
{
	if (protection == OFF)
		return refuse(
			EINVAL,
			"ibv_fork_init must come before any memory is registered or any queue is made");
	if (protection == UNDECIDED && range_map_init(&users))
		return refuse(ENOMEM, "no memory to track registered pages");
	protection = ON;
	return 0;
}

int ibv_fork_init(void)
{
	int err;

	pthread_mutex_lock(&lock);
	err = turn_on();
	pthread_mutex_unlock(&lock);
	return err ? as_errno(VERBENA_REFUSED(fork_init, NULL, NULL, err)) : 0;
}
