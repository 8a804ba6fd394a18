/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A child lacks the pages of regions after ibv_fork_init(), so no fork handler may need those. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <rdma/rsocket.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/verbs/fixture/fixture.h"

#define CRUMBS 600
#define GAP_STEP 64

static void *crumbs[CRUMBS];

/* With gaps of every size between them, so that what the libraries allocate lands beside one. */
static void scatter_crumbs(void)
{
	void *volatile gaps[CRUMBS];

	for (size_t i = 0; i < CRUMBS; i++) {
		crumbs[i] = malloc(1);
		gaps[i] = malloc((i + 1) * GAP_STEP);
	}
	for (size_t i = 0; i < CRUMBS; i++)
		free(gaps[i]);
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
	int socket = rsocket(AF_INET, SOCK_STREAM, 0);
	struct rdma_cm_id *id;

	assert_true(socket >= 0);
	assert_int_equal(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP), 0);
	assert_int_equal(rdma_resolve_addr(id, NULL, (struct sockaddr *)&here, PATIENCE_MS), 0);
	for (size_t i = 0; i < CRUMBS; i++)
		own(p->a.host, KIND_MR, ibv_reg_mr(p->a.host->pd, crumbs[i], 1, 0));
	assert_child_succeeds(p, fork_again, _exit);
	assert_int_equal(rclose(socket), 0);
	assert_int_equal(rdma_destroy_id(id), 0);
	transfer(&p->a, IBV_WR_SEND, 8);
}

static const struct test tests[] = {
	TEST(child_lives_without_the_pages_of_small_regions, ONCE, .srq = true,
	     .send_ops = IBV_QP_EX_WITH_SEND),
};

int main(int argc, char **argv)
{
	scatter_crumbs();
	return ibv_fork_init() || run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
