/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory windows of both types. End a owns the window, and end b uses it. */
#include "tests/verbs/fixture/fixture.h"

enum {
	START = 4096,
	SPAN = 1024
};

static struct ibv_mw *add_window(struct pair *p, enum ibv_mw_type type)
{
	struct ibv_mw *mw;

	displace_reason(p->a.host);
	mw = ibv_alloc_mw(p->a.host->pd, type);
	skip_if_unsupported(p->a.host, mw ? 0 : errno, "window|mw");
	ignore_events(p->a.host);
	return own(p->a.host, KIND_MW, mw);
}

/* The region itself gives no remote rights. */
static struct ibv_mw_bind_info binding(struct pair *p, int region_access)
{
	return (struct ibv_mw_bind_info){
		.mr = add_region(&p->a, 0, p->a.size, region_access).mr,
		.addr = p->a.addr + START,
		.length = SPAN,
		.mw_access_flags = IBV_ACCESS_REMOTE_WRITE,
	};
}

static struct ibv_mw_bind_info good_binding(struct pair *p)
{
	return binding(p, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
}

static uint32_t post_bind(struct pair *p, struct ibv_mw *mw, struct ibv_mw_bind_info info)
{
	struct ibv_mw_bind bind = { send_id(p->a.sends_posted), IBV_SEND_SIGNALED, info };
	struct work work = work_for(&p->a, IBV_WR_BIND_MW, 0);

	if (mw->type == IBV_MW_TYPE_1) {
		assert_int_equal(ibv_bind_mw(p->a.qp, mw, &bind), 0);
		p->a.sends_posted++;
		return mw->rkey;
	}
	work.wr.num_sge = 0;
	work.wr.imm_data = 0;
	work.wr.bind_mw.mw = mw;
	work.wr.bind_mw.rkey = ibv_inc_rkey(mw->rkey);
	work.wr.bind_mw.bind_info = info;
	post(&p->a, &work);
	return work.wr.bind_mw.rkey;
}

static uint32_t bind_window(struct pair *p, struct ibv_mw *mw, struct ibv_mw_bind_info info)
{
	uint32_t rkey = post_bind(p, mw, info);

	assert_int_equal(assert_completion(&p->a, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
	return rkey;
}

static void assert_access(struct pair *p, enum ibv_wr_opcode opcode, uint32_t rkey, uint32_t length,
			  bool allowed)
{
	struct work work = work_for(&p->b, opcode, length);

	aim_at(&work, p->a.addr + START, rkey);
	scramble(&p->b, 0, length);
	post(&p->b, &work);
	if (allowed)
		assert_done(&p->b, &work, 0);
	else
		assert_completion(&p->b, IBV_WC_REM_ACCESS_ERR);
}

static uint32_t open_window(struct pair *p, enum ibv_mw_type type)
{
	struct ibv_mw *mw = add_window(p, type);
	uint32_t rkey = bind_window(p, mw, good_binding(p));

	assert_access(p, IBV_WR_RDMA_WRITE, rkey, SPAN, true);
	return rkey;
}

static void window_gives_only_its_range(struct pair *p)
{
	assert_access(p, IBV_WR_RDMA_WRITE, open_window(p, IBV_MW_TYPE_1), SPAN + 1, false);
}

static void window_gives_only_its_rights(struct pair *p)
{
	assert_access(p, IBV_WR_RDMA_READ, open_window(p, IBV_MW_TYPE_2), SPAN, false);
}

static void unbound_window_gives_nothing(struct pair *p)
{
	assert_access(p, IBV_WR_RDMA_WRITE, add_window(p, IBV_MW_TYPE_1)->rkey, 8, false);
}

static void binding_again_retires_the_old_key(struct pair *p)
{
	struct ibv_mw *mw = add_window(p, IBV_MW_TYPE_1);
	uint32_t first = bind_window(p, mw, good_binding(p));
	uint32_t second = bind_window(p, mw, good_binding(p));

	assert_int_equal(second, ibv_inc_rkey(first));
	assert_access(p, IBV_WR_RDMA_WRITE, second, 8, true);
	assert_access(p, IBV_WR_RDMA_WRITE, first, 8, false);
}

static void local_invalidate_closes_a_window(struct pair *p)
{
	uint32_t rkey = open_window(p, IBV_MW_TYPE_2);
	struct work work = work_for(&p->a, IBV_WR_LOCAL_INV, 0);

	work.wr.num_sge = 0;
	work.wr.invalidate_rkey = rkey;
	post(&p->a, &work);
	assert_int_equal(assert_completion(&p->a, IBV_WC_SUCCESS).opcode, IBV_WC_LOCAL_INV);
	assert_access(p, IBV_WR_RDMA_WRITE, rkey, 8, false);
}

static struct ibv_wc invalidate_remotely(struct pair *p, uint32_t rkey)
{
	struct work work = work_for(&p->b, IBV_WR_SEND_WITH_INV, 0);

	work.wr.invalidate_rkey = rkey;
	post_receive(&p->a, 0, 0);
	post(&p->b, &work);
	assert_completion(&p->b, IBV_WC_SUCCESS);
	return assert_receive(&p->a, IBV_WC_SUCCESS);
}

static void send_with_invalidate_closes_a_window(struct pair *p)
{
	uint32_t rkey = open_window(p, IBV_MW_TYPE_2);

	assert_int_equal(invalidate_remotely(p, rkey).invalidated_rkey, rkey);
	assert_access(p, IBV_WR_RDMA_WRITE, rkey, 8, false);
}

static void send_with_invalidate_is_flagged(struct pair *p)
{
	struct ibv_wc wc = invalidate_remotely(p, open_window(p, IBV_MW_TYPE_2));

	assert_int_equal(wc.wc_flags & ~IBV_WC_GRH, IBV_WC_WITH_INV);
}

static void binding_needs_a_region_that_allows_it(struct pair *p)
{
	struct ibv_mw *mw = add_window(p, IBV_MW_TYPE_2);

	post_bind(p, mw, binding(p, IBV_ACCESS_LOCAL_WRITE));
	assert_completion(&p->a, IBV_WC_MW_BIND_ERR);
}

static void bind_call_checks_its_arguments(struct pair *p)
{
	struct ibv_mw *one = add_window(p, IBV_MW_TYPE_1), *two = add_window(p, IBV_MW_TYPE_2);
	struct ibv_mw_bind bind = { .bind_info = good_binding(p) };

	assert_refused(p->a.host, ibv_bind_mw(p->a.qp, two, &bind), EINVAL, LIBRARY, "type 2");
	bind.bind_info.mr = add_region_at(&p->a, add_pd(p->a.host), 0, 64, p->a.addr, 0).mr;
	assert_refused(p->a.host, ibv_bind_mw(p->a.qp, one, &bind), EPERM, LIBRARY, "PD");
	bind.bind_info.mr = NULL;
	assert_refused(p->a.host, ibv_bind_mw(p->a.qp, one, &bind), EINVAL, LIBRARY, "mr is NULL");
}

static const struct test tests[] = {
	TEST(window_gives_only_its_range, RC),
	TEST(window_gives_only_its_rights, RC),
	TEST(unbound_window_gives_nothing, RC),
	TEST(binding_again_retires_the_old_key, RC),
	TEST(local_invalidate_closes_a_window, RC),
	TEST(send_with_invalidate_closes_a_window, RC),
	TEST(send_with_invalidate_is_flagged, RC),
	TEST(binding_needs_a_region_that_allows_it, ONCE),
	TEST(bind_call_checks_its_arguments, ONCE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
