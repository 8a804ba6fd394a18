/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The life of a socket's structure: creation, look-up by descriptor, and destruction. */
#include <infiniband/verbena.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "librdmacm/rsocket/service.h"
#include "librdmacm/rsocket/wait.h"
#include "util/pages.h"

/* The kernel's default fs.nr_open. Only the pages in use are ever touched. */
#define MAX_DESCRIPTORS (1 << 20)

static _Atomic(struct sock *) *table;
/* Raised after @table is set, which a reader that finds its number below it therefore sees. */
static atomic_int table_limit;

int sock_limit(void)
{
	return atomic_load(&table_limit);
}

struct sock *sock_at(int fd)
{
	return fd >= 0 && fd < sock_limit() ? atomic_load(&table[fd]) : NULL;
}

static void init_locks(struct sock *sock)
{
	pthread_mutex_init(&sock->lock, NULL);
	pthread_cond_init(&sock->unused, NULL);
}

/* The queues and connections remain the parent's, and its other threads are gone. */
static void disown_in_child(void)
{
	for (int fd = 0; fd < sock_limit(); fd++) {
		struct sock *sock = sock_at(fd);

		if (!sock)
			continue;
		init_locks(sock);
		list_init(&sock->watches);
		sock->users = 0;
		sock->inherited = true;
	}
	service_forget();
	wait_forget_bell();
}

static void create_table(void)
{
	table = calloc(MAX_DESCRIPTORS, sizeof(*table));
	pthread_atfork(NULL, NULL, disown_in_child);
}

/* Holding @fd open keeps other threads away from its slot. */
static struct sock *claim_slot(int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct sock *sock = sock_at(fd);
	int limit = sock_limit();

	if (sock)
		return sock;
	pthread_once(&once, create_table);
	sock = table ? alloc_own_pages(sizeof(*sock)) : NULL;
	if (!sock)
		return NULL;
	init_locks(sock);
	atomic_store(&table[fd], sock);
	while (limit <= fd && !atomic_compare_exchange_weak(&table_limit, &limit, fd + 1))
		;
	return sock;
}

int sock_create(int family, int type, struct sock **created)
{
	int fd = socket(family, type | SOCK_CLOEXEC, 0);
	struct sock *sock;

	if (fd < 0)
		return sock_call_failed("socket");
	sock = fd < MAX_DESCRIPTORS ? claim_slot(fd) : NULL;
	if (!sock) {
		close(fd);
		return refuse(ENOMEM, "no room for descriptor %d in a table of %d", fd,
			      MAX_DESCRIPTORS);
	}
	cancellation_hold();
	pthread_mutex_lock(&sock->lock);
	memset(&sock->fd, 0, sizeof(*sock) - offsetof(struct sock, fd));
	sock->open = true;
	sock->serial++;
	sock->fd = fd;
	sock->ops = (type & ~SOCK_NONBLOCK) == SOCK_STREAM ? &stream_ops : &datagram_ops;
	sock->users = 1;
	sock->family = family;
	sock->local.any.sa_family = family;
	sock->nonblocking = type & SOCK_NONBLOCK;
	sock->options = *sock_default_options();
	list_init(&sock->watches);
	list_init(&sock->handshaking);
	list_init(&sock->acceptable);
	*created = sock;
	return 0;
}

struct sock *sock_try_enter(int fd)
{
	struct sock *sock = sock_at(fd);

	if (!sock)
		return NULL;
	pthread_mutex_lock(&sock->lock);
	if (!sock->open) {
		pthread_mutex_unlock(&sock->lock);
		return NULL;
	}
	cancellation_hold();
	sock->users++;
	return sock;
}

int sock_enter(int fd, struct sock **entered)
{
	struct sock *sock = sock_try_enter(fd);

	if (!sock)
		return refuse(EBADF, "descriptor %d is not an rsocket", fd);
	if (sock->inherited) {
		sock_leave(sock, 0);
		return refuse(EBADF, "rsocket %d belongs to the parent of this process", fd);
	}
	*entered = sock;
	return 0;
}

void sock_drop_user(struct sock *sock)
{
	if (!--sock->users && !sock->open)
		pthread_cond_signal(&sock->unused);
}

ssize_t sock_leave(struct sock *sock, ssize_t result)
{
	sock_drop_user(sock);
	pthread_mutex_unlock(&sock->lock);
	cancellation_release();
	return result < 0 ? as_minus_one((int)result) : result;
}

void sock_destroy(struct sock *sock)
{
	int fd = sock->fd;

	sock->open = false;
	sock->users--;
	sock_wake(sock);
	while (sock->users)
		pthread_cond_wait(&sock->unused, &sock->lock);
	pthread_mutex_unlock(&sock->lock);
	if (!sock->inherited)
		sock->ops->destroy(sock);
	/* Orders all of the above before the next socket that gets this number. */
	pthread_mutex_lock(&sock->lock);
	free(sock->route);
	pthread_mutex_unlock(&sock->lock);
	close(fd);
	cancellation_release();
}

int sock_call_failed(const char *call)
{
	int error = errno ? errno : EIO;

	return refuse(error, "%s: %m", call);
}

void sock_set_error(struct sock *sock, int error)
{
	sock->error = -error;
	snprintf(sock->why, sizeof(sock->why), "%s", verbena_why());
	sock_wake(sock);
}

int sock_take_error(struct sock *sock)
{
	int error = sock->error;

	sock->error = 0;
	return error ? refuse(error, "%s", sock->why) : 0;
}
