/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Asynchronous events that a layer makes up. They wait in a pipe, and the program's async_fd is an
 * epoll descriptor over that and the device's own queue. The device's events stay in its queue
 * until they are read, so destroying an object still withdraws them.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "libibverbs/context.h"
#include "libibverbs/event.h"
#include "libibverbs/layer/host.h"
#include "util/reason.h"
#include "util/restart.h"

struct injected_events {
	int device_fd;
	int pipe[2];
};

static int watch(int epoll, int fd)
{
	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

/* The device's queue stops blocking, since another reader may win an event that both saw. */
static int merge(struct ibv_context *context, const struct injected_events *events)
{
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	int err;

	if (epoll >= 0 && !watch(epoll, events->device_fd) && !watch(epoll, events->pipe[0]) &&
	    !fcntl(events->device_fd, F_SETFL, O_NONBLOCK)) {
		context->async_fd = epoll;
		return 0;
	}
	err = refuse(errno, "cannot add injected events to async_fd: %m");
	if (epoll >= 0)
		close(epoll);
	return err;
}

int verbena_layer_allow_injection(struct ibv_context *context)
{
	struct verbs_ex_private *priv = private_of(context);
	struct injected_events *events;

	if (priv->layers.injected)
		return 0;
	events = malloc(sizeof(*events));
	if (!events)
		return refuse(ENOMEM, "no memory for injected events");
	events->device_fd = context->async_fd;
	if (pipe2(events->pipe, O_CLOEXEC | O_NONBLOCK)) {
		int err = refuse(errno, "cannot make a pipe for injected events: %m");

		free(events);
		return err;
	}
	priv->layers.injected = events;
	/* An imported context names async_fd to the kernel, so there only a reader is woken. */
	return priv->cmd.imported || context->async_fd < 0 ? 0 : merge(context, events);
}

void injected_events_free(struct ibv_context *context)
{
	struct verbena_layers *layers = &private_of(context)->layers;
	struct injected_events *events = layers->injected;

	if (!events)
		return;
	if (context->async_fd != events->device_fd)
		close(context->async_fd);
	context->async_fd = events->device_fd;
	close(events->pipe[0]);
	close(events->pipe[1]);
	free(events);
	layers->injected = NULL;
}

int verbena_layer_inject_event(struct ibv_context *context, enum ibv_event_type type, int port_num)
{
	const struct injected_events *events = private_of(context)->layers.injected;
	struct ib_uverbs_async_event_desc event = { .element = port_num, .event_type = type };

	if (!events)
		return refuse(EINVAL, "the context was not prepared for injected events");
	/* The object's destruction would neither withdraw the event nor wait for it. */
	if (event_subject_of(type) != EVENT_OF_PORT)
		return refuse(EINVAL, "event type %d is not of a port or device", type);
	if (write(events->pipe[1], &event, sizeof(event)) < 0)
		return refuse(errno, "cannot queue an injected event: %m");
	return 0;
}

/* 0, a negative errno, or 1 to try again. */
static int try_reading(struct ibv_context *context, struct ib_uverbs_async_event_desc *event,
		       bool blocking)
{
	const struct injected_events *events = private_of(context)->layers.injected;
	struct pollfd fds[] = {
		{ .fd = events->pipe[0], .events = POLLIN },
		{ .fd = events->device_fd, .events = POLLIN },
	};
	int err = -EAGAIN;

	if (poll(fds, ARRAY_SIZE(fds), blocking ? -1 : 0) < 0) {
		err = errno;
		if (err == EINTR && signal_handlers_restart())
			return 1;
		return refuse(err, "cannot wait for an asynchronous event: %s", strerror(err));
	}
	if (fds[0].revents && read(fds[0].fd, event, sizeof(*event)) > 0)
		return 0;
	if (fds[1].revents)
		err = context_read_event(context, fds[1].fd, event, sizeof(*event));
	if (err != -EAGAIN)
		return err;
	if (blocking)
		return 1;
	return refuse(EAGAIN, "no event is waiting, and descriptor %d is O_NONBLOCK",
		      context->async_fd);
}

int injected_events_read(struct ibv_context *context, struct ib_uverbs_async_event_desc *event)
{
	bool blocking = !(fcntl(context->async_fd, F_GETFL) & O_NONBLOCK);
	int err;

	do
		err = try_reading(context, event, blocking);
	while (err > 0);
	return err;
}
