/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Devices that die. */
#include <pthread.h>

#include "tests/fault/scenario.h"

static void real_events_still_arrive(struct pair *p)
{
	struct ibv_srq_attr attr = { .srq_limit = 2 };

	post_receives(&p->b, 2, 8);
	assert_int_equal(ibv_modify_srq(p->b.srq, &attr, IBV_SRQ_LIMIT), 0);
	post_op(&p->a, IBV_WR_SEND, 0);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_receive(&p->b, IBV_WC_SUCCESS);
	assert_event(p->b.host, IBV_EVENT_SRQ_LIMIT_REACHED, p->b.srq);
}

static bool is_listed(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	bool found = false;

	assert_non_null(list);
	for (struct ibv_device **device = list; *device; device++)
		found |= !strcmp((*device)->name, name);
	ibv_free_device_list(list);
	return found;
}

/* The fixture then destroys everything, and checks that it can. */
static void assert_device_dies(struct pair *p, const char *words)
{
	struct host *host = p->a.host;
	struct ibv_port_attr port;

	transfer(&p->a, IBV_WR_SEND, 8);
	post_receives(&p->a, 2, 8);
	give_cue(&p->a);
	assert_both_see(p, IBV_EVENT_DEVICE_FATAL, 0);
	assert_receives(&p->a, 2, IBV_WC_WR_FLUSH_ERR);
	assert_injected(&p->a, "flushed the request: the device");
	post_op(&p->a, IBV_WR_RDMA_WRITE, 8);
	assert_completion(&p->a, IBV_WC_WR_FLUSH_ERR);

	assert_null(ibv_alloc_pd(host->context));
	assert_int_equal(errno, EIO);
	assert_reason(host, LIBRARY, words);
	assert_int_equal(ibv_query_port(host->context, PORT, &port), EIO);
	assert_int_equal(
		modify_qp(&p->a, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RESET }, IBV_QP_STATE),
		EIO);
	assert_null(ibv_open_device(host->context->device));
}

static void fatal_device_stays_listed_and_useless(struct pair *p)
{
	assert_device_dies(p, "^injected .* fatal error");
	assert_int_equal(errno, EIO);
	assert_true(is_listed(p->a.host->name));
}

static void removed_device_is_gone(struct pair *p)
{
	struct ibv_async_event event;

	assert_device_dies(p, "^injected .* removed");
	assert_int_equal(errno, ENODEV);
	assert_false(is_listed(p->a.host->name));
	assert_int_equal(ibv_get_async_event(p->a.host->context, &event), -1);
	assert_int_equal(errno, EIO);
}

static void *await_completion_event(void *channel)
{
	struct ibv_cq *cq;
	void *context;

	return u64_to_ptr(ibv_get_cq_event(channel, &cq, &context) ? errno : 0);
}

static void removal_ends_a_wait_for_completions(struct pair *p)
{
	pthread_t thread;
	void *error;

	assert_int_equal(pthread_create(&thread, NULL, await_completion_event, p->a.channel), 0);
	settle();
	give_cue(&p->a);
	assert_int_equal(pthread_join(thread, &error), 0);
	assert_int_equal(ptr_to_u64(error), EIO);
	assert_both_see(p, IBV_EVENT_DEVICE_FATAL, 0);
}

static void peer_gets_no_answer_from_a_dead_device(struct pair *p)
{
	connect_with_short_retries(p, &p->b);
	give_cue(&p->a);
	ignore_events(p->a.host);
	post_op(&p->b, IBV_WR_RDMA_WRITE, 8);
	assert_completion(&p->b, IBV_WC_RETRY_EXC_ERR);
}

const struct scenario device_scenarios[] = {
	UNDER("device removed after 10min", real_events_still_arrive, RC, .srq = true),
	UNDER("device fatal at query_pkey", fatal_device_stays_listed_and_useless, RC),
	UNDER("device removed at query_pkey", removed_device_is_gone, RC),
	UNDER("device removed at query_pkey", removal_ends_a_wait_for_completions, RC,
	      .channel = true),
	APART("device fatal at query_pkey", peer_gets_no_answer_from_a_dead_device, RC,
	      .unconnected = true),
	{ 0 },
};
