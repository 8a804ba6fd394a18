/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What rdma_client and rdma_server share: a synchronous endpoint, and one message each way. */
#ifndef EXAMPLES_CM_GREETING_H
#define EXAMPLES_CM_GREETING_H

#include <rdma/rdma_verbs.h>

#include "examples/cm/address.h"

struct greeting {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	char incoming[16];
	char outgoing[16];
};

/* The options of both programs. */
struct place parse_place(const char *summary, const char *default_host, int argc, char **argv);

/* Frees @address. */
struct rdma_cm_id *create_endpoint(struct rdma_addrinfo *address);

/* Comes before connecting or accepting, since the peer may send at once. */
void expect_greeting(struct greeting *greeting);
void await_greeting(struct greeting *greeting);
void send_greeting(struct greeting *greeting);
void hang_up(struct greeting *greeting);

#endif
