/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Waiting for completion and asynchronous events while signals come thick and fast. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "tests/softhca/support.h"

#define EVENTS 600

/* A thread of end b's process. */
static struct echo {
	struct ibv_qp *qp;
	pthread_t thread;
	enum ibv_wc_status status;
} echo;

static atomic_uint signals_taken;

static void count_signal(int number)
{
	signals_taken++;
}

static void set_storm(long interval_us, int flags)
{
	const struct itimerval timer = { { 0, interval_us }, { 0, interval_us } };
	const struct sigaction action = { .sa_handler = count_signal, .sa_flags = flags };

	assert_return_code(sigaction(SIGALRM, &action, NULL), errno);
	assert_return_code(setitimer(ITIMER_REAL, &timer, NULL), errno);
}

/* A lost event leaves these two waiting: if calls restart, until the case's time limit. */
static void take_cq_event(struct end *end)
{
	uint64_t start = now_us();
	struct ibv_cq *cq;
	void *context;

	while (ibv_get_cq_event(end->channel, &cq, &context)) {
		assert_int_equal(errno, EINTR);
		assert_true(now_us() - start < PATIENCE_MS * 1000ULL);
	}
	assert_ptr_equal(cq, end->recv_cq);
	ibv_ack_cq_events(cq, 1);
}

static void take_limit_event(struct end *end)
{
	uint64_t start = now_us();
	struct ibv_async_event event;

	while (ibv_get_async_event(end->host->context, &event)) {
		assert_int_equal(errno, EINTR);
		assert_true(now_us() - start < PATIENCE_MS * 1000ULL);
	}
	assert_int_equal(event.event_type, IBV_EVENT_SRQ_LIMIT_REACHED);
	ibv_ack_async_event(&event);
}

/* Answers each message after a delay of its own, so that the answer finds every stage of a wait. */
static void *run_echo(void *unused)
{
	struct ibv_recv_wr *bad_receive, receive = { 0 };
	struct ibv_send_wr *bad, send = { .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED };
	struct ibv_qp *qp = echo.qp;
	uint64_t seed = 1;
	struct ibv_wc wc;

	for (int i = 0; i < EVENTS && !echo.status; i++) {
		if (ibv_post_srq_recv(qp->srq, &receive, &bad_receive))
			abort();
		while (ibv_poll_cq(qp->recv_cq, 1, &wc) != 1)
			usleep(1);
		for (uint64_t end = now_us() + next_random(&seed) % 100; now_us() < end;)
			;
		if (ibv_post_send(qp, &send, &bad))
			abort();
		while (ibv_poll_cq(qp->send_cq, 1, &wc) != 1)
			usleep(1);
		echo.status = wc.status;
	}
	return NULL;
}

static int do_start_echo(void *args)
{
	echo = (struct echo){ .qp = *(struct ibv_qp **)args };
	return pthread_create(&echo.thread, NULL, run_echo, NULL);
}

static int do_end_echo(void *unused)
{
	pthread_join(echo.thread, NULL);
	return (int)echo.status;
}

static void storm_of_signals_loses_no_event(struct pair *p)
{
	struct end *a = &p->a;

	assert_int_equal(call_on(p->b.host, do_start_echo, &p->b.qp, sizeof(void *)), 0);
	for (int i = 0; i < EVENTS; i++) {
		if (i % (EVENTS / 2) == 0)
			set_storm(70, i ? SA_RESTART : 0);
		post_receive(a, 0, 0);
		assert_int_equal(ibv_modify_srq(a->srq, &(struct ibv_srq_attr){ .srq_limit = 1 },
						IBV_SRQ_LIMIT),
				 0);
		assert_int_equal(ibv_req_notify_cq(a->recv_cq, 0), 0);
		post_op(a, IBV_WR_SEND, 0);
		if (i % 2)
			take_limit_event(a);
		take_cq_event(a);
		if (i % 2 == 0)
			take_limit_event(a);
		assert_receive(a, IBV_WC_SUCCESS);
		assert_completion(a, IBV_WC_SUCCESS);
	}
	set_storm(0, 0);
	assert_true(signals_taken > 0);
	assert_false(is_readable(a->channel->fd, 0));
	assert_int_equal(call_on(p->b.host, do_end_echo, &p->b.qp, sizeof(void *)), IBV_WC_SUCCESS);
}

static const struct test tests[] = {
	TEST(storm_of_signals_loses_no_event, RC | PROCESSES, .channel = true, .srq = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
