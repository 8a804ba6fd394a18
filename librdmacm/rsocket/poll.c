/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rpoll() and rselect(): waiting for rsockets and ordinary descriptors together. */
#include <stdlib.h>
#include <sys/resource.h>

#include "librdmacm/rsocket/fdset.h"
#include "librdmacm/rsocket/wait.h"

#define ON_STACK 16

struct poller {
	struct pollfd *entries; /* the caller's */
	nfds_t count;
	struct pollfd *kernel; /* what the kernel polls for each entry, and then the bell */
	struct watch *watches; /* with no socket for an entry that is not being watched */
	bool has_ordinary;
};

static short events_for(const struct sock *sock, short wanted)
{
	short events = sock->ops->events(sock);

	if (events & POLLIN)
		events |= POLLRDNORM;
	if (events & POLLOUT)
		events |= POLLWRNORM;
	return (short)(events & (wanted | POLLERR | POLLHUP));
}

/* Fills in the entry of an rsocket. With a @bell, also starts to watch it. */
static void scan_socket(struct poller *poller, nfds_t i, struct sock *sock, int bell)
{
	struct pollfd *entry = &poller->entries[i];

	poller->kernel[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	if (sock->inherited) {
		entry->revents = POLLNVAL;
		return;
	}
	if (bell >= 0) {
		poller->kernel[i].fd = watch_begin(&poller->watches[i], sock, bell);
		sock->users++;
	} else {
		sock->ops->progress(sock);
	}
	entry->revents = events_for(sock, entry->events);
}

/* Returns how many rsockets are ready. */
static int scan(struct poller *poller, int bell)
{
	int ready = 0;

	for (nfds_t i = 0; i < poller->count; i++) {
		struct pollfd *entry = &poller->entries[i];
		struct sock *sock = sock_try_enter(entry->fd);

		poller->watches[i].sock = NULL;
		entry->revents = 0;
		if (sock) {
			scan_socket(poller, i, sock, bell);
			sock_leave(sock, 0);
			ready += !!entry->revents;
		} else {
			poller->kernel[i] = *entry;
			poller->has_ordinary |= entry->fd >= 0;
		}
	}
	return ready;
}

static void end_watches(void *argument)
{
	struct poller *poller = argument;

	for (nfds_t i = 0; i < poller->count; i++) {
		struct sock *sock = poller->watches[i].sock;

		if (!sock)
			continue;
		pthread_mutex_lock(&sock->lock);
		watch_end(&poller->watches[i], poller->kernel[i].revents);
		sock_drop_user(sock);
		pthread_mutex_unlock(&sock->lock);
	}
}

static void release(struct poller *poller)
{
	if (poller->count > ON_STACK) {
		free(poller->kernel);
		free(poller->watches);
	}
}

static void abandon(void *poller)
{
	end_watches(poller);
	release(poller);
}

/* Returns how many entries of either kind are ready now. */
static int look(struct poller *poller)
{
	int ready = scan(poller, -1);

	if (!poller->has_ordinary)
		return ready;
	if (poll_until(poller->kernel, poller->count, AT_ONCE) < 0)
		return ready && errno == EINTR ? ready : sock_call_failed("ppoll");
	for (nfds_t i = 0; i < poller->count; i++) {
		if (poller->kernel[i].revents) {
			poller->entries[i].revents = poller->kernel[i].revents;
			ready++;
		}
	}
	return ready;
}

/* An unused entry if there is one, since the caller may have as many as the kernel takes. */
static nfds_t place_for_bell(const struct poller *poller)
{
	nfds_t i = 0;

	while (i < poller->count && poller->entries[i].fd >= 0)
		i++;
	return i;
}

/* Sleeps until another look is worth while. */
static int doze(struct poller *poller, uint64_t deadline)
{
	nfds_t place = place_for_bell(poller);
	int bell = wait_bell();
	int ret = 0;

	if (bell < 0)
		return bell;
	if (!scan(poller, bell)) {
		poller->kernel[place] = (struct pollfd){ .fd = bell, .events = POLLIN };
		ret = wait_sleep(poller->kernel, max(poller->count, place + 1), deadline, abandon,
				 poller);
	}
	end_watches(poller);
	return min(ret, 0);
}

static int wait_for_any(struct poller *poller, int milliseconds)
{
	uint64_t start, deadline;
	int ret = look(poller);

	if (ret || !milliseconds)
		return ret;
	start = clock_ns();
	deadline = milliseconds < 0 ? NEVER : start + milliseconds * NS_PER_MS;
	for (uint64_t now = start; !ret && now < deadline; now = clock_ns()) {
		if (now - start >= sock_spin_ns())
			ret = doze(poller, deadline);
		if (!ret)
			ret = look(poller);
	}
	return ret;
}

static int allocate(struct poller *poller)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit) && poller->count > limit.rlim_cur)
		return refuse(EINVAL, "nfds is %lu; RLIMIT_NOFILE is %lu", poller->count,
			      limit.rlim_cur);
	poller->kernel = calloc(poller->count + 1, sizeof(*poller->kernel));
	poller->watches = calloc(poller->count, sizeof(*poller->watches));
	if (poller->kernel && poller->watches)
		return 0;
	release(poller);
	return refuse(ENOMEM, "no memory to poll %lu descriptors", poller->count);
}

int rpoll(struct pollfd *entries, nfds_t count, int milliseconds)
{
	struct pollfd kernel[ON_STACK + 1];
	struct watch watches[ON_STACK];
	struct poller poller = { entries, count, kernel, watches, false };
	int ret;

	if (count && !entries)
		return as_minus_one(refuse(EFAULT, "the array of descriptors is NULL"));
	ret = count > ON_STACK ? allocate(&poller) : 0;
	if (ret)
		return as_minus_one(ret);
	cancellation_hold();
	ret = wait_for_any(&poller, milliseconds);
	release(&poller);
	cancellation_release();
	return as_minus_one(ret);
}

static int poll_for_select(struct pollfd *entries, nfds_t count, int milliseconds, const void *none)
{
	return rpoll(entries, count, milliseconds);
}

int rselect(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
	    struct timeval *timeout)
{
	fd_set *sets[] = { readable, writable, exceptional };

	return as_minus_one(select_by_poll(count, sets, timeout, poll_for_select, NULL));
}
