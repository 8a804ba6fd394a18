/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The preload library.
 *
 * A program's descriptor is always the kernel's TCP socket. At listen() or connect() an rsocket
 * may be put behind it, and takes its calls from then on. No other descriptor is touched, so
 * falling back costs nothing, and the libraries' own descriptors pass straight through.
 */
#ifndef LIBRDMACM_PRELOAD_PRELOAD_H
#define LIBRDMACM_PRELOAD_PRELOAD_H

#include <dlfcn.h>
#include <rdma/rsocket.h>

#include "util/base.h"

#define INTERCEPT __attribute__((visibility("default")))

static inline void *find_next(void **cache, const char *name)
{
	/* Racing threads store the same value. */
	void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);

	if (unlikely(!function)) {
		function = dlsym(RTLD_NEXT, name);
		__atomic_store_n(cache, function, __ATOMIC_RELAXED);
	}
	return function;
}

/* The C library's function of that name. */
#define NEXT(name)                                           \
	({                                                   \
		static void *cache;                          \
		(__typeof__(&name))find_next(&cache, #name); \
	})

enum role {
	ROLE_ORDINARY,
	ROLE_CONNECTION,
	ROLE_LISTENER,	    /* the kernel's socket listens too */
	ROLE_SOLE_LISTENER, /* it cannot: an iWARP device has the TCP port */
};

struct backing {
	enum role role;
	int rsocket;
};

struct backing backing_of(int fd);

/* The rsocket that carries the data of @fd, or -1. */
static inline int connection_of(int fd)
{
	struct backing backing = backing_of(fd);

	return backing.role == ROLE_CONNECTION ? backing.rsocket : -1;
}

/* Returns false if the table has no room for @fd. */
bool backing_attach(int fd, struct backing backing);
/* @copy has become a duplicate of @fd. */
void backing_share(int fd, int copy);
/* Closes the rsocket if @fd was its last descriptor, and returns as that does. */
int backing_release(int fd);
void backing_release_range(unsigned int first, unsigned int last);
/* Leaves a ROLE_LISTENER to TCP alone, under all its descriptors. */
void backing_withdraw(struct backing listener);
/* Does so if @events, from a poll of its rsocket, say that the device has gone. */
bool backing_withdraw_if_failed(struct backing backing, short events);
bool backing_any(void);

/* Set while librdmacm makes a socket or polls for us, so that what it calls is left alone. */
extern __thread bool inside_library;

/* rpoll(), in which a listener's descriptor means the kernel's socket alone. */
int poll_untranslated(struct pollfd *entries, nfds_t count, int milliseconds);

/* The program has made an epoll set, in which an rsocket would never be ready. */
bool program_uses_epoll(void);

#endif
