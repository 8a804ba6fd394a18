/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The bytes of the commands for CQs, SRQs, work queues and indirection tables. */
#include "tests/commands/recorder.h"

static void a_cq_is_created_armed_resized_moderated_and_destroyed(void **state)
{
	PROVIDER_BUFFERS(ibv_create_cq, ib_uverbs_create_cq_resp);
	struct ibv_modify_cq_attr moderation = { IBV_CQ_ATTR_MODERATE, { 2, 3 } };
	struct ibv_comp_channel channel = { .fd = 7 };
	struct ibv_cq cq;

	will_reply(WORDS(5, 15));
	assert_int_equal(ibv_cmd_create_cq(the.context, 10, &channel, 1, &cq, CMD, RESP), 0);
	assert_sent(PLAIN(CREATE_CQ), WORDS(RESPONSE, ADDRESS(&cq), 10, 1, 7, 0, DRIVER_WORDS), 16);
	assert_int_equal(cq.cqe, 15);

	assert_int_equal(ibv_cmd_req_notify_cq(&cq, 42), 0);
	assert_sent(PLAIN(REQ_NOTIFY_CQ), WORDS(5, 1), 0);

	will_reply(WORDS(31));
	assert_int_equal(ibv_cmd_resize_cq(&cq, 20, NULL, 0, NULL, 0), 0);
	assert_sent(PLAIN(RESIZE_CQ), WORDS(RESPONSE, 5, 20), 8);
	assert_int_equal(cq.cqe, 31);

	assert_int_equal(ibv_cmd_modify_cq(&cq, &moderation, NULL, 0), 0);
	assert_sent(EX(MODIFY_CQ), WORDS(5, 1, 0x30002, 0), 0);

	will_reply(WORDS(0, 0));
	assert_int_equal(ibv_cmd_destroy_cq(&cq), 0);
	assert_sent(PLAIN(DESTROY_CQ), WORDS(RESPONSE, 5, 0), 8);
}

static void an_extended_cq_uses_the_extended_command_only_for_a_flag(void **state)
{
	PROVIDER_BUFFERS(ibv_create_cq_ex, ib_uverbs_ex_create_cq_resp);
	struct ibv_cq_init_attr_ex attr = { .cqe = 10, .flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN };
	struct verbs_cq cq;

	will_reply(WORDS(5, 15, 0xa1, 0xa2));
	assert_int_equal(ibv_cmd_create_cq_ex(the.context, &attr, &cq, CMD, RESP, 0), 0);
	assert_sent(PLAIN(CREATE_CQ),
		    WORDS(RESPONSE, ADDRESS(&cq), 10, 0, 0xffffffff, 0, DRIVER_WORDS), 16);
	/* The driver's reply goes where the provider expects it, after the longer core reply. */
	assert_memory_equal(resp + 16, WORDS(0xa1, 0xa2).word, 8);

	attr.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
	assert_int_equal(ibv_cmd_create_cq_ex(the.context, &attr, &cq, CMD, RESP,
					      VERBS_CREATE_CQ_ALWAYS_STAMPED),
			 0);
	assert_int_equal(kernel.number, PLAIN(CREATE_CQ));

	attr.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS;
	assert_int_equal(ibv_cmd_create_cq_ex(the.context, &attr, &cq, CMD, RESP, 0), 0);
	assert_sent(EX(CREATE_CQ), WORDS(ADDRESS(&cq), 10, 0, 0xffffffff, 0, 3, 0, DRIVER_WORDS),
		    24);

	attr.comp_mask = 4;
	assert_failed(ibv_cmd_create_cq_ex(the.context, &attr, &cq, CMD, RESP, 0), EOPNOTSUPP,
		      "comp_mask is 0x4");
}

static void a_poll_unpacks_only_the_completions_that_came(void **state)
{
	struct ibv_wc wc[2] = { [1].wr_id = 99 };

	will_reply(WORDS(1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 0xc000b, 0x0f0e0d));
	assert_int_equal(ibv_cmd_poll_cq(&the.cq, 2, wc), 1);
	assert_sent(PLAIN(POLL_CQ), WORDS(RESPONSE, CQ, 2), 8 + 2 * 48);
	assert_memory_equal(wc, WORDS(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 0xc000b, 0x0e0d).word, 48);
	assert_int_equal(wc[1].wr_id, 99);
}

