/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Arming CQs, and reading their events in every way that programs do. */
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "tests/verbs/fixture/fixture.h"

/* End a listens, and end b sends. */

enum {
	ANY,
	SOLICITED
};

static void arm(struct ibv_cq *cq, int solicited_only)
{
	assert_int_equal(ibv_req_notify_cq(cq, solicited_only), 0);
}

static struct ibv_cq *take_event(struct pair *p)
{
	struct ibv_cq *cq;
	void *context;

	assert_int_equal(ibv_get_cq_event(p->a.channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
	assert_ptr_equal(context, p->a.channel);
	return cq;
}

static void assert_cq_event(struct pair *p, struct ibv_cq *cq)
{
	assert_true(is_readable(p->a.channel->fd, PATIENCE_MS));
	assert_ptr_equal(take_event(p), cq);
}

static void assert_no_cq_event(struct pair *p)
{
	assert_false(is_readable(p->a.channel->fd, SETTLE_MS));
}

/* Leaves the receive's completion unpolled. */
static void deliver(struct pair *p, unsigned int flags)
{
	struct work work = work_for(&p->b, p->opcode, 0);

	work.wr.send_flags |= flags;
	post_receive(&p->a, 0, 0);
	post(&p->b, &work);
	assert_completion(&p->b, IBV_WC_SUCCESS);
}

static void assert_delivered(struct pair *p, int count)
{
	assert_receives(&p->a, count, IBV_WC_SUCCESS);
	accept_bytes(&p->a, 0, header_size(&p->a));
}

static void cq_that_is_not_armed_is_silent(struct pair *p)
{
	deliver(p, IBV_SEND_SOLICITED);
	assert_no_cq_event(p);
	assert_delivered(p, 1);
}

static void armed_cq_fires_once(struct pair *p)
{
	arm(p->a.recv_cq, ANY);
	assert_no_cq_event(p);
	deliver(p, 0);
	assert_cq_event(p, p->a.recv_cq);
	deliver(p, 0);
	assert_no_cq_event(p);
	assert_delivered(p, 2);
}

static void arming_twice_gives_one_event(struct pair *p)
{
	arm(p->a.recv_cq, ANY);
	arm(p->a.recv_cq, ANY);
	deliver(p, 0);
	deliver(p, 0);
	assert_cq_event(p, p->a.recv_cq);
	assert_no_cq_event(p);
	assert_delivered(p, 2);
}

static void cq_fires_each_time_that_it_is_armed_with_its_completion_in_place(struct pair *p)
{
	for (size_t i = 0; i < affordable(p->a.host, 300); i++) {
		struct ibv_wc wc;

		arm(p->a.recv_cq, ANY);
		deliver(p, 0);
		assert_cq_event(p, p->a.recv_cq);
		assert_int_equal(ibv_poll_cq(p->a.recv_cq, 1, &wc), 1);
		assert_int_equal(wc.wr_id, receive_id(i));
	}
	accept_bytes(&p->a, 0, header_size(&p->a));
}

static void send_completion_fires_with_no_poll(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, p->type == IBV_QPT_UD ? 100 : p->a.size);

	post_receive(&p->b, 0, length_of(&work));
	arm(p->a.send_cq, ANY);
	post(&p->a, &work);
	assert_cq_event(p, p->a.send_cq);
	assert_done(&p->a, &work, 0);
}

static void solicited_only_waits_for_a_solicited_message(struct pair *p)
{
	arm(p->a.recv_cq, SOLICITED);
	deliver(p, 0);
	assert_no_cq_event(p);
	deliver(p, IBV_SEND_SOLICITED);
	assert_cq_event(p, p->a.recv_cq);
	assert_delivered(p, 2);
}

static void solicited_only_ignores_a_good_send(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);

	arm(p->a.send_cq, SOLICITED);
	work.wr.send_flags |= IBV_SEND_SOLICITED;
	carry_out(&p->a, &work);
	assert_no_cq_event(p);
}

static void error_counts_as_solicited(struct pair *p)
{
	arm(p->a.recv_cq, SOLICITED);
	post_receive(&p->a, 0, 8);
	bring_to(&p->a, IBV_QPS_ERR);
	assert_cq_event(p, p->a.recv_cq);
	assert_receive(&p->a, IBV_WC_WR_FLUSH_ERR);
}

static void arming_for_any_widens_solicited_only(struct pair *p)
{
	arm(p->a.recv_cq, SOLICITED);
	arm(p->a.recv_cq, ANY);
	deliver(p, 0);
	assert_cq_event(p, p->a.recv_cq);
	assert_delivered(p, 1);
}

