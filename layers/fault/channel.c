/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The descriptors of an event channel that can carry made-up events. */
#include "layers/fault/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "libibverbs/layer/plugin.h"
#include "util/restart.h"

static struct layer_map channels; /* by the program's descriptor + 1 */

struct fault_channel *channel_of(int fd)
{
	return fd < 0 ? NULL : layer_map_get(&channels, (uintptr_t)fd + 1);
}

void channel_free(struct fault_channel *channel)
{
	if (channel->fd >= 0) {
		layer_map_remove(&channels, (uintptr_t)channel->fd + 1);
		close(channel->fd);
	}
	if (channel->counter_fd >= 0)
		close(channel->counter_fd);
	free(channel);
}

static int join_descriptors(struct fault_channel *channel)
{
	struct epoll_event readable = { .events = EPOLLIN };

	channel->counter_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	channel->fd = channel->counter_fd < 0 ? -1 : epoll_create1(EPOLL_CLOEXEC);
	if (channel->fd < 0 || fcntl(channel->backend_fd, F_SETFL, O_NONBLOCK) ||
	    epoll_ctl(channel->fd, EPOLL_CTL_ADD, channel->backend_fd, &readable) ||
	    epoll_ctl(channel->fd, EPOLL_CTL_ADD, channel->counter_fd, &readable))
		return refuse(errno, "cannot prepare an event channel for injected events: %m");
	return layer_map_put(&channels, (uintptr_t)channel->fd + 1, channel);
}

int channel_open(int backend_fd)
{
	struct fault_channel *channel = malloc(sizeof(*channel));
	int err;

	if (!channel)
		return refuse(ENOMEM, "no memory to follow an event channel");
	channel->backend_fd = backend_fd;
	list_init(&channel->ids);
	list_init(&channel->waiting);
	err = join_descriptors(channel);
	if (!err)
		return channel->fd;
	channel_free(channel);
	return err;
}

int channel_wait(int fd)
{
	int flags = fcntl(fd, F_GETFL);
	int error;

	if (flags < 0)
		return refuse(EBADF, "the event channel was destroyed");
	if (flags & O_NONBLOCK)
		return refuse(EAGAIN, "no event is waiting, and the channel is O_NONBLOCK");
	if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1) >= 0)
		return 0;
	error = errno;
	if (error == EINTR && signal_handlers_restart())
		return 0;
	return refuse(error, "cannot wait for an event: %s", strerror(error));
}