static void a_long_poll_keeps_what_it_took_before_an_error(void **state)
{
	struct ibv_wc wc[40];

	will_reply(WORDS(16));
	assert_int_equal(ibv_cmd_poll_cq(&the.cq, 40, wc), 40);
	kernel.error = EIO;
	kernel.successes_left = 1;
	assert_int_equal(ibv_cmd_poll_cq(&the.cq, 40, wc), 16);
	assert_int_equal(ibv_cmd_poll_cq(&the.cq, 40, wc), -1);
	assert_int_equal(errno, EIO);
}

static void an_srq_is_created_modified_queried_and_destroyed(void **state)
{
	PROVIDER_BUFFERS(ibv_create_srq, ib_uverbs_create_srq_resp);
	struct ibv_srq_init_attr init = { .attr = { 6, 2, 1 } };
	struct ibv_srq_attr attr = { 0xeeee, 0xeeee, 4 };
	struct ibv_srq srq;

	will_reply(WORDS(5, 7, 3));
	assert_int_equal(ibv_cmd_create_srq(&the.pd, &srq, &init, CMD, RESP), 0);
	assert_sent(PLAIN(CREATE_SRQ), WORDS(RESPONSE, ADDRESS(&srq), PD, 6, 2, 1, DRIVER_WORDS),
		    24);
	assert_memory_equal(&init.attr, WORDS(7, 3, 1).word, 12);

	assert_int_equal(ibv_cmd_modify_srq(&srq, &attr, IBV_SRQ_LIMIT, NULL, 0), 0);
	assert_sent(PLAIN(MODIFY_SRQ), WORDS(5, 2, 0, 4), 0);

	will_reply(WORDS(7, 3, 4));
	assert_int_equal(ibv_cmd_query_srq(&srq, &attr, NULL, 0), 0);
	assert_sent(PLAIN(QUERY_SRQ), WORDS(RESPONSE, 5, 0), 16);
	assert_memory_equal(&attr, WORDS(7, 3, 4).word, 12);

	will_reply(WORDS(0));
	assert_int_equal(ibv_cmd_destroy_srq(&srq), 0);
	assert_sent(PLAIN(DESTROY_SRQ), WORDS(RESPONSE, 5, 0), 4);
}

static void xrc_and_tag_matching_srqs_name_their_domain_and_cq(void **state)
{
	PROVIDER_BUFFERS(ibv_create_xsrq, ib_uverbs_create_srq_resp);
	struct ibv_srq_init_attr_ex attr = { &the,    { 6, 2, 1 },    15,      IBV_SRQT_XRC,
					     &the.pd, &the.xrcd.xrcd, &the.cq, { 4, 5 } };
	struct verbs_srq srq;

	memset(&srq, 0xee, sizeof(srq));
	will_reply(WORDS(5, 7, 3, 0x900));
	assert_int_equal(ibv_cmd_create_srq_ex(the.context, &srq, &attr, CMD, RESP), 0);
	assert_sent(PLAIN(CREATE_XSRQ),
		    WORDS(RESPONSE, ADDRESS(&srq), 1, PD, 6, 2, 1, 0, XRCD, CQ, DRIVER_WORDS), 24);
	assert_int_equal(srq.srq_type, IBV_SRQT_XRC);
	assert_int_equal(srq.srq_num, 0x900);
	assert_ptr_equal(srq.xrcd, &the.xrcd);
	assert_ptr_equal(srq.cq, &the.cq);
	assert_ptr_equal(srq.srq.srq_context, &the);
	assert_int_equal(srq.srq.events_completed, 0);

	attr.srq_type = IBV_SRQT_TM;
	assert_failed(ibv_cmd_create_srq_ex(the.context, &srq, &attr, CMD, RESP), EINVAL,
		      "max_num_tags");
	attr.comp_mask |= IBV_SRQ_INIT_ATTR_TM;
	assert_int_equal(ibv_cmd_create_srq_ex(the.context, &srq, &attr, CMD, RESP), 0);
	assert_sent(PLAIN(CREATE_XSRQ),
		    WORDS(RESPONSE, ADDRESS(&srq), 2, PD, 7, 3, 1, 4, 0, CQ, DRIVER_WORDS), 24);
	attr.cq = NULL;
	assert_failed(ibv_cmd_create_srq_ex(the.context, &srq, &attr, CMD, RESP), EINVAL,
		      "needs cq");
}

