/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sleeping until a socket changes. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "librdmacm/rsocket/wait.h"
#include "util/cancel.h"
#include "util/restart.h"

static __thread unsigned int cancellation_holds;
static __thread int callers_cancel_state;

static __thread int own_bell = -1;
static pthread_key_t bell_key;

void cancellation_hold(void)
{
	if (!cancellation_holds++)
		callers_cancel_state = forbid_cancel();
}

void cancellation_release(void)
{
	if (!--cancellation_holds)
		restore_cancel(callers_cancel_state);
}

void wait_forget_bell(void)
{
	if (own_bell >= 0)
		close(own_bell);
	own_bell = -1;
}

static void at_thread_exit(void *bell)
{
	wait_forget_bell();
}

static void create_bell_key(void)
{
	pthread_key_create(&bell_key, at_thread_exit);
}

int wait_bell(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (own_bell >= 0)
		return own_bell;
	own_bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (own_bell < 0)
		return sock_call_failed("eventfd");
	pthread_once(&once, create_bell_key);
	pthread_setspecific(bell_key, &own_bell);
	return own_bell;
}

void sock_wake(struct sock *sock)
{
	list_for_each(struct watch, watch, &sock->watches, node) {
		if (!watch->rung)
			eventfd_write(watch->bell, 1);
		watch->rung = true;
	}
}

int watch_begin(struct watch *watch, struct sock *sock, int bell)
{
	int fd = sock->ops->arm(sock);

	/* What completed before the arming raises no event. */
	sock->ops->progress(sock);
	*watch = (struct watch){ .sock = sock, .bell = bell };
	list_append(&sock->watches, &watch->node);
	return fd;
}

void watch_end(struct watch *watch, bool fired)
{
	struct sock *sock = watch->sock;
	eventfd_t rings;

	list_remove(&watch->node);
	if (watch->rung)
		eventfd_read(watch->bell, &rings);
	if (fired) {
		sock->ops->disarm(sock);
		sock_wake(sock);
	}
}

int poll_until(struct pollfd *entries, nfds_t count, uint64_t deadline)
{
	uint64_t left = ns_until(deadline);
	struct timespec timeout = { (time_t)(left / NS_PER_S), (long)(left % NS_PER_S) };

	return ppoll(entries, count, deadline == NEVER ? NULL : &timeout, NULL);
}

int wait_sleep(struct pollfd *entries, nfds_t count, uint64_t deadline, void (*abandon)(void *),
	       void *argument)
{
	int ready;

	pthread_cleanup_push(abandon, argument);
	cancellation_release();
	ready = poll_until(entries, count, deadline);
	if (ready < 0)
		ready = sock_call_failed("ppoll");
	cancellation_hold();
	pthread_cleanup_pop(0);
	return ready;
}

uint64_t sock_deadline(const struct sock *sock, int flags, const struct timeval *timeout)
{
	if (sock->nonblocking || (flags & MSG_DONTWAIT))
		return AT_ONCE;
	if ((!timeout->tv_sec && !timeout->tv_usec) || timeout->tv_sec > INT_MAX)
		return NEVER;
	return clock_ns() + timeout->tv_sec * NS_PER_S + timeout->tv_usec * NS_PER_US;
}

static void abandon_call(void *argument)
{
	struct watch *watch = argument;

	pthread_mutex_lock(&watch->sock->lock);
	watch_end(watch, false);
	sock_drop_user(watch->sock);
	pthread_mutex_unlock(&watch->sock->lock);
}

static int sleep_once(struct sock *sock, sock_condition *ready, size_t argument, uint64_t deadline)
{
	struct pollfd entries[] = { { wait_bell(), POLLIN, 0 }, { -1, POLLIN, 0 } };
	struct watch watch;
	int ret = 0;

	if (entries[0].fd < 0)
		return entries[0].fd;
	entries[1].fd = watch_begin(&watch, sock, entries[0].fd);
	if (!ready(sock, argument)) {
		pthread_mutex_unlock(&sock->lock);
		ret = wait_sleep(entries, ARRAY_SIZE(entries), deadline, abandon_call, &watch);
		pthread_mutex_lock(&sock->lock);
	}
	watch_end(&watch, entries[1].revents);
	if (ret == -EINTR && deadline == NEVER && signal_handlers_restart())
		return 0;
	return min(ret, 0);
}

int sock_wait(struct sock *sock, sock_condition *ready, size_t argument, uint64_t deadline)
{
	uint64_t spin_until = 0;

	while (sock->open) {
		uint64_t now;
		int ret;

		sock->ops->progress(sock);
		if (ready(sock, argument))
			return 0;
		if (deadline == AT_ONCE)
			return refuse(EAGAIN, "the call would block");
		now = clock_ns();
		if (now >= deadline)
			return refuse(EAGAIN, "the socket's time-out passed");
		if (!spin_until)
			spin_until = now + sock_spin_ns();
		if (now < spin_until) {
			pthread_mutex_unlock(&sock->lock);
			cpu_relax();
			pthread_mutex_lock(&sock->lock);
			continue;
		}
		ret = sleep_once(sock, ready, argument, deadline);
		if (ret)
			return ret;
	}
	return refuse(EBADF, "another thread closed the socket");
}

bool sock_has_events(const struct sock *sock, size_t events)
{
	return sock->ops->events(sock) & events;
}
