/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory windows, beyond what every device has (tests/verbs). End a owns them. */
#include "tests/features/features.h"

enum {
	START = 4096,
	SPAN = 16 * 1024,
	REMOTE = FULL_ACCESS & ~IBV_ACCESS_LOCAL_WRITE
};

static struct ibv_mw_bind_info binding(struct pair *p, unsigned int access)
{
	return (struct ibv_mw_bind_info){
		add_region(&p->a, START, SPAN, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND).mr,
		p->a.addr + START, SPAN, access
	};
}

static struct ibv_mw *add_bound_window(struct pair *p, enum ibv_mw_type type)
{
	struct ibv_mw *mw = add_window(p->a.host, type);

	bind_window(&p->a, mw, binding(p, REMOTE), IBV_WC_SUCCESS);
	return mw;
}

static void assert_open(struct pair *p, uint32_t rkey)
{
	assert_reaches(&p->b, p->opcode, p->a.addr + START, rkey, SPAN);
}

static void assert_closed(struct pair *p, uint32_t rkey)
{
	assert_barred(&p->b, p->opcode, p->a.addr + START, rkey, 8);
}

static void invalidate(struct pair *p, uint32_t key, bool allowed)
{
	struct work work = { .wr = { .opcode = IBV_WR_LOCAL_INV,
				     .send_flags = IBV_SEND_SIGNALED,
				     .invalidate_rkey = key } };
	struct ibv_wc wc;

	post(&p->a, &work);
	assert_int_equal(poll_for(p->a.host, p->a.send_cq, &wc, 1, PATIENCE_MS), 1);
	assert_int_equal(wc.wr_id, send_id(p->a.sends_done++));
	assert_int_equal(wc.status == IBV_WC_SUCCESS, allowed);
}

static void device_says_that_it_has_both_types(struct pair *p)
{
	assert_true(p->a.host->device.device_cap_flags & IBV_DEVICE_MEM_WINDOW);
	assert_true(p->a.host->device.device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B);
	assert_not_made(p->a.host, ibv_alloc_mw(p->a.host->pd, 3), EINVAL, DEVICE, "type");
}

static void window_carries_every_one_sided_request_until_it_is_freed(struct pair *p)
{
	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		struct ibv_mw *mw = add_bound_window(p, type);
		uint32_t rkey = mw->rkey;

		assert_open(p, rkey);
		assert_int_equal(destroy(p->a.host, mw), 0);
		assert_closed(p, rkey);
	}
}

static void type_1_serves_every_qp_of_its_pd_and_type_2_only_its_own(struct pair *p)
{
	uint32_t one = add_bound_window(p, IBV_MW_TYPE_1)->rkey;
	uint32_t two = add_bound_window(p, IBV_MW_TYPE_2)->rkey;
	struct end *door = add_end(p, p->a.host), *visitor = add_end(p, p->b.host);
	struct work work;

	connect_ends(door, visitor);
	work = work_for(visitor, IBV_WR_RDMA_READ, 100);
	aim_at(&work, p->a.addr + START, one);
	post(visitor, &work);
	assert_completion(visitor, IBV_WC_SUCCESS);
	assert_copied(visitor, 0, &p->a, START, 100);
	assert_barred(visitor, p->opcode, p->a.addr + START, two, 100);
	assert_open(p, two);
}

static void zero_based_window_is_addressed_by_offset(struct pair *p)
{
	struct ibv_mw *mw = add_window(p->a.host, IBV_MW_TYPE_2);
	struct work work = work_for(&p->b, IBV_WR_RDMA_WRITE, 100);

	aim_at(&work, 24,
	       bind_window(&p->a, mw, binding(p, REMOTE | IBV_ACCESS_ZERO_BASED), IBV_WC_SUCCESS));
	post(&p->b, &work);
	assert_completion(&p->b, IBV_WC_SUCCESS);
	assert_copied(&p->a, START + 24, &p->b, 0, 100);
	assert_closed(p, mw->rkey);
}

