/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* repoll_*(): a kernel epoll set for the ordinary descriptors, and a list of the rsockets. */
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "librdmacm/rsocket/epoll.h"
#include "librdmacm/rsocket/wait.h"

struct interest {
	struct list_node node;
	int fd;
	uint64_t serial;
	struct epoll_event event;
	bool spent; /* EPOLLONESHOT */
};

struct epoll_set {
	struct list_node node;
	int fd;
	struct list_node interests;
	struct list_node waiters;
	bool ordinary_first; /* alternates, so that neither kind starves the other */
};

/* A waiter polls the kernel's set, its own bell, and then each rsocket. */
enum {
	AT_SET,
	AT_BELL,
	AT_SOCKETS
};

struct waiter {
	struct list_node node;
	struct pollfd *entries;
	nfds_t count;
	int bell;
};

/* Covers all sets. Taken before a socket's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list_node sets = LIST_INITIALIZER(sets);

static void lock_sets(void)
{
	cancellation_hold();
	pthread_mutex_lock(&lock);
}

static int unlock_sets(int result)
{
	pthread_mutex_unlock(&lock);
	cancellation_release();
	return result;
}

static struct epoll_set *find_set(int fd)
{
	list_for_each(struct epoll_set, set, &sets, node)
		if (set->fd == fd)
			return set;
	return NULL;
}

static int not_a_set(int fd)
{
	return refuse(EBADF, "descriptor %d is not from repoll_create()", fd);
}

static void wake_waiters(struct epoll_set *set)
{
	list_for_each_safe(struct waiter, waiter, &set->waiters, node) {
		eventfd_write(waiter->bell, 1);
		list_remove(&waiter->node);
	}
}

static void drop_interest(struct interest *interest)
{
	list_remove(&interest->node);
	free(interest);
}

bool epoll_set_forget(int fd)
{
	struct epoll_set *set;

	lock_sets();
	set = find_set(fd);
	if (!set)
		return unlock_sets(false);
	wake_waiters(set);
	list_for_each_safe(struct interest, interest, &set->interests, node)
		free(interest);
	list_remove(&set->node);
	free(set);
	return unlock_sets(true);
}

int repoll_create(int flags)
{
	struct epoll_set *set = calloc(1, sizeof(*set));
	int fd = set ? epoll_create1(flags) : -1;

	if (fd < 0) {
		fd = sock_call_failed("epoll_create1");
		free(set);
		return as_minus_one(fd);
	}
	/* An earlier set with this number may have been given to close(). */
	epoll_set_forget(fd);
	set->fd = fd;
	list_init(&set->interests);
	list_init(&set->waiters);
	lock_sets();
	list_append(&sets, &set->node);
	return unlock_sets(fd);
}

/* 0 if @fd is not an open rsocket. */
static uint64_t serial_of(int fd)
{
	struct sock *sock = sock_try_enter(fd);
	uint64_t serial = sock ? sock->serial : 0;

	if (sock)
		sock_leave(sock, 0);
	return serial;
}

static struct interest *find_interest(struct epoll_set *set, int fd, uint64_t serial)
{
	list_for_each(struct interest, interest, &set->interests, node)
		if (interest->fd == fd && interest->serial == serial)
			return interest;
	return NULL;
}

static int set_interest(struct epoll_set *set, struct interest *interest, struct interest wanted)
{
	if (wanted.event.events & EPOLLET)
		return refuse(EINVAL,
			      "events is %#x; rsockets are level-triggered, and lack EPOLLET",
			      wanted.event.events);
	if (interest)
		list_remove(&interest->node);
	else
		interest = malloc(sizeof(*interest));
	if (!interest)
		return refuse(ENOMEM, "no memory to add to the set");
	*interest = wanted;
	list_append(&set->interests, &interest->node);
	return 0;
}

static int change(struct epoll_set *set, int operation, int fd, struct epoll_event *event)
{
	uint64_t serial = serial_of(fd);
	struct interest *interest = find_interest(set, fd, serial);

	if (!serial)
		return epoll_ctl(set->fd, operation, fd, event) ? sock_call_failed("epoll_ctl") : 0;
	if (operation != EPOLL_CTL_ADD && operation != EPOLL_CTL_MOD && operation != EPOLL_CTL_DEL)
		return refuse(EINVAL, "there is no epoll operation %d", operation);
	if (operation == EPOLL_CTL_ADD && interest)
		return refuse(EEXIST, "rsocket %d is in the set already", fd);
	if (operation != EPOLL_CTL_ADD && !interest)
		return refuse(ENOENT, "rsocket %d is not in the set", fd);
	if (operation == EPOLL_CTL_DEL) {
		drop_interest(interest);
		return 0;
	}
	if (!event)
		return refuse(EFAULT, "the event is NULL");
	return set_interest(set, interest,
			    (struct interest){ .fd = fd, .serial = serial, .event = *event });
}

