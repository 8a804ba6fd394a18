/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A descriptor that is readable while events are queued: an eventfd that counts them. */
#include "softhca/driver/beacon.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A waiter that keeps being woken for other queues' traffic leaves that to the engine's thread. */
#define ROUNDS_SERVED 8

int beacon_install(struct beacon *beacon, const struct file_kind *kind)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);

	if (fd < 0)
		return refuse(errno, "cannot make a descriptor for events: %m");
	return file_install(&beacon->file, kind, fd);
}

/* Raw system calls, since read() and write() are cancellation points. */
static void change_count(const struct beacon *beacon, long call)
{
	uint64_t one = 1;

	syscall(call, beacon->file.fd, &one, sizeof(one));
}

void beacon_raise(struct beacon *beacon)
{
	beacon->count++;
	change_count(beacon, SYS_write);
	waitpoint_signal(beacon->file.engine, &beacon->waitpoint);
}

void beacon_lower(struct beacon *beacon)
{
	/* The count is above zero, so this does not block. */
	beacon->count--;
	change_count(beacon, SYS_read);
}

int beacon_await(struct beacon *beacon, bool serve)
{
	int err = 0;

	if (!beacon->count && fcntl(beacon->file.fd, F_GETFL) & O_NONBLOCK)
		return refuse(EAGAIN, "no event is waiting, and the descriptor is O_NONBLOCK");
	for (int round = 0; !err && !beacon->count; round++)
		err = waitpoint_wait(beacon->file.engine, &beacon->waitpoint,
				     serve && round < ROUNDS_SERVED);
	return beacon->count ? 0 : refuse(-err, "a signal came before an event");
}
