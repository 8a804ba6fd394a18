/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A child lacks the pages of regions after ibv_fork_init(), so no fork handler may need those. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/verbs/fixture/fixture.h"

/* Enough to fill every gap in the heap, so that each other allocation has one beside it. */
#define CRUMBS 20000

static void *crumbs[CRUMBS];
static struct ibv_mr *regions[CRUMBS];

static void register_crumbs(struct ibv_pd *pd)
{
	uintptr_t page = getpagesize();

	for (int i = 0; i < CRUMBS; i++) {
		crumbs[i] = malloc(1);
		if (i && ptr_to_u64(crumbs[i]) / page == ptr_to_u64(crumbs[i - 1]) / page)
			continue;
		regions[i] = ibv_reg_mr(pd, crumbs[i], 1, 0);
		assert_non_null(regions[i]);
	}
}

static void free_crumbs(void)
{
	for (int i = 0; i < CRUMBS; i++) {
		assert_int_equal(regions[i] ? ibv_dereg_mr(regions[i]) : 0, 0);
		free(crumbs[i]);
	}
}

/* As a daemon starts. */
static int fork_again(struct pair *p)
{
	pid_t pid = fork();
	int status;

	if (!pid)
		_exit(0);
	return waitpid(pid, &status, 0) != pid || status;
}

static void child_lives_without_the_pages_of_small_regions(struct pair *p)
{
	struct sockaddr_in here = { .sin_family = AF_INET,
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct rdma_cm_id *id;

	assert_int_equal(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP), 0);
	assert_int_equal(rdma_resolve_addr(id, NULL, (struct sockaddr *)&here, PATIENCE_MS), 0);
	register_crumbs(p->a.host->pd);
	assert_child_succeeds(p, fork_again, _exit);
	free_crumbs();
	assert_int_equal(rdma_destroy_id(id), 0);
	transfer(&p->a, IBV_WR_SEND, 8);
}

static const struct test tests[] = {
	TEST(child_lives_without_the_pages_of_small_regions, ONCE, .srq = true,
	     .send_ops = IBV_QP_EX_WITH_SEND),
};

int main(int argc, char **argv)
{
	return ibv_fork_init() || run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
