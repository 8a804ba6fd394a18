/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The bytes of the extended dialect: user_handle, padding and the five commands of its own. */
#include "libibverbs/extensions.h"
#include "tests/commands/recorder.h"

#define KEY UINT64_C(0x1122334455667788)
#define ZEROS_4 0, 0, 0, 0

enum {
	ALLOC_SHPD = 46,
	SHARE_PD = 47,
	REG_MR_RELAXED = 48,
	DEREG_MR_RELAXED = 49,
	FLUSH_RELAXED_MR = 50,
};

static void a_pd_reply_is_padded_before_the_driver_data(void **state)
{
	PROVIDER_BUFFERS(ibv_alloc_pd, ib_uverbs_alloc_pd_resp);
	struct ibv_pd pd = { 0 };

	will_reply(WORDS(5, 0xbad, 0xa1, 0xa2));
	assert_int_equal(ibv_cmd_alloc_pd(the.context, &pd, CMD, RESP), 0);
	assert_sent(PLAIN(ALLOC_PD), WORDS(RESPONSE, ADDRESS(&pd), DRIVER_WORDS), 16);
	assert_memory_equal(resp, WORDS(5, 0xa1, 0xa2).word, 12);
	assert_ptr_equal(pd.context, the.context);
	assert_int_equal(ibv_cmd_dealloc_pd(&pd), 0);
	assert_sent(PLAIN(DEALLOC_PD), WORDS(5, 0, ADDRESS(&pd)), 0);
}

static void a_pd_is_offered_and_shared_by_key(void **state)
{
	PROVIDER_BUFFERS(ibv_alloc_pd, ib_uverbs_alloc_pd_resp);
	struct ibv_pd pd = { 0 };
	uint32_t handle;

	will_reply(WORDS(9, 0, 0xa1, 0xa2));
	assert_int_equal(cmd_alloc_shpd(&the.pd, KEY, &handle), 0);
	assert_sent(ALLOC_SHPD, WORDS(RESPONSE, PD, 0, U64(KEY), ADDRESS(&the.pd)), 8);
	assert_int_equal(handle, 9);
	assert_int_equal(verbena_cmd_share_pd(the.context, &pd, 3, KEY, RESP), 0);
	assert_sent(SHARE_PD, WORDS(RESPONSE, 3, 0, U64(KEY), ADDRESS(&pd)), 16);
	assert_memory_equal(resp, WORDS(9, 0xa1, 0xa2).word, 12);
	assert_int_equal(pd.handle, 9);
}

static void check_region(int kind, uint32_t registration, uint32_t deregistration)
{
	PROVIDER_BUFFERS(ibv_reg_mr, ib_uverbs_reg_mr_resp);
	struct verbs_mr mr;

	will_reply(WORDS(5, 6, 7, 0xbad, 0xa1, 0xa2));
	assert_int_equal(ibv_cmd_reg_mr(&the.pd, cmd, 100, 0x5000, 3 | kind, &mr, CMD, RESP), 0);
	assert_sent(registration,
		    WORDS(RESPONSE, ADDRESS(cmd), U64(100), U64(0x5000), PD, 3, ADDRESS(&mr),
			  DRIVER_WORDS),
		    24);
	assert_memory_equal(resp, WORDS(5, 6, 7, 0xa1, 0xa2).word, 20);
	assert_int_equal(ibv_cmd_dereg_mr(&mr), 0);
	assert_sent(deregistration, WORDS(5, 0, ADDRESS(&mr)), 0);
}

static void a_region_is_named_by_its_address(void **state)
{
	check_region(0, PLAIN(REG_MR), PLAIN(DEREG_MR));
}

static void a_relaxed_region_has_commands_of_its_own(void **state)
{
	check_region(VERBENA_ACCESS_RELAXED, REG_MR_RELAXED, DEREG_MR_RELAXED);
	assert_int_equal(cmd_flush_relaxed_mr(&the.pd), 0);
	assert_sent(FLUSH_RELAXED_MR, WORDS(PD, 0, ADDRESS(&the.pd)), 0);
}

static void a_failed_flush_is_not_taken_for_the_flow_command_of_that_number(void **state)
{
	kernel.error = ENOENT;
	assert_failed(-cmd_flush_relaxed_mr(&the.pd), ENOENT, "FLUSH_RELAXED_MR");
}

