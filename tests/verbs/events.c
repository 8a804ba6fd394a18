/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading asynchronous events, and what becomes of them when their object goes. */
#include <unistd.h>

#include "tests/verbs/fixture/fixture.h"

static void destroying_a_qp_waits_for_its_events_to_be_acknowledged(struct pair *p)
{
	struct late_ack ack = { 0 };

	start_draining(&p->a);
	assert_true(is_readable(p->a.host->context->async_fd, PATIENCE_MS));
	assert_int_equal(ibv_get_async_event(p->a.host->context, &ack.event), 0);
	assert_destroy_waits(p, p->a.qp, &ack);
}

static void unread_event_goes_with_its_qp_and_others_stay(struct pair *p)
{
	start_draining(&p->a);
	assert_true(is_readable(p->a.host->context->async_fd, PATIENCE_MS));
	start_draining(&p->b);
	assert_int_equal(destroy(p->a.host, p->a.qp), 0);
	assert_event(p->b.host, IBV_EVENT_SQ_DRAINED, p->b.qp);
}

static void asynchronous_events_work_under_epoll_and_without_blocking(struct pair *p)
{
	struct ibv_context *context = p->a.host->context;
	int epoll = epoll_of(context->async_fd, 0);
	struct ibv_async_event event;

	make_nonblocking(context->async_fd);
	assert_int_equal(ibv_get_async_event(context, &event), -1);
	assert_int_equal(errno, EAGAIN);
	start_draining(&p->a);
	assert_true(epoll_is_ready(epoll, PATIENCE_MS));
	assert_event(p->a.host, IBV_EVENT_SQ_DRAINED, p->a.qp);
	assert_false(epoll_is_ready(epoll, 0));
	close(epoll);
}

static const struct test tests[] = {
	TEST(destroying_a_qp_waits_for_its_events_to_be_acknowledged, ONCE),
	TEST(unread_event_goes_with_its_qp_and_others_stay, RC | ONE_PROCESS),
	TEST(asynchronous_events_work_under_epoll_and_without_blocking, ONCE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
