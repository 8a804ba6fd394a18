/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* select() in terms of a poll(). */
#include <stdio.h>
#include <stdlib.h>

#include "librdmacm/rsocket/fdset.h"
#include "librdmacm/rsocket/wait.h"
#include "util/number.h"

/* For each set, the event to ask for and those that put a descriptor into it. */
static const short asked[FD_SETS] = { POLLIN, POLLOUT, POLLPRI };
static const short counted[FD_SETS] = { POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI };

struct selection {
	struct pollfd *entries;
	nfds_t count;
	poll_function *wait;
	const void *argument;
};

/*
 * Programs pass getdtablesize() with sets of FD_SETSIZE bits. That works because the kernel reads
 * no further than the process's table of descriptors has grown.
 */
static int within_descriptor_table(int count)
{
	FILE *status = count > FD_SETSIZE ? fopen("/proc/self/status", "rce") : NULL;
	unsigned long long size;
	char line[128], text[16];

	if (!status)
		return count;
	while (fgets(line, sizeof(line), status))
		if (sscanf(line, "FDSize: %15s", text) == 1 &&
		    parse_number(text, 10, 0, INT_MAX, &size))
			count = min(count, max((int)size, FD_SETSIZE));
	fclose(status);
	return count;
}

static void collect(struct selection *selection, int count, fd_set *sets[FD_SETS])
{
	for (int fd = 0; fd < count; fd++) {
		int events = 0;

		for (int i = 0; i < FD_SETS; i++)
			if (fd_set_has(sets[i], fd))
				events |= asked[i];
		if (events)
			selection->entries[selection->count++] =
				(struct pollfd){ .fd = fd, .events = (short)events };
	}
}

static bool is_in_set(const struct pollfd *entry, int set)
{
	return (entry->events & asked[set]) && (entry->revents & counted[set]);
}

static int count_ready(struct selection *selection)
{
	int ready = 0;

	for (nfds_t n = 0; n < selection->count; n++) {
		struct pollfd *entry = &selection->entries[n];
		int before = ready;

		if (entry->revents & POLLNVAL)
			return refuse(EBADF, "descriptor %d is not open", entry->fd);
		for (int i = 0; i < FD_SETS; i++)
			ready += is_in_set(entry, i);
		/* A hang-up that no set reports would end every poll at once. */
		if (entry->revents && ready == before)
			entry->fd = ~entry->fd;
	}
	return ready;
}

static void publish(const struct selection *selection, fd_set *sets[FD_SETS])
{
	for (nfds_t n = 0; n < selection->count; n++) {
		const struct pollfd *entry = &selection->entries[n];
		int fd = entry->fd < 0 ? ~entry->fd : entry->fd;

		for (int i = 0; i < FD_SETS; i++)
			if (sets[i] && !is_in_set(entry, i))
				fd_set_remove(sets[i], fd);
	}
}

static int await_ready(struct selection *selection, uint64_t deadline)
{
	int ready;

	do {
		if (selection->wait(selection->entries, selection->count,
				    milliseconds_until(deadline), selection->argument) < 0)
			return -errno;
		ready = count_ready(selection);
	} while (!ready && ns_until(deadline));
	return ready;
}

static int select_and_free(struct selection *selection, fd_set *sets[FD_SETS], uint64_t deadline)
{
	int ready;

	pthread_cleanup_push(free, selection->entries);
	ready = await_ready(selection, deadline);
	if (ready >= 0)
		publish(selection, sets);
	pthread_cleanup_pop(1);
	return ready;
}

int select_by_poll(int count, fd_set *sets[FD_SETS], struct timeval *timeout, poll_function *wait,
		   const void *argument)
{
	struct selection selection = { .wait = wait, .argument = argument };
	uint64_t deadline = NEVER;
	int ready;

	if (count < 0)
		return refuse(EINVAL, "nfds is %d; it cannot be negative", count);
	if (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0))
		return refuse(EINVAL, "the time-out is %ld s and %ld us; neither can be negative",
			      timeout->tv_sec, timeout->tv_usec);
	if (timeout && timeout->tv_sec <= INT_MAX && timeout->tv_usec <= INT_MAX)
		deadline = clock_ns() + timeout->tv_sec * NS_PER_S + timeout->tv_usec * NS_PER_US;
	count = within_descriptor_table(count);
	selection.entries = reallocarray(NULL, count + 1UL, sizeof(*selection.entries));
	if (!selection.entries)
		return refuse(ENOMEM, "no memory to select among %d descriptors", count);
	collect(&selection, count, sets);

	ready = select_and_free(&selection, sets, deadline);
	if (deadline != NEVER) {
		uint64_t left = ns_until(deadline);

		timeout->tv_sec = (time_t)(left / NS_PER_S);
		timeout->tv_usec = (suseconds_t)(left % NS_PER_S / NS_PER_US);
	}
	return ready;
}