static void arming_for_solicited_does_not_narrow_any(struct pair *p)
{
	arm(p->a.recv_cq, ANY);
	arm(p->a.recv_cq, SOLICITED);
	deliver(p, 0);
	assert_cq_event(p, p->a.recv_cq);
	assert_delivered(p, 1);
}

static void arming_fires_for_a_completion_that_is_already_there(struct pair *p)
{
	deliver(p, 0);
	settle();
	arm(p->a.recv_cq, SOLICITED);
	assert_no_cq_event(p);
	arm(p->a.recv_cq, ANY);
	assert_cq_event(p, p->a.recv_cq);
	assert_delivered(p, 1);
}

static void arming_does_not_fire_for_a_completion_that_was_polled(struct pair *p)
{
	deliver(p, IBV_SEND_SOLICITED);
	assert_delivered(p, 1);
	arm(p->a.recv_cq, ANY);
	assert_no_cq_event(p);
}

static void arming_does_not_fire_again_for_the_same_completion(struct pair *p)
{
	arm(p->a.recv_cq, ANY);
	deliver(p, 0);
	assert_cq_event(p, p->a.recv_cq);
	arm(p->a.recv_cq, ANY);
	assert_no_cq_event(p);
	assert_delivered(p, 1);
}

static void cqs_share_a_channel_in_order(struct pair *p)
{
	arm(p->a.send_cq, ANY);
	arm(p->a.recv_cq, ANY);
	deliver(p, 0);
	assert_true(is_readable(p->a.channel->fd, PATIENCE_MS));
	transfer(&p->a, IBV_WR_SEND, 8);
	assert_cq_event(p, p->a.recv_cq);
	assert_cq_event(p, p->a.send_cq);
	assert_false(is_readable(p->a.channel->fd, 0));
	assert_delivered(p, 1);
}

static void *send_later(void *pair)
{
	struct pair *p = pair;
	struct work work = work_for(&p->b, IBV_WR_SEND, 0);

	settle();
	return try_post(&p->b, &work) ? NULL : p;
}

static void blocking_read_sleeps_until_the_completion(struct pair *p)
{
	for (int i = 0; i < 2; i++) {
		pthread_t sender;
		void *posted;

		post_receive(&p->a, 0, 0);
		arm(p->a.recv_cq, ANY);
		assert_int_equal(pthread_create(&sender, NULL, send_later, p), 0);
		assert_ptr_equal(take_event(p), p->a.recv_cq);
		assert_int_equal(pthread_join(sender, &posted), 0);
		assert_non_null(posted);
		assert_delivered(p, 1);
		assert_completion(&p->b, IBV_WC_SUCCESS);
	}
}

static void do_nothing(int signal)
{
}

/* The signal repeats, so it does not matter when the call begins to wait. */
static void set_interruptions(bool on)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	struct itimerspec period = { { 0, 5000000 }, { 0, 5000000 } };
	struct sigaction action = { .sa_handler = do_nothing };
	static timer_t timer;

	if (!on) {
		timer_delete(timer);
		return;
	}
	assert_return_code(sigaction(SIGUSR1, &action, NULL), errno);
	assert_return_code(timer_create(CLOCK_MONOTONIC, &event, &timer), errno);
	assert_return_code(timer_settime(timer, 0, &period, NULL), errno);
}

static void signal_interrupts_a_blocking_read(struct pair *p)
{
	struct ibv_async_event event;
	int cq_error, async_error;
	struct ibv_cq *cq;
	void *context;

	arm(p->a.recv_cq, ANY);
	set_interruptions(true);
	cq_error = ibv_get_cq_event(p->a.channel, &cq, &context) == -1 ? errno : 0;
	async_error = ibv_get_async_event(p->a.host->context, &event) == -1 ? errno : 0;
	set_interruptions(false);
	assert_int_equal(cq_error, EINTR);
	assert_int_equal(async_error, EINTR);
	deliver(p, 0);
	assert_cq_event(p, p->a.recv_cq);
	assert_delivered(p, 1);
}

static void nonblocking_channel_gives_eagain_when_empty(struct pair *p)
{
	struct ibv_cq *cq;
	void *context;

	make_nonblocking(p->a.channel->fd);
	for (int i = 0; i < 2; i++) {
		arm(p->a.recv_cq, ANY);
		assert_int_equal(ibv_get_cq_event(p->a.channel, &cq, &context), -1);
		assert_int_equal(errno, EAGAIN);
		deliver(p, 0);
		assert_cq_event(p, p->a.recv_cq);
		assert_delivered(p, 1);
	}
}

