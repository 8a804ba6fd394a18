/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The layouts of uverbs ABI 3 to 5. No such kernel can be run, so this is their only check. */
#include "tests/commands/recorder.h"

/* Creates an SRQ of 6 by 2, and expects @granted and the driver's reply. */
static void check_srq(uint32_t abi, struct words reply, struct words granted)
{
	PROVIDER_BUFFERS(ibv_create_srq, ib_uverbs_create_srq_resp);
	struct ibv_srq_init_attr init = { .attr = { 6, 2, 1 } };
	struct ibv_srq srq;

	the.state.uverbs_abi = abi;
	will_reply(reply);
	assert_int_equal(ibv_cmd_create_srq(&the.pd, &srq, &init, CMD, RESP), 0);
	assert_sent(PLAIN(CREATE_SRQ), WORDS(RESPONSE, ADDRESS(&srq), PD, 6, 2, 1, DRIVER_WORDS),
		    reply.size);
	assert_int_equal(srq.handle, 5);
	assert_memory_equal(&init.attr, granted.word, granted.size);
	assert_memory_equal(resp + 16, WORDS(0xa1, 0xa2).word, 8);
}

static void check_qp(uint32_t abi, struct words reply, struct words granted)
{
	PROVIDER_BUFFERS(ibv_create_qp, ib_uverbs_create_qp_resp);
	struct ibv_qp_init_attr attr = { NULL,	     &the.cq, &the.cq, NULL, { 9, 8, 7, 6, 5 },
					 IBV_QPT_RC, 0 };
	struct ibv_qp qp;

	the.state.uverbs_abi = abi;
	will_reply(reply);
	assert_int_equal(ibv_cmd_create_qp(&the.pd, &qp, &attr, CMD, RESP), 0);
	assert_sent(
		PLAIN(CREATE_QP),
		WORDS(RESPONSE, ADDRESS(&qp), PD, CQ, CQ, 0, 9, 8, 7, 6, 5, 0x200, DRIVER_WORDS),
		reply.size);
	assert_int_equal(qp.handle, 5);
	assert_int_equal(qp.qp_num, 0x48);
	assert_memory_equal(&attr.cap, granted.word, granted.size);
	assert_memory_equal(resp + 32, WORDS(0xa1, 0xa2).word, 8);
}

static void before_6_an_srq_has_the_capacities_that_were_asked_for(void **state)
{
	for (uint32_t abi = 3; abi <= 5; abi++)
		check_srq(abi, WORDS(5, 0xa1, 0xa2), WORDS(6, 2));
	check_srq(6, WORDS(5, 7, 3, 0, 0xa1, 0xa2), WORDS(7, 3));
}

static void in_4_driver_data_follows_a_qp_reply_unaligned(void **state)
{
	check_qp(4, WORDS(5, 0x48, 19, 18, 17, 16, 15, 0xa1, 0xa2), WORDS(19, 18, 17, 16, 15));
	check_qp(5, WORDS(5, 0x48, 19, 18, 17, 16, 15, 0, 0xa1, 0xa2), WORDS(19, 18, 17, 16, 15));
}

static void in_3_a_qp_reply_is_the_handle_and_number(void **state)
{
	check_qp(3, WORDS(5, 0x48, 0xa1, 0xa2), WORDS(9, 8, 7, 6, 5));
}

static void in_3_an_srq_modification_has_two_more_words(void **state)
{
	PROVIDER_BUFFERS(ibv_modify_srq, ib_uverbs_create_srq_resp);
	struct ibv_srq_attr attr = { 6, 2, 4 };

	the.state.uverbs_abi = 3;
	assert_int_equal(ibv_cmd_modify_srq(&the.srq, &attr, 3, CMD), 0);
	assert_sent(PLAIN(MODIFY_SRQ), WORDS(SRQ, 3, 6, 0, 4, 0, DRIVER_WORDS), 0);
	the.state.uverbs_abi = 4;
	assert_int_equal(ibv_cmd_modify_srq(&the.srq, &attr, 3, CMD), 0);
	assert_sent(PLAIN(MODIFY_SRQ), WORDS(SRQ, 3, 6, 4, DRIVER_WORDS), 0);
}

static void before_6_no_ioctl_or_extended_query_is_tried(void **state)
{
	struct ibv_device_attr_ex attr;

	the.state.uverbs_abi = 5;
	assert_int_equal(
		ibv_cmd_query_device_any(the.context, NULL, &attr, sizeof(attr), NULL, NULL), 0);
	assert_sent(PLAIN(QUERY_DEVICE), WORDS(RESPONSE), 176);
	assert_int_equal(kernel.commands, 1);
	assert_int_equal(kernel.ioctls, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(before_6_an_srq_has_the_capacities_that_were_asked_for, with_write),
		TEST(in_4_driver_data_follows_a_qp_reply_unaligned, with_write),
		TEST(in_3_a_qp_reply_is_the_handle_and_number, with_write),
		TEST(in_3_an_srq_modification_has_two_more_words, with_write),
		TEST(before_6_no_ioctl_or_extended_query_is_tried, with_write),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
