/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What rdma_[x]client and rdma_[x]server share: a synchronous endpoint, and short messages. */
#ifndef EXAMPLES_CM_GREETING_H
#define EXAMPLES_CM_GREETING_H

#include <rdma/rdma_verbs.h>

#include "examples/cm/address.h"

struct greeting {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	/* With XRC, the SRQ that the outgoing message is for. */
	uint32_t srqn;
	char incoming[16];
	char outgoing[16];
};

/* The options. Given @xrc, they include the choice between RC and XRC. */
struct place parse_place(const char *summary, const char *default_host, bool *xrc, int argc,
			 char **argv);

/* Frees @address. */
struct rdma_cm_id *create_endpoint(struct rdma_addrinfo *address);

/* Accepts no request yet: that comes after expect_greeting(). Returns the listener. */
struct rdma_cm_id *await_request(struct greeting *greeting, struct place place,
				 struct rdma_addrinfo hints);

void register_greeting(struct greeting *greeting);
/* Registers too. Comes before connecting or accepting, since the peer may send at once. */
void expect_greeting(struct greeting *greeting);
void await_greeting(struct greeting *greeting);
void send_greeting(struct greeting *greeting);
void hang_up(struct greeting *greeting);

#endif
