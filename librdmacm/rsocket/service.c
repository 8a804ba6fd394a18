/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The thread that handles connection events and keep-alives. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "librdmacm/rsocket/connection.h"
#include "librdmacm/rsocket/service.h"
#include "librdmacm/rsocket/stream.h"
#include "util/thread.h"

#define MAX_SILENCE_NS (250 * NS_PER_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rdma_event_channel *channel;
static int bell = -1;

/* When some socket's timer is due. Whoever lowers it rings the bell afterwards. */
static _Atomic uint64_t next_round = NEVER;

void service_lock(void)
{
	pthread_mutex_lock(&lock);
}

void service_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

void service_lock_for(struct sock *sock)
{
	pthread_mutex_unlock(&sock->lock);
	service_lock();
	pthread_mutex_lock(&sock->lock);
}

static bool lower_next_round(uint64_t time)
{
	uint64_t planned = atomic_load(&next_round);

	while (time < planned)
		if (atomic_compare_exchange_weak(&next_round, &planned, time))
			return true;
	return false;
}

static bool wants_probes(const struct sock *sock)
{
	return sock_has_live_stream(sock) && sock->options.keep_alive && !sock->stream->broken;
}

void service_schedule_probe(struct sock *sock)
{
	if (!wants_probes(sock))
		return;
	/* Whole seconds let one round serve many sockets. */
	sock->stream->next_probe =
		(div_round_up(clock_ns(), NS_PER_S) + sock->options.keep_idle - 1) * NS_PER_S;
	if (sock->stream->next_probe <= clock_ns())
		sock->stream->next_probe += NS_PER_S;
	if (lower_next_round(sock->stream->next_probe))
		eventfd_write(bell, 1);
}

void service_limit_silence(struct sock *sock)
{
	if (!sock->stream->must_hear_first)
		return;
	/* This is the service thread, which needs no bell. */
	sock->stream->silent_until = clock_ns() + MAX_SILENCE_NS;
	lower_next_round(sock->stream->silent_until);
}

static void check_silence(struct sock *sock, uint64_t now)
{
	if (!sock_has_live_stream(sock) || !sock->stream->must_hear_first)
		return;
	if (sock->stream->silent_until > now) {
		lower_next_round(sock->stream->silent_until);
		return;
	}
	sock->stream->must_hear_first = false;
	stream_progress(sock);
	sock_wake(sock);
}

static void run_timers(void)
{
	uint64_t now = clock_ns();

	atomic_store(&next_round, NEVER);
	for (int fd = 0; fd < sock_limit(); fd++) {
		struct sock *sock = sock_try_enter(fd);

		if (!sock)
			continue;
		check_silence(sock, now);
		if (wants_probes(sock) && sock->stream->next_probe > now) {
			lower_next_round(sock->stream->next_probe);
		} else if (wants_probes(sock)) {
			stream_progress(sock);
			stream_probe(sock);
			service_schedule_probe(sock);
		}
		sock_leave(sock, 0);
	}
}

static void handle_event(void)
{
	struct rdma_cm_event *event;
	struct leftovers left = { 0 };

	service_lock();
	if (!rdma_get_cm_event(channel, &event)) {
		if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
			listener_handle_request(event, &left);
		else
			connection_handle_event(event, &left);
		rdma_ack_cm_event(event);
	}
	if (left.id)
		rdma_destroy_id(left.id);
	service_unlock();
	if (left.sock)
		listener_discard(left.sock);
}

static void serve(void *unused)
{
	struct pollfd entries[] = { { channel->fd, POLLIN, 0 }, { bell, POLLIN, 0 } };
	eventfd_t rings;

	for (;;) {
		uint64_t round = atomic_load(&next_round);
		int ready = poll_until(entries, ARRAY_SIZE(entries),
				       min(round, clock_ns() + THREAD_SOLITUDE_NS));

		if (ready < 0)
			continue;
		if (!ready && thread_is_forsaken())
			return;
		/* The application has closed descriptors that are not its own. */
		if ((entries[0].revents | entries[1].revents) & POLLNVAL)
			return;
		if (entries[0].revents)
			handle_event();
		if (entries[1].revents)
			eventfd_read(bell, &rings);
		if (atomic_load(&next_round) <= clock_ns())
			run_timers();
	}
}

/* To a socket's caller, the EAGAIN of pthread_create() would mean "poll and try again". */
static int spawn(void)
{
	struct thread_job job = { "verbena-rsocket", .run = serve };

	return thread_start(job, NULL) ? -ENOBUFS : 0;
}

static int start(void)
{
	int ret;

	if (bell < 0)
		bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (bell < 0)
		return sock_call_failed("eventfd");
	channel = verbena_own(rdma_create_event_channel());
	if (!channel)
		return rdma_call_failed("rdma_create_event_channel", errno);
	ret = fcntl(channel->fd, F_SETFL, O_NONBLOCK) ? sock_call_failed("fcntl") : spawn();
	if (ret) {
		rdma_destroy_event_channel(channel);
		channel = NULL;
	}
	return ret;
}

int service_create_id(struct sock *sock)
{
	int ret = channel ? 0 : start();

	if (!ret && verbena_own(rdma_create_id(channel, &sock->id, sock, RDMA_PS_TCP)))
		return rdma_call_failed("rdma_create_id", errno);
	return ret;
}

void service_forget(void)
{
	pthread_mutex_init(&lock, NULL);
	channel = NULL;
	if (bell >= 0)
		close(bell);
	bell = -1;
	atomic_store(&next_round, NEVER);
}
