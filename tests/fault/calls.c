/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Calls that fail or are delayed. The fixture has made two PDs, two regions and four CQs. */
#include <pthread.h>

#include "tests/fault/scenario.h"

#define INJECTED LIBRARY, "^injected by fault rule"

static void nth_call_fails_and_no_other(struct pair *p)
{
	struct host *host = p->a.host;

	add_region(&p->a, 0, 8, 0);
	assert_not_made(host, ibv_reg_mr(host->pd, p->a.bytes, 8, 0), EPERM, LIBRARY,
			"^injected by fault rule 1: reg_mr fails: Operation not permitted$");
	add_region(&p->a, 0, 8, 0);
	transfer(&p->a, IBV_WR_SEND, 8);
}

static void each_call_fails_in_its_own_way(struct pair *p)
{
	struct ibv_cq_init_attr_ex cq_attr = { .cqe = 1 };
	struct host *host = p->a.host;
	struct ibv_async_event event;
	struct ibv_wc wc;
	__be16 pkey;

	assert_not_made(host, ibv_create_cq_ex(host->context, &cq_attr), ENOMEM, INJECTED);
	assert_not_made(host, ibv_create_comp_channel(host->context), EMFILE, INJECTED);
	assert_refused(host, ibv_req_notify_cq(p->a.send_cq, 0), EIO, INJECTED);
	assert_refused(host, -ibv_poll_cq(p->a.send_cq, 1, &wc), EIO, INJECTED);
	assert_minus_one(host, ibv_query_pkey(host->context, PORT, 0, &pkey), EIO, INJECTED);
	assert_minus_one(host, ibv_get_async_event(host->context, &event), EINTR, INJECTED);
	assert_not_made(host, ibv_open_device(host->context->device), EACCES, INJECTED);
	assert_not_made(host, ibv_get_device_list(NULL), ENOSYS, INJECTED);
	assert_int_equal(ibv_rereg_mr(p->a.region.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0),
			 IBV_REREG_MR_ERR_CMD);
	assert_int_equal(errno, ENOMEM);
	transfer(&p->a, IBV_WR_RDMA_READ, 8);
}

static void gid_table_fails_with_a_negative_errno(struct pair *p)
{
	struct ibv_gid_entry entry;

	assert_refused(p->a.host, -ibv_query_gid_table(p->a.host->context, &entry, 1, 0), EIO,
		       INJECTED);
}

static void failed_destroy_leaves_the_object_whole(struct pair *p)
{
	assert_refused(p->a.host, ibv_destroy_qp(p->a.qp), EBUSY, INJECTED);
	assert_refused(p->a.host, ibv_dereg_mr(p->a.region.mr), EBUSY, INJECTED);
	transfer(&p->a, IBV_WR_SEND, 100);
}

static void failed_post_names_its_first_request_and_posts_none(struct pair *p)
{
	struct work works[] = { work_for(&p->a, IBV_WR_RDMA_WRITE, 8),
				work_for(&p->a, IBV_WR_RDMA_WRITE, 8) };
	struct ibv_send_wr *list = chain(&p->a, works, 2), *bad_send = NULL;
	struct ibv_recv_wr receive = { 0 }, *bad_receive = NULL;

	assert_refused(p->a.host, ibv_post_send(p->a.qp, list, &bad_send), ENOMEM, INJECTED);
	assert_ptr_equal(bad_send, list);
	assert_refused(p->b.host,
		       p->b.srq ? ibv_post_srq_recv(p->b.srq, &receive, &bad_receive) :
				  ibv_post_recv(p->b.qp, &receive, &bad_receive),
		       ENOMEM, INJECTED);
	assert_ptr_equal(bad_receive, &receive);
	assert_idle(&p->a);
	assert_untouched(&p->b);
	p->a.sends_posted = 0;
	transfer(&p->a, IBV_WR_SEND, 8);
}

static void failed_poll_loses_no_completion(struct pair *p)
{
	struct ibv_wc wc;

	post_op(&p->a, IBV_WR_RDMA_WRITE, 0);
	settle();
	assert_int_equal(ibv_poll_cq(p->a.send_cq, 1, &wc), -EIO);
	assert_completion(&p->a, IBV_WC_SUCCESS);
}