static void binding_no_bytes_closes_a_type_1_window(struct pair *p)
{
	struct ibv_mw *mw = add_window(p->a.host, IBV_MW_TYPE_1);
	struct ibv_mw_bind_info info = binding(p, REMOTE);
	uint32_t rkey = bind_window(&p->a, mw, info, IBV_WC_SUCCESS);

	assert_open(p, rkey);
	info.length = 0;
	bind_window(&p->a, mw, info, IBV_WC_SUCCESS);
	assert_closed(p, rkey);
	assert_closed(p, mw->rkey);
	assert_int_equal(destroy(p->a.host, info.mr), 0);
}

static void type_2_is_bound_again_only_after_invalidation(struct pair *p)
{
	struct ibv_mw *mw = add_window(p->a.host, IBV_MW_TYPE_2);
	struct ibv_mw_bind_info info = binding(p, REMOTE);

	/* The key's low byte goes all the way round. */
	for (int i = 0; i < 260; i++)
		invalidate(p, bind_window(&p->a, mw, info, IBV_WC_SUCCESS), true);
	assert_open(p, bind_window(&p->a, mw, info, IBV_WC_SUCCESS));
	bind_window(&p->a, mw, info, IBV_WC_MW_BIND_ERR);
}

static void assert_not_bound(struct pair *p, struct ibv_mw_bind_info info, const char *words)
{
	struct ibv_mw *mw = add_window(p->a.host, IBV_MW_TYPE_2);

	displace_reason(p->a.host);
	bind_window(&p->a, mw, info, IBV_WC_MW_BIND_ERR);
	assert_reason(p->a.host, DEVICE, words);
	assert_state(&p->a, IBV_QPS_ERR);
	reconnect(p);
	assert_closed(p, mw->rkey);
}

static void window_cannot_give_what_its_region_lacks(struct pair *p)
{
	struct ibv_mw_bind_info info = binding(p, REMOTE);

	info.length++;
	assert_not_bound(p, info, "within");
	info.addr--;
	assert_not_bound(p, info, "within");
	info = binding(p, REMOTE);
	info.mr = add_region(&p->a, START, SPAN, IBV_ACCESS_MW_BIND).mr;
	assert_not_bound(p, info, "write");
	info.mr = add_region_at(&p->a, add_pd(p->a.host), START, SPAN, info.addr,
				IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)
			  .mr;
	assert_not_bound(p, info, "pd|domain");
}

static void region_under_a_window_stays(struct pair *p)
{
	struct ibv_mw *mw = add_window(p->a.host, IBV_MW_TYPE_2);
	struct ibv_mw_bind_info info = binding(p, REMOTE);

	bind_window(&p->a, mw, info, IBV_WC_SUCCESS);
	assert_refused(p->a.host, destroy(p->a.host, info.mr), EBUSY, DEVICE, "window");
	assert_open(p, mw->rkey);
	invalidate(p, mw->rkey, true);
	assert_int_equal(destroy(p->a.host, info.mr), 0);
}

static void pd_of_a_window_is_busy(struct pair *p)
{
	struct host *host = p->a.host;

	host->pd = add_pd(host);
	add_window(host, IBV_MW_TYPE_1);
	assert_refused(host, destroy(host, host->pd), EBUSY, DEVICE, ".");
}

static void key_of_a_window_is_no_lkey(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 8);

	work.sge[0] =
		(struct ibv_sge){ p->a.addr + START, 8, add_bound_window(p, IBV_MW_TYPE_1)->rkey };
	assert_fails(&p->a, &work, IBV_WC_LOC_PROT_ERR);
}

static void only_a_type_2_window_can_be_invalidated_locally(struct pair *p)
{
	const uint32_t keys[] = { add_bound_window(p, IBV_MW_TYPE_1)->rkey, p->a.region.rkey };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		invalidate(p, keys[i], false);
		reconnect(p);
		assert_open(p, keys[i]);
	}
}