static void on_mainline_a_relaxed_region_ends_as_any_other(void **state)
{
	struct verbs_mr mr = { .ibv_mr = { .context = the.context, .handle = 5 },
			       .access = VERBENA_ACCESS_RELAXED };

	assert_int_equal(ibv_cmd_dereg_mr(&mr), 0);
	assert_sent(PLAIN(DEREG_MR), WORDS(5), 0);
}

static void cq_commands_end_with_the_cq(void **state)
{
	PROVIDER_BUFFERS(ibv_resize_cq, ib_uverbs_resize_cq_resp);
	struct ibv_wc wc;

	assert_int_equal(ibv_cmd_poll_cq(&the.cq, 1, &wc), 0);
	assert_sent(PLAIN(POLL_CQ), WORDS(RESPONSE, CQ, 1, ADDRESS(&the.cq)), 8 + 48);
	assert_int_equal(ibv_cmd_req_notify_cq(&the.cq, 1), 0);
	assert_sent(PLAIN(REQ_NOTIFY_CQ), WORDS(CQ, 1, ADDRESS(&the.cq)), 0);
	assert_int_equal(ibv_cmd_resize_cq(&the.cq, 63, CMD, RESP), 0);
	assert_sent(PLAIN(RESIZE_CQ), WORDS(RESPONSE, CQ, 63, ADDRESS(&the.cq), DRIVER_WORDS), 16);
	assert_int_equal(ibv_cmd_destroy_cq(&the.cq), 0);
	assert_sent(PLAIN(DESTROY_CQ), WORDS(RESPONSE, CQ, 0, ADDRESS(&the.cq)), 8);
}

static void srq_commands_end_with_the_srq(void **state)
{
	PROVIDER_BUFFERS(ibv_modify_srq, ib_uverbs_create_srq_resp);
	struct ibv_srq_attr attr = { 6, 2, 4 };

	assert_int_equal(ibv_cmd_modify_srq(&the.srq, &attr, 3, CMD), 0);
	assert_sent(PLAIN(MODIFY_SRQ), WORDS(SRQ, 3, 6, 4, ADDRESS(&the.srq), DRIVER_WORDS), 0);
	assert_int_equal(ibv_cmd_query_srq(&the.srq, &attr, NULL, 0), 0);
	assert_sent(PLAIN(QUERY_SRQ), WORDS(RESPONSE, SRQ, 0, ADDRESS(&the.srq)), 16);
	assert_int_equal(ibv_cmd_destroy_srq(&the.srq), 0);
	assert_sent(PLAIN(DESTROY_SRQ), WORDS(RESPONSE, SRQ, 0, ADDRESS(&the.srq)), 8);
}

/* A request that changes only the Q_Key, to 7: two paths, then the numbers. */
#define NEW_QKEY ZEROS_4, ZEROS_4, ZEROS_4, ZEROS_4, QP, IBV_QP_QKEY, 7, 0, ZEROS_4, ZEROS_4

static void qp_commands_end_with_the_qp(void **state)
{
	PROVIDER_BUFFERS(ibv_modify_qp, ib_uverbs_ex_modify_qp_resp);
	struct ibv_qp_attr attr = { .qkey = 7 };
	struct ibv_qp_init_attr init;

	assert_int_equal(ibv_cmd_modify_qp(&the.qp, &attr, IBV_QP_QKEY, CMD), 0);
	assert_sent(PLAIN(MODIFY_QP), WORDS(NEW_QKEY, ADDRESS(&the.qp), DRIVER_WORDS), 0);
	assert_int_equal(ibv_cmd_modify_qp_ex(&the.qp, &attr, IBV_QP_QKEY, NULL, 0, RESP), 0);
	assert_sent(EX(MODIFY_QP), WORDS(NEW_QKEY, 0, 0, ADDRESS(&the.qp)), 16);
	assert_int_equal(ibv_cmd_query_qp(&the.qp, &attr, 1, &init, NULL, 0), 0);
	assert_sent(PLAIN(QUERY_QP), WORDS(RESPONSE, QP, 1, ADDRESS(&the.qp)), 128);
	assert_int_equal(ibv_cmd_destroy_qp(&the.qp), 0);
	assert_sent(PLAIN(DESTROY_QP), WORDS(RESPONSE, QP, 0, ADDRESS(&the.qp)), 8);
}