/* Bit N is set if the call N + 1 fails. */
static uint64_t failures_of_64_calls(struct end *end)
{
	uint64_t failures = 0;
	__be16 pkey;

	for (int i = 0; i < 64; i++)
		if (ibv_query_pkey(end->host->context, PORT, 0, &pkey))
			failures |= UINT64_C(1) << i;
	return failures;
}

/* The value comes from the formula in docs/faults.md. No release may change it. */
static void seeded_share_is_the_same_on_every_run(struct pair *p)
{
	assert_int_equal(failures_of_64_calls(&p->a), UINT64_C(0x4005a600160400d2));
}

static void rules_count_apart_and_stop_at_their_limits(struct pair *p)
{
	assert_int_equal(failures_of_64_calls(&p->a),
			 0x800e | UINT64_C(1) << 12 | UINT64_C(3) << 62);
}

static void rule_for_another_device_does_nothing(struct pair *p)
{
	assert_int_equal(failures_of_64_calls(&p->a), 0);
	transfer(&p->a, IBV_WR_SEND, 8);
}

static void any_spares_teardown_and_polls(struct pair *p)
{
	struct ibv_pd *pd = add_pd(p->a.host);
	struct ibv_wc wc;
	int calls = 0;
	__be16 pkey;

	while (!ibv_query_pkey(p->a.host->context, PORT, 0, &pkey))
		assert_in_range(++calls, 1, 100);
	assert_null(ibv_alloc_pd(p->a.host->context));
	assert_int_equal(ibv_poll_cq(p->a.send_cq, 1, &wc), 0);
	assert_int_equal(destroy(p->a.host, pd), 0);
}

static void *count_failures(void *end)
{
	return u64_to_ptr(__builtin_popcountll(failures_of_64_calls(end)));
}

static void threads_share_one_count(struct pair *p)
{
	pthread_t threads[4];
	uint64_t total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, count_failures, &p->a), 0);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		void *count;

		assert_int_equal(pthread_join(threads[i], &count), 0);
		total += ptr_to_u64(count);
	}
	assert_int_equal(total, 4 * 64 / 8);
}

/* Only the least that it takes is certain. */
static void delay_holds_up_the_operation(struct pair *p)
{
	uint64_t start = now_us();

	transfer(&p->a, IBV_WR_RDMA_READ, 8);
	assert_true(now_us() - start >= 60000);
}

const struct scenario call_scenarios[] = {
	UNDER("fail reg_mr at 4 with EPERM", nth_call_fails_and_no_other, RC),
	UNDER("fail create_cq at 5; fail create_comp_channel with EMFILE; fail req_notify_cq;"
	      "fail poll_cq at 1; fail query_pkey; fail get_async_event with EINTR;"
	      "fail open_device from 3 with EACCES; fail get_device_list from 3 with ENOSYS;"
	      "fail rereg_mr",
	      each_call_fails_in_its_own_way, RC),
	UNDER("fail destroy_qp at 1; fail dereg_mr at 1; error recv at 9",
	      failed_destroy_leaves_the_object_whole, RC),
	UNDER("fail post_send at 1; fail post_recv at 1",
	      failed_post_names_its_first_request_and_posts_none, RC),
	UNDER("fail post_send at 1; fail post_srq_recv at 1; drop any",
	      failed_post_names_its_first_request_and_posts_none, RC, .srq = true),
	UNDER("fail query_gid_table", gid_table_fails_with_a_negative_errno, RC),
	UNDER("fail poll_cq at 1", failed_poll_loses_no_completion, RC),
	UNDER("seed 7; fail query_pkey 25%", seeded_share_is_the_same_on_every_run, RC),
	UNDER("fail query_pkey at 2-4; fail query_pkey after 10 every 3 times 2;"
	      "fail query_pkey from 63",
	      rules_count_apart_and_stop_at_their_limits, RC),
	UNDER("fail any on other0; error any on other0; device removed on other0",
	      rule_for_another_device_does_nothing, RC),
	UNDER("fail any from 100", any_spares_teardown_and_polls, RC),
	UNDER("fail query_pkey every 8", threads_share_one_count, RC),
	UNDER("delay post_send by 60ms", delay_holds_up_the_operation, RC),
	UNDER("delay completion by 60ms", delay_holds_up_the_operation, RC),
	{ 0 },
};