static void only_a_type_2_window_can_be_invalidated_remotely(struct pair *p)
{
	const uint32_t keys[] = { add_bound_window(p, IBV_MW_TYPE_1)->rkey, p->a.region.rkey };
	struct ibv_wc wc;

	ignore_events(p->a.host);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct work work = work_for(&p->b, IBV_WR_SEND_WITH_INV, 0);

		work.wr.invalidate_rkey = keys[i];
		post_receive(&p->a, 0, 0);
		post(&p->b, &work);
		assert_int_equal(poll_for(p->b.host, p->b.send_cq, &wc, 1, PATIENCE_MS), 1);
		assert_in_range(wc.status, IBV_WC_REM_INV_REQ_ERR, IBV_WC_REM_OP_ERR);
		assert_int_equal(poll_for(p->a.host, p->a.recv_cq, &wc, 1, PATIENCE_MS), 1);
		assert_int_not_equal(wc.status, IBV_WC_SUCCESS);
		reconnect(p);
		assert_open(p, keys[i]);
	}
}

/* As a storage protocol does it: the data, and right behind it the reply that closes the window. */
static void long_write_lands_before_the_invalidation_behind_it(struct pair *p)
{
	uint32_t rkey = add_bound_window(p, IBV_MW_TYPE_2)->rkey;
	struct work data = work_for(&p->b, IBV_WR_RDMA_WRITE, SPAN);
	struct work reply = work_for(&p->b, IBV_WR_SEND_WITH_INV, 4000);
	struct ibv_wc wc;

	aim_at(&data, p->a.addr + START, rkey);
	reply.wr.invalidate_rkey = rkey;
	post_receive(&p->a, 0, 4000);
	post(&p->b, &data);
	post(&p->b, &reply);
	wc = assert_receive(&p->a, IBV_WC_SUCCESS);
	assert_int_equal(wc.invalidated_rkey, rkey);
	assert_int_equal(wc.byte_len, 4000);
	assert_copied(&p->a, START, &p->b, 0, SPAN);
	assert_copied(&p->a, 0, &p->b, 0, 4000);
	assert_completions(&p->b, 2, IBV_WC_SUCCESS);
	assert_closed(p, rkey);
}

static void unreliable_qp_binds_too(struct pair *p)
{
	assert_open(p, add_bound_window(p, IBV_MW_TYPE_1)->rkey);
	assert_open(p, add_bound_window(p, IBV_MW_TYPE_2)->rkey);
}

#define APART RC | PROCESSES, .opcodes = WRITE

static const struct test tests[] = {
	TEST(device_says_that_it_has_both_types, ONCE),
	TEST(window_carries_every_one_sided_request_until_it_is_freed, RC | LOOPBACK | PROCESSES,
	     .opcodes = WRITE | READ | ATOMICS),
	TEST(type_1_serves_every_qp_of_its_pd_and_type_2_only_its_own, APART | READ),
	TEST(zero_based_window_is_addressed_by_offset, APART),
	TEST(binding_no_bytes_closes_a_type_1_window, APART),
	TEST(type_2_is_bound_again_only_after_invalidation, APART),
	TEST(window_cannot_give_what_its_region_lacks, APART),
	TEST(region_under_a_window_stays, APART),
	TEST(pd_of_a_window_is_busy, ONCE),
	TEST(key_of_a_window_is_no_lkey, ONCE),
	TEST(only_a_type_2_window_can_be_invalidated_locally, APART),
	TEST(only_a_type_2_window_can_be_invalidated_remotely, APART),
	TEST(long_write_lands_before_the_invalidation_behind_it, APART),
	TEST(unreliable_qp_binds_too, UC | PROCESSES, .opcodes = WRITE),
};

const struct group window_group = GROUP("windows", tests);
