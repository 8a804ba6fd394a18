/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Every allocation, mapping and command of every create call fails in turn. Nothing may remain. */
#include <fcntl.h>

#include "tests/provider/mock/fixture.h"
#include "tests/provider/mock/supply.h"
#include "util/reason.h"

/* Each attempt creates something and, if that works, destroys it. */
#define ATTEMPT(create, destroy)                       \
	({                                             \
		__typeof__(create) object_ = (create); \
                                                       \
		object_ && !destroy(object_);          \
	})

static const struct ibv_qp_cap some = { 8, 8, 1, 1, 0 };
static struct verbs_xrcd any_xrcd;

static bool context(void)
{
	struct verbs_context *opened = open_second_context();

	if (opened)
		provider.free_context(&opened->context);
	return opened;
}

static bool pd(void)
{
	return ATTEMPT(provider.alloc_pd(card.context), provider.dealloc_pd);
}

static bool shared_pd(void)
{
	return ATTEMPT(extensions.share_pd(card.context, 1, 2), provider.dealloc_pd);
}

static bool mr(void)
{
	return ATTEMPT((struct verbs_mr *)provider.reg_mr(card.pd, &card, 8, 0, 0),
		       provider.dereg_mr);
}

static bool mw(void)
{
	return ATTEMPT(provider.alloc_mw(card.pd, IBV_MW_TYPE_2), provider.dealloc_mw);
}

static bool xrcd(void)
{
	struct ibv_xrcd_init_attr attr = { .fd = -1, .oflags = O_CREAT };

	return ATTEMPT(provider.open_xrcd(card.context, &attr), provider.close_xrcd);
}

static bool ah(void)
{
	struct ibv_ah_attr attr = { .port_num = 1 };

	return ATTEMPT(provider.create_ah(card.pd, &attr), provider.destroy_ah);
}

static bool cq(void)
{
	return ATTEMPT(provider.create_cq(card.context, 100, NULL, 0), provider.destroy_cq);
}

static bool stamped_cq(void)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 9,
					    .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP };

	return ATTEMPT((struct ibv_cq *)provider.create_cq_ex(card.context, &attr),
		       provider.destroy_cq);
}

static bool srq(void)
{
	struct ibv_srq_init_attr attr = { .attr = { 10, 2, 0 } };

	return ATTEMPT(provider.create_srq(card.pd, &attr), provider.destroy_srq);
}

static bool xrc_srq(void)
{
	struct ibv_srq_init_attr_ex attr = xrc_srq_attributes(10);

	return ATTEMPT(provider.create_srq_ex(card.context, &attr), provider.destroy_srq);
}

static bool qp_of_type(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr_ex attr = qp_attributes_ex(type, some);

	attr.comp_mask |= IBV_QP_INIT_ATTR_XRCD;
	attr.xrcd = &any_xrcd.xrcd;
	return ATTEMPT(provider.create_qp_ex(card.context, &attr), provider.destroy_qp);
}

static bool rc_qp(void)
{
	return qp_of_type(IBV_QPT_RC);
}

static bool xrc_send_qp(void)
{
	return qp_of_type(IBV_QPT_XRC_SEND);
}

static bool xrc_receive_qp(void)
{
	return qp_of_type(IBV_QPT_XRC_RECV);
}

static bool opened_qp(void)
{
	struct ibv_qp_open_attr attr = { .qp_num = 0x800001, .qp_type = IBV_QPT_XRC_RECV };

	return ATTEMPT(provider.open_qp(card.context, &attr), provider.destroy_qp);
}

static bool rss_qp(void)
{
	struct ibv_rwq_ind_table table = { 0 };
	struct ibv_qp_init_attr_ex attr = rss_attributes(&table);

	return ATTEMPT(provider.create_qp_ex(card.context, &attr), provider.destroy_qp);
}

static bool wq(void)
{
	struct ibv_wq_init_attr attr = { .max_wr = 4, .pd = card.pd, .cq = card.cq.ibv };

	return ATTEMPT(provider.create_wq(card.context, &attr), provider.destroy_wq);
}

static bool table(void)
{
	struct ibv_rwq_ind_table_init_attr attr = { 0 };

	return ATTEMPT(provider.create_rwq_ind_table(card.context, &attr),
		       provider.destroy_rwq_ind_table);
}

static bool flow(void)
{
	struct ibv_qp qp = { .context = card.context };
	struct ibv_flow_attr attr = { 0 };

	return ATTEMPT(provider.create_flow(&qp, &attr), provider.destroy_flow);
}

static bool resizes(void)
{
	return !(errno = provider.resize_cq(card.cq.ibv, 200)) &&
	       !(errno = provider.resize_cq(card.cq.ibv, 63));
}

static bool (*const attempts[])(void) = {
	context,   pd,	       shared_pd, mr,	   mw,	  xrcd,	       ah,
	cq,	   stamped_cq, srq,	  xrc_srq, rc_qp, xrc_send_qp, xrc_receive_qp,
	opened_qp, rss_qp,     wq,	  table,   flow,  resizes,
};

/* So that the next record needs a page of its own. */
static size_t fill_record_page(struct ibv_cq *cqs[], size_t most)
{
	size_t count = 0;

	mock.next_record = 0;
	while (!mock.extended && count < most && (mock.cq.db_addr + 64) % 4096)
		cqs[count++] = provider.create_cq(card.context, 1, NULL, 0);
	return count;
}

/* Returns whether there was a @step'th call to fail. A context keeps some memory to its end. */
static bool survives(bool (*attempt)(void), unsigned int step, int command_error)
{
	const struct supply before = supply;
	unsigned int reasons = verbena_why_count();
	struct ibv_cq *fillers[64];
	size_t filler_count;
	bool reached;

	assert_true(try_open());
	filler_count = fill_record_page(fillers, ARRAY_SIZE(fillers));
	supply.until_failure = step;
	mock.fail_next = command_error;
	if (!attempt()) {
		assert_int_equal(errno, command_error ?: ENOMEM);
		assert_true(command_error || verbena_why_count() != reasons);
	}
	reached = !supply.until_failure;
	supply.until_failure = 0;
	mock.fail_next = 0;
	while (filler_count)
		assert_int_equal(provider.destroy_cq(fillers[--filler_count]), 0);
	close_card();
	assert_int_equal(supply.blocks, before.blocks);
	assert_int_equal(supply.mapped_bytes, before.mapped_bytes);
	assert_int_equal(mock.live_objects, 0);
	assert_int_equal(mock.unforked_bytes, 0);
	return reached;
}

static void failed_allocations_and_mappings_leak_nothing(void **state)
{
	unsigned int failures = 0;

	verbena_set_why("the first reason of a thread may allocate: %m");
	close_card();
	for (size_t i = 0; i < ARRAY_SIZE(attempts); i++)
		for (unsigned int step = 1; survives(attempts[i], step, 0); step++)
			failures++;
	print_message("# %u calls failed in turn\n", failures);
	assert_in_range(failures, ARRAY_SIZE(attempts) / 2, 200);
	assert_true(try_open());
}

static void refused_commands_leak_nothing(void **state)
{
	close_card();
	for (size_t i = 0; i < ARRAY_SIZE(attempts); i++)
		survives(attempts[i], 0, EPERM);
	assert_true(try_open());
}

static const struct CMUnitTest own[] = {
	TEST(failed_allocations_and_mappings_leak_nothing),
	TEST(refused_commands_leak_nothing),
};

const struct suite scarcity_suite = { own, 0, own, ARRAY_SIZE(own) };
