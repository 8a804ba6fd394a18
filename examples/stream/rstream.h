/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the parts of rstream share. */
#ifndef EXAMPLES_RSTREAM_H
#define EXAMPLES_RSTREAM_H

#include <rdma/rsocket.h>

#include "examples/common.h"

/* rsockets have the signatures of sockets, so one table switches between them. */
struct socket_calls {
	__typeof__(rsocket) *socket;
	__typeof__(rbind) *bind;
	__typeof__(rlisten) *listen;
	__typeof__(raccept) *accept;
	__typeof__(rconnect) *connect;
	__typeof__(rsend) *send;
	__typeof__(rrecv) *recv;
	__typeof__(rpoll) *poll;
	__typeof__(rsetsockopt) *setsockopt;
	__typeof__(rgetsockopt) *getsockopt;
	__typeof__(rfcntl) *fcntl;
	__typeof__(rshutdown) *shutdown;
	__typeof__(rclose) *close;
};

extern const struct socket_calls rdma_calls, tcp_calls;

enum mode {
	MODE_SPIN,
	MODE_POLL,
	MODE_BLOCK
};

struct options {
	const struct socket_calls *calls;
	const char *server; /* NULL on the server itself */
	const char *source, *port;
	int family;
	bool numeric, rdma_resolver;
	enum mode mode;
	bool verify, fork;
	bool custom, all_sizes;
	unsigned int size, transfers, iterations;
	unsigned int buffer_size, inline_size, keepalive;
};

void parse_options(struct options *options, int argc, char **argv);

/* These exit on failure. */
int listen_for_clients(const struct options *options);
int accept_client(const struct options *options, int listener);
int connect_to_server(const struct options *options, bool bandwidth);
void await(const struct options *options, int fd, short event);
/* @call has the name of the rsocket call, whichever kind failed. */
_Noreturn void fail(const struct options *options, const char *call);

#endif
