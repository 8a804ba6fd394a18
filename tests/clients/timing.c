/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Races that outside programs win on a card, and must also win where they share processors. */
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/verbs/fixture/fixture.h"

#define RNR_GRACE_US 250000
#define QUEUE_SLEEPS_IN_A_ROW 8
#define QUEUE_RATION_US 50000

/* It sends while this thread is off the processor. */
static __thread struct end *sender;
static __thread bool must_send;

int sched_yield(void)
{
	if (must_send) {
		must_send = false;
		post_op(sender, IBV_WR_SEND, 0);
	}
	return (int)syscall(SYS_sched_yield);
}

/* libfabric's RxM looks for a disconnection after an empty poll, and then flushes its sends. */
static void poll_that_gave_way_reports_what_came_meanwhile(struct pair *p)
{
	uint64_t start = now_us();
	struct ibv_wc wc;
	int count = 0;

	post_receive(&p->b, 0, 64);
	sender = &p->a;
	for (must_send = true; must_send && now_us() - start < PATIENCE_MS * 1000UL;)
		count = ibv_poll_cq(p->b.recv_cq, 1, &wc);
	assert_false(must_send);
	assert_int_equal(count, 1);
	p->b.receives_done++;
	assert_completion(&p->a, IBV_WC_SUCCESS);
}

/* fio streams with no RNR retries, and its receiver may only be waiting for a processor. */
static void receiver_that_ran_dry_gets_a_moment_beyond_the_rnr_retries(struct pair *p)
{
	uint64_t start;

	p->a.attr.rnr_retry = 0;
	connect_pair(p);
	transfer(&p->a, IBV_WR_SEND, 64);
	start = now_us();
	post_op(&p->a, IBV_WR_SEND, 64);
	assert_completion(&p->a, IBV_WC_RNR_RETRY_EXC_ERR);
	assert_true(now_us() - start >= RNR_GRACE_US);
}

static __thread unsigned int sleeps;

int usleep(useconds_t time)
{
	sleeps++;
	return nanosleep(&(struct timespec){ time / 1000000, time % 1000000 * 1000L }, NULL);
}

static unsigned int sleeps_in_making(struct host *host, int cqs)
{
	sleeps = 0;
	while (cqs--)
		assert_int_equal(ibv_destroy_cq(ibv_create_cq(host->context, 1, NULL, NULL, 0)), 0);
	return sleeps;
}

/* uDAPL's dtestx announces its server, which listens while the client makes its queues. */
static void making_queues_lets_others_run_but_takes_little_time(struct pair *p)
{
	uint64_t start = now_us();
	unsigned int in_burst = sleeps_in_making(p->a.host, 200);

	assert_in_range(in_burst, 0,
			QUEUE_SLEEPS_IN_A_ROW + (now_us() - start) / QUEUE_RATION_US + 1);
	usleep(2 * QUEUE_RATION_US);
	assert_int_equal(sleeps_in_making(p->a.host, 2), 2);
}

static const struct test tests[] = {
	TEST(making_queues_lets_others_run_but_takes_little_time, ONCE),
	TEST(poll_that_gave_way_reports_what_came_meanwhile, ONCE),
	TEST(receiver_that_ran_dry_gets_a_moment_beyond_the_rnr_retries, RC | PROCESSES,
	     .unconnected = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
