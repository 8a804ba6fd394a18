/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The measurements that no outside program makes. Each returns one figure, or exits. */
#ifndef BENCH_MEASURE_MEASURE_H
#define BENCH_MEASURE_MEASURE_H

#include <infiniband/verbs.h>
#include <sys/types.h>
#include <time.h>

#include "util/base.h"

#define MESSAGE_SIZE 8

typedef double measurement(long count);

measurement provider_calls;
measurement latency_among_objects, latency_among_peers, round_trips_on_one_cpu, pair_shared_memory;
measurement connect_time, connect_memory, context_memory, idle_share;
measurement ordinary_registration, relaxed_registration;
measurement process_write_latency, eventfd_latency;

/* An open device, with what one stream of small messages needs. */
struct end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	uint16_t lid;
	char buffer[MESSAGE_SIZE];
};

/* Exits with @what and the library's reason unless @ok. */
void require(bool ok, const char *what);
double seconds(clockid_t clock);
/* The process starts on one of the run's two CPUs. This forks one that is on the other. */
pid_t fork_partner(void);
void await_partner(pid_t pid);

struct ibv_context *open_context(void);
void end_open(struct end *end);
struct ibv_qp *qp_create(const struct end *end, uint32_t depth, struct ibv_srq *srq);
void qp_connect(const struct end *end, struct ibv_qp *qp, uint32_t peer_qpn);
/* Makes a QP, and connects it to the one that the socket's other end makes. */
struct ibv_qp *qp_meet(const struct end *end, int socket, uint32_t depth);
void post_receive(struct end *end, struct ibv_qp *qp);
void post_send(struct end *end, struct ibv_qp *qp);
void await_completions(const struct end *end, int count);

static inline struct ibv_sge buffer_of(struct end *end)
{
	return (struct ibv_sge){ ptr_to_u64(end->buffer), sizeof(end->buffer), end->mr->lkey };
}

#endif