static void a_work_queue_is_created_modified_and_destroyed(void **state)
{
	PROVIDER_BUFFERS(ibv_create_wq, ib_uverbs_ex_create_wq_resp);
	struct ibv_wq_init_attr init = { NULL, IBV_WQT_RQ, 5, 1, &the.pd, &the.cq, 1, 3 };
	struct ibv_wq_attr attr = { IBV_WQ_ATTR_STATE | IBV_WQ_ATTR_FLAGS, IBV_WQS_RDY, 0xee, 1,
				    3 };
	struct ibv_wq wq;

	memset(&wq, 0xee, sizeof(wq));
	will_reply(WORDS(0, 24, 9, 8, 2, 0x700));
	assert_int_equal(ibv_cmd_create_wq(the.context, &init, &wq, CMD, RESP), 0);
	assert_sent(EX(CREATE_WQ), WORDS(0, 0, ADDRESS(&wq), PD, CQ, 5, 1, 3, 0, DRIVER_WORDS), 32);
	assert_memory_equal(
		&wq.pd,
		WORDS(ADDRESS(&the.pd), ADDRESS(&the.cq), 0x700, 9, IBV_WQS_RESET, IBV_WQT_RQ).word,
		32);
	assert_int_equal(init.max_wr, 8);
	assert_int_equal(init.max_sge, 2);

	assert_int_equal(ibv_cmd_modify_wq(&wq, &attr, NULL, 0), 0);
	assert_sent(EX(MODIFY_WQ), WORDS(5, 9, 1, 0, 1, 3), 0);
	assert_int_equal(wq.state, IBV_WQS_RDY);

	kernel.error = EINVAL;
	attr.wq_state = IBV_WQS_ERR;
	assert_failed(ibv_cmd_modify_wq(&wq, &attr, NULL, 0), EINVAL, "MODIFY_WQ");
	assert_int_equal(wq.state, IBV_WQS_RDY);

	kernel.error = 0;
	will_reply(WORDS(0));
	assert_int_equal(ibv_cmd_destroy_wq(&wq), 0);
	assert_sent(EX(DESTROY_WQ), WORDS(0, 9), 16);
}

static void an_indirection_table_of_one_is_padded(void **state)
{
	struct ibv_wq *wqs[] = { &the.wq };
	struct ibv_rwq_ind_table_init_attr attr = { .ind_tbl = wqs };
	struct ibv_rwq_ind_table table;

	will_reply(WORDS(0, 16, 6, 0x600));
	assert_int_equal(ibv_cmd_create_rwq_ind_table(the.context, &attr, &table, NULL, 0), 0);
	assert_sent(EX(CREATE_RWQ_IND_TBL), WORDS(0, 0, WQ, 0), 16);
	assert_int_equal(table.ind_tbl_num, 0x600);
	assert_int_equal(ibv_cmd_destroy_rwq_ind_table(&table), 0);
	assert_sent(EX(DESTROY_RWQ_IND_TBL), WORDS(0, 6), 0);
}

static void the_largest_indirection_table_is_sent_whole(void **state)
{
	static struct ibv_wq *wqs[8192];
	static uint32_t expected[2 + 8192] = { 0, 13 };
	struct ibv_rwq_ind_table_init_attr attr = { .log_ind_tbl_size = 13, .ind_tbl = wqs };
	struct ibv_rwq_ind_table table;

	for (size_t i = 0; i < ARRAY_SIZE(wqs); i++) {
		wqs[i] = &the.wq;
		expected[2 + i] = WQ;
	}
	assert_int_equal(ibv_cmd_create_rwq_ind_table(the.context, &attr, &table, NULL, 0), 0);
	assert_sent(EX(CREATE_RWQ_IND_TBL), ((struct words){ expected, sizeof(expected) }), 16);

	wqs[8191] = NULL;
	assert_failed(ibv_cmd_create_rwq_ind_table(the.context, &attr, &table, NULL, 0), EINVAL,
		      "entry 8191");
	attr.log_ind_tbl_size = 64;
	assert_failed(ibv_cmd_create_rwq_ind_table(the.context, &attr, &table, NULL, 0), EINVAL,
		      "log_ind_tbl_size is 64");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BOTH_WAYS(a_cq_is_created_armed_resized_moderated_and_destroyed),
		BOTH_WAYS(an_extended_cq_uses_the_extended_command_only_for_a_flag),
		BOTH_WAYS(a_poll_unpacks_only_the_completions_that_came),
		BOTH_WAYS(a_long_poll_keeps_what_it_took_before_an_error),
		BOTH_WAYS(an_srq_is_created_modified_queried_and_destroyed),
		BOTH_WAYS(xrc_and_tag_matching_srqs_name_their_domain_and_cq),
		BOTH_WAYS(a_work_queue_is_created_modified_and_destroyed),
		BOTH_WAYS(an_indirection_table_of_one_is_padded),
		BOTH_WAYS(the_largest_indirection_table_is_sent_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