static void channel_works_under_epoll(struct pair *p)
{
	int level = epoll_of(p->a.channel->fd, 0), edge = epoll_of(p->a.channel->fd, EPOLLET);

	for (int i = 0; i < 3; i++) {
		arm(p->a.recv_cq, ANY);
		assert_false(epoll_is_ready(level, 0));
		deliver(p, 0);
		assert_true(epoll_is_ready(edge, PATIENCE_MS));
		assert_true(epoll_is_ready(level, PATIENCE_MS));
		assert_true(epoll_is_ready(level, 0));
		assert_ptr_equal(take_event(p), p->a.recv_cq);
		assert_delivered(p, 1);
	}
	close(level);
	close(edge);
}

static void unread_event_goes_with_its_cq_and_others_stay(struct pair *p)
{
	arm(p->a.send_cq, ANY);
	arm(p->a.recv_cq, ANY);
	transfer(&p->a, IBV_WR_SEND, 8);
	deliver(p, 0);
	assert_delivered(p, 1);
	assert_int_equal(destroy(p->a.host, p->a.qp), 0);
	assert_int_equal(destroy(p->a.host, p->a.send_cq), 0);
	p->a.send_cq = NULL;
	assert_cq_event(p, p->a.recv_cq);
	assert_false(is_readable(p->a.channel->fd, 0));
}

static void channel_is_unreadable_once_its_only_event_is_withdrawn(struct pair *p)
{
	arm(p->a.recv_cq, ANY);
	deliver(p, 0);
	assert_true(is_readable(p->a.channel->fd, PATIENCE_MS));
	assert_int_equal(destroy(p->a.host, p->a.qp), 0);
	assert_int_equal(destroy(p->a.host, p->a.recv_cq), 0);
	p->a.recv_cq = NULL;
	assert_false(is_readable(p->a.channel->fd, 0));
}

static void destroying_a_cq_waits_for_its_events_to_be_acknowledged(struct pair *p)
{
	struct late_ack ack = { 0 };
	void *context;

	arm(p->a.recv_cq, ANY);
	deliver(p, 0);
	assert_int_equal(ibv_get_cq_event(p->a.channel, &ack.cq, &context), 0);
	assert_int_equal(destroy(p->a.host, p->a.qp), 0);
	p->a.recv_cq = NULL;
	assert_destroy_waits(p, ack.cq, &ack);
}

static const struct test tests[] = {
	TEST(cq_that_is_not_armed_is_silent, RC, .channel = true),
	TEST(armed_cq_fires_once, RC, .channel = true),
	TEST(arming_twice_gives_one_event, RC | CONTEXTS, .channel = true),
	TEST(cq_fires_each_time_that_it_is_armed_with_its_completion_in_place, ANY_QP,
	     .channel = true),
	TEST(send_completion_fires_with_no_poll, ANY_QP, .opcodes = SEND | WRITE | READ | ADD,
	     .channel = true, .size = 100 * KIB),
	TEST(solicited_only_waits_for_a_solicited_message, ANY_QP | LOOPBACK | PROCESSES,
	     .opcodes = SEND | WRITE_IMM, .channel = true),
	TEST(solicited_only_ignores_a_good_send, RC | CONTEXTS, .channel = true),
	TEST(error_counts_as_solicited, ONCE, .channel = true),
	TEST(arming_for_any_widens_solicited_only, RC, .channel = true),
	TEST(arming_for_solicited_does_not_narrow_any, RC, .channel = true),
	TEST(arming_fires_for_a_completion_that_is_already_there, RC, .channel = true),
	TEST(arming_does_not_fire_for_a_completion_that_was_polled, ONCE, .channel = true),
	TEST(arming_does_not_fire_again_for_the_same_completion, ONCE, .channel = true),
	TEST(cqs_share_a_channel_in_order, RC, .channel = true),
	TEST(blocking_read_sleeps_until_the_completion, ANY_QP, .channel = true),
	TEST(signal_interrupts_a_blocking_read, ONCE, .channel = true),
	TEST(nonblocking_channel_gives_eagain_when_empty, RC, .channel = true),
	TEST(channel_works_under_epoll, RC, .channel = true),
	TEST(unread_event_goes_with_its_cq_and_others_stay, ONCE, .channel = true),
	TEST(channel_is_unreadable_once_its_only_event_is_withdrawn, ONCE, .channel = true),
	TEST(destroying_a_cq_waits_for_its_events_to_be_acknowledged, ONCE, .channel = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