static void group_commands_end_with_the_qp(void **state)
{
	union ibv_gid gid = { .raw = { 0xff, [12] = 9 } };

	assert_int_equal(ibv_cmd_attach_mcast(&the.qp, &gid, 0xc001), 0);
	assert_sent(PLAIN(ATTACH_MCAST), WORDS(0xff, 0, 0, 9, QP, 0xc001, ADDRESS(&the.qp)), 0);
	assert_int_equal(ibv_cmd_detach_mcast(&the.qp, &gid, 0xc001), 0);
	assert_sent(PLAIN(DETACH_MCAST), WORDS(0xff, 0, 0, 9, QP, 0xc001, ADDRESS(&the.qp)), 0);
}

static void an_address_handle_ends_under_the_address_that_it_began_with(void **state)
{
	struct ibv_ah_attr attr = { 0 };
	struct ibv_ah ah;

	will_reply(WORDS(5));
	assert_int_equal(ibv_cmd_create_ah(&the.pd, &ah, &attr, NULL, 0), 0);
	assert_sent(PLAIN(CREATE_AH), WORDS(RESPONSE, ADDRESS(&ah), PD, 0, ZEROS_4, ZEROS_4), 8);
	assert_int_equal(ibv_cmd_destroy_ah(&ah), 0);
	assert_sent(PLAIN(DESTROY_AH), WORDS(5, 0, ADDRESS(&ah)), 0);
}

static void an_opened_qp_goes_by_its_own_address(void **state)
{
	struct ibv_qp_open_attr attr = { 0xb, 0x48, &the.xrcd.xrcd, NULL, IBV_QPT_XRC_RECV };
	struct verbs_qp qp;

	will_reply(WORDS(5));
	assert_int_equal(ibv_cmd_open_qp(the.context, &qp, sizeof(qp), &attr, NULL, 0, NULL, 0), 0);
	assert_sent(PLAIN(OPEN_QP), WORDS(RESPONSE, ADDRESS(&qp), XRCD, 0x48, 10, 0), 32);
	will_reply(WORDS(0));
	assert_int_equal(ibv_cmd_destroy_qp(&qp.qp), 0);
	assert_sent(PLAIN(DESTROY_QP), WORDS(RESPONSE, 5, 0, ADDRESS(&qp)), 8);
}

static void other_requests_are_as_on_mainline(void **state)
{
	struct ibv_mw mw = { .context = the.context, .handle = 5 };

	assert_int_equal(ibv_cmd_dealloc_mw(&mw), 0);
	assert_int_equal(kernel.message_size, sizeof(struct ib_uverbs_dealloc_mw));
	assert_int_equal(ibv_cmd_close_xrcd(&the.xrcd), 0);
	assert_sent(PLAIN(CLOSE_XRCD), WORDS(XRCD), 0);
}

static void no_method_is_tried(void **state)
{
	struct ibv_cq cq;

	kernel.best_route = BY_METHOD;
	assert_int_equal(ibv_cmd_create_cq(the.context, 7, NULL, 0, &cq, NULL, 0, NULL, 0), 0);
	assert_int_equal(kernel.route, BY_WRITE);
	assert_int_equal(kernel.ioctls, 0);
}

static int extended(void **state)
{
	with_write(state);
	kernel.extended = true;
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_pd_reply_is_padded_before_the_driver_data, extended),
		TEST(a_pd_is_offered_and_shared_by_key, extended),
		TEST(a_region_is_named_by_its_address, extended),
		TEST(a_relaxed_region_has_commands_of_its_own, extended),
		TEST(a_failed_flush_is_not_taken_for_the_flow_command_of_that_number, extended),
		TEST(on_mainline_a_relaxed_region_ends_as_any_other, with_write),
		TEST(cq_commands_end_with_the_cq, extended),
		TEST(srq_commands_end_with_the_srq, extended),
		TEST(qp_commands_end_with_the_qp, extended),
		TEST(group_commands_end_with_the_qp, extended),
		TEST(an_address_handle_ends_under_the_address_that_it_began_with, extended),
		TEST(an_opened_qp_goes_by_its_own_address, extended),
		TEST(other_requests_are_as_on_mainline, extended),
		TEST(no_method_is_tried, extended),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
