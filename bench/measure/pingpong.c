/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Round trips between two processes, alone or in a crowd. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/measure/measure.h"

#define DEPTH 16
#define BURST 200
#define BURSTS 1000
#define REGIONS_PER_QP 10
/* Longer than the device takes to see that a link has gone quiet. */
#define SETTLE_US 700000

struct side {
	struct end end;
	struct ibv_qp *qp;
	pid_t partner; /* 0 in the partner */
};

/* The parent speaks first. */
static void bounce(struct side *side, long trips)
{
	for (long i = 0; i < trips; i++) {
		if (!side->partner)
			await_completions(&side->end, 1);
		post_send(&side->end, side->qp);
		post_receive(&side->end, side->qp);
		await_completions(&side->end, side->partner ? 2 : 1);
	}
}

static void meet(struct side *side)
{
	int sockets[2];

	require(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), "make a socket pair");
	side->partner = fork_partner();
	end_open(&side->end);
	side->qp = qp_meet(&side->end, sockets[!side->partner], DEPTH);
	for (int i = 0; i < DEPTH / 2; i++)
		post_receive(&side->end, side->qp);
}

static void part(const struct side *side)
{
	if (!side->partner)
		exit(0);
	await_partner(side->partner);
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* Half a round trip in microseconds, from the median burst. */
static double time_bursts(struct side *side)
{
	static double times[BURSTS];

	for (int i = 0; i < BURSTS; i++) {
		double start = seconds(CLOCK_MONOTONIC);

		bounce(side, BURST);
		times[i] = seconds(CLOCK_MONOTONIC) - start;
	}
	part(side);
	qsort(times, BURSTS, sizeof(times[0]), by_value);
	return times[BURSTS / 2] / BURST / 2 * 1e6;
}

/* Each side has that many connected QPs besides, and ten times as many regions. */
double latency_among_objects(long qps)
{
	struct side side;

	meet(&side);
	for (long i = 0; i < qps; i++) {
		struct ibv_qp *qp = qp_create(&side.end, 1, NULL);

		qp_connect(&side.end, qp, qp->qp_num);
	}
	for (long i = 0; i < qps * REGIONS_PER_QP; i++)
		require(ibv_reg_mr(side.end.pd, side.end.buffer, MESSAGE_SIZE, 0),
			"register memory");
	return time_bursts(&side);
}

static void add_idle_peer(struct end *end)
{
	struct ibv_qp *qp;
	int sockets[2];
	pid_t pid;

	require(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), "make a socket pair");
	pid = fork_partner();
	if (!pid)
		end_open(end);
	qp = qp_meet(end, sockets[!pid], DEPTH);
	post_receive(end, qp);
	post_send(end, qp);
	await_completions(end, 2);
	if (pid)
		return;
	for (;;)
		pause();
}

/* The parent has exchanged a message with each of that many other processes, which now sleep. */
double latency_among_peers(long peers)
{
	struct side side;

	meet(&side);
	for (long i = 0; side.partner && i < peers; i++)
		add_idle_peer(&side.end);
	usleep(SETTLE_US);
	return time_bursts(&side);
}

/* In seconds. The bench gives the same CPU twice. */
double round_trips_on_one_cpu(long trips)
{
	struct side side;
	double start;

	meet(&side);
	start = seconds(CLOCK_MONOTONIC);
	bounce(&side, trips);
	part(&side);
	return seconds(CLOCK_MONOTONIC) - start;
}

/* The KiB that the fabric's folder takes, with everything in it. */
double pair_shared_memory(long trips)
{
	char command[] =
		"du -sk \"${VERBENA_FABRIC_DIR:-/dev/shm/verbena-$(id -u)}/$VERBENA_FABRIC\"";
	char line[64] = "";
	struct side side;
	FILE *output;

	meet(&side);
	bounce(&side, trips);
	if (side.partner) {
		output = popen(command, "r"); /* NOLINT(cert-env33-c) */
		require(output && fgets(line, sizeof(line), output) && !pclose(output), "run du");
	}
	bounce(&side, 1);
	part(&side);
	return strtod(line, NULL);
}
