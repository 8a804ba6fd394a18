/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Every call that creates something, each with what it needs and how to undo it. */
#ifndef TESTS_DRIVER_CREATIONS_H
#define TESTS_DRIVER_CREATIONS_H

#include "tests/verbs/fixture/fixture.h"

/* What the calls can build on. */
struct ground {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_xrcd *xrcd;
	struct ibv_qp *receiver; /* XRC */
	struct ibv_shpd shpd;	 /* only in the extended dialect */
};

struct creation {
	const char *name;
	void *(*create)(struct ground *ground); /* NULL and errno on failure */
	int (*undo)(void *object);
	bool only_extended;
};

void lay_ground(struct ground *ground);
void clear_ground(struct ground *ground);
/* Runs @test once for each call that the dialect has, with its struct creation as the state. */
int run_for_each_creation(const char *group, CMUnitTestFunction test);

#endif