int repoll_ctl(int set_fd, int operation, int fd, struct epoll_event *event)
{
	struct epoll_set *set;
	int ret;

	lock_sets();
	set = find_set(set_fd);
	ret = set ? change(set, operation, fd, event) : not_a_set(set_fd);
	if (set)
		wake_waiters(set);
	return as_minus_one(unlock_sets(ret));
}

static struct pollfd entry_for(const struct interest *interest)
{
	return (struct pollfd){ interest->spent ? -1 : interest->fd, (short)interest->event.events,
				0 };
}

/* Those reported go to the back, so that a small array still gets round to all. */
static int gather_sockets(struct epoll_set *set, struct epoll_event *events, int room)
{
	struct list_node reported = LIST_INITIALIZER(reported);
	int count = 0;

	list_for_each_safe(struct interest, interest, &set->interests, node) {
		struct pollfd entry = entry_for(interest);

		if (interest->serial != serial_of(interest->fd)) {
			drop_interest(interest);
		} else if (count < room && rpoll(&entry, 1, 0) > 0) {
			events[count] = interest->event;
			events[count++].events = (unsigned short)entry.revents;
			interest->spent = interest->event.events & EPOLLONESHOT;
			list_remove(&interest->node);
			list_append(&reported, &interest->node);
		}
	}
	list_splice(&set->interests, &reported);
	return count;
}

static int gather_ordinary(struct epoll_set *set, struct epoll_event *events, int room)
{
	int count = room ? epoll_wait(set->fd, events, room, 0) : 0;

	return max(count, 0);
}

static int gather(struct epoll_set *set, struct epoll_event *events, int room)
{
	int count = set->ordinary_first ? gather_ordinary(set, events, room) : 0;

	count += gather_sockets(set, events + count, room - count);
	if (!set->ordinary_first)
		count += gather_ordinary(set, events + count, room - count);
	set->ordinary_first = !set->ordinary_first;
	return count;
}

static int begin_waiting(struct epoll_set *set, struct waiter *waiter)
{
	nfds_t count = AT_SOCKETS;

	list_for_each(struct interest, interest, &set->interests, node)
		count++;
	waiter->entries = calloc(count, sizeof(*waiter->entries));
	if (!waiter->entries)
		return refuse(ENOMEM, "no memory to wait for %lu descriptors", count);
	waiter->bell = eventfd(0, EFD_CLOEXEC);
	if (waiter->bell < 0) {
		free(waiter->entries);
		return refuse(errno == ENOMEM ? ENOMEM : EMFILE, "eventfd: %m");
	}
	waiter->entries[AT_SET] = (struct pollfd){ set->fd, POLLIN, 0 };
	waiter->entries[AT_BELL] = (struct pollfd){ waiter->bell, POLLIN, 0 };
	waiter->count = AT_SOCKETS;
	list_for_each(struct interest, interest, &set->interests, node)
		waiter->entries[waiter->count++] = entry_for(interest);
	list_append(&set->waiters, &waiter->node);
	return 0;
}

static void end_waiting(void *argument)
{
	struct waiter *waiter = argument;

	lock_sets();
	list_remove(&waiter->node);
	close(waiter->bell);
	free(waiter->entries);
	unlock_sets(0);
}

static int sleep_as(struct waiter *waiter, uint64_t deadline)
{
	int ret;

	pthread_cleanup_push(end_waiting, waiter);
	ret = rpoll(waiter->entries, waiter->count, milliseconds_until(deadline)) < 0 ? -errno : 0;
	if (waiter->entries[AT_SET].revents & POLLNVAL)
		ret = not_a_set(waiter->entries[AT_SET].fd);
	pthread_cleanup_pop(1);
	return ret;
}

int repoll_wait(int set_fd, struct epoll_event *events, int room, int milliseconds)
{
	uint64_t deadline = milliseconds < 0 ? NEVER : clock_ns() + milliseconds * NS_PER_MS;
	int ret = 0;

	if (room <= 0)
		return as_minus_one(refuse(EINVAL, "maxevents is %d; it must be positive", room));
	if (!events)
		return as_minus_one(refuse(EFAULT, "the array of events is NULL"));
	while (!ret) {
		struct epoll_set *set;
		struct waiter waiter = { .node = LIST_INITIALIZER(waiter.node) };

		lock_sets();
		set = find_set(set_fd);
		if (!set)
			return as_minus_one(unlock_sets(not_a_set(set_fd)));
		ret = gather(set, events, room);
		if (ret || !milliseconds_until(deadline))
			return unlock_sets(ret);
		ret = begin_waiting(set, &waiter);
		unlock_sets(0);
		if (!ret)
			ret = sleep_as(&waiter, deadline);
	}
	return as_minus_one(ret);
}
