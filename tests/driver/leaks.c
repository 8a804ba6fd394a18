/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Fails each request for memory in each call that creates something, and looks for what is left. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "softhca/fabric/layout.h"
#include "tests/descriptors.h"
#include "tests/driver/creations.h"
#include "tests/driver/scarcity.h"
#include "tests/softhca/support.h"
#include "util/reason.h"

#define PROBES 4

enum holding {
	DESCRIPTORS,
	MAPPED_BYTES,
	FABRIC_NUMBERS,
	/* A context may keep tables that it has grown, so this counts only once it has closed. */
	ALLOCATED_BYTES,
	/* These count only while it is open. */
	QUEUE_PAGES,
	HANDLES,
	HOLDINGS
};

static const char *const holding_names[HOLDINGS] = {
	"descriptors",	   "mapped bytes",	     "fabric numbers",
	"allocated bytes", "blocks of queue memory", "handles",
};

struct holdings {
	long of[HOLDINGS];
};

static const struct fabric_shared *shared;

/* The descriptor stays open: closing it would drop this process's locks on the fabric. */
static void look_into_fabric(void)
{
	int fd = open(state_path(), O_RDONLY | O_CLOEXEC);

	shared = mmap(NULL, sizeof(*shared), PROT_READ, MAP_SHARED, fd, 0);
	assert_true(shared != MAP_FAILED);
}

static long count_numbers(void)
{
	static const uint32_t first[TABLE_KINDS] = { [TABLE_KEY] = TABLE_KEY_FIRST,
						     [TABLE_PD] = TABLE_PD_FIRST,
						     [TABLE_SRQ] = TABLE_SRQ_FIRST,
						     [TABLE_BINDING] = TABLE_BINDING_FIRST,
						     [TABLE_GROUP] = TABLE_GROUP_FIRST };
	long count = 0;

	for (int kind = 0; kind < TABLE_KINDS; kind++)
		for (uint32_t i = 0; i < shared->header.entries_ready[kind]; i++)
			count += shared->owners[first[kind] + i] != 0;
	for (uint32_t i = 0; i < shared->header.commons_ready; i++)
		count += __builtin_popcountll(shared->commons[i].holders.word[0]);
	return count;
}

/* The lowest free handles are given first, so one that is taken raises the sum of the next few. */
static long sum_free_handles(struct ibv_context *context)
{
	struct ibv_pd *probes[PROBES];
	long sum = 0;

	for (int i = 0; i < PROBES; i++) {
		probes[i] = ibv_alloc_pd(context);
		assert_non_null(probes[i]);
		sum += probes[i]->handle;
	}
	for (int i = 0; i < PROBES; i++)
		assert_int_equal(ibv_dealloc_pd(probes[i]), 0);
	return sum;
}

static struct holdings count_holdings(struct ibv_context *context)
{
	struct holdings now = { { count_descriptors().open, mapped_bytes(), count_numbers() } };
	struct stat file;

	if (!context) {
		now.of[ALLOCATED_BYTES] = allocated_bytes();
		return now;
	}
	assert_return_code(fstat(context->cmd_fd, &file), errno);
	now.of[QUEUE_PAGES] = file.st_blocks;
	now.of[HANDLES] = sum_free_handles(context);
	return now;
}

static void assert_same(struct ibv_context *context, const struct holdings *before,
			unsigned int nth, const char *failed)
{
	struct holdings after = count_holdings(context);

	for (int i = 0; i < HOLDINGS; i++)
		if (after.of[i] != before->of[i])
			fail_because("with request %u failing (%s), %s went from %ld to %ld", nth,
				     failed ? failed : "there was none", holding_names[i],
				     before->of[i], after.of[i]);
}

/* Gives the function that failed, or NULL. A call may do without what it was refused. */
static const char *attempt(const struct creation *creation, unsigned int nth, int *refusals)
{
	struct holdings before;
	struct ground ground;
	unsigned int reasons;
	const char *failed;
	void *object;

	lay_ground(&ground);
	before = count_holdings(ground.context);
	reasons = verbena_why_count();
	fail_nth_request(nth);
	object = creation->create(&ground);
	failed = stop_failing();
	if (!object) {
		if (!failed || errno != ENOMEM || verbena_why_count() == reasons)
			fail_because("with request %u failing (%s): errno %d, and \"%s\"", nth,
				     failed ? failed : "there was none", errno, verbena_why());
		++*refusals;
		assert_same(ground.context, &before, nth, failed);
		object = creation->create(&ground);
		assert_non_null(object);
	}
	assert_int_equal(creation->undo(object), 0);
	assert_same(ground.context, &before, nth, failed);
	clear_ground(&ground);
	return failed;
}

static void failing_each_request_leaks_nothing(void **state)
{
	const char *failed = "";
	int refusals = 0;

	if (!shared)
		look_into_fabric();
	/* The first round makes what a process keeps for good. */
	attempt(*state, 1, &refusals);
	refusals = 0;
	for (unsigned int nth = 1; failed; nth++) {
		struct holdings before = count_holdings(NULL);

		failed = attempt(*state, nth, &refusals);
		assert_same(NULL, &before, nth, failed);
	}
	assert_true(refusals > 0);
}

int main(void)
{
	return run_for_each_creation("leaks", failing_each_request_leaks_nothing);
}
