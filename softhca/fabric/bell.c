/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Getting another member's attention: a futex in its record. */
#include "softhca/fabric/bell.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Ample for a store to leave its processor. Were one later, a tick of the thread would find it. */
#define STORE_DELAY (2 * MICROSECOND)

void bell_listen(struct member *self)
{
	bool was_polling = bell_says_polling(bell_patience_us(self));

	bell_set_patience(self, 0);
	if (!was_polling)
		return;
	for (uint64_t end = clock_now() + STORE_DELAY; clock_now() < end;)
		cpu_relax();
}

void bell_wake(struct member *member, enum sleeper sleeper)
{
	atomic_fetch_add(&member->bell, 1);
	syscall(SYS_futex, &member->bell, FUTEX_WAKE_BITSET, 1, NULL, NULL, sleeper);
}

void bell_ring(struct member *member)
{
	/* A caller that stops waiting clears the flag first and looks for work afterwards. */
	bell_wake(member, atomic_load(&member->caller_waits) ? SLEEPER_CALLER : SLEEPER_ENGINE);
}

int bell_wait(struct member *member, enum sleeper sleeper, uint32_t ticket, uint64_t deadline_ns)
{
	const struct timespec deadline = { (time_t)(deadline_ns / SECOND),
					   (long)(deadline_ns % SECOND) };

	if (syscall(SYS_futex, &member->bell, FUTEX_WAIT_BITSET, ticket,
		    deadline_ns == NEVER ? NULL : &deadline, NULL, sleeper) &&
	    errno == EINTR)
		return -EINTR;
	return 0;
}

void bell_post_news(struct member *member, unsigned int slot)
{
	/* The reader clears the flag before it reads the set. */
	member_set_add(&member->news, slot);
	atomic_store(&member->has_news, 1);
}

void bell_summon(struct member *member, unsigned int slot)
{
	bell_post_news(member, slot);
	bell_ring(member);
}
