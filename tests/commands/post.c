/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Posting by command: the bytes, long lists, and which request is blamed for a failure. */
#include "tests/commands/recorder.h"

static struct ibv_sge sges[] = { { 0x10, 1, 2 }, { 0x20, 3, 4 } };

/* With two entries each, 170 of these fit one command. */
static struct ibv_recv_wr *receives(size_t count)
{
	static struct ibv_recv_wr wrs[400];

	for (size_t i = 0; i < count; i++)
		wrs[i] = (struct ibv_recv_wr){ i, i + 1 < count ? &wrs[i + 1] : NULL, sges, 2 };
	return wrs;
}

static void sends_come_first_and_then_their_scatter_lists(void **state)
{
	struct ibv_send_wr atomic = { .wr_id = 2,
				      .sg_list = sges,
				      .num_sge = 1,
				      .opcode = IBV_WR_ATOMIC_CMP_AND_SWP,
				      .wr.atomic = { 5, 6, 7, 8 } };
	struct ibv_send_wr write = { .wr_id = 1,
				     .next = &atomic,
				     .sg_list = sges,
				     .num_sge = 2,
				     .opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
				     .send_flags = IBV_SEND_SIGNALED,
				     .imm_data = 7,
				     .wr.rdma = { 8, 9 } };
	struct ibv_send_wr *bad = NULL;

	assert_int_equal(ibv_cmd_post_send(&the.qp, &write, &bad), 0);
	assert_sent(PLAIN(POST_SEND),
		    WORDS(RESPONSE, QP, 2, 3, 56, U64(1), 2, 1, 2, 7, U64(8), 9, 0, 0, 0, 0, 0,
			  U64(2), 1, 5, 0, 0, U64(5), U64(6), U64(7), 8, 0, U64(0x10), 1, 2,
			  U64(0x20), 3, 4, U64(0x10), 1, 2),
		    4);
	assert_null(bad);
}

static void a_datagram_names_its_address_by_handle(void **state)
{
	struct ibv_ah ah = { .handle = 6 };
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .wr.ud = { &ah, 0x48, 0x1111 } }, *bad;

	the.qp.qp_type = IBV_QPT_UD;
	assert_int_equal(ibv_cmd_post_send(&the.qp, &wr, &bad), 0);
	assert_sent(
		PLAIN(POST_SEND),
		WORDS(RESPONSE, QP, 1, 0, 56, U64(0), 0, 2, 0, 0, 6, 0x48, 0x1111, 0, 0, 0, 0, 0),
		4);
	wr.wr.ud.ah = NULL;
	assert_failed(ibv_cmd_post_send(&the.qp, &wr, &bad), EINVAL, "ah is NULL");
	assert_ptr_equal(bad, &wr);
}

static void receives_go_to_a_qp_or_an_srq(void **state)
{
	struct ibv_recv_wr wr = { 9, NULL, sges, 1 }, *bad;

	assert_int_equal(ibv_cmd_post_recv(&the.qp, &wr, &bad), 0);
	assert_sent(PLAIN(POST_RECV), WORDS(RESPONSE, QP, 1, 1, 16, U64(9), 1, 0, U64(0x10), 1, 2),
		    4);
	assert_int_equal(ibv_cmd_post_srq_recv(&the.srq, &wr, &bad), 0);
	assert_sent(PLAIN(POST_SRQ_RECV),
		    WORDS(RESPONSE, SRQ, 1, 1, 16, U64(9), 1, 0, U64(0x10), 1, 2), 4);
}

static void a_long_list_is_split_and_nothing_is_dropped(void **state)
{
	struct ibv_recv_wr *bad;

	assert_int_equal(ibv_cmd_post_recv(&the.qp, receives(400), &bad), 0);
	assert_int_equal(kernel.commands, 3);
	assert_memory_equal(kernel.message, WORDS(RESPONSE, QP, 60, 120, 16, U64(340)).word, 32);
}

static void the_request_that_the_kernel_refuses_is_found_in_a_later_command(void **state)
{
	struct ibv_recv_wr *wrs = receives(400), *bad;

	kernel.error = ENOMEM;
	kernel.successes_left = 1;
	will_reply(WORDS(3));
	assert_failed(ibv_cmd_post_recv(&the.qp, wrs, &bad), ENOMEM, "POST_RECV");
	assert_ptr_equal(bad, &wrs[172]);
	assert_int_equal(kernel.commands, 2);
}

static void a_command_that_fails_as_a_whole_blames_its_first_request(void **state)
{
	struct ibv_recv_wr *wrs = receives(3), *bad;

	kernel.error = EINVAL;
	assert_failed(ibv_cmd_post_recv(&the.qp, wrs, &bad), EINVAL, "POST_RECV");
	assert_ptr_equal(bad, wrs);
}

static void the_requests_before_a_malformed_one_are_posted(void **state)
{
	struct ibv_recv_wr *wrs = receives(3), *bad;

	wrs[2].num_sge = -1;
	assert_failed(ibv_cmd_post_recv(&the.qp, wrs, &bad), EINVAL, "num_sge is -1");
	assert_ptr_equal(bad, &wrs[2]);
	assert_memory_equal(kernel.message, WORDS(RESPONSE, QP, 2, 4).word, 20);

	wrs[0].num_sge = INT32_MAX;
	assert_failed(ibv_cmd_post_recv(&the.qp, wrs, &bad), EINVAL, "num_sge is 2147483647");
	assert_ptr_equal(bad, wrs);
	assert_int_equal(kernel.commands, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BOTH_WAYS(sends_come_first_and_then_their_scatter_lists),
		BOTH_WAYS(a_datagram_names_its_address_by_handle),
		BOTH_WAYS(receives_go_to_a_qp_or_an_srq),
		BOTH_WAYS(a_long_list_is_split_and_nothing_is_dropped),
		BOTH_WAYS(the_request_that_the_kernel_refuses_is_found_in_a_later_command),
		BOTH_WAYS(a_command_that_fails_as_a_whole_blames_its_first_request),
		BOTH_WAYS(the_requests_before_a_malformed_one_are_posted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
