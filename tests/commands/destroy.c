/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Destroying objects whose events are unacknowledged, or whose device has gone. */
#include <unistd.h>

#include "tests/commands/recorder.h"

struct acker {
	pthread_t thread;
	pthread_mutex_t *mutex;
	pthread_cond_t *cond;
	uint32_t *count;
};

/* Acknowledges two events, late enough that a destroyer which did not wait would be done first. */
static void *acknowledge(void *argument)
{
	struct acker *acker = argument;

	for (int i = 0; i < 2; i++) {
		usleep(10000);
		pthread_mutex_lock(acker->mutex);
		++*acker->count;
		pthread_cond_signal(acker->cond);
		pthread_mutex_unlock(acker->mutex);
	}
	return NULL;
}

#define assert_waits_for_two(destroy, object, counter)                                             \
	do {                                                                                       \
		struct acker acker = { 0, &(object)->mutex, &(object)->cond, &(object)->counter }; \
		uint32_t seen, expected = (object)->counter + 2;                                   \
                                                                                                   \
		assert_int_equal(pthread_create(&acker.thread, NULL, acknowledge, &acker), 0);     \
		assert_int_equal(destroy(object), 0);                                              \
		seen = (object)->counter;                                                          \
		pthread_join(acker.thread, NULL);                                                  \
		assert_int_equal(seen, expected);                                                  \
	} while (0)

static void a_cq_waits_for_both_kinds_of_event(void **state)
{
	will_reply(WORDS(2, 0));
	assert_waits_for_two(ibv_cmd_destroy_cq, &the.cq, comp_events_completed);
	will_reply(WORDS(2, 2));
	assert_waits_for_two(ibv_cmd_destroy_cq, &the.cq, async_events_completed);
}

static void qps_srqs_and_work_queues_wait_for_their_events(void **state)
{
	will_reply(WORDS(2));
	assert_waits_for_two(ibv_cmd_destroy_qp, &the.qp, events_completed);
	assert_waits_for_two(ibv_cmd_destroy_srq, &the.srq, events_completed);
	will_reply(WORDS(0, 16, 2));
	assert_waits_for_two(ibv_cmd_destroy_wq, &the.wq, events_completed);
}

static void the_wait_holds_where_the_count_wraps(void **state)
{
	will_reply(WORDS(1, 0));
	the.cq.comp_events_completed = UINT32_MAX;
	assert_waits_for_two(ibv_cmd_destroy_cq, &the.cq, comp_events_completed);
}

static void acknowledging_too_many_does_not_hang(void **state)
{
	will_reply(WORDS(2));
	the.qp.events_completed = 3;
	assert_int_equal(ibv_cmd_destroy_qp(&the.qp), 0);
}

static void eio_counts_as_destroyed_only_on_request(void **state)
{
	union ibv_gid gid = { 0 };

	kernel.error = EIO;
	assert_failed(ibv_cmd_destroy_qp(&the.qp), EIO, "removed");

	verbs_allow_disassociate_destroy = true;
	assert_int_equal(ibv_cmd_destroy_qp(&the.qp), 0);
	assert_int_equal(ibv_cmd_dealloc_pd(&the.pd), 0);
	assert_int_equal(ibv_cmd_detach_mcast(&the.qp, &gid, 0), 0);
	assert_failed(ibv_cmd_attach_mcast(&the.qp, &gid, 0), EIO, "removed");
	kernel.error = EBUSY;
	assert_failed(ibv_cmd_dealloc_pd(&the.pd), EBUSY, "DEALLOC_PD");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BOTH_WAYS(a_cq_waits_for_both_kinds_of_event),
		BOTH_WAYS(qps_srqs_and_work_queues_wait_for_their_events),
		BOTH_WAYS(the_wait_holds_where_the_count_wraps),
		BOTH_WAYS(acknowledging_too_many_does_not_hang),
		BOTH_WAYS(eio_counts_as_destroyed_only_on_request),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
