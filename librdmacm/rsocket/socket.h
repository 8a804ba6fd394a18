/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An rsocket, and the table that finds it by descriptor.
 *
 * The descriptor is a kernel socket of the same family and type. A stream only borrows its number.
 * A socket's structure belongs to that number for good, so a look-up needs no lock of its own.
 * Locks nest in this order: the service's, a listener's, any other socket's.
 */
#ifndef LIBRDMACM_RSOCKET_SOCKET_H
#define LIBRDMACM_RSOCKET_SOCKET_H

#include <pthread.h>
#include <rdma/rsocket.h>

#include "libibverbs/boundary.h"
#include "librdmacm/rsocket/cursor.h"
#include "librdmacm/rsocket/options.h"
#include "librdmacm/rsocket/sockaddr.h"
#include "util/list.h"
#include "util/reason.h"

enum sock_state {
	SOCK_IDLE, /* new or bound, or a datagram socket without a peer */
	SOCK_LISTENING,
	SOCK_CONNECTING, /* either side, until the connection manager says "established" */
	SOCK_FAILED,	 /* to connect, or its device has gone; rconnect() may try again */
	SOCK_CONNECTED,	 /* also after the connection has ended */
};

struct sock;

/* What streams and datagrams do differently. All but destroy() are called with the lock held. */
struct sock_ops {
	/* Takes in what has arrived, and sends what is owed. Never blocks. */
	void (*progress)(struct sock *sock);
	short (*events)(const struct sock *sock);
	/* Returns a descriptor that will be readable when there is progress to make, or -1. */
	int (*arm)(struct sock *sock);
	/* That descriptor was readable. */
	void (*disarm)(struct sock *sock);
	int (*bind)(struct sock *sock, const union ip_address *address);
	int (*connect)(struct sock *sock, const struct sockaddr *address, socklen_t length);
	ssize_t (*send)(struct sock *sock, struct cursor *data, const struct msghdr *message,
			int flags);
	ssize_t (*receive)(struct sock *sock, struct cursor *room, struct msghdr *message,
			   int flags);
	void (*destroy)(struct sock *sock);
};

extern const struct sock_ops stream_ops, datagram_ops;

struct sock {
	pthread_mutex_t lock;
	pthread_cond_t unused; /* @users fell to 0 after @open was cleared */
	bool open;
	uint64_t serial; /* counts the sockets that have had this number */

	/* From here on, cleared for each new socket. */
	int fd;
	const struct sock_ops *ops;
	unsigned int users; /* calls in progress, which may have dropped the lock to wait */
	struct list_node watches;
	bool inherited; /* through fork(), so only good for closing */
	int family;
	enum sock_state state;
	bool nonblocking;
	bool read_shut, write_shut;
	struct sock_options options;
	union ip_address local, peer;
	int error;     /* positive, and not yet reported */
	char why[200]; /* its reason, which another thread may have found */

	struct datagrams *datagrams;

	struct rdma_cm_id *id;
	struct stream *stream;
	union ip_address bound; /* what rbind() asked for; no family if it was not called */
	void *route;		/* RDMA_ROUTE */
	socklen_t route_size;

	/* A listener owns the sockets in these lists, and its lock covers their @sibling. */
	struct list_node handshaking, acceptable;
	unsigned int children, backlog;
	struct sock *listener;
	struct list_node sibling;
};

static inline bool sock_is_stream(const struct sock *sock)
{
	return sock->ops == &stream_ops;
}

static inline bool sock_has_live_stream(const struct sock *sock)
{
	return sock_is_stream(sock) && sock->state == SOCK_CONNECTED && !sock->inherited;
}

/* For a libc call that has just failed and set errno. */
int sock_call_failed(const char *call);

/* Makes a socket and returns it entered. */
int sock_create(int family, int type, struct sock **created);

/* Every call brackets its work with these. In between it holds the lock, and is not cancelled. */
int sock_enter(int fd, struct sock **entered);
/* Also converts @result, a count or a negative errno, for the caller of the library. */
ssize_t sock_leave(struct sock *sock, ssize_t result);

/* As sock_enter(), but an ordinary descriptor gives NULL and no reason. */
struct sock *sock_try_enter(int fd);

/* The structure for a number, open or not; NULL if there never was an rsocket there. */
struct sock *sock_at(int fd);
/* No rsocket has this number or a higher one. */
int sock_limit(void);

void sock_drop_user(struct sock *sock);

/* Leaves an entered socket for good: fails the other calls on it, then frees it. */
void sock_destroy(struct sock *sock);

/* Keeps a negative errno and this thread's reason for a later call, and wakes the waiters. */
void sock_set_error(struct sock *sock, int error);
/* Reports that error, once. */
int sock_take_error(struct sock *sock);

#endif
